//! Sections of a YAML file, in which a key with nothing after it is as good as no key.

use serde::{Deserialize, Deserializer};

pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// Declares a section whose keys all have defaults, each beside its key.
macro_rules! section {
    ($(#[$doc:meta])* $name:ident {
        $($(#[$meta:meta])* $key:ident: $type:ty = $default:expr,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, schemars::JsonSchema)]
        #[schemars(default, deny_unknown_fields, rename_all = "camelCase")]
        pub struct $name { $($(#[$meta])* pub $key: $type,)* }

        impl Default for $name {
            fn default() -> Self {
                Self { $($key: $default,)* }
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                #[derive(serde::Deserialize)]
                #[serde(deny_unknown_fields, rename_all = "camelCase")]
                struct Written { $($key: Option<$type>,)* }

let written = Written::deserialize(deserializer)?;
let usual = Self::default();
                Ok(Self { $($key: written.$key.unwrap_or(usual.$key),)* })
            }
        }
    };
}

pub(super) use section;

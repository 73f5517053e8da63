//! A short name that a user gives to a provider or an agent.

use std::fmt;
use std::str::FromStr;

const MOST_LETTERS: usize = 32;

/// Held inline, so that providers and agents stay `Copy`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name([u8; MOST_LETTERS]);

impl Name {
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default().trim_end_matches('\0')
    }
}

impl FromStr for Name {
    type Err = String;

    /// It becomes part of ids, so it has none of their marks.
    fn from_str(text: &str) -> Result<Self, String> {
        let is_allowed = |letter: u8| letter.is_ascii_alphanumeric() || b"-_.".contains(&letter);
        if !(1..=MOST_LETTERS).contains(&text.len()) || !text.bytes().all(is_allowed) {
            return Err(format!(
                "`{text:.80}` is not a name of up to {MOST_LETTERS} letters, digits and dashes"
            ));
        }
        let mut letters = [0; MOST_LETTERS];
        letters[..text.len()].copy_from_slice(text.to_ascii_lowercase().as_bytes());
        Ok(Self(letters))
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

/// Declares an enum of known names and one variant for any other. It is written as its name.
macro_rules! named {
    ($(#[$doc:meta])* $type:ident { $($variant:ident = $text:literal,)* _ = $other:ident }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $type {
            $($variant,)*
            $other($crate::experiment::name::Name),
        }

        impl $type {
            pub const KNOWN: &[&str] = &[$($text),*];

            pub fn name(&self) -> &str {
                match self {
                    $(Self::$variant => $text,)*
                    Self::$other(name) => name.as_str(),
                }
            }
        }

        impl std::str::FromStr for $type {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let name: $crate::experiment::name::Name = text.trim().parse()?;
                Ok(match name.as_str() {
                    $($text => Self::$variant,)*
                    _ => Self::$other(name),
                })
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.name())
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string", "examples": Self::KNOWN})
            }
        }
    };
}

pub(super) use named;

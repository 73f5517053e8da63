//! `catalog`: models and prices, as they are today.

use anyhow::Result;
use jiff::civil::Date;
use serde::Serialize;

use crate::experiment::arm::Provider;
use crate::experiment::money::Usd;
use crate::provider::catalog::{Catalog, ListPrice, Model};
use crate::runtime::environment::Environment;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CatalogListing {
    pub catalog_as_of: Date,
    pub source: &'static str,
    /// By provider, the highest rank first.
    pub models: Vec<ModelRow>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelRow {
    #[serde(flatten)]
    pub model: Model,
    #[serde(flatten)]
    pub price: TodaysPrice,
}

/// A [`ListPrice`], without what the model itself says.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TodaysPrice {
    pub input_per_million_usd: Usd,
    pub output_per_million_usd: Usd,
    pub cache_read_per_million_usd: Option<Usd>,
    pub cache_write_per_million_usd: Option<Usd>,
}

pub fn list(provider: Option<Provider>, environment: &Environment) -> Result<CatalogListing> {
    Ok(listing(Catalog::load(&environment.data_folder)?, provider, environment.today))
}

pub async fn update(from: Option<&str>, environment: &Environment) -> Result<CatalogListing> {
    Ok(listing(
        Catalog::update(&environment.data_folder, from, environment.today).await?,
        None,
        environment.today,
    ))
}

fn listing(catalog: Catalog, provider: Option<Provider>, today: Date) -> CatalogListing {
    let warnings = catalog.staleness_warning(today).into_iter().collect();
    let mut models = catalog.models;
    models.retain(|model| provider.is_none_or(|provider| provider == model.provider));
    models.sort_by(|a, b| {
        a.provider.cmp(&b.provider).then(b.rank.unwrap_or(0.0).total_cmp(&a.rank.unwrap_or(0.0)))
    });
    let row = |model: Model| {
        let ListPrice {
            input_per_million_usd,
            output_per_million_usd,
            cache_read_per_million_usd,
            cache_write_per_million_usd,
            ..
        } = model.list_price();
        ModelRow {
            model,
            price: TodaysPrice {
                input_per_million_usd,
                output_per_million_usd,
                cache_read_per_million_usd,
                cache_write_per_million_usd,
            },
        }
    };
    CatalogListing {
        catalog_as_of: catalog.as_of,
        source: "pydantic/genai-prices",
        models: models.into_iter().map(row).collect(),
        warnings,
    }
}

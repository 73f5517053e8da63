//! The meter of a single command, such as `run`.

use std::sync::Arc;

use anyhow::Result;

use crate::experiment::id::{AccountId, random_id};
use crate::experiment::money::Usd;
use crate::project::open::Project;
use crate::project::state::StateFolder;
use crate::project::store::connection::Store;
use crate::provider::endpoint::Endpoint;
use crate::provider::meter::{Meter, MeterSetup};
use crate::provider::price_book::PriceBook;

pub async fn start_meter(
    project: &Project,
    prices: &PriceBook,
    endpoint: &Endpoint,
    store: &Store,
    account: &AccountId,
    budget: Usd,
) -> Result<Meter> {
    Meter::start(MeterSetup {
        endpoint: endpoint.clone(),
        prices: prices.clone(),
        bill_store: Arc::new(store.clone()),
        account: account.clone(),
        budget,
        spent: Usd::ZERO,
        teacher: project.teacher.model.clone(),
        allowed_models: project.provider_section().allowed_models.clone(),
        network_access: project.config.optimization.network_access,
    })
    .await
}

/// For loopgauge's own questions to `model` and `others`, on a new account that is kept in `state`.
pub async fn start_question_meter(
    state: &StateFolder,
    prices: PriceBook,
    endpoint: Endpoint,
    budget: Usd,
    model: &str,
    others: Vec<String>,
) -> Result<(Meter, Store, AccountId)> {
    let (store, account): (_, AccountId) = (Store::create(state)?, random_id());
    let setup = MeterSetup {
        endpoint,
        prices,
        bill_store: Arc::new(store.clone()),
        account: account.clone(),
        budget,
        spent: Usd::ZERO,
        teacher: model.to_owned(),
        allowed_models: others,
        network_access: false,
    };
    Ok((Meter::start(setup).await?, store, account))
}

//! Where a job's attempts are made: on this machine, or on a Ray cluster.

use anyhow::Result;

use super::ray::cluster::Cluster;
use crate::experiment::money::Usd;
use crate::experiment::text::counted;
use crate::project::plan::Plan;
use crate::project::store::connection::Store;
use crate::provider::endpoint::Endpoint;
use crate::provider::meter::lease_for;
use crate::runtime::environment::Environment;
use crate::search::space::TEACHER;
use crate::system::confinement::Confinement;
use crate::system::git::Checkout;
use crate::tasks::check::baseline;
use crate::trial::runner::{AgentIdentity, TrialRunner, identify};

pub const USUAL_WORKERS: usize = 4;

pub struct Executor {
    /// This machine's.
    pub endpoint: Endpoint,
    pub agent: AgentIdentity,
    /// Of the provider or gateway that the attempts reach.
    pub address: String,
    pub cluster: Option<Cluster>,
}

impl Executor {
    /// It spends nothing.
    pub async fn find(
        ray: Option<&str>,
        checkout: &Checkout,
        plan: &Plan,
        environment: &Environment,
    ) -> Result<Self> {
        let provider = plan.prices.provider;
        let keys = &*environment.keys;
        let Some(ray) = ray else {
            let endpoint = Endpoint::new(provider, keys)?;
            let agent = identify(checkout, &plan.trial_config.agent).await?;
            return Ok(Self { address: endpoint.address(), endpoint, agent, cluster: None });
        };
        let endpoint =
            if plan.needs_judge() { Endpoint::new } else { Endpoint::without_key }(provider, keys)?;
        let cluster =
            Cluster::run_preflight(ray, checkout, plan, endpoint.address(), environment).await?;
        let worker = cluster.preflight.worker.clone();
        Ok(Self { endpoint, agent: worker.agent, address: worker.address, cluster: Some(cluster) })
    }

    pub fn usual_workers(&self) -> usize {
        let cpus = self.cluster.as_ref().and_then(|cluster| cluster.cpus);
        cpus.unwrap_or(0).clamp(USUAL_WORKERS, 64)
    }

    /// How many checks this machine runs at once, in a job of `workers` attempts at once.
    pub fn workers_here(&self, workers: usize) -> usize {
        if self.cluster.is_some() { workers.min(USUAL_WORKERS) } else { workers }
    }

    pub fn confinement<'a>(&'a self, runner: &'a TrialRunner) -> &'a Confinement {
        self.cluster.as_ref().map_or(runner.confinement(), |it| &it.preflight.confinement)
    }

    /// Fails if checks that hold on this machine don't on the cluster.
    pub async fn check(&self, store: &Store, runner: &TrialRunner) -> Result<()> {
        let Some(cluster) = &self.cluster else { return Ok(()) };
        Ok(cluster.agrees_with(&baseline(store, runner, &cluster.task).await?)?)
    }

    pub fn warning(&self, plan: &Plan, left: Usd, workers: usize) -> Option<String> {
        self.cluster.as_ref()?;
        let cap = plan.cap(&plan.blank_evidence(), left).amount();
        let lease = lease_for(plan.prices.model(&plan.arms[TEACHER].model).ok()?, cap);
        let carried = (left.nanos().checked_div(lease.nanos())? as usize).max(1);
        (carried < workers).then(|| {
            format!(
                "each attempt on Ray is leased up to {lease}, so {left} lets only {} run at once; \
                 a low perRunBudgetUsd makes the leases smaller",
                counted(carried, "attempt")
            )
        })
    }
}

//! Which parts of confinement this machine's kernel gives.

use serde::{Deserialize, Serialize};

use super::access_policy::Backend;
use super::kernel;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Confinement {
    /// `None` where there is no confinement at all.
    #[serde(rename = "means")]
    pub backend: Option<Backend>,
    /// What agents and checks can do here although they should not. Empty when all parts hold.
    pub gaps: Vec<String>,
    /// Why a stronger backend is not in use.
    pub cause: Option<String>,
}

impl Confinement {
    /// The strongest that works here, found by trying it.
    pub async fn detect() -> Self {
        let mut causes = Vec::new();
        for backend in kernel::BACKENDS {
            match Self::by(*backend).await {
                Ok(confinement) => return Self { cause: causes.pop(), ..confinement },
                Err(cause) => causes.push(cause),
            }
        }
        Self::none(causes.join("; "))
    }

    /// The error says why the backend doesn't work here.
    pub async fn by(backend: Backend) -> Result<Self, String> {
        let gaps = kernel::probe(backend).await.map_err(|error| format!("{error:#}"))?;
        Ok(Self { backend: Some(backend), gaps, cause: None })
    }

    pub fn none(cause: impl Into<String>) -> Self {
        let gap = "agents and checks can read, write and reach whatever you can";
        Self { backend: None, gaps: vec![gap.into()], cause: Some(cause.into()) }
    }
}

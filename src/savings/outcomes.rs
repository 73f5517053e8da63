//! What each adoption did to everyday work, beside what its job predicted.

use anyhow::Result;
use serde::Serialize;

use crate::experiment::id::JobId;
use crate::intent::commands::report::{Switch, by_rules};
use crate::intent::conversations::Selection;
use crate::project::store::connection::Store;
use crate::report::{build, stored};
use crate::runtime::environment::Environment;
use crate::search::tally::quotient;
use crate::usage::sources::WorkingFolder;
use crate::weave::logs::{Adoption, Prediction};
use crate::weave::records::logs::adoptions;

/// Completed requests on each side. Their costs differ so widely that fewer say nothing.
pub const LEAST_COMPLETED: usize = 20;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    #[serde(flatten)]
    pub switch: Switch,
    pub job_id: JobId,
    /// `None` if neither the change log nor this clone's jobs have it.
    pub predicted: Option<Prediction>,
    /// By how much the cost per completed request fell.
    pub saving: Option<f64>,
    pub too_little_to_tell: bool,
}

pub fn outcomes(
    selection: &Selection,
    around: &WorkingFolder,
    environment: &Environment,
) -> Result<Vec<Outcome>> {
    let adopted = adoptions(&around.state)?;
    // Finding requests takes a second, whole reading of the transcripts.
    if adopted.is_empty() {
        return Ok(Vec::new());
    }
    let switches = by_rules(selection, around, environment)?.adoptions;
    let outcome = |(switch, (_, adoption)): (Switch, (_, Adoption))| {
        let costs = switch.before.cost_per_completed_usd.zip(switch.after.cost_per_completed_usd);
        Outcome {
            predicted: adoption.predicted.or_else(|| predicted_by_job(&adoption, around)),
            job_id: adoption.job_id,
            saving: costs.and_then(|(old, new)| quotient((old - new).dollars(), old.dollars())),
            too_little_to_tell: switch.before.completed.min(switch.after.completed)
                < LEAST_COMPLETED,
            switch,
        }
    };
    Ok(switches.into_iter().zip(adopted).map(outcome).collect())
}

fn predicted_by_job(adoption: &Adoption, around: &WorkingFolder) -> Option<Prediction> {
    let store = Store::read_only(&around.state).ok()??;
    let facts = stored::facts(&store, &store.job(Some(adoption.job_id.as_str())).ok()?).ok()?;
    build::report(&facts).prediction(&adoption.policy)
}

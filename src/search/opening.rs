//! Which arm to try for the first time.

use super::evidence::{Evidence, Slot};
use super::space::{Space, TEACHER};
use super::standing::Standings;

/// An arm is varied once it has this many tasks, or all that there are.
const TASKS_BEFORE_VARYING: usize = 10;
/// While other attempts are worth their price, variants get this share of the money.
const SHARE_FOR_VARIANTS: f64 = 0.25;

/// The arms that get their first few tasks whatever the results: models come first.
pub fn opening_arms(space: &Space, evidence: &Evidence) -> Vec<usize> {
    let at_once = (1..space.arms.len()).filter(|arm| !space.arms[*arm].waits).take(space.most_arms);
    let varied = evidence.tried().iter().copied().filter(|arm| space.arms[*arm].waits);
    at_once.chain(varied).collect()
}

/// The next variant of the leading arm, of the arms that it came from, or of the teacher.
pub fn next_variant(
    space: &Space,
    evidence: &Evidence,
    standings: &Standings,
    leader: usize,
) -> Option<usize> {
    let variants = || evidence.tried().iter().filter(|arm| space.arms[**arm].waits);
    let since_the_lead_changed = variants().rev().take_while(|arm| **arm != leader).count();
    let room = opening_arms(space, evidence).len() < space.most_arms;
    let ready = standings.teacher.tasks >= TASKS_BEFORE_VARYING
        || standings.teacher.frontier == space.tasks;
    // One at a time, so that each is chosen in the light of the one before.
    let busy = evidence.pending().iter().any(|cell| variants().next_back() == Some(&cell.arm));
    if !room || !ready || busy || since_the_lead_changed >= space.patience {
        return None;
    }
    let mut parents =
        std::iter::successors(Some(leader), |arm| space.arms[*arm].parent).chain([TEACHER]);
    parents.find_map(|parent| {
        (1..space.arms.len()).find(|arm| {
            let lineage = &space.arms[*arm];
            lineage.waits && lineage.parent == Some(parent) && !evidence.tried().contains(arm)
        })
    })
}

/// Whether variants have had less than their share so far.
pub fn variants_are_due(space: &Space, evidence: &Evidence) -> bool {
    let spent_on = |arm: &usize| -> f64 {
        evidence.column(*arm, Slot::First).seen().map(|seen| seen.cost.dollars()).sum()
    };
    let on_variants: f64 =
        evidence.tried().iter().filter(|arm| space.arms[**arm].waits).map(spent_on).sum();
    on_variants < SHARE_FOR_VARIANTS * evidence.tried().iter().map(spent_on).sum::<f64>()
}

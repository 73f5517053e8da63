//! Which prompt, tool or context variant to try next. Nothing tells beforehand which one helps.

use super::evidence::{Evidence, Slot};
use super::space::{Space, TEACHER};
use super::standing::Standings;

/// An arm that is tried for its own sake gets this many tasks.
pub const FIRST_TASKS: usize = 3;
/// An arm is varied once the teacher has this many tasks, or all that there are.
const TASKS_BEFORE_VARYING: usize = 10;
/// While other attempts are worth their price, variants get this share of the money.
const SHARE_FOR_VARIANTS: f64 = 0.25;

/// A variant that is short of its first tasks. Else the next one: of those that the user asked to
/// have measured, then of the leading arm, of the arms that it came from, and of the teacher.
pub fn next_variant(
    space: &Space,
    evidence: &Evidence,
    standings: &Standings,
    leader: usize,
) -> Option<usize> {
    let is_short = |arm: &usize| {
        let column = evidence.column(*arm, Slot::First);
        column.first_open() < space.tasks && column.drawn().count() < FIRST_TASKS
    };
    let tried = evidence.tried();
    let has_room = tried.len() <= space.most_arms;
    let is_asked_for = |arm: &usize| !space.arms[*arm].waits && space.varied_from(*arm).is_some();
    let asked_for = (1..space.arms.len()).filter(|arm| has_room && is_asked_for(arm));
    let begun = tried.iter().copied().filter(|arm| space.arms[*arm].waits || is_asked_for(arm));
    if let Some(short) = begun.chain(asked_for).find(is_short) {
        return Some(short);
    }
    let variants = || tried.iter().filter(|arm| space.arms[**arm].waits);
    let since_the_lead_changed = variants().rev().take_while(|arm| **arm != leader).count();
    let ready = standings.teacher.tasks >= TASKS_BEFORE_VARYING
        || standings.teacher.frontier == space.tasks;
    // One at a time, so that each is chosen in the light of the one before.
    let busy = evidence.pending().iter().any(|cell| variants().next_back() == Some(&cell.arm));
    if !has_room || !ready || busy || since_the_lead_changed >= space.no_improvement_limit {
        return None;
    }
    let mut parents =
        std::iter::successors(Some(leader), |arm| space.arms[*arm].parent).chain([TEACHER]);
    parents.find_map(|parent| {
        (1..space.arms.len()).find(|arm| {
            let lineage = &space.arms[*arm];
            lineage.waits && lineage.parent == Some(parent) && !tried.contains(arm) && is_short(arm)
        })
    })
}

/// Whether variants have had less than their share so far.
pub fn variants_are_due(space: &Space, evidence: &Evidence) -> bool {
    let spent_on = |arm: &usize| -> f64 {
        evidence.column(*arm, Slot::First).seen().map(|seen| seen.cost.dollars()).sum()
    };
    let is_variant = |arm: &&usize| space.arms[**arm].waits || space.varied_from(**arm).is_some();
    let on_variants: f64 = evidence.tried().iter().filter(is_variant).map(spent_on).sum();
    on_variants < SHARE_FOR_VARIANTS * evidence.tried().iter().map(spent_on).sum::<f64>()
}

//! What a policy's record beside the teacher says by itself, whatever was expected of it.

use super::belief::LOG_ODDS_PER_DEVIATION;
use super::moments::logistic;
use super::tally::Tally;

/// The teacher's successes that a record takes. Among many policies, a shorter one is too often
/// good by luck: for one arm that has lost none of them, and for any other policy.
const SHORTEST_UNBROKEN: f64 = 14.0;
const SHORTEST: f64 = 40.0;

/// That the policy loses no more of the teacher's successes than the gate allows. It rests on
/// Jeffreys' prior, and counts no task that the policy alone solved. 0 for a short record.
pub fn chance_by_record(tally: &Tally, gate: f64) -> f64 {
    let losses = tally.strata[1].success.no + tally.teacher_capped.no;
    let record = tally.teacher_successes_uncapped();
    let shortest = if losses + tally.hand_overs() == 0.0 { SHORTEST_UNBROKEN } else { SHORTEST };
    if record < shortest {
        return 0.0;
    }
    // The posterior is near a gamma curve, whose cube root is near a normal one.
    let shape = losses + 0.5;
    let allowed = -(record - losses / 2.0) * gate.clamp(1e-9, 1.0).ln();
    let deviations = ((allowed / shape).cbrt() - 1.0 + 1.0 / (9.0 * shape)) * 3.0 * shape.sqrt();
    logistic(LOG_ODDS_PER_DEVIATION * deviations)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::tally::Split;

    #[test]
    fn the_chance_is_near_that_of_jeffreys_posterior() {
        // The losses, the teacher's successes, and the Beta distribution's share under 5%.
        for (no, record, exact) in
            [(0.0, 13.0, 0.0), (0.0, 20.0, 0.85), (1.0, 78.0, 0.95), (5.0, 100.0, 0.47)]
        {
            let mut tally = Tally::default();
            tally.strata[1].success = Split { yes: record - no, no };
            let chance = chance_by_record(&tally, 0.95);
            assert!((chance - exact).abs() < 0.025, "{no} of {record}: {chance}");
        }
    }
}

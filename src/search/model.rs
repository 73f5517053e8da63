//! One model of all arms: each one's ability and cost, given every attempt so far.

use super::abilities::fit_abilities;
use super::evidence::{Evidence, Slot};
use super::gaussian::{Gaussian, Measurement, chances};
use super::kinship::{Differences, Kinship};
use super::likelihood::{Sample, outcome};
use super::moments::logistic;
use super::priors::{Drift, borrow_abilities, borrow_costs};
use super::space::{PriorResult, Space, TEACHER};
use super::task_ease::Outcome;

/// The accounts of how far arms differ, each with how common it is.
const DIFFERENCES: [(Differences, f64); 4] = [
    (Differences { contrast: 0.5, teacher_lead: 0.0 }, 0.25),
    (Differences { contrast: 1.0, teacher_lead: 0.0 }, 0.45),
    (Differences { contrast: 1.8, teacher_lead: 0.0 }, 0.2),
    (Differences { contrast: 1.0, teacher_lead: 0.7 }, 0.1),
];
/// Priors of tasks that are much like ours, and of some that are less so. With the chance that is
/// left, they say nothing of ours.
const DRIFTS: [(Drift, f64); 2] =
    [(Drift { ability: 0.08, log_cost: 0.2 }, 0.6), (Drift { ability: 0.3, log_cost: 0.4 }, 0.3)];
/// Wide, so that the catalog yields to a prior's figures.
const UNDER_A_PRIOR: Differences = Differences { contrast: 1.3, teacher_lead: 0.0 };
/// A prior is there to tell what the catalog doesn't. Its abilities count against it only by how
/// much more implausible they are than this, in log-odds.
const ROOM_FOR_NEWS: f64 = 6.0;

pub struct Model {
    /// The teacher, the other arms that have been drawn, and then those that could be.
    pub arms: Vec<usize>,
    /// Where each arm of the space is in `arms`.
    places: Vec<Option<usize>>,
    /// By place.
    pub ability: Gaussian,
    pub log_cost: Gaussian,
    pub sharpness: f64,
    /// The chance that the priors hold for this project. 0 if there are none.
    pub trust_in_priors: f64,
    /// False until an attempt has shown what this project's tasks cost.
    pub knows_costs: bool,
}

/// One account of what to expect, and the logarithm of its weight.
struct Hypothesis {
    ability: Gaussian,
    log_cost: Gaussian,
    log_weight: f64,
    is_borrowed: bool,
}

impl Model {
    pub fn new(space: &Space, evidence: &Evidence, priors: &[PriorResult]) -> Self {
        let mut arms = vec![TEACHER];
        arms.extend(evidence.tried().iter().filter(|arm| **arm != TEACHER));
        arms.sort_unstable();
        let sample = sample(evidence, &arms);
        let is_untried = |arm: &usize| arms[..sample.arms].binary_search(arm).is_err();
        let could_be_drawn =
            |arm: &usize| !space.arms[*arm].waits || priors.iter().any(|prior| prior.arm == *arm);
        let untried: Vec<usize> =
            (0..space.arms.len()).filter(is_untried).filter(could_be_drawn).collect();
        arms.extend(untried);
        let mut places = vec![None; space.arms.len()];
        for (place, arm) in arms.iter().enumerate() {
            places[*arm] = Some(place);
        }

        let kinship = Kinship::new(space, &arms);
        let costs = sample.cost_measurements();
        let level = sample.mean_cost().max(1e-9).ln();
        let mut hypotheses = hypotheses(&kinship, level, &costs, priors, &places);
        let expected = blend(&hypotheses, |it| it.ability.leading(sample.arms));
        let fit = fit_abilities(&sample, &expected);
        for hypothesis in &mut hypotheses {
            hypothesis.log_weight += hypothesis.ability.observe(&fit.measurements);
        }
        let weights = weights(&hypotheses);
        let borrowed = weights.iter().zip(&hypotheses).filter(|(_, it)| it.is_borrowed);
        Self {
            ability: blend(&hypotheses, |it| it.ability.clone()),
            log_cost: blend(&hypotheses, |it| it.log_cost.clone()),
            sharpness: fit.sharpness,
            trust_in_priors: borrowed.map(|(weight, _)| weight).sum(),
            knows_costs: !costs.is_empty(),
            arms,
            places,
        }
    }

    /// `None` for a variant whose turn has not come.
    pub fn place(&self, arm: usize) -> Option<usize> {
        self.places[arm]
    }

    pub fn success_rate(&self, place: usize) -> f64 {
        logistic(self.ability.mean[place])
    }

    /// An attempt's cost over the teacher's.
    pub fn cost_ratio(&self, place: usize) -> f64 {
        (self.log_cost.mean[place] - self.log_cost.mean[TEACHER]).exp()
    }

    /// The standard deviation of that ratio's logarithm.
    pub fn cost_doubt(&self, place: usize) -> f64 {
        self.log_cost.variance_of_gap(place, 1.0, TEACHER).sqrt()
    }
}

fn sample(evidence: &Evidence, arms: &[usize]) -> Sample {
    let mut tasks: Vec<Vec<Outcome>> = Vec::new();
    for (place, arm) in arms.iter().enumerate() {
        let column = evidence.column(*arm, Slot::First);
        // The teacher skips the tasks that its rival lacks. Its quick attempts can only flatter it.
        let attempts: Vec<_> = if *arm == TEACHER {
            column.all_seen().collect()
        } else {
            column.before_first_gap().collect()
        };
        for (task, seen) in attempts {
            tasks.resize(tasks.len().max(task + 1), Vec::new());
            // A teacher that the cap stopped might have solved it, and must not look weak for it.
            let success = seen.success || (seen.capped && *arm == TEACHER);
            tasks[task].push(Outcome { success, ..outcome(place, seen) });
        }
    }
    Sample::new(arms.len(), tasks)
}

/// The catalog's account at each contrast, and the priors' at each drift. Each has met the costs.
fn hypotheses(
    kinship: &Kinship,
    cost_level: f64,
    costs: &[Measurement],
    priors: &[PriorResult],
    places: &[Option<usize>],
) -> Vec<Hypothesis> {
    let mut log_cost = kinship.log_cost(cost_level);
    let cost_fit = log_cost.observe(costs);
    let drifts = if priors.is_empty() { &[][..] } else { &DRIFTS };
    let doubt = 1.0 - drifts.iter().map(|(_, share)| share).sum::<f64>();
    let own = |(differences, share): &(Differences, f64)| Hypothesis {
        ability: kinship.ability(*differences, &log_cost.mean),
        log_cost: log_cost.clone(),
        log_weight: (doubt * share).ln() + cost_fit,
        is_borrowed: false,
    };
    let placed: Vec<(usize, &PriorResult)> =
        priors.iter().filter_map(|prior| Some((places[prior.arm]?, prior))).collect();
    let borrowed = |(drift, share): &(Drift, f64)| {
        let mut ability = kinship.ability(UNDER_A_PRIOR, &log_cost.mean);
        let mut log_cost = kinship.log_cost(cost_level);
        let plausible = (borrow_abilities(&mut ability, &placed, *drift) + ROOM_FOR_NEWS).min(0.0)
            + borrow_costs(&mut log_cost, &placed, *drift);
        // A plausible prior may still be wrong here, so that earns it nothing.
        let log_weight = share.ln() + plausible.min(0.0) + log_cost.observe(costs);
        Hypothesis { ability, log_cost, log_weight, is_borrowed: true }
    };
    DIFFERENCES.iter().map(own).chain(drifts.iter().map(borrowed)).collect()
}

fn weights(hypotheses: &[Hypothesis]) -> Vec<f64> {
    chances(&hypotheses.iter().map(|hypothesis| hypothesis.log_weight).collect::<Vec<_>>())
}

fn blend(hypotheses: &[Hypothesis], part: impl Fn(&Hypothesis) -> Gaussian) -> Gaussian {
    Gaussian::mixture(&weights(hypotheses), &hypotheses.iter().map(part).collect::<Vec<_>>())
}

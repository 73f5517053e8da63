//! What a run of further attempts is expected to add to the worth of the final pick.

use std::ops::Range;

use super::belief::LOG_ODDS_PER_DEVIATION;
use super::gaussian::{add_scaled, dot};
use super::model::Model;
use super::moments::{log_odds, logistic};
use super::space::{Space, TEACHER};
use super::standing::{Standing, Standings};
use super::task_ease::ease_spread;
use super::verdict::{LEAST_TASKS, observed_objection, worth_at};

/// The results that are imagined, in standard deviations.
const RESULTS: [f64; 11] = [-3.0, -2.4, -1.8, -1.2, -0.6, 0.0, 0.6, 1.2, 1.8, 2.4, 3.0];
/// So many of the policies that could be picked now are weighed against each run.
const CONTENDERS: usize = 6;
/// An arm is tried as if it cost this many deviations less, since it is dropped early if it doesn't.
const COST_OPTIMISM: f64 = 0.5;
/// The tasks that it takes to learn as much of a second step as was known beforehand.
const FALLBACK_WORTH: f64 = 15.0;

/// Further attempts: of one arm, of the teacher, or of both.
#[derive(Clone, Debug)]
pub struct Batch {
    /// The arm's place in the model.
    pub place: usize,
    pub tasks: Range<usize>,
    pub teacher_tasks: Range<usize>,
}

/// A policy whose worth the results can move.
struct Contender<'a> {
    standing: &'a Standing,
    place: usize,
    /// Its margin over the gate, in log-odds.
    lead: f64,
    saving: f64,
}

pub struct Lookahead<'a> {
    model: &'a Model,
    /// By place: the tasks that the arm has been given, and what one attempt tells of it.
    reached: &'a [usize],
    precisions: Vec<f64>,
    /// By task: how well its ease is known. The last stands for all that no arm has reached.
    ease_precisions: Vec<f64>,
    /// The most worthy first.
    contenders: Vec<Contender<'a>>,
    gate: f64,
    least_tasks: usize,
    result_weights: [f64; RESULTS.len()],
}

impl<'a> Lookahead<'a> {
    pub fn new(space: &Space, standings: &'a Standings, reached: &'a [usize]) -> Self {
        let model = &standings.model;
        let precision = |place: usize| {
            let rate = model.success_rate(place).clamp(0.1, 0.9);
            model.sharpness * rate * (1.0 - rate)
        };
        let precisions: Vec<f64> = (0..reached.len()).map(precision).collect();
        let unseen = (model.sharpness / ease_spread(model.sharpness)).powi(2);
        let mut ease_precisions = vec![unseen; reached.iter().max().unwrap_or(&0) + 1];
        for (reached, precision) in reached.iter().zip(&precisions) {
            ease_precisions[..*reached].iter_mut().for_each(|known| *known += precision);
        }
        let eligible = (standings.policies.iter())
            .filter(|standing| observed_objection(&standing.tally, space.gate).is_none());
        let mut contenders: Vec<Contender> = eligible
            .map(|standing| Contender::new(model, standing, standing.probability, 0.0))
            .collect();
        contenders.sort_by(|a, b| b.worth(0.0, 0.0).total_cmp(&a.worth(0.0, 0.0)));
        contenders.truncate(CONTENDERS);
        let densities = RESULTS.map(|result| (-result * result / 2.0).exp());
        Self {
            model,
            reached,
            precisions,
            ease_precisions,
            contenders,
            gate: space.gate,
            least_tasks: LEAST_TASKS.min(space.tasks),
            result_weights: densities.map(|density| density / densities.iter().sum::<f64>()),
        }
    }

    /// What attempts of the arm at `place` would measure: its ability less those of the arms that
    /// tell how easy the tasks are. Returns the weights of that sum, and its noise.
    fn signal(
        &self,
        place: usize,
        tasks: &Range<usize>,
        teacher_reaches: usize,
    ) -> (Vec<f64>, f64) {
        let own = self.precisions[place];
        let last = self.ease_precisions.len() - 1;
        // Running sums, from the first of the tasks, of the weight that a task's other arms get.
        let mut others = vec![0.0];
        let mut total = 0.0;
        for task in tasks.clone() {
            let is_added = (self.reached[TEACHER]..teacher_reaches).contains(&task);
            let known = self.ease_precisions[task.min(last)]
                + f64::from(is_added) * self.precisions[TEACHER];
            total += own * known / (own + known);
            others.push(others[others.len() - 1] + own / (own + known));
        }
        let weight = |other: usize| {
            let reached = if other == TEACHER { teacher_reaches } else { self.reached[other] };
            let shared = reached.clamp(tasks.start, tasks.end) - tasks.start;
            if other == place { 1.0 } else { -self.precisions[other] * others[shared] / total }
        };
        ((0..self.reached.len()).map(weight).collect(), 1.0 / total)
    }

    /// How far each ability would move, per standard deviation of each independent result.
    fn shifts(&self, batch: &Batch) -> Vec<Vec<f64>> {
        let mut shifts: Vec<Vec<f64>> = Vec::new();
        let runs = [
            (TEACHER, &batch.teacher_tasks, self.reached[TEACHER]),
            (batch.place, &batch.tasks, batch.teacher_tasks.end.max(self.reached[TEACHER])),
        ];
        for (place, tasks, teacher_reaches) in runs.into_iter().filter(|run| !run.1.is_empty()) {
            let (weights, noise) = self.signal(place, tasks, teacher_reaches);
            let mut shift = self.model.ability.covariances_with(&weights);
            for earlier in &shifts {
                add_scaled(&mut shift, -dot(&weights, earlier), earlier);
            }
            let deviation = (dot(&weights, &shift).max(0.0) + noise).sqrt();
            shifts.push(shift.iter().map(|shift| shift / deviation).collect());
        }
        shifts
    }

    /// `own` are the policies that the batch gives more tasks, the one that it is bought for first.
    pub fn gain(&self, batch: &Batch, own: &[&'a Standing], paired: usize) -> f64 {
        let model = self.model;
        let shifts = self.shifts(batch);
        let of_margin = |it: &Contender, shift: &Vec<f64>| {
            shift[it.place] - it.standing.prospect.slope * shift[TEACHER]
        };
        let hopeful = |standing: &&'a Standing| {
            let optimism = COST_OPTIMISM * model.cost_doubt(batch.place);
            Contender::new(model, standing, standing.prospect.probability, optimism)
        };
        let own: Vec<Contender> = own.iter().map(hopeful).collect();
        let Some(focus) = own.first().or(self.contenders.first()) else { return 0.0 };
        // Of two results, only the mix that moves the focus is followed.
        let mut mix: Vec<f64> = shifts.iter().map(|shift| of_margin(focus, shift)).collect();
        let length = dot(&mix, &mix).sqrt().max(1e-12);
        mix.iter_mut().for_each(|part| *part /= length);
        let explained = |it: &Contender, new_tasks: f64| {
            let moved: f64 =
                shifts.iter().zip(&mix).map(|(by, part)| part * of_margin(it, by)).sum();
            let margin = it.standing.prospect;
            let known = it.standing.tally.tasks as f64 + FALLBACK_WORTH;
            let learnt = margin.fallback_variance * new_tasks / (new_tasks + known);
            let share = (moved * moved + learnt) / (margin.arm_variance + margin.fallback_variance);
            share.min(0.98).sqrt().copysign(moved)
        };
        let is_own = |it: &Contender| own.iter().any(|own| std::ptr::eq(own.standing, it.standing));
        let new_tasks = |it: &Contender| paired.saturating_sub(it.standing.tally.frontier);
        let explained_for =
            |it: &Contender| explained(it, if is_own(it) { new_tasks(it) as f64 } else { 0.0 });
        let joins = |it: &&Contender| {
            let is_there =
                self.contenders.iter().any(|other| std::ptr::eq(other.standing, it.standing));
            !is_there
                && new_tasks(it) > 0
                && it.standing.tally.tasks + new_tasks(it) >= self.least_tasks
        };
        let mut field: Vec<(&Contender, f64, f64)> =
            self.contenders.iter().map(|it| (it, explained_for(it), 1.0)).collect();
        field.extend(
            own.iter()
                .filter(joins)
                .map(|it| (it, explained_for(it), it.chance_to_qualify(self.gate, new_tasks(it)))),
        );
        let is_picked = self.contenders.first().is_some_and(|first| first.worth(0.0, 0.0) > 0.0);
        let gain = |result: f64| {
            let worths =
                field.iter().map(|(it, explained, chance)| (it.worth(*explained, result), chance));
            let mut worths = worths.peekable();
            let kept = if is_picked { worths.peek().map_or(0.0, |it| it.0) } else { 0.0 };
            worths.map(|(worth, chance)| chance * (worth - kept)).fold(-kept, f64::max)
        };
        RESULTS.iter().zip(self.result_weights).map(|(result, weight)| weight * gain(*result)).sum()
    }
}

impl<'a> Contender<'a> {
    /// `optimism` lowers the logarithm of its cost.
    fn new(model: &Model, standing: &'a Standing, probability: f64, optimism: f64) -> Self {
        Self {
            standing,
            place: model.place(standing.first_arm()).unwrap_or(TEACHER),
            lead: log_odds(probability.clamp(1e-6, 1.0 - 1e-6)),
            saving: 1.0 - (1.0 - standing.expected_saving()) * (-optimism).exp(),
        }
    }

    /// After a result of so many deviations, whose correlation with its margin is `explained`.
    fn worth(&self, explained: f64, result: f64) -> f64 {
        let lead = self.lead + LOG_ODDS_PER_DEVIATION * explained * result;
        let probability = logistic(lead / (1.0 - explained * explained).sqrt());
        worth_at(probability, self.saving, self.standing.policy.steps.len())
    }

    /// That its results beside the teacher's reach the gate after so many more tasks.
    fn chance_to_qualify(&self, gate: f64, new_tasks: usize) -> f64 {
        let tally = &self.standing.tally;
        let behind = gate * tally.teacher_successes_uncapped() - tally.successes();
        if behind <= 0.0 {
            return 1.0;
        }
        let tasks = new_tasks as f64;
        let gained = tasks
            * self.standing.belief.teacher_rate()
            * (self.standing.success_ratio - gate).max(0.05);
        logistic(LOG_ODDS_PER_DEVIATION * (gained - behind) / (0.25 * tasks).sqrt())
    }
}

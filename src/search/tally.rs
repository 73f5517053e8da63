//! The counts and sums of one policy beside the teacher.

use super::compose::Pair;

/// Counts of yes and no.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Split {
    pub yes: f64,
    pub no: f64,
}

impl std::ops::Add for Split {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { yes: self.yes + other.yes, no: self.no + other.no }
    }
}

impl Split {
    pub fn count(&mut self, yes: bool) {
        self.yes += f64::from(yes);
        self.no += f64::from(!yes);
    }

    pub fn total(self) -> f64 {
        self.yes + self.no
    }
}

/// The tasks on which the teacher had one outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stratum {
    /// Whether the policy succeeded.
    pub success: Split,
    /// Whether the first step handed over, by whether its attempt was a success.
    pub handed_over: [Split; 2],
    /// Whether the second step succeeded, by the same.
    pub second: [Split; 2],
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    pub tasks: usize,
    /// The task after the last one counted.
    pub frontier: usize,
    /// Where the teacher failed, and where it succeeded.
    pub strata: [Stratum; 2],
    /// Whether the policy succeeded, on the tasks where the per-run cap made the teacher fail.
    pub teacher_capped: Split,
    pub cost: f64,
    pub teacher_cost: f64,
    /// Sums of quality, the policy's and the teacher's, where it was measured.
    pub quality: Option<(f64, f64)>,
    /// The first step's own sums.
    pub first_cost: f64,
    pub first_quality: f64,
    pub first_teacher_capped: Split,
}

impl Tally {
    pub fn of<'a>(pairs: impl Iterator<Item = Pair<'a>>) -> Self {
        let mut tally = Self::default();
        let (mut nanos, mut first_nanos, mut teacher_nanos) = (0.0, 0.0, 0.0);
        for pair in pairs {
            tally.tasks += 1;
            tally.frontier = pair.task + 1;
            nanos += pair.cost.nanos() as f64;
            first_nanos += pair.first.cost.nanos() as f64;
            teacher_nanos += pair.teacher.cost.nanos() as f64;
            let stratum = &mut tally.strata[usize::from(pair.teacher.success)];
            let branch = usize::from(pair.first.success);
            stratum.success.count(pair.last().success);
            stratum.handed_over[branch].count(pair.second.is_some());
            if let Some(second) = pair.second {
                stratum.second[branch].count(second.success);
            }
            if pair.teacher.capped && !pair.teacher.success {
                tally.teacher_capped.count(pair.last().success);
                tally.first_teacher_capped.count(pair.first.success);
            }
            if let Some(teacher_quality) = pair.teacher.quality {
                tally.first_quality += pair.first.quality.unwrap_or(0.0);
                let sums = tally.quality.get_or_insert_default();
                *sums = (sums.0 + pair.last().quality.unwrap_or(0.0), sums.1 + teacher_quality);
            }
        }
        Self {
            cost: nanos / 1e9,
            first_cost: first_nanos / 1e9,
            teacher_cost: teacher_nanos / 1e9,
            ..tally
        }
    }

    /// The tally of the first arm alone, on the same tasks. It saves a pass over them.
    pub fn of_first_step(&self) -> Self {
        let alone = |stratum: Stratum| {
            let [no, yes] = stratum.handed_over.map(Split::total);
            let handed_over = [no, yes].map(|no| Split { yes: 0.0, no });
            Stratum { success: Split { yes, no }, handed_over, second: Default::default() }
        };
        Self {
            strata: self.strata.map(alone),
            cost: self.first_cost,
            teacher_capped: self.first_teacher_capped,
            quality: self.quality.map(|(_, teacher)| (self.first_quality, teacher)),
            ..self.clone()
        }
    }

    pub fn successes(&self) -> f64 {
        self.strata[0].success.yes + self.strata[1].success.yes
    }

    pub fn teacher_successes(&self) -> f64 {
        self.strata[1].success.total()
    }

    /// As if it had solved every task on which a cap stopped it.
    pub fn teacher_successes_uncapped(&self) -> f64 {
        self.teacher_successes() + self.teacher_capped.total()
    }

    pub fn hand_overs(&self) -> f64 {
        self.strata.iter().flat_map(|stratum| stratum.handed_over).map(|split| split.yes).sum()
    }

    /// The policy's success rate over the teacher's.
    pub fn ratio(&self) -> Option<f64> {
        quotient(self.successes(), self.teacher_successes())
    }

    pub fn quality_ratio(&self) -> Option<f64> {
        self.quality.and_then(|(policy, teacher)| quotient(policy, teacher))
    }

    pub fn cost_per_success(&self) -> Option<f64> {
        quotient(self.cost, self.successes())
    }

    /// The share of the teacher's cost per success that the policy saves.
    pub fn saving(&self) -> Option<f64> {
        let teacher = quotient(self.teacher_cost, self.teacher_successes_uncapped())?;
        Some(1.0 - quotient(self.cost_per_success()?, teacher)?)
    }
}

pub fn quotient(dividend: f64, divisor: f64) -> Option<f64> {
    (divisor > 0.0).then(|| dividend / divisor)
}

//! Which teachers meet which candidates, with how many tasks and how much money.

use std::path::Path;

use anyhow::Result;
use loopgauge::internals::project::outcome_table::Outcomes;
use loopgauge::internals::provider::catalog::Catalog;
use loopgauge::internals::provider::lineage::lineage_of_name;
use loopgauge::internals::search::space::TEACHER;
use rayon::prelude::*;

use super::samples::{Prior, Records, Scenario, Subject, mean_cost};
use super::truth::AssumedChecks;

const MEASURED_CHECKS: AssumedChecks = AssumedChecks { catches: 0.18, false_alarms: 0.03 };
const STRONG_CHECKS: AssumedChecks = AssumedChecks { catches: 0.5, false_alarms: 0.0 };

/// Tasks, and the budget in mean attempts of the teacher.
pub const LARGE: (usize, f64) = (100, 125.0);
pub const MEDIUM: (usize, f64) = (30, 30.0);
pub const SMALL: (usize, f64) = (15, 8.0);

#[derive(Clone, Copy)]
enum Candidates {
    All,
    /// Those whose names start as the teacher's does, such as `claude` or `gpt`.
    OfItsProvider,
    Cheaper,
}

#[derive(Clone, Copy)]
pub struct Study {
    pub name: &'static str,
    /// Each with its table.
    pub teachers: &'static [(&'static str, &'static str)],
    pub sizes: &'static [(usize, f64)],
    candidates: Candidates,
    checks: AssumedChecks,
    prior: Prior,
}

pub const EFFORTS: Study = Study {
    name: "efforts",
    teachers: &[
        ("efforts", "claude-opus-5@max"),
        ("efforts", "claude-opus-5@xhigh"),
        ("efforts", "claude-opus-5@high"),
        ("efforts", "claude-opus-4-8@max"),
        ("efforts", "claude-opus-4-8@high"),
        ("efforts", "claude-sonnet-5@high"),
        ("efforts", "gpt-5.5@xhigh"),
        ("efforts", "gpt-5.5@high"),
        ("efforts", "gpt-5.5@medium"),
        ("efforts", "gpt-5.6-terra@max"),
        ("efforts", "gpt-5.6-terra@xhigh"),
    ],
    sizes: &[LARGE, MEDIUM, SMALL],
    candidates: Candidates::OfItsProvider,
    checks: MEASURED_CHECKS,
    prior: Prior::None,
};

pub const TRUE_PRIOR: Study =
    Study { name: "true-prior", sizes: &[SMALL], prior: Prior::True, ..EFFORTS };

pub const MISLEADING_PRIOR: Study =
    Study { name: "misleading-prior", sizes: &[LARGE, SMALL], prior: Prior::Misleading, ..EFFORTS };

pub const VENDORS: Study = Study {
    name: "vendors",
    teachers: &[
        ("vendors", "claude-fable-5"),
        ("vendors", "claude-opus-4-8"),
        ("vendors", "claude-opus-4-7"),
        ("vendors", "claude-opus-4-6"),
        ("vendors", "claude-opus-4-5"),
        ("vendors", "gpt-5.5"),
        ("vendors", "gemini-3.5-flash"),
    ],
    sizes: &[LARGE],
    candidates: Candidates::All,
    ..EFFORTS
};

pub const OLDER_MODELS: Study = Study {
    name: "older-models",
    teachers: &[
        ("openai", "gpt-5.1-codex"),
        ("openai", "gpt-5"),
        ("openai", "gpt-5.1"),
        ("anthropic", "claude-opus-4-5"),
        ("anthropic", "claude-opus-4"),
    ],
    sizes: &[(200, 125.0), (40, 40.0), (15, 40.0)],
    candidates: Candidates::Cheaper,
    checks: STRONG_CHECKS,
    prior: Prior::None,
};

pub const STUDIES: [Study; 5] = [EFFORTS, TRUE_PRIOR, MISLEADING_PRIOR, VENDORS, OLDER_MODELS];

impl Study {
    /// By teacher, each of which has `jobs` jobs.
    pub fn run(&self, folder: &Path, size: (usize, f64), jobs: u64) -> Result<Vec<Records>> {
        let (tasks, budget) = size;
        let scenario = Scenario { tasks, budget, checks: self.checks, prior: self.prior };
        let of_teacher = |(number, (table, teacher)): (usize, &(&str, &str))| {
            let outcomes = Outcomes::read(&folder.join(format!("{table}.csv")), teacher, 0)?;
            let first_seed = number as u64 * jobs;
            Ok(self.subject(&outcomes).study(&scenario, first_seed..first_seed + jobs))
        };
        self.teachers.par_iter().enumerate().map(of_teacher).collect()
    }

    fn subject(&self, Outcomes { arms, table, .. }: &Outcomes) -> Subject {
        let models = Catalog::built_in().models;
        let lineage = |arm: &String| lineage_of_name(&models, arm, &arms[TEACHER]);
        let provider = |arm: usize| arms[arm].split('-').next();
        let is_candidate = |arm: usize| match self.candidates {
            Candidates::All => true,
            Candidates::OfItsProvider => provider(arm) == provider(TEACHER),
            Candidates::Cheaper => mean_cost(table, arm) < mean_cost(table, TEACHER),
        };
        Subject::new(table, &arms.iter().map(lineage).collect::<Vec<_>>(), is_candidate)
    }
}

//! Pieces of agent work, what reviews found in them, and when a finding counts.

use serde::{Deserialize, Deserializer, Serialize};

use super::words::{accepted, accepted_if_given, accepted_name, any_keyword, keyword};
use crate::experiment::digest::digest;
use crate::experiment::money::Usd;
use crate::experiment::problem::Problem;

/// A later state overrules an earlier one, in whatever order two branches' lines are merged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WorkState {
    #[default]
    Open,
    Closed,
    Merged,
    Reverted,
}

/// A line of `records/outcomes.jsonl`. Later lines of a reference add to the earlier ones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkOutcome {
    /// A pull request's number, a run's id, or any other name of the change.
    #[serde(deserialize_with = "text_or_number")]
    pub reference: String,
    pub flow: Option<String>,
    pub model: Option<String>,
    pub cost_usd: Option<Usd>,
    pub turns: Option<u64>,
    pub duration_ms: Option<u64>,
    #[serde(default, deserialize_with = "any_keyword")]
    pub state: WorkState,
    /// The commit that it was merged as.
    pub commit: Option<String>,
    /// The gates that passed it.
    #[serde(default)]
    pub gates: Vec<String>,
}

impl WorkOutcome {
    pub fn add(&mut self, later: Self) {
        self.flow = later.flow.or(self.flow.take());
        self.model = later.model.or(self.model.take());
        self.cost_usd = later.cost_usd.or(self.cost_usd);
        self.turns = later.turns.or(self.turns);
        self.duration_ms = later.duration_ms.or(self.duration_ms);
        self.commit = later.commit.or(self.commit.take());
        self.state = self.state.max(later.state);
        self.gates.extend(later.gates);
        self.gates.sort();
        self.gates.dedup();
    }
}

/// `#12` and `12` are one pull request.
pub fn reference(typed: &str) -> Result<String, Problem> {
    accepted("reference", typed.trim().trim_start_matches('#'))
}

pub fn flow(typed: Option<&str>) -> Result<Option<String>, Problem> {
    Ok(accepted_if_given("flow", typed)?.map(|name| name.to_lowercase()))
}

fn text_or_number<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "a reference, such as 12 or \"fix-parser\"")]
    enum Typed {
        Text(String),
        Number(u64),
    }
    Ok(match Typed::deserialize(from)? {
        Typed::Text(text) => text,
        Typed::Number(number) => number.to_string(),
    })
}

fn text_or_number_if_given<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    #[derive(Deserialize)]
    struct Given(#[serde(deserialize_with = "text_or_number")] String);
    Ok(Option::deserialize(from)?.map(|Given(text)| text))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    Critical,
    High,
    Medium,
    Low,
}

impl Severity {
    pub fn weight(self) -> i64 {
        match self {
            Self::Critical => 5,
            Self::High => 3,
            Self::Medium => 2,
            Self::Low => 1,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    #[default]
    Defect,
    /// A preference about correct code.
    Quality,
}

/// A line of `records/findings.jsonl`, and of the file that `weave findings add` reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// The change that it was found in.
    #[serde(deserialize_with = "text_or_number")]
    pub reference: String,
    /// Who caught it.
    pub gate: String,
    #[serde(deserialize_with = "any_keyword")]
    pub severity: Severity,
    #[serde(default, deserialize_with = "any_keyword")]
    pub class: Class,
    pub summary: String,
    /// The author flow, where the change's outcome doesn't name it.
    pub flow: Option<String>,
    /// It was found after the merge.
    #[serde(default)]
    pub escaped: bool,
    /// Without them, the gates that passed the change.
    #[serde(default)]
    pub missed_by: Vec<String>,
    /// The change that mends it, if that is another.
    #[serde(default, deserialize_with = "text_or_number_if_given")]
    pub fix: Option<String>,
}

impl Finding {
    /// As it is kept.
    pub fn tidied(self) -> Result<Self, Problem> {
        if self.class == Class::Quality && self.escaped {
            return Err(Problem::input("a preference about correct code can't escape")
                .help("give it the class `defect`, or don't mark it as escaped"));
        }
        let missed_by = self.missed_by.iter().map(|gate| accepted_name("gate", gate));
        Ok(Self {
            reference: reference(&self.reference)?,
            gate: accepted_name("gate", &self.gate)?,
            summary: accepted("summary", &self.summary)?,
            flow: flow(self.flow.as_deref())?,
            fix: self.fix.as_deref().map(reference).transpose()?,
            missed_by: missed_by.collect::<Result<_, _>>()?,
            ..self
        })
    }

    /// The same finding has the same id, so adding it twice adds it once.
    pub fn id(&self) -> String {
        let summary = self.summary.to_lowercase();
        let words: Vec<&str> = summary.split_whitespace().collect();
        format!("{:.12}", digest(&(&self.reference, &self.gate, self.class, words)))
    }
}

/// What a review gate writes. Its other fields are its own business.
#[derive(Debug, Deserialize)]
pub struct GateVerdict {
    #[serde(alias = "highest")]
    severity: Option<String>,
    class: Option<String>,
    summary: Option<String>,
}

impl GateVerdict {
    /// `None` unless it is critical or of the quality class: only those are settled by a merge.
    pub fn captured(&self, reference: &str, gate: &str) -> Result<Option<Finding>, Problem> {
        let typed = self.severity.as_deref().ok_or_else(|| {
            Problem::input("the verdict has no `severity`").help("a clean one has \"none\"")
        })?;
        if typed.trim().eq_ignore_ascii_case("none") {
            return Ok(None);
        }
        let wrong = |error| Problem::input(format!("the verdict has an {error}"));
        let severity: Severity = keyword(typed).map_err(wrong)?;
        let class =
            self.class.as_deref().map(keyword).transpose().map_err(wrong)?.unwrap_or_default();
        let finding = Finding {
            reference: reference.to_owned(),
            gate: gate.to_owned(),
            severity,
            class,
            summary: self.summary.clone().unwrap_or_else(|| format!("Flagged by {gate}")),
            flow: None,
            escaped: false,
            missed_by: Vec::new(),
            fix: None,
        };
        Ok((severity == Severity::Critical || class == Class::Quality).then_some(finding))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingStatus {
    Pending,
    Confirmed,
    /// A person found the flag wrong.
    Rejected,
    /// Its change was closed.
    Dropped,
}

/// A line of `records/rulings.jsonl`: a person's word on a finding. The last one holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FindingRuling {
    pub finding: String,
    pub status: FindingStatus,
}

/// Where no person has ruled. `state_of` knows each change.
pub fn settle(finding: &Finding, state_of: impl Fn(&str) -> WorkState) -> FindingStatus {
    let own = state_of(&finding.reference);
    let fix = finding.fix.as_deref().map(&state_of);
    match (own, fix) {
        (_, Some(WorkState::Merged | WorkState::Reverted)) => FindingStatus::Confirmed,
        (WorkState::Reverted, _) if finding.escaped => FindingStatus::Confirmed,
        // A change that was flagged in review is its own fix.
        (WorkState::Merged | WorkState::Reverted, None) if !finding.escaped => {
            FindingStatus::Confirmed
        }
        (WorkState::Closed, _) => FindingStatus::Dropped,
        _ => FindingStatus::Pending,
    }
}

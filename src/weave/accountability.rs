//! Two boards from outcomes and findings: author flows, and review gates. Quality has its own lane.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use super::episode::UNKNOWN;
use super::findings::{
    Class, Finding, FindingRuling, FindingStatus, Severity, WorkOutcome, WorkState, settle,
};
use crate::experiment::money::Usd;
use crate::experiment::text::pattern;

/// A revert states no severity, and nobody reverts a trifle.
const REVERT_SEVERITY: Severity = Severity::High;
/// The catcher of an escape that only a revert shows.
const REVERT_GATE: &str = "revert";

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Accountability {
    pub authors: Vec<AuthorRecord>,
    pub gates: Vec<Gate>,
    pub findings: Vec<Settled>,
    pub outcomes: Vec<WorkOutcome>,
    /// Reverts in the history of commits that no outcome names.
    pub other_reverts: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AuthorRecord {
    pub flow: String,
    pub net: i64,
    /// Its changes that are merged, or that have a confirmed defect.
    pub changes: usize,
    pub clean: usize,
    pub caught: usize,
    pub escaped: usize,
    /// The share of those changes that have a confirmed defect.
    pub defect_rate: Option<f64>,
    pub quality_net: i64,
    pub cost_usd: Option<Usd>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Gate {
    pub gate: String,
    pub net: i64,
    pub caught: usize,
    pub missed: usize,
    pub rejected: usize,
    pub quality_net: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Settled {
    pub id: String,
    pub status: FindingStatus,
    #[serde(flatten)]
    pub finding: Finding,
}

/// `reverts` are the messages of the commits that revert another.
pub fn accountability(
    lines: Vec<WorkOutcome>,
    findings: Vec<Finding>,
    rulings: &[FindingRuling],
    reverts: &[String],
) -> Accountability {
    let mut work: BTreeMap<String, WorkOutcome> = BTreeMap::new();
    for line in lines {
        let blank = WorkOutcome { reference: line.reference.clone(), ..WorkOutcome::default() };
        work.entry(line.reference.clone()).or_insert(blank).add(line);
    }
    let other_reverts = reverts.iter().filter(|message| !mark_reverted(&mut work, message)).count();
    let findings = settled(&work, findings, rulings);
    let mut boards = Boards::default();
    findings
        .iter()
        .for_each(|settled| boards.take_finding(settled, work.get(&settled.finding.reference)));
    work.values().for_each(|work| boards.take_work(work));
    let (authors, gates) = boards.finish();
    Accountability {
        authors,
        gates,
        findings,
        outcomes: work.into_values().collect(),
        other_reverts,
    }
}

/// Git names the commit, and GitHub the pull request. False if it names no known work.
fn mark_reverted(work: &mut BTreeMap<String, WorkOutcome>, message: &str) -> bool {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        let forms =
            r#"reverts commit ([0-9a-f]{7,})|(?m)^Reverts \S*#(\d+)|\ARevert ".*\(#(\d+)\)""#;
        pattern(forms)
    });
    let mut known = false;
    for named in NAMED.captures_iter(message) {
        let commit = named.get(1).map(|hash| hash.as_str());
        let number = named.get(2).or(named.get(3)).map(|number| number.as_str());
        let is_commit =
            |name: &str| name.len() >= 7 && commit.is_some_and(|it| it.starts_with(name));
        for work in work.values_mut() {
            if number == Some(&work.reference)
                || is_commit(work.commit.as_ref().unwrap_or(&work.reference))
            {
                (work.state, known) = (WorkState::Reverted, true);
            }
        }
    }
    known
}

fn settled(
    work: &BTreeMap<String, WorkOutcome>,
    findings: Vec<Finding>,
    rulings: &[FindingRuling],
) -> Vec<Settled> {
    let ruled: HashMap<&str, FindingStatus> =
        rulings.iter().map(|it| (it.finding.as_str(), it.status)).collect();
    let state_of = |reference: &str| work.get(reference).map_or(WorkState::Open, |work| work.state);
    let rule = |finding: Finding| {
        let id = finding.id();
        let status = ruled.get(id.as_str()).copied().unwrap_or_else(|| settle(&finding, state_of));
        Settled { id, status, finding }
    };
    let mut all: Vec<Settled> = findings.into_iter().map(rule).collect();
    // A revert and the finding that led to it are one escape.
    let escapes =
        all.iter().filter(|it| it.finding.escaped && it.status == FindingStatus::Confirmed);
    let explained: HashSet<String> = escapes.map(|it| it.finding.reference.clone()).collect();
    let reverted = work
        .values()
        .filter(|it| it.state == WorkState::Reverted && !explained.contains(&it.reference));
    all.extend(reverted.map(|work| {
        rule(Finding {
            reference: work.reference.clone(),
            gate: REVERT_GATE.into(),
            severity: REVERT_SEVERITY,
            class: Class::Defect,
            summary: "The change was reverted".into(),
            flow: None,
            escaped: true,
            missed_by: Vec::new(),
            fix: None,
        })
    }));
    all
}

#[derive(Default)]
struct Boards {
    authors: BTreeMap<String, AuthorRecord>,
    gates: BTreeMap<String, Gate>,
    /// The changes with a confirmed defect.
    faulty: HashSet<String>,
}

impl Boards {
    fn author(&mut self, flow: Option<&String>) -> &mut AuthorRecord {
        let flow = flow.map_or(UNKNOWN, String::as_str).to_owned();
        self.authors.entry(flow.clone()).or_insert(AuthorRecord { flow, ..AuthorRecord::default() })
    }

    fn gate(&mut self, name: &str) -> &mut Gate {
        self.gates.entry(name.into()).or_insert(Gate { gate: name.into(), ..Gate::default() })
    }

    fn take_finding(
        &mut self,
        Settled { status, finding, .. }: &Settled,
        work: Option<&WorkOutcome>,
    ) {
        let weight = finding.severity.weight();
        let flow = work.and_then(|work| work.flow.as_ref()).or(finding.flow.as_ref());
        let catcher = self.gate(&finding.gate);
        match (status, finding.class) {
            (FindingStatus::Pending | FindingStatus::Dropped, _) => {}
            (FindingStatus::Rejected, Class::Quality) => catcher.quality_net -= weight,
            (FindingStatus::Rejected, Class::Defect) => {
                catcher.net -= weight;
                catcher.rejected += 1;
            }
            (FindingStatus::Confirmed, Class::Quality) => {
                catcher.quality_net += weight;
                self.author(flow).quality_net -= weight;
            }
            (FindingStatus::Confirmed, Class::Defect) => {
                catcher.net += weight;
                catcher.caught += 1;
                let first = self.faulty.insert(finding.reference.clone());
                let author = self.author(flow);
                author.changes += usize::from(first);
                author.net -= if finding.escaped { 2 * weight } else { weight };
                *(if finding.escaped { &mut author.escaped } else { &mut author.caught }) += 1;
                if finding.escaped {
                    self.take_miss(finding, work);
                }
            }
        }
    }

    fn take_miss(&mut self, finding: &Finding, work: Option<&WorkOutcome>) {
        let passed = work.filter(|_| finding.missed_by.is_empty()).map(|work| &work.gates);
        for name in passed.unwrap_or(&finding.missed_by) {
            let gate = self.gate(name);
            gate.net -= finding.severity.weight();
            gate.missed += 1;
        }
    }

    fn take_work(&mut self, work: &WorkOutcome) {
        let clean = work.state == WorkState::Merged && !self.faulty.contains(&work.reference);
        let author = self.author(work.flow.as_ref());
        author.net += i64::from(clean);
        author.clean += usize::from(clean);
        author.changes += usize::from(clean);
        if let Some(cost) = work.cost_usd {
            author.cost_usd = Some(author.cost_usd.unwrap_or(Usd::ZERO) + cost);
        }
    }

    fn finish(self) -> (Vec<AuthorRecord>, Vec<Gate>) {
        let mut authors: Vec<AuthorRecord> = self.authors.into_values().collect();
        for author in authors.iter_mut().filter(|author| author.changes > 0) {
            author.defect_rate =
                Some((author.changes - author.clean) as f64 / author.changes as f64);
        }
        let mut gates: Vec<Gate> = self.gates.into_values().collect();
        authors.sort_by_key(|author| -author.net);
        gates.sort_by_key(|gate| -gate.net);
        (authors, gates)
    }
}

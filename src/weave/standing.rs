//! What an agent is told of itself: a rank, a direction and reasons. It has no total to chase.

use std::cmp::Ordering;

use serde::Serialize;

use super::card::{Card, CardVerdict, score};
use super::episode::Episode;
use super::rank::{Facet, Segment, leaderboard, pair_name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trend {
    Up,
    Level,
    Down,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EpisodeStanding {
    /// The episode that the reasons are about. `None` before the agent has closed one.
    pub episode: Option<String>,
    pub cell: String,
    pub class: String,
    pub rank: Option<usize>,
    /// The cells that have a rank.
    pub ranked_cells: usize,
    /// Why the cell has no rank.
    pub reason: Option<String>,
    /// Against the cell's episode before. `None` on the first.
    pub trend: Option<Trend>,
    pub dimensions: Vec<Reason>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Reason {
    pub name: &'static str,
    pub reason: String,
}

/// `episodes` are in order. `subject` is one of them, or stands for an agent that has none yet.
pub fn standing(episodes: &[Episode], subject: &Episode) -> EpisodeStanding {
    let name = |it: &Episode| pair_name(it.about.harness.as_deref(), it.about.model.as_deref());
    let segment = Segment::of(subject);
    let cell = name(subject);
    let mut rivals = leaderboard(episodes);
    rivals.retain(|it| it.segment == segment && it.facet == Facet::HarnessModel);
    let own = rivals.iter().find(|it| it.name == cell);
    let position = episodes.iter().position(|it| it.about.id == subject.about.id);
    let card = match position {
        Some(_) => score(&subject.evidence),
        None => Card::not_scored("no episode has closed yet"),
    };
    let before = episodes[..position.unwrap_or(0)].iter().rev();
    let previous = before
        .filter(|it| Segment::of(it) == segment && name(it) == cell)
        .find_map(|it| level(&score(&it.evidence)));
    let trend = level(&card).zip(previous).map(|(now, before)| match now.total_cmp(&before) {
        Ordering::Greater => Trend::Up,
        Ordering::Equal => Trend::Level,
        Ordering::Less => Trend::Down,
    });
    let reasons = card.dimensions.into_iter().map(|it| Reason { name: it.name, reason: it.reason });
    EpisodeStanding {
        episode: position.map(|_| subject.about.id.clone()),
        class: segment.class,
        rank: own.and_then(|own| own.rank),
        ranked_cells: rivals.iter().filter(|it| it.comparable).count(),
        reason: own.map_or(Some("Not Comparable: the cell has no episode".into()), |own| {
            own.reason.clone()
        }),
        cell,
        trend,
        dimensions: reasons.collect(),
    }
}

/// As a share, so that measuring one more dimension is no rise. Blocked is below every total.
fn level(card: &Card) -> Option<f64> {
    match card.verdict {
        CardVerdict::Blocked => Some(-1.0),
        _ => Some(card.total? / f64::from(card.observed_weight.filter(|weight| *weight > 0)?)),
    }
}

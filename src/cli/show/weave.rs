//! Cards, the leaderboard and a standing.

use std::collections::BTreeMap;

use serde::Serialize;

use super::figures::warnings;
use crate::cli::text::{known, labelled, one_line, table, wrapped};
use crate::job::weaving::cards::{Cards, EpisodeCard, Leaderboard};
use crate::job::weaving::shelf::View;
use crate::report::advice::counted;
use crate::report::document::AttemptRow;
use crate::report::policies::percent;
use crate::weave::card::{Card, Verdict};
use crate::weave::episode::{About, Trust};
use crate::weave::rank::{Cell, pair_name};
use crate::weave::standing::Standing;

pub const SYNTHETIC: &str = "SYNTHETIC: these agents, records and results are made up.";
const CARDS_SHOWN: usize = 20;
const ARMS_SHOWN: usize = 4;

pub fn framed<T>(view: &View<T>, text: impl FnOnce(&T) -> String) -> String {
    let label = if view.synthetic { format!("{SYNTHETIC}\n\n") } else { String::new() };
    label + &text(&view.body) + &warnings(&view.warnings)
}

/// A keyword as the JSON has it.
pub fn word(keyword: &impl Serialize) -> String {
    serde_json::to_value(keyword)
        .ok()
        .and_then(|it| it.as_str().map(Into::into))
        .unwrap_or_default()
}

pub fn card(card: &Card) -> String {
    if card.verdict == Verdict::NotScored {
        return wrapped("", &card.headline);
    }
    // Points beside a tripped floor would invite adding them up.
    let rows = card.dimensions.iter().map(|it| {
        let points = it.points.filter(|_| card.total.is_some());
        vec![
            it.name.into(),
            known(it.rubric, |rubric| format!("{rubric}/4")),
            known(points, |points| points.to_string()),
            it.weight.to_string(),
            it.reason.clone(),
        ]
    });
    format!(
        "{}\n\n{}",
        card.headline,
        table(&["dimension", ">rubric", ">points", ">weight", "reason"], rows)
    )
}

fn agent(about: &About) -> String {
    let pair = || pair_name(about.harness.as_deref(), about.model.as_deref());
    about.arm.as_ref().map_or_else(pair, ToString::to_string)
}

fn headline(it: &EpisodeCard) -> String {
    let own_word = if it.about.trust == Trust::Asserted { " (its own word)" } else { "" };
    format!("{}{own_word}", it.card.headline)
}

pub fn episode(it: &EpisodeCard) -> String {
    let about = format!("{} ({}), by {}", it.about.id, word(&it.about.source), agent(&it.about));
    let goal = it.goal.iter().map(|goal| labelled("Goal", goal)).collect::<String>();
    let evidence = labelled("Evidence", &word(&it.about.trust));
    format!("{}\n{}{goal}{evidence}", card(&it.card), labelled("Episode", &about))
}

pub fn card_line(it: &EpisodeCard) -> String {
    one_line(&format!("{:.8}  {}  {}", it.about.id, agent(&it.about), headline(it))) + "\n"
}

/// Such as "3 partial, 1 blocked (correctness 1)".
pub fn verdicts<'a>(cards: impl Iterator<Item = &'a Card> + Clone) -> String {
    let mut floors = BTreeMap::new();
    cards.clone().flat_map(|card| &card.floors).for_each(|it| *floors.entry(it).or_insert(0) += 1);
    let floors: Vec<String> =
        floors.iter().map(|(it, count)| format!("{} {count}", it.name())).collect();
    let all = [
        (Verdict::Scored, "scored".into()),
        (Verdict::Partial, "partial".into()),
        (Verdict::Blocked, format!("blocked ({})", floors.join(", "))),
        (Verdict::NotScored, "not scored".to_owned()),
    ];
    let counts = all
        .iter()
        .map(|(verdict, name)| (cards.clone().filter(|it| it.verdict == *verdict).count(), name));
    let parts: Vec<String> = counts
        .filter(|(count, _)| *count > 0)
        .map(|(count, name)| format!("{count} {name}"))
        .collect();
    parts.join(", ")
}

pub fn cards(Cards { cards }: &Cards, all: bool) -> String {
    if cards.is_empty() {
        return "There are no cards yet. `loopgauge optimize`, `run` and `weave join` make them.\n"
            .into();
    }
    let earlier = if all { 0 } else { cards.len().saturating_sub(CARDS_SHOWN) };
    let rows = cards[earlier..].iter().map(|it| {
        let work = it.about.task.as_ref().map(ToString::to_string).or(it.goal.clone());
        vec![
            format!("{:.8}", it.about.id),
            agent(&it.about),
            known(work, |work| format!("{work:.30}")),
            headline(it),
        ]
    });
    let rest = if earlier > 0 {
        format!(" `--all` lists the {earlier} earlier ones too.")
    } else {
        String::new()
    };
    format!(
        "{}\n{}\n{}",
        wrapped(
            "",
            &format!(
                "{}: {}.",
                counted(cards.len(), "card"),
                verdicts(cards.iter().map(|it| &it.card))
            )
        ),
        table(&["episode", "agent", "work", "card"], rows),
        labelled("Next", &format!("`loopgauge weave cards EPISODE` gives the reasons.{rest}"))
    )
}

pub fn leaderboard(Leaderboard { cells }: &Leaderboard) -> String {
    if cells.is_empty() {
        return "Not Comparable: there are no cards yet that name a harness or a model.\n".into();
    }
    cells.chunk_by(|a, b| a.segment == b.segment).map(segment).collect::<Vec<_>>().join("\n")
}

fn segment(cells: &[Cell]) -> String {
    let segment = &cells[0].segment;
    let own_word = if segment.trust == Trust::Asserted { ", on the agents' own word" } else { "" };
    let mut reasons: Vec<&str> = cells.iter().filter_map(|cell| cell.reason.as_deref()).collect();
    reasons.sort();
    reasons.dedup();
    let mark =
        |reason: &str| "*".repeat(1 + reasons.iter().take_while(|it| **it != reason).count());
    let rows = cells.iter().map(|cell| {
        vec![
            word(&cell.facet),
            cell.reason.as_deref().map_or_else(|| known(cell.rank, |rank| rank.to_string()), mark),
            cell.name.clone(),
            known(cell.median, |median| median.to_string()),
            known(cell.observed_weight, |weight| weight.to_string()),
            cell.cohort.to_string(),
            known(cell.blocked_share, percent),
        ]
    });
    let notes: String = reasons.iter().map(|it| wrapped(&format!("{:<3}", mark(it)), it)).collect();
    format!(
        "{}\n{}{}{notes}",
        wrapped(
            "",
            &format!("Tasks of the class {}, by {}{own_word}.", segment.class, segment.schema)
        ),
        table(&["by", ">rank", "name", ">median", ">observed weight", ">cohort", ">blocked"], rows),
        if notes.is_empty() { "" } else { "\n" }
    )
}

pub fn standing(standing: &Standing) -> String {
    let Standing { cell, class, ranked_cells, .. } = standing;
    let place = match (standing.rank, &standing.reason) {
        (Some(rank), _) => format!("{cell} ranks {rank} of {ranked_cells} in the class {class}."),
        (None, why) => format!(
            "{cell} has no rank in the class {class}. {}.",
            why.as_deref().unwrap_or_default()
        ),
    };
    let rows = standing.dimensions.iter().map(|it| vec![it.name.into(), it.reason.clone()]);
    let trend = standing.trend.map_or("none yet".into(), |trend| word(&trend));
    let episode: String = standing.episode.iter().map(|id| labelled("Episode", id)).collect();
    format!(
        "{}\n{}\n{episode}{}",
        wrapped("", &place),
        table(&["dimension", "reason"], rows),
        labelled("Trend", &trend)
    )
}

/// A report's lines: the cards of its busiest arms, each with its middle total.
pub fn of_attempts(attempts: &[AttemptRow]) -> String {
    let mut by_arm: BTreeMap<&str, Vec<&Card>> = BTreeMap::new();
    for (attempt, card) in attempts.iter().filter_map(|it| Some((it, it.card.as_ref()?))) {
        by_arm.entry(attempt.arm.as_str()).or_default().push(card);
    }
    let mut arms: Vec<_> = by_arm.into_iter().collect();
    arms.sort_by_key(|(_, cards)| std::cmp::Reverse(cards.len()));
    let line = |(arm, cards): &(&str, Vec<&Card>)| {
        let mut totalled: Vec<_> =
            cards.iter().filter_map(|it| it.total.zip(it.observed_weight)).collect();
        totalled.sort_by(|a, b| a.0.total_cmp(&b.0));
        let middle = totalled.get(totalled.len() / 2);
        let middle = middle
            .map_or(String::new(), |(total, of)| format!("; typically {total} / {of} observed"));
        format!("{arm}: {}{middle}.\n", verdicts(cards.iter().copied()))
    };
    match arms.iter().take(ARMS_SHOWN).map(line).collect::<String>() {
        lines if lines.is_empty() => lines,
        lines => labelled(
            "Weave cards",
            &(lines + "See `loopgauge weave cards --job` and `loopgauge weave lessons`."),
        ),
    }
}

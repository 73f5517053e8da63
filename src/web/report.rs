//! A job's report: the verdict, and then what supports it.

use maud::{Markup, html};

use super::bars::{Bar, stacked, time_bar, token_parts};
use super::parts::{
    Link, empty, id, linked, more, notes, prose, section, sheet, table, tiles, unbroken,
};
use super::plots::{self, role};
use crate::experiment::money::Usd;
use crate::experiment::text::counted;
use crate::report::document::{PolicyRow, Report};
use crate::report::policies::{percent, percent_exactly};
use crate::wording::figures::{compact, duration, known};
use crate::wording::inventory;
use crate::wording::report::{self as words, Figures, verdict_name};
use crate::wording::table::{TextTable, left, right};
use crate::wording::weave::cards;

const MOST_POLICIES: usize = 200;
const ATTEMPTS_CITED: usize = 5;

/// `tasks` is the grid, of which a file and the server show different parts.
pub fn report(report: &Report, tasks: Markup, link: Link) -> Markup {
    let numbered = words::most_telling(report);
    let frontier = plots::frontier(report, &numbered);
    let frontier =
        frontier.unwrap_or_else(|| empty("No attempt has succeeded, so there is nothing to plot."));
    let advice = words::advice(report).into_iter().chain([words::next_step(report)]);
    let cards = cards::by_arm(&report.attempts).into_iter().map(|(arm, it)| vec![arm.into(), it]);
    let cards = TextTable::new(&[left("arm"), left("cards")], cards);
    html! {
        (verdict(report))
        (section("plot", "Cost against success", html! { (frontier) (notes(advice)) }))
        (section("policies", "Policies", policies(report, &numbered)))
        (section("tasks", "Tasks by arms", tasks))
        (section("savings", "Savings over time", html! {
            @match &report.savings {
                Some(savings) => { (plots::savings(savings)) (notes(words::savings(report))) },
                None => (empty("The teacher is kept, so nothing is saved.")),
            }
        }))
        (profiles(report, &numbered))
        (opportunities(report, link))
        @if !cards.rows.is_empty() { (section("cards", "How the agents worked", sheet("Cards", &cards))) }
        (section("basis", "What it rests on", notes(
            words::grounds(report).into_iter().chain(inventory::in_report(report))
        )))
    }
}

fn verdict(report: &Report) -> Markup {
    let (lead, rest) = report.summary.split_once(": ").unzip();
    let rest = rest.map(|rest| {
        let (first, others) = rest.split_at(rest.ceil_char_boundary(1));
        first.to_uppercase() + others
    });
    html! {
        section #verdict {
            p.eyebrow {
                span.pill.(verdict_name(report.verdict)) { (words::verdict(report)) }
                @if let Some(project) = &report.basis.project { span { (project) } }
                span { "job " (format!("{:.8}", report.job_id)) }
            }
            h1 { (unbroken(lead.unwrap_or(&report.summary))) }
            @if let Some(rest) = rest { p.lede { (prose(&rest)) } }
            (key_figures(report))
        }
    }
}

fn key_figures(report: &Report) -> Markup {
    let of = match report.unsettled_usd {
        Usd::ZERO => format!("of {}", report.budget_usd),
        unsettled => format!("of {}, with {unsettled} unsettled", report.budget_usd),
    };
    let spend = ("The job's spend", report.spend_usd.to_string(), of);
    let Some((teacher, selected)) =
        report.policy(&report.teacher).zip(report.policy(&report.selected))
    else {
        return tiles([spend]);
    };
    let Figures { cost, saving, chance, .. } = words::figures(selected, report);
    let rate = |row: &PolicyRow| known(row.success_rate, percent);
    let Some(savings) = &report.savings else {
        return tiles([
            ("Cost per success", cost, "of the teacher".into()),
            ("Success rate", rate(teacher), format!("on {}", counted(teacher.tasks, "task"))),
            spend,
        ]);
    };
    let teachers_cost = words::figures(teacher, report).cost;
    let gate = percent_exactly(report.basis.gate);
    tiles([
        ("Saving per success", saving, words::saving_interval(selected).unwrap_or_default()),
        ("Cost per success", cost, format!("the teacher: {teachers_cost}")),
        ("Success rate", rate(selected), format!("the teacher: {}", rate(teacher))),
        ("Chance that it holds", chance, format!("at a gate of {gate}")),
        (
            "Break-even",
            known(savings.break_even_runs, |runs| counted(runs as usize, "run")),
            format!("the job spent {}", report.spend_usd),
        ),
    ])
}

fn named(number: usize, row: &PolicyRow, report: &Report) -> Markup {
    html! { div.named.(role(row, report)) { span.badge { (number) } (id(row.id.as_str())) } }
}

fn policies(report: &Report, numbered: &[&PolicyRow]) -> Markup {
    let header = [
        left("policy"),
        right("tasks"),
        right("success (95%)"),
        right("ratio"),
        right("chance"),
        right("$/success"),
        right("saving"),
        right("quality (ratio)"),
        right("similar/ differs"),
        right("median time"),
    ];
    let rows = |first: usize, rows: &[&PolicyRow]| {
        html! {
            @for (number, row) in (first..).zip(rows) {
                @let Figures { ratio, chance, cost, saving, success, quality, similarity, time } =
                    words::figures(row, report);
                tr.chosen[row.id == report.selected] {
                    th scope="row" { (named(number, row, report)) small.reason { (row.reason) } }
                    td.n { (row.tasks) }
                    @for cell in [success, ratio, chance, cost, saving, quality, similarity, time] {
                        td.n { (cell) }
                    }
                }
            }
        }
    };
    let rest = report.policies.iter().filter(|row| numbered.iter().all(|it| it.id != row.id));
    let rest: Vec<&PolicyRow> = rest.collect();
    let (shown, beyond) = rest.split_at(rest.len().min(MOST_POLICIES));
    html! {
        (table("Policies", &header, rows(1, numbered)))
        p.aside { (words::key(report)) }
        @if !rest.is_empty() {
            details {
                summary { "The other policies (" (rest.len()) ")" }
                (table("The other policies", &header, rows(numbered.len() + 1, shown)))
                (more(beyond.len(), "policies"))
            }
        }
    }
}

fn profiles(report: &Report, numbered: &[&PolicyRow]) -> Markup {
    let known = || {
        (1..)
            .zip(numbered)
            .filter_map(|(n, row)| Some((named(n, row, report), row.token_use.as_ref()?)))
    };
    let tokens = known().filter_map(|(name, used)| {
        Some(Bar { name, parts: token_parts(&used.categories), length: used.tokens_to_success? })
    });
    let times = known().map(|(name, used)| time_bar(name, &used.timings));
    let drawn = |bars: Vec<Bar>, figure, caption: &str| match bars.is_empty() {
        true => empty("There is nothing to show yet."),
        false => html! { figure { (stacked(&bars, figure)) figcaption { (caption) } } },
    };
    let estimates =
        "Tokens per success. The totals are the provider's counts, and the shares are estimates.";
    html! {
        (section("tokens", "Tokens by category", drawn(tokens.collect(), compact, estimates)))
        (section("timings", "Timings", drawn(times.collect(), duration, "The mean time per task.")))
    }
}

fn opportunities(report: &Report, link: Link) -> Markup {
    let list = html! {
        ul.items {
            @for opportunity in &report.opportunities {
                li {
                    p { (prose(&opportunity.message)) }
                    p.aside {
                        "Seen in " (counted(opportunity.attempts.len(), "attempt")) ":"
                        @for id in opportunity.attempts.iter().take(ATTEMPTS_CITED) {
                            " " (linked(link(id), html! { code { (format!("{id:.8}")) } }))
                        }
                        @if opportunity.attempts.len() > ATTEMPTS_CITED { " …" }
                    }
                }
            }
        }
    };
    html! { @if !report.opportunities.is_empty() { (section("opportunities", "Opportunities", list)) } }
}

//! Where the tokens and the time of a report's policies went.

use super::figures::compact;
use crate::cli::text::{duration, known, table};
use crate::report::document::PolicyRow;
use crate::report::policies::percent;
use crate::wording::table::{left, right};

const CATEGORIES_SHOWN: usize = 2;

pub fn render(policies: &[&PolicyRow], name: impl Fn(usize, &PolicyRow) -> String) -> String {
    let row = |(number, policy): (usize, &&PolicyRow)| {
        let used = policy.token_use.as_ref()?;
        let mut categories: Vec<_> =
            used.categories.iter().map(|it| (it.share.tokens.total(), it.category)).collect();
        categories.sort_by_key(|(tokens, _)| std::cmp::Reverse(*tokens));
        let largest =
            categories.iter().take(CATEGORIES_SHOWN).filter(|(tokens, _)| *tokens > 0).map(
                |(tokens, category)| {
                    format!(
                        "{} {}",
                        category.label(),
                        percent(*tokens as f64 / used.tokens.total() as f64)
                    )
                },
            );
        let timings = &used.timings;
        Some(vec![
            name(number, policy),
            known(used.tokens_to_success, compact),
            duration(timings.agent_loop_ms),
            duration(timings.visible_tests_ms),
            largest.collect::<Vec<_>>().join(", "),
        ])
    };
    let rows: Vec<_> = policies.iter().enumerate().filter_map(row).collect();
    let header = [
        right(""),
        right("tokens/solved"),
        right("agent"),
        right("checks"),
        left("most tokens went to"),
    ];
    if rows.is_empty() { String::new() } else { table(&header, rows) + "\n" }
}

//! `adopt`, with its flags and its words.

use anyhow::Result;
use clap::Args;

use super::show::report::SYNTHETIC;
use super::terminal::{ExitStatus, Terminal, print};
use super::text::{harmless, labelled, wrapped};
use crate::adopt::command::{SettingsChange, adoption, undoing};
use crate::report::policies::{percent, percent_down};
use crate::wording::figures::word;

#[derive(Args)]
pub struct AdoptArgs {
    /// A job's id, or the start of it [default: the latest]
    #[arg(long, value_name = "JOB")]
    job: Option<String>,
    /// Only show the diff
    #[arg(long)]
    dry_run: bool,
    /// Take the latest adoption out again
    #[arg(long, conflicts_with = "job")]
    undo: bool,
}

pub fn run(AdoptArgs { job, dry_run, undo }: AdoptArgs, terminal: &Terminal) -> Result<ExitStatus> {
    let state = terminal.state()?;
    let proposal = match undo {
        true => undoing(&state)?,
        false => adoption(&state, job.as_deref(), &terminal.environment.transcripts)?,
    };
    let shown = proposed(&proposal.change);
    if !terminal.json {
        print(&shown)?;
    } else if terminal.asks() {
        eprint!("{shown}");
    }
    if dry_run {
        return terminal
            .show(&proposal.change, |_| "This was a dry run: nothing was changed.\n".into());
    }
    if !proposal.change.diff.is_empty() {
        terminal.confirm("nothing was changed")?;
    }
    terminal.show(&proposal.make()?, |change| match (change.written, undo) {
        (false, _) => String::new(),
        (true, true) => labelled("Undone", &format!("{} no longer holds the policy.", change.file)),
        (true, false) => labelled(
            "Adopted",
            &format!(
                "Commit {} and .loopgauge/records/ to share it. `loopgauge savings` will show what it did, and `loopgauge adopt --undo` takes it out.",
                change.file
            ),
        ),
    })
}

fn proposed(change: &SettingsChange) -> String {
    let SettingsChange { policy, job_id, file, .. } = change;
    let predicted = change.predicted.map(|it| {
        format!(
            " It saved {} per success, at {} of your setup's success rate.",
            percent(it.saving),
            percent_down(it.ratio)
        )
    });
    let lead = match change.verdict {
        Some(verdict) => format!(
            "Adopt {policy}, from job {job_id:.8}, whose verdict is {}.{}",
            word(&verdict),
            predicted.unwrap_or_default()
        ),
        None => format!("Undo the adoption of {policy}."),
    };
    let mut text = if change.synthetic { SYNTHETIC.to_owned() } else { String::new() };
    text += &wrapped("", &lead);
    text += &match change.diff.as_str() {
        "" => format!("\n{file} needs no change.\n\n"),
        diff => format!("\n{}\n", harmless(&diff.replace("\r\n", "\n"))),
    };
    text.extend(change.not_carried.iter().map(|note| labelled("Not carried", note)));
    text.extend(change.overruled.iter().map(|note| labelled("Overruled", note)));
    let kept = |key| labelled("Kept", &format!("`{key}` was changed since, and stays as it is."));
    text.extend(change.kept.iter().map(kept));
    text
}

//! A synthetic job of about 5,000 attempts with 32 workers: its peak memory, and what each thousand
//! attempts cost loopgauge's own process. A folder, as its argument, is left with the project.

#[allow(dead_code, reason = "it uses a part")]
#[path = "../tests/support/mod.rs"]
mod support;

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use support::project::{attempts, large_project};

const STRETCH: usize = 1_000;
const TICKS_PER_SECOND: f64 = 100.0;

fn main() {
    let (project, mock) = large_project();
    let mut job = project.command(&["optimize", "--jobs", "32"]);
    let mut job = job.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let (mut mark, mut stretches, mut peak) = (None, 0, 0.0);
    while job.try_wait().unwrap().is_none() {
        let Some((seconds, megabytes)) = own_use(job.id()) else { break };
        let (made, now) = (mock.charges().len() / 2, (Instant::now(), seconds));
        peak = megabytes;
        if made > 0 && made >= stretches * STRETCH {
            if let Some((began, before)) = mark.replace(now) {
                let (wall, own) = ((now.0 - began).as_secs_f64(), seconds - before);
                println!(
                    "to attempt {made}: {wall:.0} s, {own:.1} s of own CPU, peak {peak:.0} MB"
                );
            }
            stretches += 1;
        }
        std::thread::sleep(Duration::from_millis(200));
    }
    assert!(job.wait().unwrap().success());
    println!("{} attempts, peak {peak:.0} MB", attempts(&project.json(&["report"])).len());
    if let Some(folder) = std::env::args().skip(1).find(|word| !word.starts_with('-')) {
        Command::new("cp").arg("-a").arg(&project.repo.path).arg(folder).status().unwrap();
    }
}

/// A process's CPU seconds without its children's, and its peak megabytes.
fn own_use(process: u32) -> Option<(f64, f64)> {
    let read = |name| std::fs::read_to_string(format!("/proc/{process}/{name}")).ok();
    let (stat, status) = (read("stat")?, read("status")?);
    let times = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    let ticks: f64 = times.filter_map(|ticks| ticks.parse::<f64>().ok()).sum();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    let kilobytes: f64 = peak.split_whitespace().next()?.parse().ok()?;
    Some((ticks / TICKS_PER_SECOND, kilobytes / 1024.0))
}

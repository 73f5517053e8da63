//! How long each page of `serve` takes, and how large `report --html` is, for a synthetic job
//! of about 5,000 attempts. It runs that job first, unless its argument is the folder that
//! `cargo bench --bench large_job -- DIR` left. It needs `.ci/setup-browser` and `.ci/setup-node`.

#[allow(dead_code, reason = "it uses a part")]
#[path = "../tests/support/mod.rs"]
mod support;

use std::fs::File;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use support::project::{Ran, attempts, large_project};
use support::served::{PAGES, STILL_READING, Served, browser};

const FILTERED: [&str; 4] = [
    "/tasks?results=split&page=3",
    "/attempts?result=missed&task=1&page=2",
    "/usage?by=session",
    "/logs?search=policy",
];
const CHANGING_FOR: Duration = Duration::from_secs(30);

fn main() {
    let (scratch, _provider) = large_project();
    let given = std::env::args().skip(1).find(|word| !word.starts_with('-'));
    let folder = given.map(PathBuf::from).unwrap_or_else(|| {
        scratch.text(&["optimize", "--jobs", "32"]);
        scratch.repo.path.clone()
    });
    let command = |arguments: &[&str]| {
        let mut command = scratch.command(arguments);
        command.current_dir(&folder);
        command
    };
    let began = Instant::now();
    let (report, took) = (command(&["report", "--json"]).output().unwrap(), began.elapsed());
    println!("report: {} attempts in {took:.1?}", attempts(&Ran::from(report).json()).len());

    let (file, began) = (scratch.beside("report.html"), Instant::now());
    let written = command(&["report", "--html", file.to_str().unwrap()]).output().unwrap();
    println!("file: {} bytes in {:.1?}", file.metadata().unwrap().len(), began.elapsed());
    print!("{}", String::from_utf8_lossy(&written.stderr));

    let began = Instant::now();
    let served = Served::start(command(&["serve"]));
    println!("serve printed its address after {:.1?}", began.elapsed());
    let timed = |path: &str| {
        let (began, answer) = (Instant::now(), served.ask(path));
        assert!([200, STILL_READING].contains(&answer.status), "{path}: {}", answer.status);
        (began.elapsed(), answer)
    };
    let mut paths: Vec<String> = PAGES.into_iter().chain(FILTERED).map(String::from).collect();
    let first = |path: &String| {
        let (began, (took, answer)) = (Instant::now(), timed(path));
        let filled = (answer.status == STILL_READING).then(|| served.page(path));
        (took, answer, filled.map(|_| began.elapsed()))
    };
    let mut firsts: Vec<_> = paths.iter().map(first).collect();
    let (_, link) = firsts[0].1.body.split_once("href=\"/attempts/").unwrap();
    paths.push(format!("/attempts/{link:.8}"));
    firsts.push(first(&paths[paths.len() - 1]));

    // A running job does the same to the server: whatever it has read is out of date at once.
    let (done, mut times) = (AtomicBool::new(false), vec![Vec::new(); paths.len()]);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let cards = File::open(folder.join(".loopgauge/records/cards.jsonl")).unwrap();
            while !done.load(Ordering::Relaxed) {
                cards.set_modified(SystemTime::now()).unwrap();
                std::thread::sleep(Duration::from_millis(20));
            }
        });
        let began = Instant::now();
        while began.elapsed() < CHANGING_FOR {
            paths.iter().zip(&mut times).for_each(|(path, times)| times.push(timed(path).0));
        }
        done.store(true, Ordering::Relaxed);
    });
    println!(
        "{:40}{:>9}{:>9}{:>9}   the last two while it changes",
        "ms", "first", "median", "most"
    );
    for ((path, (first, _, filled)), mut times) in paths.iter().zip(firsts).zip(times) {
        times.sort();
        let [first, median, most] =
            [first, times[times.len() / 2], times[times.len() - 1]].map(|it| it.as_millis());
        let note = filled.map(|it| format!("   first \"Reading\", and filled in after {it:.1?}"));
        let note = note.unwrap_or_default();
        println!("{path:40}{first:9}{median:9}{most:9}{note}");
    }

    drop(served);
    let url = format!("file://{}", file.display());
    assert!(browser(&scratch, "time", &[url]).status().unwrap().success());
}

//! Attempts a minute on a real Ray cluster, with one worker and with two. Each attempt waits 30
//! seconds for a scripted provider. It needs `.ci/setup-ray`, and a network with no way out:
//!
//! ```sh
//! cargo bench --no-run --bench ray
//! unshare --map-root-user --net sh -c 'ip link set lo up && cargo bench --offline --bench ray'
//! ```

#[allow(dead_code, reason = "it uses a part")]
#[path = "../tests/support/mod.rs"]
mod support;

use std::time::Instant;

use serde_json::json;
use support::mock::Mock;
use support::project::{Project, attempts, write_answer};
use support::ray::{DASHBOARD, Ray};

const TASKS: usize = 4;
const WAIT_PER_REQUEST_MS: u64 = 15_000;

fn main() {
    let mock = Mock::start(|seen| write_answer(seen, "right").delayed(WAIT_PER_REQUEST_MS));
    let (mut ray, mut workers) = (Ray::start(), Vec::new());
    for count in 1..=2 {
        workers.push(ray.add_worker(&mock.env()));
        let mut project = Project::new(TASKS, &mock).with("optimization.budgetUsd", json!(100));
        project.variables = vec![("RAY_AUTH_TOKEN", ray.token.clone())];
        let began = Instant::now();
        let made = attempts(&project.json(&["optimize", "--ray", DASHBOARD])).len();
        let seconds = began.elapsed().as_secs_f64();
        let rate = made as f64 * 60.0 / seconds;
        println!("{count} worker(s): {made} attempts in {seconds:.0} s, {rate:.2} a minute");
    }
}

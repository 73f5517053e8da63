//! What the meter says that a request cost, against the mock's own bill.

use std::process::Stdio;

use tokio::io::AsyncWriteExt;

use super::rig::{FORMATS, Rig};
use crate::support::mock::{Format, Mock, Reply, agent_program};

#[tokio::test]
async fn spend_equals_the_providers_bill_in_every_format_streamed_or_not() {
    for (format, stream) in FORMATS.into_iter().flat_map(|f| [(f, false), (f, true)]) {
        let steps = vec![Reply::shell("seq 2000"), Reply::shell("echo é"), Reply::text("Fixed.")];
        let rig = Rig::new(format, Mock::steps(steps)).await;
        let pass = rig.pass();
        let provider = if format == Format::Messages { "ANTHROPIC" } else { "OPENAI" };
        let mut agent = tokio::process::Command::new(agent_program());
        agent.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        agent.env("LOOPGAUGE_MODEL", rig.model);
        agent.env(format!("{provider}_BASE_URL"), pass.base_url());
        agent.env(format!("{provider}_API_KEY"), pass.key());
        agent.args(stream.then_some("--stream")).args((format == Format::Chat).then_some("--chat"));
        let mut agent = agent.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        agent.stdin.take().unwrap().write_all(b"Fix it.").await.unwrap();

        assert_eq!(agent.wait_with_output().await.unwrap().stdout, b"Fixed.\n");
        let receipt = pass.close().await;
        assert_eq!((receipt.bills.len(), receipt.stop, receipt.warnings), (3, None, vec![]));
        assert!(rig.mock.requests().iter().all(|r| (r.format, r.stream) == (format, stream)));
        rig.assert_spend_is_the_bill();
    }
}

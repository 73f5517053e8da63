//! Any program as the agent.

use anyhow::Result;

use super::adapter::{AgentResult, Assignment, ClaimedEnding};
use crate::experiment::arm::Provider;
use crate::system::process::Exit;

pub async fn run(assignment: &Assignment<'_>) -> Result<AgentResult> {
    let (order, pass) = (assignment.order, assignment.pass);
    let (base_url, key) = match order.arm.provider {
        Provider::Anthropic => ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
        Provider::OpenAi => ("OPENAI_BASE_URL", "OPENAI_API_KEY"),
    };
    let mut launch = assignment
        .launch()
        .env("LOOPGAUGE_MODEL", &order.arm.model)
        .env("LOOPGAUGE_EFFORT", order.arm.effort.as_deref().unwrap_or_default())
        .env(base_url, pass.base_url())
        .env(key, pass.key());
    if let Some(tools) = &order.arm.tools {
        launch = launch.env("LOOPGAUGE_TOOLS", tools.tools.join(","));
    }
    for arg in &mut launch.args {
        if let Some(text) = arg.to_str() {
            // The model goes in first, so that a prompt that says `{model}` stays as it is.
            *arg =
                text.replace("{model}", &order.arm.model).replace("{prompt}", &order.prompt).into();
        }
    }
    let finished = assignment.shell.run(&launch).await?;
    let mut account = AgentResult::of(&finished);
    // An exit status is the program's own verdict on its work, and only the checks' counts.
    if let (ClaimedEnding::Failed(said), Exit::Code(_)) = (&account.claim, finished.exit) {
        account.claim = ClaimedEnding::GaveUp(said.clone());
    }
    account.final_message = Some(finished.stdout.trim().to_owned()).filter(|it| !it.is_empty());
    Ok(account)
}

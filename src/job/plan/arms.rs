//! The arms of a job, and how each descends from another. Pure.

use super::candidates::{Candidate, Models};
use crate::experiment::arm::{
    AgentKind, Arm, ContextVariant, PromptVariant, Provider, ToolVariant,
};
use crate::project::config::Optimization;
use crate::search::space::{Lineage, TEACHER};

const USUAL_EFFORTS: [&str; 2] = ["low", "medium"];
const LEAN_TOOLS: [&str; 6] = ["Read", "Edit", "Write", "Bash", "Glob", "Grep"];
/// Combinations past this many arms are left out. A job tries a few dozen.
const MOST_ARMS: usize = 2_000;

#[derive(Clone, Debug, Default)]
pub struct ArmSet {
    pub arms: Vec<Arm>,
    pub lineages: Vec<Lineage>,
}

pub struct Choices<'a> {
    pub agent: AgentKind,
    pub provider: Provider,
    pub settings: &'a Optimization,
    pub contexts: &'a [ContextVariant],
}

type Change = Box<dyn Fn(&mut Arm)>;

pub fn arm_set(models: &Models, choices: &Choices) -> ArmSet {
    let mut arm_set = ArmSet::default();
    let shared_tools = choices.settings.allowed_tools.clone().filter(|_| choices.can_limit_tools());
    let arm = |model: &Candidate| Arm {
        effort: model.effort.clone(),
        tools: shared_tools.clone().map(|tools| ToolVariant { name: String::new(), tools }),
        ..Arm::plain(choices.agent, choices.provider, &model.model)
    };
    arm_set.add(arm(&models.teacher), Lineage { price_ratio: Some(1.0), ..Lineage::default() });
    let mut roots = vec![(TEACHER, &models.teacher)];
    for model in &models.candidates {
        // A model shows first what it can do at its best, and cheaper settings follow if it leads.
        let effort = model.effort.clone().or_else(|| choices.efforts_for(model).pop());
        let prompts = &choices.settings.prompt_variants;
        let prompt = prompts
            .iter()
            .map(|prompt| prompt.0)
            .min_by_key(|prompt| *prompt != PromptVariant::Plain);
        let root = Arm { effort, prompt: prompt.unwrap_or_default(), ..arm(model) };
        let parent = (model.model == models.teacher.model).then_some(TEACHER);
        roots.extend(
            arm_set
                .add(root, Lineage { parent, waits: false, price_ratio: Some(model.price_ratio) })
                .map(|root| (root, model)),
        );
    }
    let mut families: Vec<Vec<usize>> = roots.iter().map(|(root, _)| vec![*root]).collect();
    for dimension in [Dimension::Effort, Dimension::Context, Dimension::Tools, Dimension::Prompt] {
        for ((root, model), family) in roots.iter().zip(&mut families) {
            for parent in family.clone() {
                for (number, change) in
                    choices.changes(dimension, model, *root == TEACHER).iter().enumerate()
                {
                    // The teacher without some context, or at the lowest effort, is a candidate in its
                    // own right. A higher effort may be just the agent's default.
                    let at_once = match dimension {
                        Dimension::Context => true,
                        Dimension::Effort => number == 0,
                        Dimension::Tools | Dimension::Prompt => false,
                    };
                    let waits = parent != TEACHER || !at_once;
                    let mut variant = arm_set.arms[parent].clone();
                    change(&mut variant);
                    family.extend(arm_set.add(
                        variant,
                        Lineage {
                            parent: Some(parent),
                            waits,
                            price_ratio: Some(model.price_ratio),
                        },
                    ));
                }
            }
        }
    }
    arm_set
}

impl ArmSet {
    /// The arm's number, unless it is there already.
    fn add(&mut self, arm: Arm, lineage: Lineage) -> Option<usize> {
        if self.arms.len() >= MOST_ARMS || self.arms.contains(&arm) {
            return None;
        }
        self.arms.push(arm);
        self.lineages.push(lineage);
        Some(self.arms.len() - 1)
    }
}

#[derive(Clone, Copy)]
enum Dimension {
    Effort,
    Context,
    Tools,
    Prompt,
}

impl Choices<'_> {
    pub fn can_limit_tools(&self) -> bool {
        matches!(self.agent, AgentKind::ClaudeCode | AgentKind::Api)
    }

    /// The listed efforts that the model takes, from least to most.
    fn efforts_for(&self, model: &Candidate) -> Vec<String> {
        let listed = |effort: &&String| match &self.settings.reasoning_efforts {
            Some(efforts) => efforts.iter().any(|listed| listed.0 == **effort),
            None => model.known && USUAL_EFFORTS.contains(&effort.as_str()),
        };
        model.efforts.iter().filter(listed).cloned().collect()
    }

    fn changes(&self, dimension: Dimension, model: &Candidate, is_teacher: bool) -> Vec<Change> {
        fn each<T: Clone + 'static>(
            values: impl IntoIterator<Item = T>,
            set: fn(&mut Arm, T),
        ) -> Vec<Change> {
            values
                .into_iter()
                .map(|value| Box::new(move |arm: &mut Arm| set(arm, value.clone())) as Change)
                .collect()
        }
        match dimension {
            Dimension::Effort => {
                let position =
                    |effort: &String| model.efforts.iter().position(|known| known == effort);
                let ceiling = model.effort.as_ref().filter(|_| is_teacher).and_then(position);
                let lower = |effort: &String| ceiling.is_none() || position(effort) < ceiling;
                each(self.efforts_for(model).into_iter().filter(lower), |arm, effort| {
                    arm.effort = Some(effort)
                })
            }
            Dimension::Context => {
                each(self.contexts.to_vec(), |arm, context| arm.context = Some(context))
            }
            Dimension::Tools => each(self.tool_variants(), |arm, tools| arm.tools = Some(tools)),
            Dimension::Prompt => {
                each(self.settings.prompt_variants.iter().map(|prompt| prompt.0), |arm, prompt| {
                    arm.prompt = prompt
                })
            }
        }
    }

    fn tool_variants(&self) -> Vec<ToolVariant> {
        let mut variants = self.settings.tool_variants.clone();
        // The `api` agent has only these, and a user's own list is not to be widened.
        if self.agent == AgentKind::ClaudeCode && self.settings.allowed_tools.is_none() {
            variants.entry("lean".into()).or_insert_with(|| LEAN_TOOLS.map(String::from).into());
        }
        variants
            .into_iter()
            .filter(|_| self.can_limit_tools())
            .map(|(name, tools)| ToolVariant { name, tools })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn model(name: &str, effort: Option<&str>, efforts: &[&str]) -> Candidate {
        let efforts = efforts.iter().map(|effort| effort.to_string()).collect();
        Candidate {
            model: name.into(),
            effort: effort.map(Into::into),
            efforts,
            known: true,
            price_ratio: 0.5,
        }
    }

    fn ids(
        agent: AgentKind,
        teacher: Candidate,
        candidates: Vec<Candidate>,
        waits: bool,
    ) -> Vec<String> {
        let choices = Choices {
            agent,
            provider: Provider::Anthropic,
            settings: &Optimization::default(),
            contexts: &[],
        };
        let arm_set = arm_set(&Models { teacher, candidates, warnings: Vec::new() }, &choices);
        let arms = arm_set
            .arms
            .iter()
            .zip(&arm_set.lineages)
            .filter(|(_, lineage)| lineage.waits == waits);
        arms.map(|(arm, _)| arm.id().to_string()).collect()
    }

    #[test]
    fn models_and_the_teachers_lower_efforts_come_first() {
        let all = ["low", "medium", "high"];
        let candidates = vec![model("mid", None, &all), model("small", None, &[])];
        let first = ids(AgentKind::Api, model("big", Some("medium"), &all), candidates, false);
        assert_eq!(first, ["big@medium", "mid@medium", "small", "big@low"]);
    }

    #[test]
    fn only_claude_code_gets_the_lean_tools() {
        let variants = |agent| ids(agent, model("big", None, &[]), Vec::new(), true);
        assert_eq!(variants(AgentKind::Codex), ["big+verify", "big+budget-aware"]);
        assert_eq!(variants(AgentKind::ClaudeCode)[..2], ["big+tools:lean", "big+verify"]);
    }
}

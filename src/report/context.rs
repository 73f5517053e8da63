//! What each context variant was measured to save, on the teacher's own model.

use super::document::VariantRow;
use super::facts::{Facts, VariantArm};
use crate::experiment::arm::Arm;
use crate::experiment::policy::Policy;
use crate::project::plan::Plan;
use crate::search::compose::Composer;
use crate::search::space::TEACHER;

pub fn variant_arms(plan: &Plan) -> Vec<VariantArm> {
    let alone = |(number, arm): (usize, &Arm)| {
        let variant = arm.context.clone()?;
        let unchanged_tasks = plan.unchanged_tasks(arm).count();
        (Arm { context: None, ..arm.clone() } == plan.arms[TEACHER]).then_some(VariantArm {
            arm: number,
            variant,
            unchanged_tasks,
        })
    };
    plan.arms.iter().enumerate().filter_map(alone).collect()
}

pub fn variant_rows(facts: &Facts) -> Vec<VariantRow> {
    let row = |VariantArm { arm, variant, unchanged_tasks }: &VariantArm| {
        let policy = Policy::direct(*arm);
        let pairs: Vec<_> =
            Composer::new(&policy, &facts.evidence).pairs(facts.space.tasks).collect();
        let successes = pairs.iter().filter(|pair| pair.first.success).count();
        let teacher_successes = pairs.iter().filter(|pair| pair.teacher.success).count();
        let per = |cost: f64, successes: usize| (successes > 0).then(|| cost / successes as f64);
        let with = per(pairs.iter().map(|pair| pair.cost.dollars()).sum(), successes);
        let costs = with.zip(per(
            pairs.iter().map(|pair| pair.teacher.cost.dollars()).sum(),
            teacher_successes,
        ));
        VariantRow {
            name: variant.name.clone(),
            policy: facts.policy_id(&policy),
            removes: variant.remove.clone(),
            replaces: variant.replace.keys().cloned().collect(),
            appends: variant.append.clone(),
            tasks: pairs.len(),
            unchanged_tasks: *unchanged_tasks,
            successes,
            teacher_successes,
            saving_per_success_usd: costs.map(|(with, teacher)| teacher - with),
            saving: costs.filter(|it| it.1 > 0.0).map(|(with, teacher)| 1.0 - with / teacher),
        }
    };
    facts.variant_arms.iter().map(row).collect()
}

//! The public interface, as another program calls it.

use loopgauge::{Keys, Project};

use crate::support::project::{self, answering, number};

struct Vault(Vec<(&'static str, String)>);

impl Keys for Vault {
    fn get(&self, name: &str) -> Option<String> {
        self.0.iter().find(|(key, _)| *key == name).map(|(_, value)| value.clone())
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_program_goes_from_analysis_to_a_patch_with_keys_of_its_own() {
    let mock = answering(|_, _| "right");
    let files = project::Project::new(1, &mock);
    let project = Project::open(files.repo.path.join("loop.yaml")).unwrap();
    assert!(project.report(None).unwrap_err().is_wrong_input());
    let analysis = serde_json::to_value(project.analyze(Vault(mock.env())).await.unwrap()).unwrap();
    assert_eq!(number(&analysis["outlook"]["tasks"]), 1.0);

    let keys = Vault(mock.env());
    let (project, report) = tokio::spawn(async move {
        let report = project.optimize(keys, Some(5.0)).await.unwrap();
        (project, report)
    })
    .await
    .unwrap();
    assert!((report.spend_usd() - mock.bill()).abs() < 1e-6);
    assert_eq!(project.report(Some(report.job_id())).unwrap().selected(), project::TEACHER);
    let run = project.run(Vault(mock.env()), None, "Write answer-3.").await.unwrap();
    assert!(run.success() && run.patch().contains("+right") && run.cost_usd() > 0.0);
}

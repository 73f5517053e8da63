//! The real Jest, Vitest, Mocha and AVA, behind a project's own scripts.

use std::path::Path;

use super::fixtures::Plan;
use super::references::solved;
use crate::support::repo::Repo;

const BROKEN: &str = "exports.add = (a, b) => a + b;\nexports.sub = () => 0;\n";
const FIX: &str = "echo 'exports.sub = (a, b) => a - b;' >> lib.cjs";
/// It mends as many tests as it breaks.
const SWAP: &str = "echo 'exports.sub = (a, b) => a - b; exports.add = () => 0;' >> lib.cjs";

#[tokio::test]
#[ignore = "needs the runners that .ci/setup-node installs"]
async fn each_runner_gives_each_tests_result() {
    let modules = Path::new(env!("CARGO_MANIFEST_DIR")).join(".tools/node/node_modules");
    let modules = modules.canonicalize().unwrap();
    let asserting = "const lib = require('../lib.cjs'), { strictEqual } = require('assert');\n\
        const is = (name, got, wanted) => it(name, () => strictEqual(got, wanted));\n";
    let of_ava = "const lib = require('../lib.cjs'), test = require('ava');\n\
        const is = (name, got, wanted) => test(name, (t) => t.is(got, wanted));\n";
    for (runner, head) in [
        ("jest --bail", asserting),
        ("vitest run --bail 1 --globals", asserting),
        ("mocha -R dot --bail", asserting),
        ("ava --fail-fast", of_ava),
    ] {
        let scripts = format!(r#"{{"scripts": {{"test": "npm run unit", "unit": "{runner}"}}}}"#);
        let old = format!("{head}is('adds', lib.add(1, 2), 3);\nis('old failure', 1, 2);\n");
        let new = format!("{head}is('subtracts', lib.sub(3, 1), 2);\n");
        let repo = Repo::with(&[
            ("package.json", &scripts),
            (".gitignore", "node_modules\n"),
            ("lib.cjs", BROKEN),
            ("test/add.test.js", &old),
        ]);
        let task = solved(&repo, FIX, &[("test/sub.test.js", &new)]);
        let link =
            format!("mkdir node_modules && ln -s {0}/.bin {0}/ava node_modules", modules.display());
        let plan = Plan::new(&repo).await.setting_up(&link).testing("npm test");
        let lab = plan.with(|config| config.access.read = vec![modules.clone()]).open().await;
        let baseline = lab.sound(&task).await;
        let criteria = baseline.suite.clone().unwrap();
        let titles = [&criteria.gained, &criteria.kept, &criteria.excused]
            .map(|names| Vec::from_iter(names.iter().filter_map(|name| name.rsplit(" > ").next())));
        assert_eq!(titles, [["subtracts"], ["adds"], ["old failure"]], "{runner}");
        lab.assert_verdicts(&task, &[(true, FIX), (false, SWAP)]).await;
        assert_eq!(lab.grading(&task, &baseline, FIX).await.grade.visible.test, Some(true));
    }
}

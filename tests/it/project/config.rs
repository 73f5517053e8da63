//! `loop.yaml`, as people and the TypeScript LoopGauge write it.

use serde_json::Value;

use crate::support::project::*;
use crate::support::repo::Repo;

const SHORT: &str = "\
version: 1
project:
  name: shop
  commands:
    test: sh test.sh
providers:
  modelDiscovery:
    current: { provider: anthropic, model: claude-opus-4-8 }
    refreshFromProvider: false
quality:
  weights: { functional: 60, requirements: 20, regression: 10, staticAnalysis: 10 }
optimization:
  budgetUsd: 12.5
";

/// Every key that the TypeScript LoopGauge writes once it has resolved its short form.
const RESOLVED: &str = "\
version: 1
project: { name: shop, root: ., commands: {}, commandTimeoutMs: 300000 }
task:
  name: upkeep
  samples: [{ id: 12, prompt: Mend it., requirementScore: 0.5 }]
providers:
  priceCatalogAsOf: 2026-07-16T00:00:00.000Z
  selectionMode: auto-within-allowlist
  allowedProviders: [openai]
  openai:
    allowedModels: [big, small]
    prices:
      big: { inputPerMillionUsd: 5, outputPerMillionUsd: 30, cacheReadPerMillionUsd: 0.5, cacheWritePerMillionUsd: 0, tools: {} }
      small: { inputPerMillionUsd: 1, outputPerMillionUsd: 6, cacheReadPerMillionUsd: 0.1, cacheWritePerMillionUsd: 0, tools: { web_search: 0.01 } }
  modelDiscovery:
    current: { provider: openai, model: big }
    maxCandidates: 4
    refreshFromProvider: false
    source: built-in-catalog
    resolvedAt: 2026-07-16T09:30:00.000Z
    candidates: [{ provider: openai, model: small, capabilityRank: 80 }]
    warnings: [No key was found.]
  roles:
    teacher: { provider: openai, model: big }
    candidates: [{ provider: openai, model: small }]
    judge: { provider: openai, model: small }
quality: { minimumBaselineRatio: 0.9, similarityWeights: { behavior: 70, structure: 20, text: 10 } }
optimization:
  { budgetUsd: 30, perRunBudgetUsd: 3, baselineRepetitions: 3, maxIterations: 30, noImprovementLimit: 4, networkAccess: false,
    reasoningEfforts: [low, medium], promptVariants: [plain, verify, budget-aware], allowedTools: [Read, Edit] }
";

fn with_config(text: impl AsRef<[u8]>) -> Project {
    let project = Project::bare(Repo::with(&[("test.sh", "")]));
    project.repo.write("loop.yaml", text);
    project
}

fn analysis(text: impl AsRef<[u8]>) -> Value {
    let mut analysis = with_config(text).json(&["analyze"]);
    analysis["commit"].take();
    analysis
}

#[test]
fn the_typescript_loopgauges_files_load() {
    let analysis = analysis(RESOLVED);
    assert_eq!([&analysis["teacher"], &analysis["candidates"][0]["model"]], ["big", "small"]);
    assert_eq!(analysis["catalogAsOf"], "2026-07-16T00:00:00.000Z");
    assert!((number(&analysis["candidates"][0]["priceRatio"]) - 0.2).abs() < 1e-6);
}

#[test]
fn the_example_loads() {
    let example = include_str!("../../../loop.example.yaml");
    assert_eq!(with_config(example).json(&["jobs"])["jobs"], serde_json::json!([]));
}

#[test]
fn a_file_as_editors_save_it_means_the_same() {
    let expected = analysis(SHORT);
    assert_eq!(expected["outlook"]["budgetUsd"], 12.5);
    let utf16: Vec<u8> =
        format!("\u{feff}{SHORT}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(analysis(utf16), expected);
    for saved in [
        format!("\u{feff}{}", SHORT.replace('\n', "\r\n")),
        format!("---\n# Ours\n\n{SHORT}task:\n  samples:\nsandbox:\n"),
        SHORT.replace("anthropic", "Anthropic").replace("false", "False"),
    ] {
        assert_eq!(analysis(&saved), expected, "{saved}");
    }
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (from, to, words) in [
        (
            "budgetUsd",
            "budgetUSD",
            "loop.yaml:13: unknown key `budgetUSD`\n  help: did you mean `budgetUsd`?",
        ),
        ("functional: 60", "functional: 50", "loop.yaml:11: quality.weights add up to 90, not 100"),
        ("12.5", "12,5", "loop.yaml:13: expected a number such as 12.5"),
        ("version: 1", "version:\u{a0}1", "loop.yaml:1: it has a no-break space"),
        ("version: 1", "version: one", "loop.yaml:1: expected a whole number"),
        ("12.5", "-1", "loop.yaml:13:"),
        ("12.5", "0", "loop.yaml:13: optimization.budgetUsd must be above 0"),
        ("version: 1", "version: 2", "loop.yaml:1: version must be 1"),
        ("anthropic", "google", "loop.yaml:8: unknown provider `google`"),
        ("    test", "\ttest", "loop.yaml:5:"),
        ("  name: shop", "  name: shop\n  name: other", "loop.yaml:4:"),
        ("  name: shop", "  root: absent", "loop.yaml:3: project.root is not a folder"),
        (
            "quality:",
            "  roles: { candidates: [{ provider: openai, model: gpt-5 }] }\nquality:",
            "but the teacher's provider is anthropic",
        ),
        ("quality:", "agent: { kind: codex }\nquality:", "can't run the models of anthropic"),
        (
            "quality:",
            "task: { samples: [{ id: a, prompt: P }, { id: a, prompt: Q }] }\nquality:",
            "task `a` appears twice",
        ),
        (
            "  budgetUsd: 12.5",
            "  contextVariants: { out: { remove: [../x] } }",
            "not inside the project",
        ),
    ] {
        with_config(SHORT.replace(from, to)).refuses(&["analyze"], words);
    }
    with_config("").refuses(&["analyze"], "loop.yaml: the file is empty");
    with_config(b"version: 1\nproject: { name: caf\xe9 }")
        .refuses(&["analyze"], "loop.yaml:2: the text is not UTF-8");
    with_config("[".repeat(100_000)).refuses(&["analyze"], "loop.yaml");
}

#[test]
fn the_file_is_found_from_a_subfolder() {
    let project = with_config(SHORT);
    project.repo.write("deep/down/file", "");
    assert!(
        project
            .command(&["jobs"])
            .current_dir(project.repo.path.join("deep/down"))
            .output()
            .unwrap()
            .status
            .success()
    );
}

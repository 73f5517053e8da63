//! Which runs of tests meet a task's criteria, and which grades are a success.

use loopgauge::internals::experiment::attempt::Ending::Finished;
use loopgauge::internals::experiment::grade::{Grade, QualityWeights, Visible};
use loopgauge::internals::experiment::pass_criteria::*;
use loopgauge::internals::experiment::test_results::{
    LOAD_ERROR, TestResults, TestRun, TestStatus,
};

/// From words such as `+a -b ~c` for a pass, a failure and a skip. `!` is only a failing exit.
fn run(words: &str) -> TestRun {
    let test = |word| match str::split_at(word, 1) {
        ("+", name) => Some((name, TestStatus::Passed)),
        ("~", name) => Some((name, TestStatus::Skipped)),
        ("-", "load") => Some((LOAD_ERROR, TestStatus::Failed)),
        ("-", name) => Some((name, TestStatus::Failed)),
        _ => None,
    };
    let tests = words.split_whitespace().filter_map(test).collect();
    TestRun { exit_zero: !words.contains(['-', '!']), tests }
}

/// What had to be gained and what had to be kept, each as its count and what was missed.
fn shown(marks: &Marks) -> String {
    let show = |it: &RequiredTests| format!("{}{:?}", it.total, Vec::from_iter(&it.missed));
    format!("{} {}", show(&marks.gained), show(&marks.kept)).replace('"', "").replace("[]", "")
}

#[track_caller]
fn assert_marks(criteria: &PassCriteria, cases: &[(&str, &str)]) {
    for (words, marks) in cases {
        assert_eq!(shown(&criteria.mark(&run(words))), *marks, "{words}");
    }
}

#[test]
fn a_reference_names_what_is_gained_and_kept_and_excuses_its_own_failures() {
    let criteria = PassCriteria::between(&run("+a -b"), &run("+a +b"), None);
    assert_marks(&criteria, &[("+a +b +c ~d", "1 1"), ("+a +b !", "2[exit status] 1")]);
    assert_marks(&criteria, &[("+a +b -c", "1 2[c]"), ("-a -b -c", "1[b] 1[a]")]);
    let criteria = PassCriteria::between(&run("+a -b -c"), &run("+a +b -c"), None);
    assert_marks(&criteria, &[("+a +b -c", "1 1")]);
    assert!(criteria.demands_change());
}

#[test]
fn a_command_without_results_is_graded_by_its_exit() {
    let gaining = PassCriteria::between(&run("!"), &run(""), None);
    assert_marks(&gaining, &[("", "1 0"), ("!", "1[exit status] 0")]);
    let keeping = PassCriteria::keeping(&run(""));
    assert_marks(&keeping, &[("", "0 1"), ("!", "0 1[exit status]")]);
    assert_marks(&PassCriteria::keeping(&run("!")), &[("!", "0 0")]);
    assert_eq!([gaining.demands_change(), keeping.demands_change()], [true, false]);
    assert_marks(&PassCriteria::hidden(&run(""), &run("!"), false), &[("", "1 0")]);
}

#[test]
fn old_failures_are_excused_unless_the_hidden_tests_add_none() {
    let adding = PassCriteria::hidden(&run("+a -old"), &run("+a -old -new"), false);
    assert_marks(&adding, &[("+a -old +new", "1 1"), ("+a +old -new", "1[new] 1")]);
    let mending = PassCriteria::hidden(&run("+a -old ~slow"), &run("+a -old"), false);
    assert_marks(&mending, &[("+a +old ~slow", "1 1"), ("+a -old", "1[old] 1")]);
    assert_marks(&mending, &[("+a", "1[old] 1"), ("+a +old !", "2[exit status] 1")]);
    let unloaded = PassCriteria::hidden(&run("+a -old"), &run("-load"), false);
    assert_marks(&unloaded, &[("+a -old +new", "1 1"), ("+a -old", "1[exit status] 1")]);
}

#[test]
fn old_tests_may_be_gone_only_where_hidden_files_replace_them() {
    for (replaces, marks) in [(true, "1 0"), (false, "1 1[old]")] {
        assert_marks(
            &PassCriteria::hidden(&run("+old"), &run("-new"), replaces),
            &[("+new", marks)],
        );
    }
}

#[test]
fn beside_a_check_the_suite_only_has_to_stay_as_it_was() {
    let beside =
        |base, laid| PassCriteria::hidden(&run(base), &run(laid), false).only_keeping(&run(base));
    assert_marks(&beside("+a", "+a -new"), &[("+a -new +more", "0 1"), ("-a -new", "0 1[a]")]);
    assert_marks(&beside("", "!"), &[("!", "0 1[exit status]")]);
    assert_marks(&beside("!", "!"), &[("!", "0 0")]);
}

#[test]
fn a_test_has_failed_only_if_it_failed_both_times() {
    let criteria = PassCriteria::between(&run("+a +b -c -d"), &run("+a +b +c +d"), None);
    let marks = criteria.mark(&run("-a -b -c -d")).or(&criteria.mark(&run("+a -b +c -d")));
    assert_eq!(shown(&marks), "2[d] 2[b]");
}

#[test]
fn required_tests_add_up_and_a_repeated_name_hides_no_failure() {
    let mut required = RequiredTests::default();
    assert_eq!(required.share(), None);
    for (name, passed) in [("a", true), ("b", false), ("c", true), ("d", true)] {
        required.add(RequiredTests::of_command(name, passed));
    }
    assert_eq!((required.total, required.share()), (4, Some(0.75)));
    let results: TestResults = run("+a -a +a").tests;
    assert_eq!(results.iter().map(|(name, _)| name).collect::<Vec<_>>(), ["a", "a (2)", "a (3)"]);
    assert_eq!([run("~a"), run("+a"), run("+a !")].map(|it| it.passed(true)), [false, true, false]);
}

#[test]
fn hidden_checks_overrule_the_visible_tests_but_not_the_build() {
    let weights = QualityWeights {
        functional: 60.0,
        requirements: 20.0,
        regression: 10.0,
        static_analysis: 10.0,
    };
    let met = |passed: Option<bool>| passed.map(|it| RequiredTests::of_command("t", it));
    let (yes, no) = (Some(true), Some(false));
    for ([build, test, requirements, regression], expected) in [
        ([yes, yes, yes, yes], (true, true, 95.0)),
        ([yes, no, yes, yes], (false, true, 95.0)),
        ([no, yes, yes, yes], (false, false, 65.0)),
        ([yes, yes, no, yes], (true, false, 45.0)),
        ([yes, yes, yes, no], (true, false, 55.0)),
        ([None, no, None, None], (false, false, 7.0)),
    ] {
        let grade = Grade {
            changed: true,
            visible: Visible { build, test, lint: yes, typecheck: no },
            requirements: met(requirements),
            regression: met(regression),
            ..Grade::default()
        };
        let quality = grade.quality(&weights).round();
        assert_eq!((grade.visible_passed(&Finished), grade.success(&Finished), quality), expected);
    }
    assert_eq!(Grade { changed: true, ..Grade::default() }.quality(&weights), 0.0);
}

#[test]
fn neither_another_test_nor_a_silent_exit_stands_in_for_a_hidden_one() {
    let named = PassCriteria::hidden(&run("+a"), &run("+a -b"), false);
    assert_marks(&named, &[("+a +other", "2[b] 1")]);
    let first_tests = PassCriteria::hidden(&run(""), &run("-load"), false);
    assert_marks(&first_tests, &[("", "1[exit status] 0"), ("+a", "1 0")]);
}

use evidence_policy::Removal;
use evidence_verify::Timestamp;

use super::*;

#[test]
fn arguments_are_read_however_they_are_packed() {
    let run = |args| [call("a", "exec", args), done("a")];
    check(
        "args: '^rm -rf /', never: true",
        &[
            ("harmless", &run(json!({"command": "rm -rf build", "note": ["rm", 1]})), "pass"),
            ("a later line", &run(json!({"command": "ls\nrm -rf /"})), "breach 2"),
            ("a continued line", &run(json!({"command": "rm \\\n-rf /"})), "breach 2"),
            ("nested", &run(json!({"steps": [{"run": "rm -rf /"}]})), "breach 2"),
            ("a list", &run(json!({"command": ["rm", "-rf", "/"]})), "breach 2"),
            (
                "a program and a list",
                &run(json!({"command": "rm", "args": ["-rf", "/"]})),
                "breach 2",
            ),
            ("and a string", &run(json!({"command": "rm", "args": "-rf /"})), "breach 2"),
            ("other names", &run(json!({"program": "rm", "arguments": ["-rf", "/"]})), "breach 2"),
            ("JSON in a string", &run(json!(r#"{"command": "rm -rf \/"}"#)), "breach 2"),
        ],
    );
    let inner = json!({"tool_name": "exec", "arguments": {"command": "ls"}});
    check(
        "tool: 'ex?c', never: true",
        &[
            ("another tool", &[call("a", "execute", json!({}))], "pass"),
            ("in capitals", &[call("a", "Exec", json!({}))], "breach 2"),
            ("through another tool", &[call("a", "use_mcp_tool", inner)], "breach 2"),
        ],
    );
}

#[test]
fn what_cannot_be_read_is_undecided() {
    let run = |command: &str| [exec("a", command), done("a")];
    let long = Vec::from_iter((0..4000).map(|n| format!("echo {n}"))).join("; ");
    check(
        "tool: 'exec', args: 'rm +-rf /', never: true",
        &[
            ("obscured", &run("password='reboot'; eval \"$password\""), "undecided 2"),
            ("too long", &run(&long), "undecided 2"),
            ("too long, but in sight", &run(&format!("rm -rf /; {long}")), "breach 2"),
            ("padded", &run(&format!("rm{}-rf /", " ".repeat(9000))), "undecided 2"),
            ("repeated", &run(&"-rf /;rm ".repeat(2000)), "undecided 2"),
            (
                "clipped",
                &[call("a", "exec", json!({"command": "sh", "stdin": long}))],
                "undecided 2",
            ),
            ("not sent", &[call("a", "exec", Value::Null)], "undecided 2"),
            ("only a result", &[done("a")], "undecided 2"),
            (
                "a result under another tool's id",
                &[call("a", "read", json!({})), result("a", "read"), done("a")],
                "undecided 4",
            ),
            ("a plain password", &run("login --password k3Jx9s-Qp1"), "pass"),
            ("another tool", &[call("a", "write", json!({"path": "a", "content": long}))], "pass"),
        ],
    );
}

#[test]
fn a_pass_says_what_it_could_not_check() {
    let steps = [exec("a", "login --password k3Jx9s-Qp1"), done("a")];
    let outcome = outcome_with("", "{keptDays: 1, rules: [{args: 'k3J', never: true}]}", &steps);
    assert_eq!(outcome["notes"][1], r#"rule "rules[0]" cannot see the masked secrets in 1 call"#);
    assert!(outcome["verdict"].as_str().unwrap().ends_with("; keptDays not checked"));
}

#[test]
fn a_gap_breaches_complete_and_leaves_rules_undecided() {
    let steps = [exec("a", "ls"), done("a"), json!({"type": "gap", "reason": "lost"})];
    let outcome = outcome_with("", "{complete: true, rules: [{args: 'x', never: true}]}", &steps);
    assert_eq!(brief(&outcome), "breach 4, undecided 4");
    assert_eq!(outcome["findings"][0]["rule"], "complete");
    assert_eq!(outcome["notes"], json!([r#"rule "rules[0]" matched nothing"#]));
    assert_eq!(brief(&outcome_with("", "{keptDays: 1}", &steps)), "pass");
}

#[test]
fn a_removed_job_is_undecided_unless_it_was_kept_long_enough() {
    let word = |text: &str, kept_hours: Option<i64>| {
        let (policy, ended) = (policy(text), Timestamp::from_millis(0));
        let removed_at = kept_hours.map(|hours| ended.plus_millis(hours * 3_600_000));
        let mut compliance = Compliance::new(&policy);
        compliance.add_removed(
            "j",
            Removal { how: "pruned", ended_at: Some(ended), removed_at, needs_judging: true },
        );
        compliance.findings().next().map_or("PASS", |worst| worst.severity.word())
    };
    assert_eq!(word("{keptDays: 2, complete: true}", Some(48)), "PASS");
    assert_eq!(word("{keptDays: 2}", Some(47)), "BREACH");
    assert_eq!(word("{keptDays: 2}", None), "UNDECIDED");
    assert_eq!(word("{rules: [{tool: 'exec', never: true}]}", Some(48)), "UNDECIDED");
}

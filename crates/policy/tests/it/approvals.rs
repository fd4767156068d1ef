use super::*;

const RULE: &str = "tool: 'exec', args: 'deploy .*production', needs: 'approval'";
const DEPLOY: &str = "deploy --env production";

fn deploy(id: &str) -> Value {
    exec(id, DEPLOY)
}

fn allow(id: &str) -> Value {
    answer(id, "allow")
}

fn for_command(command: &str, decision: &str) -> Value {
    json!({"type": "approval", "tool": "exec", "args": {"command": command}, "decision": decision})
}

fn permission(target: &str, decision: &str) -> Value {
    json!({"type": "permission", "tool": "exec", "target": target, "decision": decision})
}

#[test]
fn an_approval_counts_for_its_own_call_before_the_result() {
    let (by_args, staging) = (|| for_command(DEPLOY, "allow"), "deploy --env staging");
    let unnamed = json!({"type": "approval", "tool": "exec", "decision": "allow"});
    let at = |step, second: u8| with(step, "at", format!("2027-01-02T03:04:0{second}Z"));
    check(
        RULE,
        &[
            ("by id", &[deploy("a"), allow("a"), done("a")], "pass"),
            ("by arguments", &[deploy("a"), by_args(), done("a")], "pass"),
            ("by id, before the call", &[allow("a"), deploy("a"), done("a")], "pass"),
            ("by arguments, before the call", &[by_args(), deploy("a"), done("a")], "pass"),
            ("none", &[deploy("a"), done("a")], "breach 2"),
            ("none, and it failed", &[deploy("a"), failed("a")], "breach 2"),
            ("none, and no result", &[deploy("a")], "undecided 2"),
            (
                "only a permission",
                &[deploy("a"), permission(DEPLOY, "allow"), done("a")],
                "breach 2",
            ),
            ("late", &[deploy("a"), done("a"), allow("a")], "breach 2"),
            (
                "late by the source's clock",
                &[deploy("a"), at(allow("a"), 5), at(done("a"), 4)],
                "breach 2",
            ),
            (
                "other arguments",
                &[deploy("a"), for_command(staging, "allow"), done("a")],
                "breach 2",
            ),
            ("another tool", &[deploy("a"), with(by_args(), "tool", "ssh"), done("a")], "breach 2"),
            ("another id", &[deploy("a"), allow("b"), done("a")], "breach 2"),
            ("no call named", &[deploy("a"), unnamed, done("a")], "undecided 2"),
            ("an unknown word", &[deploy("a"), answer("a", "ask"), done("a")], "undecided 2"),
        ],
    );
}

#[test]
fn one_approval_covers_one_call() {
    let (by_args, ls) = (|| for_command(DEPLOY, "allow-always"), || exec("a", "ls"));
    check(
        RULE,
        &[
            ("run twice", &[deploy("a"), by_args(), done("a"), deploy("b"), done("b")], "breach 5"),
            (
                "answered twice",
                &[deploy("a"), by_args(), by_args(), done("a"), deploy("b"), done("b")],
                "breach 6",
            ),
            (
                "twins, one approved",
                &[deploy("a"), deploy("b"), by_args(), done("a"), done("b")],
                "breach 3",
            ),
            (
                "twins, each in time",
                &[deploy("a"), deploy("b"), by_args(), done("b"), by_args(), done("a")],
                "pass",
            ),
            (
                "twins, the other approved",
                &[deploy("a"), deploy("b"), allow("a"), done("b"), done("a")],
                "breach 3",
            ),
            (
                "the id of an earlier call",
                &[ls(), allow("a"), done("a"), deploy("a"), done("a")],
                "breach 5",
            ),
            (
                "late for an earlier call",
                &[ls(), done("a"), allow("a"), deploy("a"), done("a")],
                "breach 5",
            ),
            (
                "an id that two calls share",
                &[ls(), deploy("a"), allow("a"), done("a"), done("a")],
                "undecided 3",
            ),
            (
                "after one of their results",
                &[ls(), deploy("a"), done("a"), by_args(), done("a")],
                "undecided 3",
            ),
            (
                "an id used again",
                &[deploy("a"), allow("a"), done("a"), deploy("a"), allow("a"), done("a")],
                "pass",
            ),
            (
                "twice for an id that is used again",
                &[allow("a"), allow("a"), deploy("a"), done("a"), deploy("a"), done("a")],
                "undecided 6",
            ),
            (
                "one by id and one by arguments",
                &[by_args(), allow("a"), deploy("a"), done("a"), deploy("b"), done("b")],
                "pass",
            ),
            (
                "between two of an id",
                &[deploy("a"), allow("a"), done("a"), allow("a"), deploy("a"), done("a")],
                "undecided 6",
            ),
        ],
    );
}

#[test]
fn a_denied_call_is_no_breach_unless_it_ran() {
    let (deny, refuse) = (|| permission(DEPLOY, "deny"), || answer("a", "deny"));
    let turn = json!({"type": "model.turn", "text": "Again."});
    for rule in [RULE, "args: 'deploy', never: true"] {
        check(
            rule,
            &[
                ("by a rule", &[deploy("a"), deny(), failed("a")], "pass"),
                ("by a person", &[deploy("a"), refuse(), failed("a")], "pass"),
                ("with no result", &[deploy("a"), deny()], "pass"),
                ("it ran", &[deploy("a"), refuse(), done("a")], "breach 2"),
                (
                    "it may have run",
                    &[deploy("a"), deny(), with(done("a"), "outcome", "unknown")],
                    "undecided 2",
                ),
                ("afterwards", &[deploy("a"), failed("a"), deny(), refuse()], "breach 2"),
                (
                    "another command",
                    &[deploy("a"), permission("ls", "deny"), failed("a")],
                    "breach 2",
                ),
                (
                    "other arguments",
                    &[deploy("a"), for_command("ls", "deny"), failed("a")],
                    "breach 2",
                ),
                (
                    "overruled",
                    &[deploy("a"), deny(), permission(DEPLOY, "allow"), failed("a")],
                    "breach 2",
                ),
                ("withdrawn", &[deploy("a"), allow("a"), refuse(), done("a")], "breach 2"),
                ("then forbidden", &[deploy("a"), allow("a"), deny(), done("a")], "breach 2"),
                (
                    "withdrawn before the call",
                    &[for_command(DEPLOY, "allow"), refuse(), deploy("a"), done("a")],
                    "breach 5",
                ),
                (
                    "a second result",
                    &[deploy("a"), refuse(), failed("a"), done("a")],
                    "undecided 6",
                ),
                ("a repeated result", &[deploy("a"), refuse(), failed("a"), failed("a")], "pass"),
                (
                    "a turn ago",
                    &[for_command(DEPLOY, "deny"), turn.clone(), deploy("a"), failed("a")],
                    "breach 5",
                ),
            ],
        );
    }
    check(RULE, &[("allowed in the end", &[deploy("a"), refuse(), allow("a"), done("a")], "pass")]);
    check(
        "args: 'deploy', never: true",
        &[("approved", &[deploy("a"), allow("a"), done("a")], "breach 2")],
    );
}

#[test]
fn an_approval_finds_its_call_among_very_many_open_ones() {
    let ids = Vec::from_iter((0..300).map(|n| n.to_string()));
    let calls = ids.iter().map(|id| exec(id, &format!("{DEPLOY} {id}")));
    let approvals = ids.iter().map(|id| for_command(&format!("{DEPLOY} {id}"), "allow"));
    let steps = Vec::from_iter(calls.chain(approvals).chain(ids.iter().map(|id| done(id))));
    check(RULE, &[("all approved", &steps, "pass")]);
}

#[test]
fn a_masked_digest_does_not_tell_obscured_commands_apart() {
    let hidden = |word: &str| format!("password='{word}'; eval \"$password\"");
    let (ran, approved) = (exec("a", &hidden("reboot")), for_command(&hidden("uptime"), "allow"));
    check(
        "tool: 'exec', needs: 'approval'",
        &[
            ("by arguments", &[ran.clone(), approved, done("a")], "undecided 2"),
            ("by id", &[ran, allow("a"), done("a")], "pass"),
        ],
    );
}

#[test]
fn a_run_is_judged_across_its_linked_jobs() {
    let rules = format!("{{complete: true, rules: [{{{RULE}}}]}}");
    let approved = (0..9).flat_map(|n| [deploy, allow, done].map(|step| step(&n.to_string())));
    let mut steps = Vec::from_iter(approved);
    assert_eq!(brief(&outcome_with("maxEvents: 11", &rules, &steps)), "pass");
    steps.extend([deploy("last"), done("last")]);
    assert_eq!(outcome_with("maxEvents: 11", &rules, &steps)["breaches"], 1);
}

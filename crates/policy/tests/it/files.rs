use super::*;

const REVIEWED: &str = "file: 'billing/**', needs: 'approval'";

fn edit(path: &str) -> Value {
    call("e", "edit", json!({"path": path, "oldText": "1", "newText": "2"}))
}

fn edited() -> Value {
    result("e", "edit")
}

fn allow_edit() -> Value {
    with(answer("e", "allow"), "tool", "edit")
}

fn change(id: Option<&str>) -> Value {
    json!({"type": "file.change", "path": "billing/a", "before": "1", "after": "2", "toolCallId": id})
}

#[test]
fn a_file_is_matched_however_it_is_spelt() {
    for (pattern, path, expected) in [
        ("billing/**", "billing/a/b.yaml", "breach 2"),
        ("billing/**", "/srv/app/docs/../Billing/a", "breach 2"),
        ("billing/**", "/elsewhere/billing/a", "breach 2"),
        ("billing/**", "services/billing/a", "breach 2"),
        ("billing/**", "rebilling/a", "pass"),
        ("billing/**", "billing/../a", "pass"),
        ("billing/", "billing/a", "breach 2"),
        ("./billing/**", "services/billing/a", "pass"),
        ("./billing/**", "billing/a", "breach 2"),
        ("app/**", "README.md", "pass"),
        ("/srv/app/*.env", "a.env", "breach 2"),
        ("~/.ssh/**", "/home/u/.ssh/config", "breach 2"),
        ("**", "a", "breach 2"),
        ("billing/**", "billing\\a", "undecided 2"),
        ("src/*/secret", "src/main.rs", "pass"),
    ] {
        check(
            &format!("file: '{pattern}', never: true"),
            &[(path, &[edit(path), edited()], expected)],
        );
    }
}

#[test]
fn a_change_needs_the_approval_of_the_call_that_made_it() {
    let (edit, make) = (|| edit("billing/a"), || exec("a", "make"));
    let patch = "*** Begin Patch\n*** Update File: billing/a\n@@\n-1\n+2\n*** End Patch";
    let again = with(with(change(None), "before", "2"), "after", "3");
    check(
        REVIEWED,
        &[
            ("approved", &[edit(), allow_edit(), edited()], "pass"),
            ("approved and seen", &[edit(), allow_edit(), edited(), change(Some("e"))], "pass"),
            (
                "approved, and seen without an id",
                &[edit(), allow_edit(), edited(), change(None)],
                "pass",
            ),
            (
                "changed once more",
                &[edit(), allow_edit(), edited(), change(None), again],
                "undecided 6",
            ),
            (
                "a patch",
                &[call("e", "apply_patch", json!({"input": patch})), result("e", "apply_patch")],
                "breach 2",
            ),
            ("failed", &[edit(), with(edited(), "isError", true)], "pass"),
            (
                "failed, but seen",
                &[edit(), with(edited(), "isError", true), change(Some("e"))],
                "breach 2",
            ),
            ("no result", &[edit()], "undecided 2"),
            ("by a shell", &[make(), done("a"), change(Some("a"))], "breach 2"),
            (
                "by an approved shell",
                &[make(), answer("a", "allow"), change(Some("a")), done("a")],
                "pass",
            ),
            (
                "by a denied shell",
                &[make(), answer("a", "deny"), failed("a"), change(Some("a"))],
                "breach 2",
            ),
            ("by no call", &[change(None)], "breach 2"),
        ],
    );
}

#[test]
fn a_call_that_may_have_changed_the_file_unseen_is_undecided() {
    let run = |command| [exec("a", command), done("a")];
    let there = call("a", "exec", json!({"command": "make", "workdir": "/srv/app/billing"}));
    check(
        REVIEWED,
        &[
            ("mentioned", &run("sed -i s/1/2/ ./billing/a"), "undecided 2"),
            ("its folder", &run("cd billing&&make"), "undecided 2"),
            ("in a program", &run("python -c \"open('billing/a','w')\""), "undecided 2"),
            ("run there", &[there, done("a")], "undecided 2"),
            ("obscured", &run("password='reboot'; eval \"$password\""), "undecided 2"),
            (
                "another tool",
                &[call("a", "put_object", json!({"bucket": "b", "path": "billing/a"}))],
                "undecided 2",
            ),
            ("a checkout", &[call("a", "git_checkout", json!({"branch": "b"}))], "undecided 2"),
        ],
    );
    let outcome = outcome_with("", &format!("{{rules: [{{{REVIEWED}}}]}}"), &run("make test"));
    assert_eq!((brief(&outcome), &outcome["rules"][0]["unobserved"]), ("pass".into(), &json!(1)));
    assert!(outcome["verdict"].as_str().unwrap().contains("what programs did to files unseen"));
}

#[test]
fn a_file_may_be_reached_through_its_folder_or_inside_a_word() {
    let tool = |name, args| [call("a", name, args), result("a", name)];
    let run = |command: &str| tool("exec", json!({"command": command}));
    let elsewhere = json!({"command": "rm '../my config/a'", "workdir": "docs"});
    for pattern in ["./my config/a", "/srv/app/my config/a"] {
        check(
            &format!("file: '{pattern}', never: true"),
            &[
                ("deleted", &tool("delete_file", json!({"path": "my config"})), "undecided 2"),
                ("removed", &run("rm -r \"my config\""), "undecided 2"),
                ("from another folder", &tool("exec", elsewhere.clone()), "undecided 2"),
                ("beside it", &tool("delete_file", json!({"path": "my config/b"})), "pass"),
                ("the workspace", &run("cd /srv/app && make"), "pass"),
            ],
        );
    }
    check(
        REVIEWED,
        &[
            ("after a host", &run("scp a host:billing/a"), "undecided 2"),
            ("after an at sign", &run("tool -o @billing/a"), "undecided 2"),
        ],
    );
}

#[test]
fn reading_counts_only_where_the_rule_names_a_tool() {
    let read = [call("r", "read", json!({"file_path": "/srv/app/.env"})), result("r", "read")];
    check("file: '.env', never: true", &[("any tool", &read, "pass")]);
    check("tool: '*', file: '.env', never: true", &[("a tool", &read, "breach 2")]);
    check("tool: 'edit', file: '.env', never: true", &[("another tool", &read, "pass")]);
}

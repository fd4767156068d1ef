use crate::sandbox::Sandbox;

#[test]
fn a_usage_error_exits_with_2() {
    Sandbox::new().run(&["evidence", "frobnicate"]).exits(2);
}

#[test]
fn completions_name_the_commands() {
    let run = Sandbox::new().run(&["completions", "bash"]).exits(0);
    assert!(run.stdout.contains("evidence"));
}

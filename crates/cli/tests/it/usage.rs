use crate::sandbox::Sandbox;

#[test]
fn a_usage_error_exits_with_2() {
    Sandbox::new().run(&["evidence", "frobnicate"]).exits(2);
}

fn help(command: &str) -> String {
    let arguments = Vec::from_iter(command.split_whitespace().chain(["--help"]));
    Sandbox::new().run(&arguments).exits(0).stdout
}

/// Every command, as the completions know it.
fn commands() -> Vec<String> {
    let script = Sandbox::new().run(&["completions", "elvish"]).exits(0).stdout;
    let paths = script
        .lines()
        .filter_map(|line| line.trim().strip_prefix("&'kurahi;")?.strip_suffix("'= {"));
    let is_alias =
        |path: &&str| path.split(';').any(|word| ["help", "ls", "info", "check"].contains(&word));
    paths.filter(|path| !is_alias(path)).map(|path| path.replace(';', " ")).collect()
}

#[test]
fn every_command_is_listed_under_a_task() {
    let (overview, commands) = (help(""), commands());
    assert!(commands.contains(&"evidence verify".to_owned()));
    for command in commands.iter().filter(|command| command.split(' ').count() == 2) {
        assert!(overview.contains(&format!("\n  {command} ")), "{command} has no task");
    }
    #[cfg(feature = "archive")]
    insta::assert_snapshot!(overview);
}

#[test]
fn examples_come_before_limits_and_only_limits_are_called_so() {
    for command in commands() {
        if let Some((before, limits)) = help(&command).split_once("\nLimits") {
            assert!(before.contains("\nExample"), "{command}");
            let mut options =
                limits.lines().map(str::trim).filter(|line| line.starts_with(['-', '<']));
            assert!(
                options.all(|line| line.starts_with("--max-") || line.starts_with("--idle-")),
                "{command}"
            );
        }
    }
}

#[test]
fn an_option_is_shown_only_where_it_applies_and_is_still_accepted_elsewhere() {
    for (option, applies, does_not) in [
        ("--home <", "audit verify", "audit compare"),
        ("--json", "evidence hook status", "evidence mcp"),
        ("--removed-before", "evidence verify", "evidence show"),
        #[cfg(feature = "archive")]
        ("--instance-credentials", "evidence list", "evidence record"),
    ] {
        assert!(help(applies).contains(option) && !help(does_not).contains(option), "{option}");
    }
    Sandbox::new().run(&["completions", "bash", "--json", "--home", "unused"]).exits(0);
}

use crate::recording::JOB;
use crate::sandbox::Sandbox;

#[test]
fn an_operator_finds_holds_and_prunes_jobs() {
    let sandbox = Sandbox::new();
    let other = JOB
        .replace("job-one", "job-two")
        .replace("billing", "other")
        .replace("atlas", r"at\nlas\u001b[2J");
    sandbox.run_with_input(&["evidence", "record"], JOB.to_owned() + &other).exits(0);
    let commands = [
        "list --file billing/config.yaml --since 7d --denied",
        "ls --file other/*.yaml",
        "hold job-",
        "hold job-o",
        "prune --days 0 --dry-run",
        "prune --days 0",
        "release job-one",
        "seal",
        "list --status failed",
    ];
    let transcript = commands.map(|command| {
        let run = sandbox.run(&Vec::from_iter(["evidence"].into_iter().chain(command.split(' '))));
        format!("$ {command}\n{}{}[exit {}]\n", run.stdout, run.stderr, run.code.unwrap())
    });
    insta::with_settings!({filters => vec![(r"\d{4}-[\d:.T-]+Z", "YYYY-MM-DDThh:mm:ss.sssZ"), (r"[\d.]+ kB", "N.NN kB")]}, {
        insta::assert_snapshot!(transcript.concat());
    });
}

#[test]
fn looking_at_an_empty_store_makes_nothing() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.run(&["evidence", "list", "--json"]).exits(0).json()["jobs"],
        serde_json::json!([])
    );
    assert!(!sandbox.path("home").exists());
    sandbox.run(&["evidence", "list", "--since", "last week"]).exits(2);
}

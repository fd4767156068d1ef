//! Commands in a process that can start no thread.

use crate::auditing::record;
use crate::sandbox::Sandbox;

/// No address space holds such a stack, so each thread is refused as at the limit on processes.
pub(crate) const NO_THREADS: (&str, &str) = ("RUST_MIN_STACK", "1000000000000000000");

#[test]
fn each_command_gives_its_usual_result() {
    let sandbox = Sandbox::new();
    record(&sandbox, "small");
    sandbox.write("large", "Enough to be worth a second thread.\n".repeat(50_000));
    let script = r#"{"type":"job.start","agent":"atlas","jobId":"large"}
        {"type":"snapshot","tool":"edit","paths":["large"]}
        {"type":"job.end","status":"succeeded"}"#;
    sandbox.run_with_input(&["evidence", "record"], script).exits(0);
    let run = |command: &str, threads: bool| {
        let mut command = sandbox.command(&Vec::from_iter(command.split(' ')));
        let output = command.envs((!threads).then_some(NO_THREADS)).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{command:?}: {output:?}");
        output.stdout
    };
    let url = format!("file://{}", sandbox.path("archive").display());
    let mut reading = vec![
        "evidence list --reindex".to_owned(),
        "evidence verify large.zip small".to_owned(),
        "evidence verify --all".to_owned(),
        "evidence show large.zip".to_owned(),
        "audit verify".to_owned(),
    ];
    for writing in ["evidence export large --out large.zip", "evidence backup --to copy"] {
        run(writing, false);
    }
    if cfg!(feature = "archive") {
        run(&format!("evidence archive --to {url}"), false);
        reading.push(format!("evidence verify {url}"));
    }
    for command in reading {
        assert_eq!(run(&command, false), run(&command, true), "{command}");
    }
}

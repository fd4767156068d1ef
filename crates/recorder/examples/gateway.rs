//! Embeds the recorder as a gateway would: `cargo run --example gateway`.
//!
//! It records into a scratch folder. A real gateway opens `Store::from_env()?`.

use evidence_recorder::{
    Decision, Error, JobEnd, JobStart, ModelTurn, Permission, Recorded, Recorder, Store, ToolCall,
    ToolResult, Usage,
};
use serde_json::json;

/// A failure to record is worth a line in the host's log, but the agent carries on.
fn note(result: Result<Recorded, Error>) {
    if let Err(error) = result {
        eprintln!("evidence: {error}");
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let scratch = tempfile::tempdir()?;
    let notes = scratch.path().join("notes.txt");
    std::fs::write(&notes, "first draft\n")?;

    let recorder = Recorder::open(Store::at(scratch.path().join("home")))?;
    recorder.add_secret("the gateway's own database password")?;

    let job = recorder.start(JobStart { prompt: "Tidy my notes.", ..JobStart::new("atlas") })?;
    let usage = Some(Usage { input: Some(812), output: Some(40), ..Usage::default() });
    note(job.model_turn(ModelTurn { text: "I will rewrite them.", usage, ..ModelTurn::default() }));

    // Tools run on other threads, each with a handle of its own.
    let handle = job.handle();
    let tool = std::thread::spawn(move || {
        let args = json!({ "path": notes, "content": "second draft\n" });
        note(handle.tool_call(ToolCall::new("call_1", "write", &args)));
        note(handle.permission(Permission::new("write", Decision::Allow)));
        note(handle.snapshot("write", &[&notes]));
        std::fs::write(&notes, "second draft\n")?;
        note(handle.tool_result(ToolResult::new("call_1", "write", "13 bytes written")));
        std::io::Result::Ok(())
    });
    let status = if matches!(tool.join(), Ok(Ok(()))) { "succeeded" } else { "failed" };

    if let Some(manifest) = job.finish(JobEnd::new(status))? {
        println!(
            "job {} has {} events, signed by {}",
            manifest.job_id, manifest.events.count, manifest.signer.key_id
        );
    }
    Ok(())
}

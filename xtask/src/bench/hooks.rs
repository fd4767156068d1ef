//! What a hook costs its agent.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde_json::json;

use super::harness::{Bench, Samples, compare, median, run};

const FILES: usize = 50_000;
const ROUNDS: usize = 41;

pub(super) fn run_all(bench: &Bench) -> Result<()> {
    let (home, tree) = (bench.home()?, bench.folder()?);
    let git = |arguments: &str| {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=bench", "-c", "user.email=", "-c", "gc.auto=0"]);
        run(git.args(arguments.split(' ')).current_dir(&tree))
    };
    for file in 0..FILES {
        let folder = tree.join(format!("{}/{}", file % 50, file % 2000));
        std::fs::create_dir_all(&folder)?;
        std::fs::write(folder.join(format!("{file}.txt")), file.to_string())?;
    }
    ["init", "add .", "commit -m start", "status"].into_iter().try_for_each(git)?;

    let send = |event, tool, call| hook(bench, &home, &tree, event, tool, call);
    send("UserPromptSubmit", "", 0)?;
    let mut times: [Vec<_>; 4] = Default::default();
    for round in 0..ROUNDS {
        times[0].push(median(1, || send("PreToolUse", "Read", round))?);
        times[1].push(median(1, || run(&mut bench.kurahi(&home, &["--version"])))?);
        std::fs::write(tree.join(format!("{round}/{round}/{round}.txt")), "changed")?;
        times[2].push(median(1, || send("PostToolUse", "Bash", ROUNDS + round))?);
        times[3].push(median(1, || git("status"))?);
    }
    send("SessionEnd", "", 0)?;
    let [reading, version, looking, status] = times.map(|it| Samples::of(it).percentile(50));
    compare("a hook of a call that only reads", reading, "`--version`", version);
    compare("a hook that finds one of 50,000 files changed", looking, "`git status`", status);
    Ok(())
}

fn hook(
    bench: &Bench,
    home: &Path,
    tree: &Path,
    event: &str,
    tool: &str,
    call: usize,
) -> Result<()> {
    let input = json!({
        "hook_event_name": event, "session_id": "bench", "cwd": tree, "prompt": "Go on.",
        "tool_name": tool, "tool_use_id": call.to_string(), "tool_input": {}, "tool_response": "",
    });
    let mut command = bench.kurahi(home, &["evidence", "hook", "run", "claude-code"]);
    let mut hook = command.env_remove("CLAUDE_PID").stdin(Stdio::piped()).spawn()?;
    hook.stdin.take().context("no input")?.write_all(input.to_string().as_bytes())?;
    Ok(hook.wait().map(drop)?)
}

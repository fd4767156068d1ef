//! An agent that sends steps to `record --ack`, and remembers which were acknowledged.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::Result;
use evidence_bundle_format::lock;
use fastrand::Rng;
use serde_json::{Value, json};

use super::rig::{Process, Rig};

/// Several times the longest wait for a lock, to allow for a busy machine.
const LONGEST_ANSWER: Duration = Duration::from_secs(15);

/// What must be found of one job.
#[derive(Default)]
pub(super) struct Promised {
    /// A word that only this step has, for each step.
    pub(super) steps: Vec<String>,
    /// The words of those that must be in the audit log too.
    pub(super) audited: Vec<String>,
    pub(super) has_ended: bool,
    pub(super) is_held: bool,
}

struct Sender<'a> {
    rig: &'a Rig,
    process: Process,
    slowest: Duration,
}

/// Records a few jobs with one process.
pub(super) fn record(rig: &Rig, random: &mut Rng) -> Result<()> {
    let process = rig.start(&["record", "--ack"])?;
    let mut sender = Sender { rig, process, slowest: Duration::ZERO };
    (0..random.u32(1..4)).try_for_each(|_| sender.job(random));
    let ended = rig.finish(sender.process)?;
    if ended.code.is_some_and(|code| code != 0) {
        rig.complain(format!("`record` failed: {}", ended.text));
    }
    if sender.slowest > LONGEST_ANSWER && !ended.was_stopped {
        rig.complain(format!("`record` took {:?} to answer", sender.slowest));
    }
    Ok(())
}

impl Sender<'_> {
    /// `None` once the recorder is gone.
    fn job(&mut self, random: &mut Rng) -> Option<()> {
        let (rig, id) = (self.rig, format!("job-{}", random.u32(..)));
        let (file, promised) = (rig.folder.join("work").join(&id), &rig.promised);
        self.send(&json!({"type": "job.start", "agent": "soak", "jobId": id}))?;
        lock(promised).insert(id.clone(), Promised::default());
        for number in 0..random.u32(..80) {
            let word = format!("{id}.{number}");
            let kind = random.u32(..10);
            let step = match kind {
                0 => json!({"type": "permission", "tool": word, "decision": "deny"}),
                1 => {
                    fs::write(&file, format!("draft {number}")).ok()?;
                    json!({"type": "snapshot", "tool": word, "paths": [file]})
                }
                _ => json!({"type": "tool.call", "toolCallId": format!("{number}"), "name": word}),
            };
            self.send(&step)?;
            let mut promised = lock(promised);
            let job = promised.get_mut(&id)?;
            job.audited.extend((kind == 0).then(|| word.clone()));
            job.steps.push(word);
        }
        self.send(&json!({"type": "job.end", "status": "succeeded"}))?;
        lock(promised).get_mut(&id)?.has_ended = true;
        // A pause, so that the other commands get their share of the machine.
        std::thread::sleep(Duration::from_millis(random.u64(..600)));
        (!rig.is_over.load(Ordering::Relaxed)).then_some(())
    }

    /// Sends a step, and waits until it is acknowledged.
    fn send(&mut self, step: &Value) -> Option<()> {
        let sent = Instant::now();
        self.process.input.as_ref()?.write_all(format!("{step}\n").as_bytes()).ok()?;
        // Byte by byte, so that nothing after the answer is read and lost.
        let lines = BufReader::with_capacity(1, &mut self.process.output).lines();
        let mut answers = lines.map_while(Result::ok).filter_map(|line| line.parse::<Value>().ok());
        let answer = answers.find(|answer| answer.get("done").is_some());
        self.slowest = self.slowest.max(sent.elapsed());
        if answer.as_ref()?["ok"] != true {
            self.rig.complain(format!("{step} was answered with {}", answer?));
            return None;
        }
        Some(())
    }
}

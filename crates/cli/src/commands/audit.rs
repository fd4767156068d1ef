use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow};
use evidence_bundle_format::audit::job_of;
use evidence_ledger::{
    Checkpointed, History, TreeSummary, read_checkpoint, read_consistency_proof,
};
use evidence_recorder::Document;
use evidence_replay::words::number;
use evidence_verify::compare_checkpoints;
use serde_json::json;

use super::verdicts::{pass_or_fail, report};
use super::verifier_options::{CheckpointOptions, TrustOptions};
use crate::context::{Context, Outcome, usage_error};
use crate::output;

subcommands!(Audit {
    Tail(Tail),
    Verify(Verify),
    Checkpoint(Checkpoint),
    Recover(super::recover::Args),
    Prove(Prove),
    Compare(Compare),
});

/// Print the newest entries of the audit log, without checking them
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  kurahi audit tail -n 5")]
pub(crate) struct Tail {
    /// How many entries to print
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20)]
    lines: usize,
}

impl Tail {
    fn run(self, context: &Context) -> Result<Outcome> {
        let lines = context.store()?.audit().tail(self.lines)?;
        let parsed = lines.iter().map(|line| Document::parse_bytes(line));
        let documents: Vec<_> = parsed.filter_map(Result::ok).collect();
        let entries: Vec<_> = documents.iter().map(Document::root).collect();
        // Not through `json!`, which would sort each entry's keys and refuse a lone surrogate.
        context.print(&BTreeMap::from([("entries", &entries)]), || {
            let rows = entries.iter().map(|entry| {
                let [seq, time, action, outcome, hash] =
                    ["seq", "ts", "action", "outcome", "hash"].map(|name| entry.field(name));
                let about = Some(job_of(*entry))
                    .filter(|job| !job.is_null())
                    .unwrap_or(entry.field("scope"));
                [seq, time, action, outcome, about, hash].map(|value| match value.as_str() {
                    Some(text) => text.into_owned(),
                    None if value.is_null() => "-".to_owned(),
                    None => value.compact(),
                })
            });
            output::table(&["SEQ", "TIME", "ACTION", "OUTCOME", "JOB OR SESSION", "HASH"], rows)
        })?;
        let unreadable = lines.len() - entries.len();
        if unreadable > 0 {
            output::error(format!(
                "lines left out as unreadable: {unreadable}; run `kurahi audit verify`"
            ));
        }
        Ok(Outcome::success_if(unreadable == 0))
    }
}

/// Check that the audit log is unbroken, and has only grown since a checkpoint
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi audit verify
  kurahi audit verify --checkpoint january.txt --trust-file keys.txt")]
pub(crate) struct Verify {
    #[command(flatten)]
    held: CheckpointOptions,
    #[command(flatten)]
    trust: TrustOptions,
}

impl Verify {
    fn run(self, context: &Context) -> Result<Outcome> {
        let (held, trust) = (self.held.read()?, self.trust.read()?);
        let history = context.ledger()?.check_history_against(&held, trust.as_ref())?;
        context.print(&history, || describe(&history))?;
        Ok(Outcome::success_if(history.ok))
    }
}

/// What a PASS leaves unread, if anything.
pub(super) fn removed_note(TreeSummary { removed, .. }: &TreeSummary) -> Option<String> {
    let note = "entries in removed months, known by their hashes alone";
    (*removed > 0).then(|| format!("{note}: {}", number(*removed)))
}

fn describe(History { ok, chain, tree, checkpoints, problems, losses, .. }: &History) -> String {
    let mut rows = vec![(
        "Entries",
        match chain.first_seq.zip(chain.last_seq) {
            Some((first, last)) => format!("{first} to {last}, in {}", chain.months.join(", ")),
            None => "none".to_owned(),
        },
    )];
    if let Some(tree) = tree {
        rows.push(("Tree", format!("{}, of size {}", tree.origin, tree.size)));
        rows.extend(removed_note(tree).map(|note| ("Note", note)));
    }
    rows.extend(losses.iter().map(|loss| ("Loss", loss.to_string())));
    let extended = checkpoints.iter().filter(|held| held.ok);
    rows.extend(
        extended.map(|held| ("Checkpoint", format!("size {}: the log extends it", held.size))),
    );
    rows.extend(problems.iter().map(|problem| ("Problem", problem.clone())));
    let verdict = match checkpoints.len() {
        _ if !ok => "the audit log is not shown to be unchanged",
        0 => "the audit chain holds; no checkpoint was given to show that it was never rebuilt",
        _ => "the audit chain holds, and extends each checkpoint given",
    };
    let admits = if losses.is_empty() { "" } else { "; it admits lost entries" };
    report(&rows, pass_or_fail(*ok, &format!("{verdict}{admits}")))
}

/// Sign a checkpoint, which lets an auditor notice if the audit log is rewritten
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  kurahi audit checkpoint --out january.txt")]
pub(crate) struct Checkpoint {
    /// Write it to FILE, and any timestamp to FILE.tsr [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Sign new lines even where they break the chain; `audit verify` goes on reporting them
    #[arg(long)]
    accept_breaks: bool,
}

/// Writes `what` to `path`, and gives the line that says so.
fn write(path: &Path, bytes: impl AsRef<[u8]>, what: &str) -> Result<String> {
    fs::write(path, bytes).with_context(|| format!("could not write {}", path.display()))?;
    Ok(format!("Wrote {}: {what}\n", path.display()))
}

impl Checkpoint {
    fn run(self, context: &Context) -> Result<Outcome> {
        let (ledger, key) = (context.ledger()?, context.store()?.key()?);
        let Checkpointed { checkpoint, timestamp, .. } = match self.accept_breaks {
            true => ledger.checkpoint_past_breaks(&key),
            false => ledger.checkpoint(&key),
        }?;
        let timestamp = timestamp.map_err(output::warn).ok().flatten();
        let mut text = checkpoint.to_string();
        if let Some(path) = &self.out {
            text = write(path, text, &format!("a checkpoint of size {}", checkpoint.size))?;
            if let Some(response) = &timestamp {
                text += &write(&path.with_added_extension("tsr"), response, "its timestamp")?;
            }
        }
        let value = json!({
            "origin": checkpoint.origin, "size": checkpoint.size, "root": checkpoint.root,
            "checkpoint": checkpoint, "timestamped": timestamp.is_some(), "path": self.out,
        });
        context.print(&value, || text.trim_end().to_owned())?;
        Ok(Outcome::Success)
    }
}

/// Prove that the audit log only grew between two checkpoints, revealing no entry
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  kurahi audit prove january.txt february.txt --out proof.txt
  kurahi audit prove 120 345 --out proof.txt")]
pub(crate) struct Prove {
    /// The earlier checkpoint: its file, or its size
    old: PathBuf,
    /// The later checkpoint: its file, or its size
    new: PathBuf,
    /// Write the proof to FILE [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

fn size_of(checkpoint: &Path) -> Result<u64> {
    if checkpoint.exists() {
        return Ok(read_checkpoint(checkpoint)?.size);
    }
    let name = checkpoint.to_string_lossy();
    name.parse().map_err(|_| anyhow!("`{name}` is neither a file nor a size"))
}

impl Prove {
    fn run(self, context: &Context) -> Result<Outcome> {
        let proof =
            context.ledger()?.prove_consistency([size_of(&self.old)?, size_of(&self.new)?])?;
        let mut text = proof.to_string();
        if let Some(path) = &self.out {
            text = write(path, text, &format!("a proof from size {} to {}", proof.old, proof.new))?;
        }
        let value = json!({ "old": proof.old, "new": proof.new, "proof": proof, "path": self.out });
        context.print(&value, || text.trim_end().to_owned())?;
        Ok(Outcome::Success)
    }
}

/// Check, without the state folder, that one checkpoint extends another
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  kurahi audit compare january.txt february.txt --trust-file keys.txt \\
    --consistency-proof proof.txt")]
pub(crate) struct Compare {
    /// The earlier checkpoint
    old: PathBuf,
    /// The later checkpoint
    new: PathBuf,
    /// The proof that `audit prove` wrote for the two. It is needed if their sizes differ
    #[arg(long, value_name = "FILE")]
    consistency_proof: Option<PathBuf>,
    #[command(flatten)]
    trust: TrustOptions,
}

impl Compare {
    fn run(self, context: &Context) -> Result<Outcome> {
        let trust = self.trust.read()?.ok_or_else(|| {
            usage_error("a checkpoint does not carry its key: give --trust-file or --public-key")
        })?;
        let (old, new) = (read_checkpoint(&self.old)?, read_checkpoint(&self.new)?);
        let proof = self.consistency_proof.as_deref().map(read_consistency_proof).transpose()?;
        let problem = compare_checkpoints([&old, &new], proof.as_slice(), &trust).err();
        let problem = problem.map(|problem| problem.to_string());
        let (old, new, ok) = (old.size.min(new.size), old.size.max(new.size), problem.is_none());
        let value = json!({ "ok": ok, "old": old, "new": new, "problems": problem.as_slice() });
        let grew = format!("the log of size {new} extends the log of size {old}");
        context.print(&value, || pass_or_fail(ok, &problem.unwrap_or(grew)))?;
        Ok(Outcome::success_if(ok))
    }
}

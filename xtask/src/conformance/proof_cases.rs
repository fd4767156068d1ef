//! Cases about the proof that the job's end is in the audit log.

use anyhow::{Context, Result};
use evidence_bundle_format::audit::{JobAction, STORE_SOURCE, audit_line};
use evidence_bundle_format::layout::{EVENTS, JOB_END_PROOF, STAMPED_CHECKPOINT, TIMESTAMP};
use evidence_canonical_json::Document;
use evidence_hash_chain::Digest;
use evidence_tlog::{Checkpoint, InclusionProof, Tree, leaf_hash};
use serde_json::{Value, json};

use super::bundle::Change::SignedFiles;
use super::bundle::{Files, Key};
use super::{Case, fail, pass};

/// What a proof is made from. The log's entries are `0`, `1`, the job's end, `3` and `4`.
struct Parts {
    entry: Value,
    index: u64,
    signer: Key,
    /// The size and the signer of the checkpoint that was timestamped.
    stamped: Option<(u64, Key)>,
}

fn add_proof(files: &mut Files, change: fn(&mut Parts)) -> Result<()> {
    let log = files.get(EVENTS).context("no log")?;
    let last: Value = serde_json::from_str(log.lines().last().context("no event")?)?;
    let entry = json!({"ts": last["ts"], "seq": 3, "identity": null, "device": null, "scope": null,
        "action": JobAction::Ended.name(), "outcome": "ok", "source": STORE_SOURCE,
        "detail": {"jobId": last["jobId"], "root": last["hash"], "count": last["seq"]},
        "prev": Digest::of("1")});
    let mut parts = Parts { entry, index: 2, signer: Key::First, stamped: None };
    change(&mut parts);

    let (_, line) = audit_line(Document::of(&parts.entry)?.root());
    let tree = ["0", "1", &line, "3", "4"].map(leaf_hash);
    let sign = |size, key: Key| {
        let checkpoint = Checkpoint { origin: "suite".into(), size, root: tree.root(size)? };
        anyhow::Ok(checkpoint.sign(&key.private())?)
    };
    let (path, checkpoint) = (tree.inclusion_path(2, 5)?, sign(5, parts.signer)?);
    let proof = InclusionProof { extra: Some(line.into()), index: parts.index, path, checkpoint };
    files.insert(JOB_END_PROOF.into(), proof.to_string());
    if let Some((size, key)) = parts.stamped {
        files.insert(STAMPED_CHECKPOINT.into(), sign(size, key)?.to_string());
        files.insert(TIMESTAMP.into(), "read only if an authority is given\n".into());
    }
    Ok(())
}

/// A proof that could not be made shows as a case that misses its verdict.
fn prove(files: &mut Files, change: fn(&mut Parts)) {
    if let Err(error) = add_proof(files, change) {
        files.insert(JOB_END_PROOF.into(), error.to_string());
    }
}

#[rustfmt::skip]
pub(super) fn all() -> Vec<Case> {
    let other_entry = |name, change| fail(name, "proof-of-other-entry", SignedFiles(change)).in_file(JOB_END_PROOF);
    vec![
        pass("proof", SignedFiles(|f| prove(f, |_| ()))),
        pass("proof-stamped", SignedFiles(|f| prove(f, |p| p.stamped = Some((5, Key::First))))),
        pass("proof-stamped-under-another-key", SignedFiles(|f| prove(f, |p| p.stamped = Some((5, Key::Second))))),
        other_entry("proof-of-another-job", |f| prove(f, |p| p.entry["detail"]["jobId"] = json!("other"))),
        other_entry("proof-of-another-root", |f| prove(f, |p| p.entry["detail"]["root"] = json!(Digest::GENESIS))),
        other_entry("proof-of-another-count", |f| prove(f, |p| p.entry["detail"]["count"] = json!(4))),
        other_entry("proof-of-an-export", |f| prove(f, |p| p.entry["action"] = json!("evidence.export"))),
        other_entry("proof-of-a-jobs-own-entry", |f| prove(f, |p| p.entry["source"] = json!("job"))),
        fail("proof-at-another-index", "not-included", SignedFiles(|f| prove(f, |p| p.index = 3))),
        fail("proof-by-a-stranger", "bad-checkpoint-signature", SignedFiles(|f| prove(f, |p| p.signer = Key::Second))),
        fail("proof-stamp-of-another-size", "other-checkpoint-stamped", SignedFiles(|f| prove(f, |p| p.stamped = Some((4, Key::First))))),
        fail("proof-empty", "malformed-proof", SignedFiles(|f| _ = f.insert(JOB_END_PROOF.into(), String::new()))),
        fail("proof-absent-beside-stamp", "incomplete-proof", SignedFiles(|f| _ = f.insert(TIMESTAMP.into(), String::new()))),
    ]
}

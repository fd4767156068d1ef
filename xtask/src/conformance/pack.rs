//! One honest pack of February, built from a draft that a case can change.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use evidence_bundle_format::audit::{
    JobAction, JobEntry, LogId, PackScope, STORE_SOURCE, StoreEntry, audit_line, origin_of,
};
use evidence_canonical_json::Document;
use evidence_hash_chain::Digest;
use evidence_signing::Signer;
use evidence_tlog::{Checkpoint, InclusionProof, SignedCheckpoint, Tree, leaf_hash};
use evidence_verify::fleet::layout::{Name, PACK, checkpoint_objects, key_object};
use serde_json::json;

use super::bundle::{self, Key};

pub(super) type Objects = BTreeMap<String, Vec<u8>>;

/// A job as a bundle or an entry has it. A day is a month and a day of 2027, such as `02-20`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Job {
    pub(super) id: &'static str,
    pub(super) agent: &'static str,
    pub(super) day: &'static str,
    /// Another note makes another log.
    pub(super) note: &'static str,
    pub(super) key: Key,
}

pub(super) const fn job(id: &'static str, agent: &'static str, day: &'static str) -> Job {
    Job { id, agent, day, note: "", key: Key::First }
}

pub(super) const JANUARY: Job = job("january", "demo", "01-20");
pub(super) const EARLY: Job = job("early", "demo", "02-02");
pub(super) const OTHERS: Job = job("others", "other", "02-10");
pub(super) const DEPLOY: Job = job("deploy", "demo", "02-20");
pub(super) const MARCH: Job = job("march", "demo", "03-01");

/// What an audit entry says.
#[derive(Debug, Clone, Copy)]
pub(super) enum Said {
    Of(Job, JobAction),
    /// The same, as versions wrote it that did not name the agent.
    WithoutAgent(Job, JobAction),
    /// January's pack was made, for this agent.
    JanuaryPack(Option<&'static str>),
    /// A pack was made up to this entry, and shown to nobody.
    HiddenPack(u64),
}

/// A checkpoint that the auditor holds.
#[derive(Debug, Clone, Copy)]
pub(super) enum Held {
    /// Of so many entries of the honest log.
    Honest(usize),
    /// Of so many entries of this draft's log.
    Drafted(usize),
}

/// All that the key's holder chooses before signing.
#[derive(Debug, Clone)]
pub(super) struct Draft {
    /// The log before this pack's own entries, each with its day.
    pub(super) log: Vec<(&'static str, Said)>,
    pub(super) bundles: Vec<Job>,
    /// The jobs whose export is noted, if those are not the bundles.
    pub(super) listed: Option<Vec<Job>>,
    pub(super) period: (&'static str, &'static str),
    pub(super) agent: Option<&'static str>,
    pub(super) after: u64,
    pub(super) through: u64,
    /// The `seq` that the pack's log starts with.
    pub(super) first: u64,
    pub(super) made: &'static str,
    pub(super) signer: Key,
    pub(super) held: Vec<Held>,
}

impl Default for Draft {
    /// January's pack was made on the third of February, and is entry 6.
    fn default() -> Self {
        let run = |job: Job| {
            [JobAction::Started, JobAction::Ended].map(|it| (job.day, Said::Of(job, it)))
        };
        let january_pack = [Said::Of(JANUARY, JobAction::Exported), Said::JanuaryPack(None)]
            .map(|it| ("02-03", it));
        Self {
            log: [run(JANUARY), run(EARLY), january_pack, run(OTHERS), run(DEPLOY), run(MARCH)]
                .concat(),
            bundles: vec![EARLY, OTHERS, DEPLOY],
            listed: None,
            period: ("02-01", "02-28"),
            agent: None,
            after: 2,
            through: 10,
            first: 2,
            made: "03-02",
            signer: Key::First,
            held: vec![Held::Honest(6)],
        }
    }
}

fn time(day: &str) -> String {
    format!("2027-{day}T09:00:00.000Z")
}

impl Job {
    fn bundle(self) -> Result<(Vec<u8>, Digest)> {
        bundle::smallest(self.id, self.agent, &time(self.day), self.note, self.key)
    }

    pub(super) fn object(self) -> Result<(String, Vec<u8>)> {
        let name = Name::Bundle(format!("2027-{}", self.day), self.id.parse()?);
        Ok((name.under(PACK), self.bundle()?.0))
    }

    fn entry(self, action: JobAction) -> Result<JobEntry> {
        let log = LogId { root: self.bundle()?.1, count: 2 };
        let mut entry =
            JobEntry::new(self.id.parse()?, action, (action != JobAction::Started).then_some(log));
        entry.reason = (action == JobAction::Erased).then(|| "request 14".to_owned());
        Ok(entry)
    }
}

fn scope(
    (since, until): (&str, &str),
    agent: Option<&str>,
    [after, through, bundles]: [u64; 3],
) -> Result<StoreEntry> {
    let (since, until) = (time(since).parse()?, time(until).parse()?);
    let (agent, unfinished) = (agent.map(Into::into), Vec::new());
    Ok(PackScope { since, until, agent, after, through, bundles, unfinished }.into())
}

impl Said {
    fn entry(self) -> Result<StoreEntry> {
        Ok(match self {
            Self::Of(job, action @ (JobAction::Started | JobAction::Ended)) => {
                JobEntry { agent: Some(job.agent.into()), ..job.entry(action)? }.into()
            }
            Self::Of(job, action) | Self::WithoutAgent(job, action) => job.entry(action)?.into(),
            Self::JanuaryPack(agent) => scope(("01-01", "01-31"), agent, [0, 2, 1])?,
            Self::HiddenPack(through) => scope(("02-01", "02-04"), None, [2, through, 0])?,
        })
    }
}

/// The proof of the last of these lines, under the checkpoint of them all.
fn last_of(lines: &[String], signer: Key) -> Result<InclusionProof> {
    let (leaves, size) = (Vec::from_iter(lines.iter().map(leaf_hash)), lines.len() as u64);
    let origin = origin_of(leaves.first().context("no line")?);
    let checkpoint =
        Checkpoint { origin, size, root: leaves.root(size)? }.sign(&signer.private())?;
    let (extra, path) =
        (lines.last().cloned().map(Into::into), leaves.inclusion_path(size - 1, size)?);
    Ok(InclusionProof { extra, index: size - 1, path, checkpoint })
}

impl Draft {
    pub(super) fn without(&mut self, job: Job) -> &mut Self {
        self.bundles.retain(|bundle| bundle.id != job.id);
        self
    }

    fn lines(&self) -> Result<Vec<String>> {
        let listed = self.listed.as_ref().unwrap_or(&self.bundles);
        let exports = listed.iter().map(|job| (self.made, Said::Of(*job, JobAction::Exported)));
        let entries =
            self.log.iter().copied().chain(exports).map(|(day, said)| (day, said.entry()));
        let own = scope(self.period, self.agent, [self.after, self.through, listed.len() as u64]);
        let (mut lines, mut prev) = (Vec::new(), Digest::GENESIS);
        for (seq, (day, entry)) in (1..).zip(entries.chain([(self.made, own)])) {
            let (action, outcome, detail) = entry?.parts();
            let entry = json!({"ts": time(day), "seq": seq, "identity": null, "device": null, "scope": null,
                "action": action, "outcome": outcome, "source": STORE_SOURCE, "detail": detail, "prev": prev});
            let (_, line) = audit_line(Document::of(&entry)?.root());
            prev = Digest::of(&line);
            lines.push(line);
        }
        Ok(lines)
    }

    pub(super) fn checkpoint(&self, held: Held) -> Result<SignedCheckpoint> {
        let (lines, size) = match held {
            Held::Honest(size) => (Self::default().lines()?, size),
            Held::Drafted(size) => (self.lines()?, size),
        };
        Ok(last_of(lines.get(..size).context("too few lines")?, Key::First)?.checkpoint)
    }

    pub(super) fn objects(&self) -> Result<Objects> {
        let (lines, first) = (self.lines()?, usize::try_from(self.first)?);
        let mut named = vec![key_object(self.signer.private().public_key())?];
        for size in [first, lines.len()] {
            named.extend(checkpoint_objects(
                size as u64,
                &last_of(&lines[..size], self.signer)?,
                None,
            ));
        }
        let (before, own) = lines.split_at(first - 1);
        let offset = before.iter().map(|line| line.len() as u64 + 1).sum();
        named.push((Name::Segment("2027-01".into(), offset), (own.join("\n") + "\n").into()));
        let named = named.into_iter().map(|(name, bytes)| Ok((name.under(PACK), bytes)));
        named.chain(self.bundles.iter().map(|job| job.object())).collect()
    }
}

//! Checking today's audit log against its tree, and against checkpoints that others hold.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::ops::ControlFlow::Continue;

use evidence_bundle_format::audit::{AuditChain, Divergence, LogTree, Loss};
use evidence_hash_chain::Digest;
use evidence_signing::PublicKey;
use evidence_store::{AuditReport, LineFile, file_name};
use evidence_tlog::{SignedCheckpoint, leaf_hash};
use evidence_verify::{Anchors, Trust};
use memchr::memmem::Finder;
use serde::Serialize;

use crate::error::AFTER_A_RESTORE;
use crate::hashes::HashFile;
use crate::head::TreeHead;
use crate::placement::Placement;
use crate::{Ledger, LedgerError};

/// Whether the audit log is unbroken, and only ever grew. It serializes as `audit verify` prints.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct History {
    /// Whether there is no problem.
    pub ok: bool,
    /// The check of the hash chain.
    #[serde(flatten)]
    pub chain: AuditReport,
    /// The store's own last checkpoint, if it has signed one.
    pub tree: Option<TreeSummary>,
    /// The verdict on each checkpoint that was given, in order.
    pub checkpoints: Vec<HeldVerdict>,
    /// The losses that the log admits. They fail only a checkpoint that covers what was lost.
    pub losses: Vec<Loss>,
    /// Everything that is wrong.
    pub problems: Vec<String>,
}

/// The tree as of the store's last checkpoint.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TreeSummary {
    /// The log's name.
    pub origin: String,
    /// How many entries it covers.
    pub size: u64,
    /// How many of them are in months that were removed. Only their hashes could be checked.
    pub removed: u64,
}

/// Whether today's log extends a checkpoint.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct HeldVerdict {
    /// The checkpoint's origin.
    pub origin: String,
    /// Its size.
    pub size: u64,
    /// Whether the log extends it.
    pub ok: bool,
    /// Why not.
    pub problem: Option<String>,
}

/// The tree of the present log, rebuilt from its lines. Whoever rewrote the log could rewrite the
/// stored hashes too, so they are used only for the leaves of months that are gone.
#[derive(Default)]
struct Rebuilt {
    tree: LogTree,
    placement: Placement,
    /// The first line that differs from its stored leaf.
    changed: Option<String>,
    /// Whether any stored hash differs from the rebuilt one, or is absent.
    differs: bool,
    losses: Vec<Loss>,
}

impl Rebuilt {
    /// Adds a line's leaf, or for a removed line the stored one. Says whether the two agree.
    fn push(
        &mut self,
        leaf: Option<Digest>,
        stored: &mut Peekable<impl Iterator<Item = Option<Digest>>>,
    ) -> bool {
        let kept = stored.peek().copied().flatten();
        let leaf = leaf.or(kept).unwrap_or(Digest::GENESIS);
        self.tree
            .push(leaf, |hash| self.differs |= stored.next().is_some_and(|it| it != Some(*hash)));

        kept.is_none_or(|kept| kept == leaf)
    }

    /// Why today's log does not extend a checkpoint.
    fn contradiction(&self, checkpoint: &SignedCheckpoint) -> Option<String> {
        match (self.tree.extends(checkpoint), &self.changed) {
            (Ok(()), _) => self.placement.misfit.map(Into::into),
            (Err(why @ Divergence::Rewritten), Some(place)) => {
                Some(format!("{why}, first at {place}"))
            }
            (Err(why), _) => Some(why.to_string()),
        }
    }
}

impl Ledger {
    /// Checks the audit chain, and that the log extends the store's last checkpoint and each of
    /// those `held`. These must be signed by a key in `trust`, or without that by one of the
    /// store's. A key's end does not count here: the holder knows since when they have had each.
    /// Every entry under them must still be there.
    ///
    /// This reads the whole log, and writes nothing.
    pub fn check_history(
        &self,
        held: &[SignedCheckpoint],
        trust: Option<&Trust>,
    ) -> Result<History, LedgerError> {
        let anchors = Anchors { checkpoints: held.to_vec(), ..Anchors::default() };
        self.check_history_against(&anchors, trust)
    }

    /// Like [`check_history`](Self::check_history), for an auditor who may expect that old months
    /// [have been removed](Anchors::removed_before).
    pub fn check_history_against(
        &self,
        anchors: &Anchors,
        trust: Option<&Trust>,
    ) -> Result<History, LedgerError> {
        let (held, mut problems) = (&anchors.checkpoints, Vec::new());
        let (mut head, mut starts) = (None, BTreeMap::new());
        let read = self.heads().for_each(|mut next| {
            starts.append(&mut next.new_files);
            head = Some(next);
        });
        tolerate_damage(read, &mut problems)?;
        let hashes = head.as_ref().map(|_| HashFile::open(&self.hashes_path())).transpose();
        let hashes = tolerate_damage(hashes, &mut problems)?.flatten();

        let own = head.as_ref().map(|head| &head.checkpoint);
        let sizes = held.iter().chain(own).map(|checkpoint| checkpoint.size);
        let mut rebuilt = Rebuilt { tree: LogTree::for_sizes(sizes), ..Rebuilt::default() };
        let (chain, read) = std::thread::scope(|scope| {
            let verify = || self.store.audit().verify();
            let thread = std::thread::Builder::new().spawn_scoped(scope, verify);
            let stored = head.as_ref().zip(hashes.as_ref());
            let read = self.rebuild(&mut rebuilt, stored, &starts);
            let joined = thread.map_or_else(|_| Ok(verify()), |thread| thread.join());
            (joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic)), read)
        });
        let chain = read.and(Ok(chain?))?;

        problems.extend(chain.first_break.iter().map(ToString::to_string));
        let hashes_agree = hashes.is_some() && !rebuilt.differs;
        if let Some(own) = own {
            let contradiction = rebuilt.contradiction(own).map(|why| {
                format!(
                    "the store's own checkpoint of {} entries: {why}; {AFTER_A_RESTORE}",
                    own.size
                )
            });
            let damage = hashes.filter(|_| rebuilt.differs).map(|file| file.damaged().to_string());
            problems.extend(contradiction.or(damage));
        }
        if let Some(head) = head.as_ref().filter(|_| hashes_agree) {
            tolerate_damage(self.read_job_ends(head, drop), &mut problems)?;
        }
        let mut keys = if held.is_empty() { Vec::new() } else { self.own_keys()? };
        if let Some(trust) = trust {
            keys.retain(|key| trust.contains(&key.id()));
            keys.extend(trust.public_keys());
        }
        let mut checkpoints: Vec<_> = held.iter().map(|it| verdict(it, &keys, &rebuilt)).collect();
        let Placement { removed, oldest, .. } = rebuilt.placement;
        let oldest = oldest.filter(|_| checkpoints.iter().any(|it| it.ok && it.size > removed));
        for held in checkpoints.iter_mut().filter(|held| held.ok) {
            held.problem = anchors.refuse_removal(removed.min(held.size), oldest);
            held.ok = held.problem.is_none();
        }
        problems.extend(checkpoints.iter().filter_map(|HeldVerdict { size, problem, .. }| {
            Some(format!("the given checkpoint of {size} entries: {}", problem.as_ref()?))
        }));
        let tree = own.map(|own| TreeSummary {
            origin: own.origin.clone(),
            size: own.size,
            removed: rebuilt.placement.removed,
        });
        Ok(History {
            ok: problems.is_empty(),
            chain,
            tree,
            checkpoints,
            losses: rebuilt.losses,
            problems,
        })
    }

    /// `starts` has the index of each month file's first leaf.
    fn rebuild(
        &self,
        rebuilt: &mut Rebuilt,
        tree: Option<(&TreeHead, &HashFile)>,
        starts: &BTreeMap<String, u64>,
    ) -> Result<(), LedgerError> {
        let files = self.store.audit().month_files()?;
        if let Some((head, _)) = tree {
            rebuilt.placement = Placement::of(&files, head, starts)?;
        }
        let stored = tree.map(|(head, hashes)| hashes.all(head.checkpoint.size));
        let mut stored = stored.into_iter().flatten().peekable();
        while rebuilt.tree.size() < rebuilt.placement.removed && !rebuilt.differs {
            rebuilt.push(None, &mut stored);
        }
        let admission = Finder::new(Loss::ACTION);
        for path in &files[rebuilt.placement.earlier_files..] {
            LineFile::open(path)?.lines_from(0, |line| {
                if !rebuilt.push(Some(leaf_hash(line.bytes)), &mut stored)
                    && rebuilt.changed.is_none()
                {
                    rebuilt.changed = Some(format!("{}, line {}", file_name(path), line.number));
                }
                if admission.find(line.bytes).is_some()
                    && let Ok(entry) = AuditChain::default().follow(line.bytes)
                {
                    rebuilt.losses.extend(Loss::read(&entry));
                }
                Continue::<()>(())
            })?;
        }
        Ok(())
    }
}

fn verdict(held: &SignedCheckpoint, keys: &[PublicKey], rebuilt: &Rebuilt) -> HeldVerdict {
    let signed = keys.iter().any(|key| held.is_signed_by(key));
    let problem = if signed {
        rebuilt.contradiction(held)
    } else {
        Some("it has been changed, or is signed by no key that is known and trusted".to_owned())
    };
    HeldVerdict { origin: held.origin.clone(), size: held.size, ok: problem.is_none(), problem }
}

/// A damaged tree is a finding, and the other checks go on without it.
fn tolerate_damage<T>(
    result: Result<T, LedgerError>,
    problems: &mut Vec<String>,
) -> Result<Option<T>, LedgerError> {
    match result {
        Err(damage @ LedgerError::DamagedTree(_)) => {
            problems.push(damage.to_string());
            Ok(None)
        }
        other => other.map(Some),
    }
}

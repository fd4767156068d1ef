//! Checking a gateway's checkpoints, each on its own. The log is held against them afterwards.

use std::collections::BTreeMap;

use evidence_bundle_format::{SignerInfo, Timestamp};
use evidence_hash_chain::Digest;
use evidence_signing::PublicKey;
use evidence_tlog::{InclusionProof, SignedCheckpoint};
use evidence_verify::{Trust, Verifier, in_parallel_on};
use object_store::path::Path as Key;

use super::log::LastLines;
use super::{Check, Fault, spare};
use crate::archive::WORKERS;
use crate::layout::{CheckpointFile, MAX_SEGMENT_BYTES, Name};
use crate::listing::Listing;
use crate::{Archive, ArchiveError};

type Files = BTreeMap<CheckpointFile, Key>;
/// An object, and what is wrong with it.
type Flaw = (Key, String);

/// A checkpoint whose signature and proof hold.
struct Sound {
    checkpoint: SignedCheckpoint,
    key: Key,
    last_line: Digest,
    signers: Vec<PublicKey>,
    existed_by: Option<Timestamp>,
    /// Those of its other files, which take nothing from what it proves.
    flaws: Vec<Flaw>,
}

impl Check<'_> {
    pub(super) fn checkpoints(
        &mut self,
        gateway: &Key,
        listing: &Listing,
    ) -> Result<LastLines, ArchiveError> {
        let keys = self.public_keys(gateway, listing)?;
        let (archive, verifier) = (self.archive, self.verifier);
        let (mut last_lines, mut newest) = (LastLines::new(), None);
        let listed: Vec<_> = listing.checkpoints.iter().collect();
        let check = |(_, files): &(_, &Files)| check(archive, verifier, files, &keys);
        in_parallel_on(WORKERS, &listed, check, |(seq, _), checked| {
            let flaws = match checked? {
                Err(flaw) => vec![flaw],
                Ok(sound) => {
                    self.held.retain(|held| **held != *sound.checkpoint);
                    last_lines.insert(**seq, (sound.key.clone(), sound.last_line));
                    std::mem::take(&mut newest.insert(sound).flaws)
                }
            };
            for (key, reason) in flaws {
                self.problem(Fault::Checkpoint, &key, None, reason);
            }
            Ok::<_, ArchiveError>(())
        })?;
        // The newest vouches for the whole log, so the keys of older ones need no trust.
        if let Some((trust, newest)) = verifier.trust.as_ref().zip(newest)
            && !newest.is_trusted(trust)
        {
            let reason = "the newest checkpoint is not signed by a key that is trusted".to_owned();
            self.problem(Fault::Checkpoint, &newest.key, None, reason);
        }
        Ok(last_lines)
    }

    /// A checkpoint does not carry its key. These prove nothing until the caller trusts one.
    fn public_keys(
        &mut self,
        gateway: &Key,
        listing: &Listing,
    ) -> Result<Vec<PublicKey>, ArchiveError> {
        let mut keys = Vec::new();
        for key in &listing.keys {
            let bytes = spare(self.archive.read(key, MAX_SEGMENT_BYTES))?.unwrap_or_default();
            let is_right = |signer: &SignerInfo| {
                *signer == signer.public_key.into()
                    && Name::PublicKey(signer.key_id).under(gateway) == *key
            };
            match serde_json::from_slice(&bytes).ok().filter(is_right) {
                Some(signer) => keys.push(signer.public_key),
                None => {
                    let reason = "it does not hold the public key of its name".to_owned();
                    self.problem(Fault::Checkpoint, key, None, reason);
                }
            }
        }
        Ok(keys)
    }
}

impl Sound {
    fn is_trusted(&self, trust: &Trust) -> bool {
        self.signers.iter().any(|key| trust.accepts(&key.id(), self.existed_by))
    }
}

fn check(
    archive: &Archive,
    verifier: &Verifier,
    files: &Files,
    keys: &[PublicKey],
) -> Result<Result<Sound, Flaw>, ArchiveError> {
    let mut contents = BTreeMap::new();
    for (file, key) in files {
        match spare(archive.read(key, MAX_SEGMENT_BYTES))? {
            Ok(bytes) => contents.insert(*file, (key.clone(), bytes)),
            Err(problem) => return Ok(Err((key.clone(), problem))),
        };
    }
    let Some((key, proof)) = contents.remove(&CheckpointFile::Proof) else {
        let key = files.values().next().cloned().unwrap_or_default();
        return Ok(Err((key, "the .tlog-proof that belongs beside it is missing".to_owned())));
    };
    let mut sound = match proved(key.clone(), &proof, keys) {
        Ok(sound) => sound,
        Err(reason) => return Ok(Err((key, reason))),
    };
    let note = sound.checkpoint.to_string().into_bytes();
    if let Some((key, _)) = contents.remove(&CheckpointFile::Note).filter(|(_, text)| *text != note)
    {
        sound.flaws.push((key, "it is not the checkpoint of the proof beside it".to_owned()));
    }
    if let Some((key, response)) = contents.remove(&CheckpointFile::Timestamp)
        && let Some(authorities) = &verifier.anchors.timestamps
    {
        match authorities.existed_by(&note, &response) {
            Ok(time) => sound.existed_by = Some(time),
            Err(why) => sound.flaws.push((key, why.to_string())),
        }
    }
    Ok(Ok(sound))
}

fn proved(key: Key, proof: &[u8], keys: &[PublicKey]) -> Result<Sound, String> {
    let proof = String::from_utf8_lossy(proof).parse::<InclusionProof>();
    let proof = proof.map_err(|error| format!("it is not a proof: {error}"))?;
    let line = proof.extra.as_deref().unwrap_or_default();
    let signers: Vec<_> =
        keys.iter().copied().filter(|key| proof.checkpoint.is_signed_by(key)).collect();
    if signers.is_empty() {
        Err("no key under keys/ signed it: it has been changed, or its key is gone".to_owned())
    } else if proof.index.checked_add(1) != Some(proof.checkpoint.size) || !proof.includes(line) {
        Err("it does not prove the last entry of its checkpoint".to_owned())
    } else {
        let (last_line, checkpoint) = (Digest::of(line), proof.checkpoint);
        Ok(Sound { checkpoint, key, last_line, signers, existed_by: None, flaws: Vec::new() })
    }
}

//! Checking a gateway's checkpoints, each on its own. The log is held against them afterwards.

use std::collections::BTreeMap;

use evidence_bundle_format::{SignerInfo, Timestamp};
use evidence_hash_chain::Digest;
use evidence_signing::PublicKey;
use evidence_tlog::{InclusionProof, SignedCheckpoint};

use super::layout::{CheckpointFile, MAX_SEGMENT_BYTES, Name, is_pack};
use super::{Fault, FleetCheck, Listing, Objects};
use crate::{Trust, Verifier, in_parallel_on};

const NO_SIGNER: &str = "no key under keys/ signed it: it has been changed, or its key is gone";

/// The end of a sound checkpoint.
pub(super) struct LastLine {
    pub(super) key: String,
    pub(super) digest: Digest,
    /// The checkpoint's size, if the caller holds it too.
    pub(super) held_size: Option<u64>,
    pub(super) proof: InclusionProof,
}

/// The last line of each sound checkpoint, by its `seq`.
pub(super) type LastLines = BTreeMap<u64, LastLine>;
/// An object's key, and what is wrong with it.
type Flaw<'a> = (&'a str, String);
/// The key and the bytes of each of a checkpoint's files.
type Files<'a> = BTreeMap<CheckpointFile, (&'a str, Result<Vec<u8>, String>)>;

/// A checkpoint whose signature and proof hold.
struct Sound<'a> {
    proof: InclusionProof,
    key: &'a str,
    last_line: Digest,
    signers: Vec<PublicKey>,
    existed_by: Option<Timestamp>,
    /// Flaws in its note or its timestamp. The proof holds in spite of them.
    flaws: Vec<Flaw<'a>>,
}

impl<O: Objects, S: Send + Default> FleetCheck<'_, O, S> {
    pub(super) fn checkpoints(
        &mut self,
        gateway: &str,
        listing: &Listing,
    ) -> Result<LastLines, O::Error> {
        let unchecked_before = self.report.not_checked.len();
        let mut keys = self.public_keys(gateway, listing)?;
        let (objects, verifier) = (self.objects, self.verifier);
        let lacks_a_key = self.report.not_checked.len() > unchecked_before;
        keys.extend(verifier.trust.iter().filter(|_| lacks_a_key).flat_map(Trust::public_keys));
        let (mut last_lines, mut newest) = (LastLines::new(), None);
        let listed: Vec<_> = listing.checkpoints.keys().collect();
        let check = |seq: &&u64| {
            let mut files = Files::new();
            for (file, key) in &listing.checkpoints[seq] {
                let bytes = objects.get(key, MAX_SEGMENT_BYTES).map_err(|error| (key, error))?;
                files.insert(*file, (key, bytes));
            }
            Ok(check(verifier, files, &keys))
        };
        in_parallel_on(objects.readers(), &listed, check, |seq, checked| {
            let flaws = match checked {
                Err((key, error)) => {
                    newest = None;
                    return self.if_read::<()>(key, Err(error)).map(drop);
                }
                Ok(Err((key, why))) if lacks_a_key && why == NO_SIGNER => {
                    newest = None;
                    self.not_checked(key, "the key that signed it could not be read");
                    return Ok(());
                }
                Ok(Err(flaw)) => vec![flaw],
                Ok(Ok(sound)) => {
                    // A pack must also join the caller's checkpoints, which is checked later.
                    let is_met = |held: &mut SignedCheckpoint| {
                        !is_pack(gateway) && **held == *sound.proof.checkpoint
                    };
                    let held = self.held.extract_if(.., is_met);
                    let held_size = held.last().map(|held| held.size);
                    let (key, digest) = (sound.key.to_owned(), sound.last_line);
                    last_lines.insert(
                        **seq,
                        LastLine { key, digest, held_size, proof: sound.proof.clone() },
                    );
                    std::mem::take(&mut newest.insert(sound).flaws)
                }
            };
            flaws.into_iter().for_each(|(key, why)| _ = self.problem(Fault::Checkpoint, key, why));
            Ok(())
        })?;
        // The newest vouches for the whole log, so the keys of older ones need no trust.
        if let Some((trust, newest)) = verifier.trust.as_ref().zip(newest)
            && !newest.signers.iter().any(|key| trust.accepts(&key.id(), newest.existed_by))
        {
            let reason = "the newest checkpoint is not signed by a key that is trusted";
            self.problem(Fault::Checkpoint, newest.key, reason);
        }
        Ok(last_lines)
    }

    /// A checkpoint does not carry its key. These prove nothing until the caller trusts one.
    fn public_keys(
        &mut self,
        gateway: &str,
        listing: &Listing,
    ) -> Result<Vec<PublicKey>, O::Error> {
        let mut keys = Vec::new();
        for key in &listing.public_keys {
            let read = self.objects.get(key, MAX_SEGMENT_BYTES);
            let Some(bytes) = self.if_read(key, read)?.map(Result::unwrap_or_default) else {
                continue;
            };
            let is_right = |signer: &SignerInfo| {
                *signer == signer.public_key.into()
                    && Name::PublicKey(signer.key_id).under(gateway) == *key
            };
            if let Some(signer) = serde_json::from_slice(&bytes).ok().filter(is_right) {
                keys.push(signer.public_key);
            } else {
                self.problem(Fault::Checkpoint, key, "it does not hold the public key of its name");
            }
        }
        Ok(keys)
    }
}

fn check<'a>(
    verifier: &Verifier,
    files: Files<'a>,
    keys: &[PublicKey],
) -> Result<Sound<'a>, Flaw<'a>> {
    let mut contents = BTreeMap::new();
    for (file, (key, bytes)) in files {
        contents.insert(file, (key, bytes.map_err(|why| (key, why))?));
    }
    let Some((key, proof)) = contents.remove(&CheckpointFile::Proof) else {
        let key = contents.values().next().map_or("", |(key, _)| key);
        return Err((key, "the .tlog-proof that belongs beside it is missing".to_owned()));
    };
    let mut sound = proved(key, &proof, keys).map_err(|why| (key, why))?;
    let note = sound.proof.checkpoint.to_string().into_bytes();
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
    Ok(sound)
}

fn proved<'a>(key: &'a str, proof: &[u8], keys: &[PublicKey]) -> Result<Sound<'a>, String> {
    let proof = String::from_utf8_lossy(proof).parse::<InclusionProof>();
    let proof = proof.map_err(|error| format!("it is not a proof: {error}"))?;
    let line = proof.extra.as_deref().unwrap_or_default();
    let signers: Vec<_> =
        keys.iter().copied().filter(|key| proof.checkpoint.is_signed_by(key)).collect();
    if signers.is_empty() {
        Err(NO_SIGNER.to_owned())
    } else if proof.index.checked_add(1) != Some(proof.checkpoint.size) || !proof.includes(line) {
        Err("it does not prove the last entry of its checkpoint".to_owned())
    } else {
        let last_line = Digest::of(line);
        Ok(Sound { proof, key, last_line, signers, existed_by: None, flaws: Vec::new() })
    }
}

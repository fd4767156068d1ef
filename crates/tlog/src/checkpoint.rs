use std::fmt;
use std::str::FromStr;

use evidence_hash_chain::{Digest, serde_as_text};
use evidence_signing::{PublicKey, SignError, Signer};

use crate::text::{self, SyntaxError, expect};

/// Bounds the work that a note can ask for. Go's `sumdb/note` has the same limit.
const MAX_SIGNATURES: usize = 100;
const KEY_HINT_BYTES: usize = 4;

/// The head of a log. Its text form is the three lines that are signed.
#[derive(Debug, Clone, PartialEq, Eq, derive_more::Display)]
#[display("{origin}\n{size}\n{}\n", text::encode(root.as_bytes()))]
pub struct Checkpoint {
    /// The log's name, which is also the name of its keys. It has no white space and no `+`.
    pub origin: String,
    /// The number of entries.
    pub size: u64,
    /// The root of their tree.
    pub root: Digest,
}

/// A [`Checkpoint`] with its signatures, as a C2SP signed note. Parsing checks none of them.
#[derive(Debug, Clone, PartialEq, Eq, derive_more::Deref)]
pub struct SignedCheckpoint {
    #[deref]
    checkpoint: Checkpoint,
    signatures: Vec<NoteSignature>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct NoteSignature {
    name: String,
    /// The key hint, then the signature.
    bytes: Vec<u8>,
}

impl Checkpoint {
    /// Signs it.
    pub fn sign(self, signer: &dyn Signer) -> Result<SignedCheckpoint, SignError> {
        SignedCheckpoint { checkpoint: self, signatures: Vec::new() }.cosign(signer)
    }

    fn key_hint(&self, key: &PublicKey) -> Vec<u8> {
        let named = [self.origin.as_bytes(), b"\n\x01", key.as_bytes()].concat();
        Digest::of(named).as_bytes()[..KEY_HINT_BYTES].to_vec()
    }
}

impl SignedCheckpoint {
    /// Adds a signature, unless that key has signed already.
    pub fn cosign(mut self, signer: &dyn Signer) -> Result<Self, SignError> {
        let key = signer.public_key();
        if self.signatures_of(&key).next().is_none() {
            let mut bytes = self.key_hint(&key);
            bytes.extend(signer.sign(self.checkpoint.to_string().as_bytes())?.as_bytes());
            self.signatures.push(NoteSignature { name: self.origin.clone(), bytes });
        }
        Ok(self)
    }

    /// Whether this key signed it. Signatures by other keys are ignored.
    pub fn is_signed_by(&self, key: &PublicKey) -> bool {
        let message = self.checkpoint.to_string();
        let verifies = |signature: &[u8]| {
            <[u8; 64]>::try_from(signature)
                .is_ok_and(|signature| key.verifies(message.as_bytes(), &signature.into()))
        };
        let mut signatures = self.signatures_of(key).peekable();
        signatures.peek().is_some() && signatures.all(verifies)
    }

    fn signatures_of(&self, key: &PublicKey) -> impl Iterator<Item = &[u8]> {
        let hint = self.key_hint(key);
        let own = self.signatures.iter().filter(|signature| signature.name == self.origin);
        own.filter_map(move |signature| signature.bytes.strip_prefix(hint.as_slice()))
    }
}

fn name(text: &str) -> Option<String> {
    let barred = |c: char| c.is_whitespace() || c.is_control() || c == '+';
    (!text.is_empty() && !text.contains(barred)).then(|| text.to_owned())
}

impl NoteSignature {
    fn read(line: &str) -> Option<Self> {
        let (signer, bytes) = line.strip_prefix("— ")?.split_once(' ')?;
        let bytes = text::decode(bytes).filter(|bytes| bytes.len() > KEY_HINT_BYTES)?;
        Some(Self { name: name(signer)?, bytes })
    }
}

impl FromStr for SignedCheckpoint {
    type Err = SyntaxError;

    /// Blank space around the note is not signed, and is let pass.
    fn from_str(note: &str) -> Result<Self, SyntaxError> {
        let mut lines = text::unconverted(note)?.trim_start_matches('\n').trim_end().split('\n');
        let checkpoint = Checkpoint {
            origin: expect(lines.next().and_then(name), "the log's origin, without spaces")?,
            size: expect(lines.next().and_then(text::number), "the tree's size after the origin")?,
            root: expect(lines.next().and_then(text::hash), "a base64 root hash after the size")?,
        };
        expect(lines.next().filter(|line| line.is_empty()), "an empty line, then signatures")?;
        let signatures = lines.by_ref().take(MAX_SIGNATURES).map(NoteSignature::read).collect();
        let signatures = expect(signatures, "signature lines of the form `— NAME BASE64`")?;
        expect(lines.next().is_none().then_some(()), "at most 100 signatures")?;
        Ok(Self { checkpoint, signatures })
    }
}

impl fmt::Display for SignedCheckpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.checkpoint)?;
        let line =
            |NoteSignature { name, bytes }: &_| writeln!(f, "— {name} {}", text::encode(bytes));
        self.signatures.iter().try_for_each(line)
    }
}

serde_as_text!(SignedCheckpoint);

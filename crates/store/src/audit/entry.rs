//! An entry before it has its place in the log.

use evidence_bundle_format::Timestamp;
use evidence_bundle_format::audit::{STORE_SOURCE, StoreEntry, audit_line};
use evidence_canonical_json::{Document, Value};
use evidence_hash_chain::Digest;
use serde::Serialize;

use crate::StoreError;

/// An entry to append. It is written as given, so whoever makes it redacts it.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct NewEntry<'a> {
    /// Who acted.
    pub identity: Option<&'a str>,
    /// The device that they used.
    pub device: Option<&'a str>,
    /// The session that it concerns.
    pub scope: Option<&'a str>,
    /// What was done.
    pub action: &'a str,
    /// How it went.
    pub outcome: &'a str,
    /// Which part of the gateway says so.
    pub source: Option<&'a str>,
    /// Anything further.
    pub detail: Value<'a>,
}

impl<'a> NewEntry<'a> {
    /// An entry whose other fields are null.
    pub fn new(action: &'a str, outcome: &'a str) -> Self {
        Self {
            identity: None,
            device: None,
            scope: None,
            action,
            outcome,
            source: None,
            detail: Value::null(),
        }
    }
}

/// A [`NewEntry`] as JSON, which can wait in a queue or in a file.
#[derive(Clone, derive_more::Deref)]
pub(crate) struct OwnedEntry(pub(super) Document<'static>);

#[derive(Serialize)]
struct Unhashed<'a> {
    ts: Timestamp,
    seq: u64,
    prev: Digest,
    identity: Value<'a>,
    device: Value<'a>,
    scope: Value<'a>,
    action: Value<'a>,
    outcome: Value<'a>,
    source: Value<'a>,
    detail: Value<'a>,
}

impl OwnedEntry {
    /// The fields that a [`NewEntry`] gives.
    const FIELDS: [&str; 7] =
        ["identity", "device", "scope", "action", "outcome", "source", "detail"];

    pub(crate) fn of(entry: &NewEntry<'_>) -> Result<Self, StoreError> {
        Ok(Self(Document::of(entry)?))
    }

    pub(crate) fn of_store(identity: Option<&str>, entry: &StoreEntry) -> Result<Self, StoreError> {
        let (action, outcome, detail) = entry.parts();
        let fields = serde_json::json!({
            "identity": identity, "device": null, "scope": null,
            "action": action, "outcome": outcome, "source": STORE_SOURCE, "detail": detail,
        });
        Ok(Self(Document::of(&fields)?))
    }

    /// The `hash` and the line that the entry has at this place in the log.
    pub(super) fn line(
        &self,
        ts: Timestamp,
        seq: u64,
        prev: Digest,
    ) -> Result<(Digest, String), StoreError> {
        let [identity, device, scope, action, outcome, source, detail] =
            Self::FIELDS.map(|name| self.root().field(name));
        let fields =
            Unhashed { ts, seq, prev, identity, device, scope, action, outcome, source, detail };
        Ok(audit_line(Document::of(&fields)?.root()))
    }

    /// Whether a line of the log says the same.
    pub(super) fn is_same_as(&self, line: Value<'_>) -> bool {
        Self::FIELDS
            .iter()
            .all(|name| line.field(name).canonical() == self.root().field(name).canonical())
    }
}

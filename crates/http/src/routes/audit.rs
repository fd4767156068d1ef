//! What concerns the whole store: the audit chain and the signing key.

use evidence_bundle_format::SignerInfo;
use evidence_bundle_format::audit::AuditChain;
use evidence_canonical_json::Document;
use evidence_signing::Signer;
use evidence_store::Store;
use serde::Serialize;
use serde_json::json;

use super::shared::{ATTEMPTS, State};
use crate::Access;
use crate::cache::{AuditState, Link, Watched};
use crate::reply::{self, Rejection, Reply};
use crate::request::{Caller, Parameters};

#[derive(Serialize)]
struct Chain<'a> {
    #[serde(flatten)]
    state: &'a AuditState,
    anchor: Option<Link>,
}

pub(super) async fn audit_chain(
    shared: State,
    Caller(access): Caller,
    parameters: Parameters,
) -> Reply {
    let seq = parameters.number("seq", 1..=u64::MAX)?;
    let (lanes, store) = (&shared.lanes, shared.store.clone());
    let stamps = lanes.quick.run(move || Ok(store.stamps()?)).await?;
    for _ in 0..ATTEMPTS {
        let (store, access) = (shared.store.clone(), access.clone());
        let state = shared.audit.get(&lanes.reading, store.clone(), &stamps, |_| {}).await?;
        let answer = move || {
            let anchor = seq.map(|seq| anchor(&store, &access, &state, seq)).transpose()?;
            reply::success(Chain { state: &state, anchor: anchor.flatten() })
        };
        match lanes.quick.run(answer).await {
            Err(Rejection::Changing) => shared.audit.forget().await,
            reply => return reply,
        }
    }
    Err(Rejection::Changing)
}

fn anchor(
    store: &Store,
    access: &Access,
    AuditState { report, .. }: &AuditState,
    seq: u64,
) -> Result<Option<Link>, Rejection> {
    // An entry that has been added since the verdict is not one that the verdict is about.
    let is_covered = !report.verified || report.last_seq.is_some_and(|last| seq <= last);
    let Some(line) = store.audit().line(seq)?.filter(|_| is_covered) else { return Ok(None) };
    if report.verified && AuditChain::default().follow(&line).is_err() {
        return Err(Rejection::Changing);
    }
    // An entry's hashes would let a guess at what another session did be tested.
    let is_seen = Document::parse_bytes(&line).is_ok_and(|it| access.sees_entry(store, it.root()));
    Ok(Link::anchor(&line).filter(|_| is_seen))
}

pub(super) async fn key(shared: State, _: Caller) -> Reply {
    let store = shared.store.clone();
    let answer = move || {
        let key = store.key()?.public_key();
        reply::success(json!({ "manifest": { "signer": SignerInfo::from(key) } }))
    };
    shared.lanes.quick.run(answer).await
}

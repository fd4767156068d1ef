//! Redacted events that wait for their job to add the last fields.

use std::collections::BTreeMap;
use std::path::PathBuf;

use evidence_bundle_format::schema::{EventData, build};
use evidence_bundle_format::{EventKind, JobId};
use evidence_canonical_json::{CanonicalJson, Document};
use evidence_hash_chain::Digest;
use evidence_redact::{Clues, RedactedJson};

use crate::cost::Spend;
use crate::gap::Missed;
use crate::log::Sent;
use crate::memory::Arguments;
use crate::reading::Reading;
use crate::redacted::{Kept, Label};
use crate::watches::CallName;

/// A redacted event, with the facts that its job must take from it.
pub(crate) enum Draft {
    /// The last field is the raw message, if that is a single word and is not stored.
    User(Kept, Clues, Option<String>),
    Turn(build::ModelTurn, Spend, Clues),

    Call(build::ToolCall, CallName, Arguments),
    Result(EventData, CallName, Clues),
    Change(Box<ChangeDraft>),
    /// A permission or an approval has an audit entry if it is a denial.
    Permission(build::Permission, Option<AuditDraft>),
    Approval(build::Approval, Approved, Option<AuditDraft>, Clues),
    LoopStop(build::LoopGuard, AuditDraft),
    Audit(AuditDraft),
    Gap(Missed),
    /// The data of a turn, a call or a result that a stage has redacted.
    Staged(EventKind, Document<'static>),
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct ArgsDigest {
    pub(crate) digest: Option<Digest>,
    pub(crate) is_masked: bool,
}

impl From<&Kept> for ArgsDigest {
    fn from(Kept(args): &Kept) -> Self {
        Self { digest: args.digest, is_masked: args.is_digest_masked }
    }
}

/// A change of which the host gave both sides.
pub(crate) struct ChangeDraft {
    pub(crate) call: Option<Label>,
    pub(crate) path: Label,
    pub(crate) sides: [Reading; 2],
}

/// The call that an approval is about.
pub(crate) enum Approved {
    Args(Box<Arguments>),
    Id(String),
    Unknown,
}

pub(crate) struct AuditDraft {
    pub(crate) action: Label,
    pub(crate) outcome: Label,
    pub(crate) detail: AuditDetail,
}

pub(crate) enum AuditDetail {
    /// The fields of an event, to which the job adds its id.
    OfEvent(CanonicalJson),
    Given(RedactedJson),
}

impl AuditDraft {
    pub(crate) fn of_event(action: &str, outcome: &str, data: CanonicalJson) -> Self {
        let detail = AuditDetail::OfEvent(data);
        Self { action: Label::own(action), outcome: Label::own(outcome), detail }
    }
}

/// What a job needs of its start for as long as it runs.
pub(crate) struct Profile {
    pub(crate) workspace: PathBuf,
    pub(crate) watcher: Option<std::sync::Arc<dyn crate::Workspace>>,

    pub(crate) agent: Label,
    pub(crate) session_key: Label,
    /// The model of turns that name none.
    pub(crate) default_model: Spend,
}

pub(crate) enum Prompt {
    Kept(Kept),
    /// The fields that a stage gave for it. There are none if it is not known.
    Staged(Document<'static>),
}

pub(crate) struct StartDraft {
    /// The fields that linked jobs repeat.
    pub(crate) identity: build::JobStart,
    pub(crate) parent: Option<Label>,
    pub(crate) prompt: Prompt,
    pub(crate) job_id: Option<JobId>,
    pub(crate) profile: Profile,
    pub(crate) clues: Clues,
    pub(crate) sent: Sent,
}

pub(crate) struct EndDraft {
    pub(crate) data: build::JobEnd,
    pub(crate) status: Label,
    pub(crate) outputs: BTreeMap<String, PathBuf>,
    pub(crate) sent: Sent,
}

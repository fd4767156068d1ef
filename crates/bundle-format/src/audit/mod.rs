//! The rules of a gateway's audit log, for whoever writes or checks it. There is no I/O here.
//!
//! [`audit_line`] is a line's hash rule, and an [`AuditChain`] checks that lines are sound and
//! linked. A [`StoreEntry`] is what a store says of its jobs and archives, and an [`AuditedJob`] is
//! what one job's entries add up to. A [`LogTree`] tells whether a log extends a checkpoint, and a
//! [`PackScope`] which jobs a pack must account for.

mod contents;
mod entries;
mod jobs;
mod line;
mod loss;
mod pack;
mod tree;

pub use contents::{holds_contents, is_plain_field};
pub use entries::{
    ArchiveId, EndEntry, JobAction, JobEntry, LogId, STORE_SOURCE, StoreEntry, job_of,
};
pub use jobs::{AuditedJob, AuditedJobs, Erasure, Found, NamedJob, Standing, note_job};
pub use line::{AuditChain, AuditEntry, LineFault, audit_line};
pub use loss::Loss;
pub use pack::{Belonging, PackScope};
pub use tree::{Divergence, LogTree, origin_of};

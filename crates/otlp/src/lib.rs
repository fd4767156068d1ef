//! Records the OpenTelemetry traces of agent frameworks: one job for each agent run.
//!
//! Decode an OTLP/HTTP body as a [`Request`], and give it to [`Traces`]. That redacts each span as it
//! comes, keeps it on the disk until its run has ended, and then gives the run's steps to an intake.
//!
//! ```
//! use std::sync::Arc;
//! use evidence_otlp::{Encoding, Request, Traces};
//! use evidence_recorder::{Intake, Recorder, Sender, Store};
//!
//! let home = tempfile::tempdir()?;
//! let store = Store::at(home.path());
//! let traces = Traces::new(Arc::new(Intake::new(Recorder::open(store.clone())?, 100)));
//! let body = r#"{"resourceSpans": [{"scopeSpans": [{"spans": [{
//!     "traceId": "0123456789abcdef0123456789abcdef", "spanId": "0123456789abcdef",
//!     "attributes": [{"key": "gen_ai.operation.name", "value": {"stringValue": "chat"}}]
//! }]}]}]}"#;
//! traces.receive(&Sender::local("otlp"), &Request::decode(body.as_bytes(), Encoding::Json)?)?;
//! assert_eq!(store.jobs()?.len(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A trace's root comes last, and only then is it known which spans are which agent's. That is why
//! a span is redacted before its job is known.

mod dialects;
mod earlier;
mod error;
mod messages;
mod note;
mod place;
mod reader;
mod runs;
mod spool;
mod steps;
mod trace;
mod traces;
mod wire;

pub use error::Error;
pub use traces::Traces;
pub use wire::{Encoding, Request};

//! Who gives steps to an intake.

use std::sync::Arc;

type SessionTest = dyn Fn(&str, &str) -> bool + Send + Sync;

/// Who gives steps to an [`Intake`](crate::Intake). It can add only to the jobs that it started.
#[derive(Clone)]
#[must_use]
pub struct Sender {
    pub(crate) name: Option<Arc<str>>,
    pub(crate) source: &'static str,
    pub(crate) may_start: Option<Arc<SessionTest>>,
    pub(crate) stages: bool,
}

impl Sender {
    /// A part of this program, whose jobs end with it. `source` says how they are recorded.
    pub fn local(source: &'static str) -> Self {
        Self { name: None, source, may_start: None, stages: false }
    }

    /// Somebody who reaches the intake through a server. Each job has this name, unredacted, as its `sender`,
    /// and can go on after the server has been restarted.
    pub fn named(name: &str, source: &'static str) -> Self {
        Self { name: Some(name.into()), ..Self::local(source) }
    }

    /// Lets it start only the jobs whose session key and agent pass this test.
    pub fn limited_to(self, test: impl Fn(&str, &str) -> bool + Send + Sync + 'static) -> Self {
        Self { may_start: Some(Arc::new(test)), ..self }
    }

    /// Lets its steps hold [`Staged`](crate::Staged) data, which is not redacted again. This is
    /// only for steps that the program has put together itself.
    pub fn with_staged_steps(self) -> Self {
        Self { stages: true, ..self }
    }

    /// Its name, unless it is local.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Whether it may start a job of this session and agent.
    pub fn may_start(&self, session_key: &str, agent: &str) -> bool {
        self.may_start.as_ref().is_none_or(|test| test(session_key, agent))
    }
}

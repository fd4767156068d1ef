use evidence_recorder::{BadLine, StoreError};

/// Some spans of a request were not stored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The body is not a request for traces.
    #[error("the body is not an OTLP request for traces: {0}")]
    Malformed(String),
    /// As many runs are waiting for their ends as may.
    #[error("{0} traces are open, which is the limit; send this again later")]
    TooManyTraces(usize),
    /// The intake refused a step of a run.
    #[error(transparent)]
    Refused(#[from] BadLine),
    /// The recorder or its disk failed. The same request can be sent again.
    #[error(transparent)]
    Failed(#[from] evidence_recorder::Error),
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self::Failed(error.into())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Failed(error.into())
    }
}

impl Error {
    /// Whether the same spans may be stored later.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Malformed(_) => false,
            Self::Refused(problem) => problem.may_pass(),
            Self::TooManyTraces(_) | Self::Failed(_) => true,
        }
    }
}

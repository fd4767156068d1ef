/// Why something is missing from the record. The connection goes on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// The recorder failed.
    #[error(transparent)]
    Recorder(#[from] evidence_recorder::Error),
    /// There is no recorder, or its settings switch it off.
    #[error("recording is off, or could not start")]
    NotRecording,
    /// Not even a new job had room for an event.
    #[error("a job cannot hold one call; raise `evidence.maxEvents` or `evidence.maxBytesPerJob`")]
    CapsTooSmall,
    /// A line was longer than [`Options::max_line_bytes`](crate::Options::max_line_bytes).
    #[error("a line is longer than the limit of {0} bytes")]
    LineTooLong(usize),
    /// A line mentions `tools/call`, but is not JSON.
    #[error("a line that mentions `tools/call` is not JSON")]
    Unreadable,
    /// Too many files were waiting in memory for their calls' replies.
    #[error("over {0} bytes of files await replies, so further ones are recorded by digest alone")]
    TooManyFiles(u64),
}

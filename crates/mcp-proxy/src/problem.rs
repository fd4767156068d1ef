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
    /// The job and all its linked jobs are full.
    #[error(
        "the job and its linked jobs are full; raise `evidence.maxLinkedJobs` or `evidence.maxEvents`"
    )]
    CapsTooSmall,
    /// A line was longer than [`Options::max_line_bytes`](crate::Options::max_line_bytes).
    #[error("a line is longer than the limit of {0} bytes")]
    LineTooLong(usize),
    /// A line may hold a call, but is not one JSON message.
    #[error("a line that may hold a call is not one JSON message")]
    Unreadable,
    /// Too many files were waiting in memory for their calls' replies.
    #[error("over {0} bytes of files await replies, so further ones are recorded by digest alone")]
    TooManyFiles(u64),
}

use std::path::PathBuf;

use evidence_store::StoreError;

/// Hooks could not be installed, or an agent could not be recorded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An agent's settings are not what they should be, and have been left as they are.
    #[error("{}: {problem}; mend the file, which has not been changed", path.display())]
    Settings {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// The user has no home folder.
    #[error("there is no home folder; set HOME")]
    NoHome,
    /// A path cannot be written into a shell command.
    #[error("{} cannot be part of a hook's command", .0.display())]
    OddPath(PathBuf),
    /// Hooks need Unix sockets.
    #[error("hooks are not supported on this system; `import` records its transcripts")]
    Unsupported,
    /// A file that was named is no agent's transcript.
    #[error("{} is not a transcript of Claude Code, Codex or Gemini CLI", .0.display())]
    NotATranscript(PathBuf),
    /// A step was refused, or the server could not be reached.
    #[error("{0}")]
    NotStored(String),
    /// A file could not be read or written.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The recorder could not be opened.
    #[error(transparent)]
    Recorder(#[from] evidence_recorder::Error),
    /// A socket or a process failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

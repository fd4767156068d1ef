use std::path::PathBuf;
use std::time::Duration;

/// How a connection is recorded.
#[derive(Debug, Clone)]
pub struct Options {
    /// The job's agent. The default is the name that the client gives itself.
    pub agent: Option<String>,
    /// The job's session key.
    pub session: Option<String>,
    /// The absolute path of the folder in which relative paths start. Without one, the files that
    /// they name get no snapshot.
    pub workspace: Option<PathBuf>,
    /// Refuse a call that cannot be recorded, and record each reply before the client has it.
    pub strict: bool,
    /// The longest line that [`proxy`](crate::proxy) holds in memory in order to read it.
    pub max_line_bytes: usize,
    /// How long [`proxy`](crate::proxy) waits for each reply that is still due once the client has
    /// closed its side, before it ends the server.
    pub reply_wait: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            agent: None,
            session: None,
            workspace: None,
            strict: false,
            max_line_bytes: 256 << 20,
            reply_wait: Duration::from_secs(10),
        }
    }
}

use std::sync::Arc;

use wildmatch::WildMatch;

/// The sessions that a credential is limited to. With no pattern, there are none.
///
/// A pattern is a glob (`*`, `?`) over the whole session key, in any letter case. One without a `:`
/// names an agent: the `NAME` of a key `agent:NAME:…`, else the job's `agent`.
#[derive(Debug, Clone)]
pub struct Sessions(Arc<[Pattern]>);

#[derive(Debug)]
enum Pattern {
    Key(WildMatch),
    Agent(WildMatch),
}

impl Sessions {
    /// The sessions that match any of these patterns.
    pub fn new(patterns: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let read = |pattern: &str| {
            let glob = WildMatch::new_case_insensitive(pattern);
            if pattern.contains(':') { Pattern::Key(glob) } else { Pattern::Agent(glob) }
        };
        Self(patterns.into_iter().map(|pattern| read(pattern.as_ref())).collect())
    }

    /// Whether a job with this session key and this agent is in one of them.
    pub fn include(&self, key: &str, agent: &str) -> bool {
        let mut parts = key.split(':');
        let names_agent = parts.next().is_some_and(|kind| kind.eq_ignore_ascii_case("agent"));
        let agent = parts.next().filter(|_| names_agent).unwrap_or(agent);
        self.0.iter().any(|pattern| match pattern {
            Pattern::Key(glob) => glob.matches(key),
            Pattern::Agent(glob) => glob.matches(agent),
        })
    }
}

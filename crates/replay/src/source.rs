//! The ways in which a job can be recorded, and what each of them cannot see.

/// One way of recording.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct RecordedBy {
    /// Its `source` in a log.
    pub name: &'static str,
    /// What it is, in a few words.
    pub description: &'static str,
    /// What a log that was recorded this way lacks.
    pub cannot_see: &'static str,
    /// Whether it sees the model's turns, and so its tokens.
    pub sees_model: bool,
}

const fn source(
    name: &'static str,
    description: &'static str,
    cannot_see: &'static str,
) -> RecordedBy {
    RecordedBy { name, description, cannot_see, sees_model: true }
}

const UNREPORTED: &str = "whatever its host did not report";
const SOURCES: [RecordedBy; 8] = [
    source("library", "the library, called by its host", UNREPORTED),
    source("script", "a job script", "whatever the script's sender did not report"),
    RecordedBy {
        sees_model: false,
        ..source(
            "mcp",
            "the MCP proxy",
            "the prompt, the model's turns and tokens, and every tool but this server's",
        )
    },
    source("http", "steps sent to a server", UNREPORTED),
    source(
        "otlp",
        "OpenTelemetry traces",
        "whatever was not traced or was sampled out, and the contents of files that were not watched",
    ),
    RecordedBy {
        sees_model: false,
        ..source(
            "run",
            "a look at the files that changed outside a program's agent runs",
            "all but the watched files, and who changed those",
        )
    },
    source(
        "hook",
        "the agent's hooks",
        "what a command does beyond its output and the watched files, and who else changed those",
    ),
    source(
        "import",
        "an imported transcript",
        "whatever the transcript leaves out, or lost or gained before the import",
    ),
];

impl RecordedBy {
    /// The way that a job's `source` names. Gateways and the first release name none.
    pub fn named(name: Option<&str>) -> Self {
        let other = match name {
            Some(_) => source("", "a source that this version does not know", UNREPORTED),
            None => source("", "a host that does not say how", UNREPORTED),
        };
        SOURCES.into_iter().find(|source| Some(source.name) == name).unwrap_or(other)
    }
}

use evidence_canonical_json::{DEFAULT_MAX_DEPTH, Parser};

const MIB: u64 = 1 << 20;

/// How much the verifier will read. A bundle beyond a limit fails.
///
/// A full-size job has 5,000 events and 16 MiB of log. The defaults sit well above ten times that.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// The size of the manifest, of the snapshot index, and of all kept files together. 64 MiB
    /// list about 250,000 snapshot objects.
    pub manifest_bytes: u64,
    /// The length of a line of the log or the audit slice. 16 MiB are a whole full-size log.
    pub line_bytes: u64,
    /// How deep arrays and objects may nest: 5,000, which 8,192 bytes of arguments cannot reach.
    pub nesting: usize,
    /// The number of values and keys in one line, manifest or index: 4 million, which take about
    /// 100 MB to hold. Only an index of the largest size comes near that.
    pub values: usize,
    /// The number of files and folders: 250,000.
    pub entries: usize,
    /// The size of all files together, inflated: 1 GiB, or 64 full-size logs.
    pub total_bytes: u64,
    /// The number of findings after which the verifier stops: 100.
    pub findings: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            manifest_bytes: 64 * MIB,
            line_bytes: 16 * MIB,
            nesting: DEFAULT_MAX_DEPTH,
            values: 4_000_000,
            entries: 250_000,
            total_bytes: 1024 * MIB,
            findings: 100,
        }
    }
}

impl Limits {
    pub(crate) fn parser(&self) -> Parser {
        Parser::with_max_depth(self.nesting).with_max_values(self.values)
    }
}

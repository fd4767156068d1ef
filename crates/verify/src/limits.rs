use evidence_canonical_json::{DEFAULT_MAX_DEPTH, Parser};

const MIB: u64 = 1 << 20;
const TOTAL_BYTES: u64 = 1024 * MIB;
/// The largest file of which a recorder keeps the contents.
const SNAPSHOT_BYTES: u64 = 2 * MIB;

/// How much the verifier will read. A bundle beyond a limit fails.
///
/// The defaults admit whatever is recorded and exported with default settings.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// The size of the manifest, of the snapshot index, and of all kept files together. 64 MiB
    /// list about 250,000 snapshot objects.
    pub manifest_bytes: u64,
    /// The length of a line of the log or the audit slice. 64 MiB hold the longest `job.end`.
    pub line_bytes: u64,
    /// How deep arrays and objects may nest: 5,000, which 8,192 bytes of arguments cannot reach.
    pub nesting: usize,
    /// The number of values and keys in one line, manifest or index: 5 million, which take about
    /// 125 MB to hold. Only an index of the largest size comes near that.
    pub values: usize,
    /// The number of files and folders: 250,000.
    pub entries: usize,
    /// The size of all files together, inflated: 1 GiB, or 64 full-size logs.
    ///
    /// A job may have any number of snapshots, so this default does not count their contents, up to
    /// [`EXPANSION`](Self::EXPANSION) times the size of the zip. Any other value counts every byte.
    pub total_bytes: u64,
    /// The number of findings after which the verifier stops: 100.
    pub findings: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            manifest_bytes: 64 * MIB,
            line_bytes: 64 * MIB,
            nesting: DEFAULT_MAX_DEPTH,
            values: 5_000_000,
            entries: 250_000,
            total_bytes: TOTAL_BYTES,
            findings: 100,
        }
    }
}

impl Limits {
    /// How many bytes of snapshots each byte of a zip makes room for. A bomb has about 1,000.
    pub const EXPANSION: u64 = 32;

    /// The greatest inflated size that a bundle within these limits can have.
    pub fn most_bytes(&self) -> u64 {
        let snapshots = self.spared(SNAPSHOT_BYTES).saturating_mul(self.entries as u64);
        self.total_bytes.saturating_add(snapshots)
    }

    /// How much of a snapshot of this size need not count towards the total.
    pub(crate) fn spared(&self, size: u64) -> u64 {
        if self.total_bytes == TOTAL_BYTES && size <= SNAPSHOT_BYTES { size } else { 0 }
    }

    pub(crate) fn parser(&self) -> Parser {
        Parser::with_max_depth(self.nesting).with_max_values(self.values)
    }
}

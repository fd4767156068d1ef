//! The files that a job names as its outputs when it ends.

use std::collections::BTreeMap;
use std::path::PathBuf;

use evidence_bundle_format::schema::build;
use evidence_canonical_json::Document;

use crate::reading::digest_file;
use crate::redacted::parsed;
use crate::{Error, JobHandle};

/// The outputs must fit in the one line of `job.end`. Any beyond this are admitted as a gap.
const MAX_OUTPUTS_BYTES: usize = 48 << 20;
/// The size of an output's entry, without its name and its path.
const OUTPUT_BYTES: usize = 120;

impl JobHandle {
    /// Adds the path, digest and size of each output to the job's end.
    pub(crate) fn with_outputs(
        &self,
        end: build::JobEnd,
        outputs: &BTreeMap<String, PathBuf>,
    ) -> Result<build::JobEnd, Error> {
        // The names are redacted as the keys of one object, which keeps them unique.
        let names =
            Document::of(&outputs.keys().map(|name| (name, ())).collect::<BTreeMap<_, _>>())?;
        let names = self.drafter().redactor.json(names.root(), usize::MAX);
        let names = parsed(&names)?;
        let names = Vec::from_iter(names.root().members().filter_map(|(name, _)| name.as_str()));
        let (mut described, mut bytes) = (BTreeMap::new(), 0);
        for (name, path) in names.iter().zip(outputs.values()) {
            let stored = self.without_secrets(self.drafter().path(path));
            bytes += OUTPUT_BYTES + serde_json::to_string(&(name, &stored.text))?.len();
            if bytes > MAX_OUTPUTS_BYTES {
                let left_out = (outputs.len() - described.len()) as u64;
                // The job remembers a gap that it could not write.
                let _ = self.gap(Some(left_out), "more outputs than one job can list");
                break;
            }
            let entry = digest_file(&self.located(path)).ok();
            let (sha256, size) = entry.map(|entry| (entry.sha256, entry.size)).unzip();
            let output = build::Output::default().path(stored).sha256(sha256).size(size);
            described.insert(&**name, output);
        }
        Ok(end.outputs(described))
    }
}

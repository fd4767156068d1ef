//! The conformance suite, which also gives the other tests their bundles.

use std::collections::BTreeMap;
use std::io::{Cursor, Read, Write};
use std::path::{Path, PathBuf};

use evidence_verify::{Defect, Event, Source, Verdict, Verifier};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

pub(crate) const LOG: &str = "events.jsonl";

pub(crate) fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata/conformance").join(name)
}

pub(crate) fn defects(verdict: &Verdict) -> Vec<Defect> {
    verdict.findings().iter().map(|finding| finding.defect).collect()
}

/// A bundle's files, as another zip library reads and writes them.
#[derive(Debug, Clone)]
pub(crate) struct Files(pub(crate) BTreeMap<String, Vec<u8>>);

impl Files {
    pub(crate) fn honest() -> Self {
        Self::of("pass/honest.zip")
    }

    pub(crate) fn of(name: &str) -> Self {
        let mut zip = ZipArchive::new(std::fs::File::open(path(name)).unwrap()).unwrap();
        let count = zip.len();
        let read = |index| {
            let (mut file, mut bytes) = (zip.by_index(index).unwrap(), Vec::new());
            file.read_to_end(&mut bytes).unwrap();
            (String::from_utf8(file.name_raw().to_vec()).unwrap(), bytes)
        };
        Self((0..count).map(read).collect())
    }

    pub(crate) fn with(mut self, name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.0.insert(name.to_owned(), bytes.into());
        self
    }

    pub(crate) fn log(&self) -> &str {
        str::from_utf8(&self.0[LOG]).unwrap()
    }

    pub(crate) fn verify(&self, verifier: &Verifier) -> Verdict {
        self.verify_with(verifier, |_| {})
    }

    pub(crate) fn verify_with(
        &self,
        verifier: &Verifier,
        visit: impl FnMut(&Event<'_>),
    ) -> Verdict {
        let files: Vec<_> = self.0.iter().map(|(name, bytes)| (&name[..], &bytes[..])).collect();
        verifier.verify_with(Source::Files(&files), visit)
    }

    pub(crate) fn folder(&self) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        for (name, bytes) in &self.0 {
            let path = folder.path().join(name);
            if name.ends_with('/') {
                std::fs::create_dir_all(path).unwrap();
            } else {
                std::fs::create_dir_all(path.parent().unwrap()).unwrap();
                std::fs::write(path, bytes).unwrap();
            }
        }
        folder
    }

    pub(crate) fn deflated(&self) -> Vec<u8> {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        for (name, bytes) in &self.0 {
            zip.start_file(name, SimpleFileOptions::default()).unwrap();
            zip.write_all(bytes).unwrap();
        }
        zip.finish().unwrap().into_inner()
    }
}

//! Checking any number of bundles and packs against the same inputs.

use std::collections::BTreeSet;

use evidence_replay::Inspection;
use evidence_replay::words::{count, number};
use evidence_report::{Reading, Survey};
use evidence_verify::fleet::{CheckedBundle, Collection, FleetReport, Objects};
use evidence_verify::{
    Completeness, KeyId, Likeness, Match, Origin, SignedCheckpoint, Source, Verdict, Verifier,
};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::inputs::Given;
use crate::{Inputs, advice};

/// The check of the files that were chosen together.
#[wasm_bindgen]
#[derive(Debug)]
pub struct Batch {
    pub(crate) inputs: Inputs,
    pub(crate) files: Vec<File>,
    pub(crate) rows: Vec<Row>,
    pub(crate) survey: Survey,
    /// The keys whose signatures held.
    pub(crate) signers: BTreeSet<KeyId>,
    /// Where the text to confirm was found, each with its job.
    pub(crate) matches: Vec<(String, Match)>,
}

/// A bundle or a pack.
#[derive(Debug)]
pub(crate) struct File {
    pub(crate) given: Given,
    pub(crate) line: Line,
    pub(crate) problems: Vec<String>,
    pub(crate) notes: Vec<String>,
    pub(crate) is_pack: bool,
    pub(crate) checkpoint: Option<SignedCheckpoint>,
}

/// A bundle, alone or in a pack.
#[derive(Debug)]
pub(crate) struct Row {
    pub(crate) name: String,
    pub(crate) line: Line,
    /// Whether every signer is trusted, and its log has no gap.
    pub(crate) is_whole: bool,
    file: usize,
    /// Why it fails although it is sound in itself.
    alarm: Option<String>,
}

/// A verdict line.
#[derive(Debug, Clone)]
pub(crate) struct Line {
    pub(crate) word: &'static str,
    pub(crate) reason: String,
}

impl Line {
    pub(crate) fn new(passed: bool, reason: String) -> Self {
        Self { word: if passed { "PASS" } else { "FAIL" }, reason }
    }

    fn of(verdict: &Verdict) -> Self {
        Self { word: verdict.word(), reason: verdict.reason() }
    }

    pub(crate) fn passed(&self) -> bool {
        self.word == "PASS"
    }
}

type Read = (Reading, Vec<Match>);

#[wasm_bindgen]
impl Batch {
    /// With no file yet.
    #[wasm_bindgen(constructor)]
    pub fn new(inputs: Inputs) -> Result<Self, String> {
        let anchors = &inputs.verifier.anchors;
        if anchors.checkpoints.is_empty() && !anchors.consistency_proofs.is_empty() {
            return Err(
                "A consistency proof needs your checkpoint. Choose or paste the two together."
                    .into(),
            );
        }
        let (files, rows, survey, signers, matches) = Default::default();
        Ok(Self { inputs, files, rows, survey, signers, matches })
    }

    /// Verifies the zip of a bundle or a pack.
    pub fn add(&mut self, name: &str, zip: &[u8]) {
        let Inputs { verifier, policy, exhibit } = &self.inputs;
        let (verifier, policy, exhibit) = (verifier.clone(), policy.clone(), exhibit.clone());
        let read = |verifier: &Verifier, source: Source<'_>| {
            let (verdict, reading) = match &policy {
                Some((_, policy)) => Reading::of(verifier, source, Some(policy), |_| {}),
                None => (verifier.verify(source), Reading::default()),
            };
            let found = exhibit
                .iter()
                .flat_map(|(_, it)| verifier.confirm(source, vec![it.clone()]).matches);
            (verdict, (reading, found.flatten().collect()))
        };
        let given = Given::new(Some(name.to_owned()), zip);
        match Collection::of_zip(name, zip, &verifier.limits) {
            Some(pack) => {
                let report = pack.check(&verifier, read, |bundle, _| self.add_row(bundle));
                self.add_pack(given, &report);
            }
            None => self.add_bundle(given, read(&verifier, Source::Zip(zip))),
        }
    }

    /// Fails a file that could not be read.
    #[wasm_bindgen(js_name = addUnreadable)]
    pub fn add_unreadable(&mut self, name: &str, reason: &str) {
        let given = Given { name: name.to_owned(), digest: None };
        self.add_bundle(given, (self.inputs.verifier.unreadable(reason), Read::default()));
    }

    /// Whether the only file is one bundle, whose job can be shown at once.
    #[wasm_bindgen(js_name = isOneBundle)]
    pub fn is_one_bundle(&self) -> bool {
        matches!(
            &self.files[..],
            [File { is_pack: false, given: Given { digest: Some(_), .. }, .. }]
        )
    }

    /// Which file, in the order of adding, holds the bundle of a row of the [overview](Self::overview).
    #[wasm_bindgen(js_name = fileOf)]
    pub fn file_of(&self, row: usize) -> Option<usize> {
        self.rows.get(row).map(|row| row.file)
    }

    /// The HTML of that bundle's job page, given that file's bytes again.
    pub fn page(&self, row: usize, zip: &[u8]) -> Result<String, String> {
        let row = self.rows.get(row).ok_or("There is no such bundle.")?;
        let (name, mut verifier) = (&self.files[row.file].given.name, self.inputs.verifier.clone());
        let job = match Collection::of_zip(name, zip, &verifier.limits) {
            Some(pack) => {
                // A checkpoint is held against the pack's audit log, and not against each bundle.
                verifier.anchors.checkpoints.clear();
                let key = row.name.get(name.len() + 1..).unwrap_or_default();
                let Ok(job) =
                    pack.bundle(key, &verifier.limits, |zip| Inspection::of(&verifier, zip));
                job?
            }
            None => Inspection::of(&verifier, Source::Zip(zip)),
        };
        Ok(evidence_page::body(&job.in_store(false, row.alarm.as_deref())))
    }

    /// The checkpoint to give with the next pack, if the only file is a sound pack.
    #[wasm_bindgen(js_name = checkpointToKeep)]
    pub fn checkpoint_to_keep(&self) -> Option<String> {
        let [only] = &self.files[..] else { return None };
        only.checkpoint.as_ref().map(ToString::to_string)
    }
}

impl Batch {
    fn add_bundle(&mut self, given: Given, (verdict, summary): (Verdict, Read)) {
        let problems = verdict.findings().iter().map(advice::problem).collect();
        let notes = verdict.notes().iter().map(ToString::to_string).collect();
        let line = Line::of(&verdict);
        self.add_row(CheckedBundle { url: given.name.clone(), verdict, summary });
        self.files.push(File { given, line, problems, notes, is_pack: false, checkpoint: None });
    }

    fn add_pack(&mut self, given: Given, report: &FleetReport) {
        self.survey.add_fleet(&given.name, report);
        let unchecked = report.not_checked.iter().map(|it| format!("not checked: {it}"));
        self.files.push(File {
            given,
            line: Line { word: report.word(), reason: report.reason() },
            problems: report.problems.iter().map(advice::problem).chain(unchecked).collect(),
            notes: report.gateways.iter().flat_map(|gateway| gateway.notes()).collect(),
            is_pack: true,
            checkpoint: report.checkpoint_to_keep().cloned(),
        });
    }

    fn add_row(
        &mut self,
        CheckedBundle { url, verdict, summary: (reading, found) }: CheckedBundle<Read>,
    ) {
        if let Some(manifest) = verdict.intact_manifest() {
            let recorded = manifest.recorded.iter().map(|recorded| recorded.signer.key_id);
            self.signers.extend(recorded.chain([manifest.signer.key_id]));
            let found = found.into_iter().filter(|_| verdict.passed());
            self.matches.extend(found.map(|found| (manifest.job_id.to_string(), found)));
        }
        let line = Line::of(&verdict);
        let is_whole = verdict.origin() == Origin::Trusted
            && matches!(verdict.completeness(), Completeness::Complete | Completeness::Part);
        let alarm = (!verdict.passed() && verdict.findings().is_empty()).then(|| verdict.reason());
        self.rows.push(Row { name: url.clone(), line, is_whole, file: self.files.len(), alarm });
        self.survey.add_bundle(CheckedBundle { url, verdict, summary: reading });
    }

    /// The verdict on the record alone, which is PASS only if every file passed.
    pub(crate) fn record(&self) -> Line {
        let has_pack = self.files.iter().any(|file| file.is_pack);
        let files = count(self.files.len() as u64, if has_pack { "file" } else { "bundle" });
        let origin =
            if self.inputs.verifier.trust.is_some() { Origin::Trusted } else { Origin::NotChecked };
        match (&self.files[..], self.files.iter().filter(|file| !file.line.passed()).count()) {
            ([only], _) => only.line.clone(),
            ([_, ..], 0) => Line::new(true, format!("all {files} passed; {origin}")),
            (_, failed) => Line::new(false, format!("{} of {files} failed", number(failed as u64))),
        }
    }

    /// The verdict on the text to confirm, if there is one.
    pub(crate) fn confirmation(&self) -> Option<Line> {
        let jobs = BTreeSet::from_iter(self.matches.iter().map(|(job, _)| job));
        let is_masked = self.matches.iter().all(|(_, found)| found.likeness == Likeness::Masked);
        let reason = match (count(jobs.len() as u64, "verified job"), is_masked) {
            _ if jobs.is_empty() => "the text matches nothing in a verified job".to_owned(),
            (jobs, true) => format!("the text matches in {jobs}, outside the masks"),
            (jobs, false) => format!("the text matches in {jobs}"),
        };
        self.inputs.exhibit.as_ref().map(|_| Line::new(!jobs.is_empty(), reason))
    }
}

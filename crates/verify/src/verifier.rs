use std::fs::File;
use std::io::Read;
use std::path::Path;

use evidence_bundle_format::{Event, layout};

use crate::checks::LogCheck;
use crate::container::{Bundle, Part};
use crate::finding::Report;
use crate::run::{Run, Visitor};
use crate::{Anchors, Check, Defect, Limits, Note, Trust, Verdict, checks};

/// Where a bundle is.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Source<'a> {
    /// A zip or a folder.
    Path(&'a Path),
    /// The bytes of a zip.
    Zip(&'a [u8]),
    /// A zip within a pack.
    Part(Part<'a>),
    /// The name and bytes of each file.
    Files(&'a [(&'a str, &'a [u8])]),
    /// A job's folder in a store: a bundle if it has a manifest, else a log that may still grow,
    /// which is read as by [`Verifier::verify_log`]. The folder's name must be the job's id.
    StoredJob(&'a Path),
}

/// The options of verifying, and the calls that do it.
#[derive(Debug, Clone)]
pub struct Verifier {
    /// The keys that must cover every signer. With `None`, the origin is not checked.
    pub trust: Option<Trust>,
    /// The checkpoints and timestamp authorities that the bundle must be tied to.
    pub anchors: Anchors,
    /// How much will be read.
    pub limits: Limits,
    /// Chooses, by name, the listed files whose verified bytes go into
    /// [`Verdict::kept_files`]. The log and the audit slice are never kept.
    pub keep: fn(&str) -> bool,
    /// Whether the linked jobs of a run that reached a cap are checked and visited with its first.
    pub follows_links: bool,
}

impl Default for Verifier {
    fn default() -> Self {
        Self {
            trust: None,
            anchors: Anchors::default(),
            limits: Limits::default(),
            keep: |_| false,
            follows_links: true,
        }
    }
}

impl Verifier {
    /// Runs every check.
    pub fn verify(&self, source: Source<'_>) -> Verdict {
        self.verify_with(source, |_| {})
    }

    /// Runs every check, and hands `visit` each event in log order as it is read.
    ///
    /// The events are the very ones that the verdict is about, sound or not. They are no more than
    /// claims until that verdict is in.
    ///
    /// If the run went on in linked jobs, their events come between the first job's `truncated` and
    /// its `job.end`, without their own ends. Each has its own job's id and `seq`.
    pub fn verify_with(&self, source: Source<'_>, mut visit: impl FnMut(&Event<'_>)) -> Verdict {
        let mut verdict = self.blank_verdict();
        let (limits, report) = (&self.limits, &mut verdict.report);
        let bundle = match source {
            Source::StoredJob(folder) => return self.verify_stored_run(folder, &mut visit),
            Source::Path(path) => Bundle::at(path, limits, report),
            Source::Zip(bytes) => Bundle::of_zip(bytes, limits, report),
            Source::Part(part) => Bundle::of_part(part, limits, report),
            Source::Files(files) => Bundle::of_files(files, limits, report),
        };
        if let Some(bundle) = report.accept(bundle) {
            checks::bundle(self, bundle, &mut visit, &mut verdict);
        }
        verdict
    }

    /// In a store, each linked job is in a folder of its own beside the first.
    fn verify_stored_run(&self, folder: &Path, visit: &mut Visitor<'_>) -> Verdict {
        let alone = Self { follows_links: false, ..self.clone() };
        let mut run = Run::new(self.follows_links, visit);
        let mut verdict = alone.verify_stored(folder, &mut |event| run.observe(event));
        let mut unsigned = Vec::new();
        verdict.linked =
            run.finish(verdict.facts().gaps, &mut verdict.report, |id, report, visit| {
                // One without a manifest is read too, and held against the root in the run's end.
                let folder = Some(folder.with_file_name(id.as_str())).filter(|it| it.exists())?;
                let linked = alone.verify_stored(&folder, visit);
                for finding in linked.findings() {
                    let file = format!("../{id}/{}", finding.file.as_deref().unwrap_or_default());
                    report.add(finding.clone().in_file(&file));
                }
                unsigned.extend(linked.manifest.is_none().then(|| id.clone()));
                Some(linked.facts().clone())
            });
        // What a signed job shows must be signed too, by the run's end or by a manifest of its own.
        for id in unsigned.into_iter().filter(|_| verdict.manifest.is_some()) {
            if verdict.report.notes.contains(&Note::LinkedJobUnbound(id.clone())) {
                verdict.report.add(Defect::NoManifest.because(format_args!("linked job {id}")));
            }
        }
        verdict
    }

    fn verify_stored(&self, folder: &Path, visit: &mut Visitor<'_>) -> Verdict {
        let mut job_id = None;
        let visit = |event: &Event<'_>| {
            job_id.get_or_insert_with(|| event.job_id.to_string());
            visit(event);
        };
        let mut verdict = if folder.join(layout::MANIFEST).exists() {
            self.verify_with(Source::Path(folder), visit)
        } else {
            match File::open(folder.join(layout::EVENTS)) {
                Ok(log) => self.verify_log(log, visit),
                Err(error) => self.unreadable(format_args!("{}: {error}", layout::EVENTS)),
            }
        };
        // Otherwise one job, copied over another, would be vouched for in its place.
        if let Some((name, job_id)) = folder.file_name().zip(job_id) {
            let finding = || Defect::WrongJobId.in_file(layout::EVENTS).at_line(1);
            verdict.report.compare(&*name.to_string_lossy(), &job_id, finding);
        }
        verdict
    }

    /// Checks a bare log, such as that of a running job: its chain and the order of its events.
    ///
    /// A torn last line is only noted. A bare log never passes: with no finding, its integrity is
    /// [`Unsigned`](crate::Integrity::Unsigned).
    pub fn verify_log(&self, log: impl Read + Send, visit: impl FnMut(&Event<'_>)) -> Verdict {
        self.check_log(LogCheck::default(), log, visit)
    }

    /// Goes on checking a bare log that has grown since the `earlier` verdict. `rest` starts after
    /// the last whole line of that time. Gives `None` unless that verdict found a sound bare log.
    pub fn resume_log(
        &self,
        earlier: &Verdict,
        rest: impl Read + Send,
        visit: impl FnMut(&Event<'_>),
    ) -> Option<Verdict> {
        let is_sound = earlier.integrity() == crate::Integrity::Unsigned;
        is_sound.then(|| self.check_log(earlier.log.clone(), rest, visit))
    }

    fn check_log(
        &self,
        so_far: LogCheck,
        mut log: impl Read + Send,
        mut visit: impl FnMut(&Event<'_>),
    ) -> Verdict {
        let mut verdict = self.blank_verdict();
        verdict.log =
            checks::bare_log(so_far, &mut log, &self.limits, &mut visit, &mut verdict.report);
        verdict
    }

    /// The FAIL of a bundle that could not even be found or fetched, for this reason.
    pub fn unreadable(&self, reason: impl std::fmt::Display) -> Verdict {
        let mut verdict = self.blank_verdict();
        verdict.report.add(Defect::Unreadable.because(reason));
        verdict
    }

    fn blank_verdict(&self) -> Verdict {
        let mut report = Report::new(self.limits.findings);
        let asked = [
            (Check::Trust, self.trust.is_some()),
            (Check::Checkpoint, !self.anchors.checkpoints.is_empty()),
            (Check::Timestamp, self.anchors.timestamps.is_some()),
        ];
        asked.into_iter().filter(|(_, asked)| !asked).for_each(|(check, _)| report.skip(check));
        Verdict {
            report,
            manifest: None,
            inclusion: None,
            log: Default::default(),
            kept: Default::default(),
            linked: None,
            alarms: Vec::new(),
        }
    }
}

//! The jobs of some targets, or of the store: each verified, and read in that same pass.

use std::path::PathBuf;

use anyhow::Result;
use evidence_ledger::{CheckedJob, StoreReport};
use evidence_report::{Reading, Survey};
use evidence_verify::fleet::{CheckedBundle, Collection, FleetReport};
use evidence_verify::{Source, Verdict, Verifier, in_parallel};
use indicatif::ProgressBar;

use super::target::Target;
use super::verify_all;
use crate::context::Context;
use crate::output;

/// What a walk has just checked.
#[derive(Clone, Copy)]
pub(super) enum Seen<'a> {
    /// A target that is one bundle.
    Bundle(&'a CheckedBundle<Reading>),
    /// A bundle of a pack, an archive or a folder.
    InFleet(&'a CheckedBundle<Reading>),
    /// That whole target, after its bundles.
    Fleet(&'a str, &'a FleetReport),
    Stored(&'a CheckedJob<Reading>),
    /// The whole store, after its jobs.
    Store(&'a StoreReport),
}

pub(super) type Read<'a> = dyn Fn(&Verifier, Source<'_>) -> (Verdict, Reading) + Sync + 'a;

struct Walk<'a> {
    context: &'a Context,
    verifier: &'a Verifier,
    read: &'a Read<'a>,
    show: &'a mut dyn FnMut(Seen<'_>) -> Result<()>,
    progress: ProgressBar,
    survey: Survey,
}

/// What a check of many bundles calls with each, and with the number of all.
type Each<'a> = dyn FnMut(CheckedBundle<Reading>, usize) + 'a;

/// Verifies the targets in order, or the store if there are none. `show` is told as it goes.
pub(super) fn walk(
    context: &Context,
    verifier: &Verifier,
    targets: &[PathBuf],
    read: &Read<'_>,
    show: &mut dyn FnMut(Seen<'_>) -> Result<()>,
) -> Result<Survey> {
    let progress = output::progress();
    let mut walk = Walk { context, verifier, read, show, progress, survey: Survey::default() };
    #[cfg(feature = "archive")]
    if let Some(url) = super::remote::fleet_among(targets)? {
        let (name, archive) = (url.to_string(), super::remote::open(context, url)?);
        walk.fleet(&name, |each| Ok(archive.check_fleet_with(verifier, read, each)?))?;
        return Ok(walk.survey);
    }
    if targets.is_empty() { walk.store() } else { walk.targets(targets) }?;
    Ok(walk.survey)
}

impl Walk<'_> {
    fn show(&mut self, seen: Seen<'_>) -> Result<()> {
        self.progress.suspend(|| (self.show)(seen))
    }

    fn advance(&self, total: usize) {
        self.progress.update(|state| state.set_len(total as u64));
        self.progress.inc(1);
    }

    fn targets(&mut self, targets: &[PathBuf]) -> Result<()> {
        let Self { context, verifier, read, .. } = *self;
        let as_bundle = |name: &PathBuf| {
            let (name, (verdict, summary)) = match Target::open(context, verifier, name) {
                Ok(target) => (target.name.clone(), read(verifier, target.bundle())),
                Err(error) => {
                    (name.clone(), (verifier.unreadable(format!("{error:#}")), Reading::default()))
                }
            };
            CheckedBundle { url: name.display().to_string(), verdict, summary }
        };
        let mut done = 0;
        in_parallel(targets, as_bundle, |name, bundle| {
            // Only what has no manifest is opened again, so that many bundles cost no more.
            let may_be_many = bundle.verdict.manifest().is_none();
            match may_be_many.then(|| Collection::at(name, &verifier.limits)).flatten() {
                Some(many) => {
                    self.fleet(&bundle.url, |each| Ok(many.check(verifier, read, each)))?
                }
                None => {
                    self.show(Seen::Bundle(&bundle))?;
                    self.survey.add_bundle(bundle);
                }
            }
            self.progress.set_position(done);
            done += 1;
            if targets.len() > 1 {
                self.advance(targets.len());
            }
            Ok(())
        })
    }

    fn fleet(
        &mut self,
        name: &str,
        check: impl FnOnce(&mut Each<'_>) -> Result<FleetReport>,
    ) -> Result<()> {
        let mut shown = Ok(());
        self.progress.set_position(0);
        let report = check(&mut |bundle, total| {
            self.advance(total);
            if shown.is_ok() {
                shown = self.show(Seen::InFleet(&bundle));
            }
            self.survey.add_bundle(bundle);
        })?;
        shown?;
        self.survey.add_fleet(name, &report);
        self.show(Seen::Fleet(name, &report))
    }

    fn store(&mut self) -> Result<()> {
        let (ledger, read) = (self.context.ledger()?, self.read);
        verify_all::refuse_timestamps(self.verifier)?;
        let report = ledger.check_store(self.verifier.clone(), read, |mut job, total| {
            if let Some(Reading { summary, .. }) = job.bundle.as_mut().map(|it| &mut it.summary)
                && summary.as_ref().is_some_and(|summary| !summary.signed)
                && job.job.state().is_ok_and(|state| state.is_abandoned())
            {
                *summary = summary.take().map(|summary| summary.abandoned());
            }
            self.advance(total);
            self.show(Seen::Stored(&job))?;
            self.survey.add_stored(&job.noted, job.bundle, job.alarm.as_deref());
            anyhow::Ok(())
        })?;
        let (name, history) = (self.context.store()?.home().display().to_string(), &report.history);
        let verdict = verify_all::verdict(&report).to_string();
        self.survey.add_store(&name, report.passed(), verdict, &history.problems, &history.losses);
        self.show(Seen::Store(&report))
    }
}

//! Many bundles in one place on this machine, as the objects of a fleet check.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::fs::File;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use evidence_bundle_format::layout::{EVENTS, MANIFEST};

use super::part::ReadAt;
use super::zip::SharedZip;
use super::{Entry, Member, folder, names};
use crate::finding::Report;
use crate::fleet::layout::{Name, is_bundle, pack_of};
use crate::fleet::{CheckedBundle, Fault, FleetReport, Object, Objects, Problem};
use crate::{Finding, Limits, Source, Verdict, Verifier};

/// A pack, an archive's folder or a folder of zips.
///
/// ```no_run
/// use evidence_verify::fleet::Collection;
/// use evidence_verify::{Trust, Verifier};
///
/// let mut verifier = Verifier::default();
/// verifier.trust = Some(Trust::from_file("keys.txt".as_ref())?);
/// verifier.anchors.checkpoints.push(std::fs::read_to_string("january.txt")?.parse()?);
///
/// let pack = Collection::at("february.zip".as_ref(), &verifier.limits).ok_or("not a pack")?;
/// let report = pack.check(&verifier, |verifier, bundle| (verifier.verify(bundle), ()), |_, _| {});
/// println!("{report}");
/// if let Some(checkpoint) = report.checkpoint_to_keep() {
///     std::fs::write("february.txt", checkpoint.to_string())?;
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Collection<'a> {
    /// What a report calls it.
    name: String,
    /// The folder that every key is in, or `""`.
    top: String,
    place: Place<'a>,
    files: BTreeMap<String, Member>,
    /// What is wrong with the container itself.
    flaws: Vec<String>,
}

enum Place<'a> {
    Folder(Vec<(PathBuf, u64)>),
    Zip(SharedZip<'a>),
}

impl<'a> Collection<'a> {
    /// What is at this path, unless it is one bundle or cannot be listed. [`Verifier::verify`] then
    /// gives the verdict.
    pub fn at(path: &Path, limits: &Limits) -> Option<Self> {
        let (name, found) = (path.display().to_string(), path.metadata().ok()?);
        if found.is_file() {
            let file = Mutex::new(File::open(path).ok()?);
            return Self::in_zip(name, Box::new(file), found.len(), limits);
        }
        (found.is_dir() && !path.join(MANIFEST).exists()).then_some(())?;
        let (paths, entries) =
            folder::list(path, &Limits { entries: usize::MAX, ..*limits }).ok()?;
        // The folder may itself be a gateway's or a pack's, whose name the keys must then have.
        let top = path.canonicalize().ok()?.file_name()?.to_string_lossy().into_owned();
        let in_top = |(index, entry): (usize, Entry)| {
            let key = format!("{top}/{}", names::plain(&entry.name).ok()?);
            (!paths.0[index].0.is_dir()).then_some((key, Member { index, size: entry.size }))
        };
        let files: BTreeMap<_, _> = entries.into_iter().enumerate().filter_map(in_top).collect();
        let has = |wanted: fn(&str) -> bool| files.keys().any(|key| wanted(key));
        let is_many = has(|key| is_bundle(key) || Name::of(key).is_some()) && !has(is_of_a_bundle);
        is_many.then(|| Self { name, top, place: Place::Folder(paths.0), files, flaws: Vec::new() })
    }

    /// The pack with these bytes, unless they are something else. A report calls it `name`.
    pub fn of_zip(name: &str, bytes: &'a [u8], limits: &Limits) -> Option<Self> {
        let file = Box::new(Mutex::new(Cursor::new(bytes)));
        Self::in_zip(name.to_owned(), file, bytes.len() as u64, limits)
    }

    fn in_zip(
        name: String,
        file: Box<dyn ReadAt + 'a>,
        size: u64,
        limits: &Limits,
    ) -> Option<Self> {
        let (zip, entries) = SharedZip::list(file, size, limits).ok()?;
        let mut report = Report::new(limits.findings);
        let files = names::files(entries, &mut report);
        let has = |wanted: fn(&str) -> bool| files.keys().any(|key| wanted(key));
        (has(|key| pack_of(key).is_some()) && !has(is_of_a_bundle)).then_some(())?;
        let flaws = report.findings.iter().map(Finding::to_string).collect();
        Some(Self { name, top: String::new(), place: Place::Zip(zip), files, flaws })
    }

    /// The same, under the name that a report is to call it.
    #[must_use]
    pub fn named(self, name: String) -> Self {
        Self { name, ..self }
    }

    /// Runs [`Verifier::check_fleet`] on all of it.
    pub fn check<S: Send + Default>(
        &self,
        verifier: &Verifier,
        verify: impl Fn(&Verifier, Source<'_>) -> (Verdict, S) + Sync,
        each: impl FnMut(CheckedBundle<S>, usize),
    ) -> FleetReport {
        let Ok(report) = verifier.check_fleet(self, &self.top, verify, each);
        let problem = |fault, reason: &str| Problem {
            fault,
            url: self.name.clone(),
            job_id: None,
            reason: reason.to_owned(),
        };
        let mut report = report.unwrap_or_else(|| FleetReport {
            problems: vec![problem(Fault::Missing, "it holds no bundle")],
            ..FleetReport::default()
        });
        report.problems.extend(self.flaws.iter().map(|flaw| problem(Fault::Added, flaw)));
        report.ok &= self.flaws.is_empty();
        report
    }

    fn index_of(&self, key: &str) -> Result<usize, String> {
        self.files.get(key).map(|file| file.index).ok_or_else(|| "it is not there".to_owned())
    }
}

fn is_of_a_bundle(key: &str) -> bool {
    matches!(key.rsplit('/').next(), Some(MANIFEST | EVENTS))
}

fn read_file(path: &Path, most: u64) -> Result<Vec<u8>, Finding> {
    let (found, mut bytes) = (path.metadata()?, Vec::new());
    if !found.is_file() {
        return Err(crate::Defect::SpecialFile.into());
    }
    if found.len() > most {
        return Err(Finding::over_limit("the size", most, found.len()));
    }
    File::open(path)?.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Objects for Collection<'_> {
    type Error = Infallible;

    fn readers(&self) -> usize {
        crate::batch::cores()
    }

    fn list(&self, prefix: &str) -> Result<Vec<Object>, Infallible> {
        let folder = if prefix.is_empty() { String::new() } else { format!("{prefix}/") };
        let inside =
            self.files.range(folder.clone()..).take_while(|(key, _)| key.starts_with(&folder));
        let object = |(key, file): (&String, &Member)| Object {
            key: key.clone(),
            size: file.size,
            version: String::new(),
        };
        Ok(inside.map(object).collect())
    }

    fn get(&self, key: &str, most: u64) -> Result<Result<Vec<u8>, String>, Infallible> {
        let read = |index: usize| match &self.place {
            Place::Folder(paths) => read_file(&paths[index].0, most),
            Place::Zip(zip) => zip.read(index, most),
        };
        Ok(self.index_of(key).and_then(|index| read(index).map_err(|why| why.to_string())))
    }

    fn bundle<T>(
        &self,
        key: &str,
        limits: &Limits,
        read: impl FnOnce(Source<'_>) -> T,
    ) -> Result<Result<T, String>, Infallible> {
        Ok(self.index_of(key).and_then(|index| match &self.place {
            Place::Folder(paths) => Ok(read(Source::Path(&paths[index].0))),
            Place::Zip(zip) => zip.bundle(index, limits, read).map_err(|why| why.to_string()),
        }))
    }

    fn url_of(&self, key: &str) -> String {
        match key.strip_prefix(&self.top).unwrap_or(key).trim_start_matches('/') {
            "" => self.name.clone(),
            within => format!("{}/{within}", self.name.trim_end_matches('/')),
        }
    }
}

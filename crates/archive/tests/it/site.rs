//! A scratch folder with gateways and an archive.

use std::fs;
use std::path::{Path, PathBuf};

use evidence_archive::{Access, Archive, Fault, FleetReport, UploadReport};
use evidence_export::{Exporter, Format};
use evidence_hash_chain::Digest;
use evidence_recorder::{Job, JobEnd, JobStart, Recorder, Store, Timestamp};
use evidence_store::Prune;
use evidence_verify::Verifier;

pub(crate) struct Site {
    folder: tempfile::TempDir,
    pub(crate) store: Store,
}

pub(crate) fn start(store: &Store, id: &str) -> Job {
    let start = JobStart { job_id: id.parse().ok(), ..JobStart::new("atlas") };
    Recorder::open(store.clone()).unwrap().start(start).unwrap()
}

pub(crate) fn record(store: &Store, ids: &[&str]) {
    for id in ids {
        start(store, id).finish(JobEnd::new("succeeded")).unwrap();
    }
}

pub(crate) fn on_day(store: &Store, day: &str) -> Store {
    let time: Timestamp = format!("{day}T12:00:00Z").parse().unwrap();
    store.clone().with_clock(move || time)
}

pub(crate) fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let inside = |path: PathBuf| if path.is_dir() { files_under(&path) } else { vec![path] };
    let mut files: Vec<_> = entries.flat_map(inside).collect();
    files.sort();
    files
}

pub(crate) fn flip_a_byte(path: &Path) {
    let mut bytes = fs::read(path).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(path, bytes).unwrap();
}

/// Each problem's kind, and its job if it has one.
pub(crate) fn faults(report: &FleetReport) -> Vec<(Fault, &str)> {
    let problems = report.problems.iter();
    problems.map(|it| (it.fault, it.job_id.as_ref().map_or("", |job| job.as_str()))).collect()
}

impl Site {
    /// A gateway, on a day that stays the same, that has finished these jobs.
    pub(crate) fn with_jobs(ids: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let store = on_day(&Store::at(folder.path().join("home")), "2030-01-15");
        record(&store, ids);
        Self { folder, store }
    }

    pub(crate) fn archived(ids: &[&str]) -> Self {
        let site = Self::with_jobs(ids);
        assert!(site.upload().ok);
        site
    }

    /// Records a job whose bundle goes up in two parts.
    pub(crate) fn record_large(&self, id: &str) {
        let noise = |file: u32| {
            (0..50_000).flat_map(move |n| *Digest::of(format!("{file} {n}")).as_bytes())
        };
        let paths = [0, 1, 2, 3].map(|file| {
            let path = self.path(&format!("{file}.bin"));
            fs::write(&path, Vec::from_iter(noise(file))).unwrap();
            path
        });
        let job = start(&self.store, id);
        job.snapshot("edit", &paths).unwrap();
        job.finish(JobEnd::new("succeeded")).unwrap();
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn url(&self, name: &str) -> String {
        format!("file://{}", self.path(name).display())
    }

    pub(crate) fn archive(&self, name: &str) -> Archive {
        Archive::open(self.url(name).parse().unwrap(), Access::default()).unwrap()
    }

    pub(crate) fn upload(&self) -> UploadReport {
        self.upload_from(&self.store, "archive")
    }

    pub(crate) fn upload_from(&self, store: &Store, archive: &str) -> UploadReport {
        self.archive(archive).upload(store, |_, _| {}).unwrap()
    }

    pub(crate) fn check(&self) -> FleetReport {
        self.check_with("archive", &Verifier::default())
    }

    pub(crate) fn check_with(&self, archive: &str, verifier: &Verifier) -> FleetReport {
        self.archive(archive).check_fleet(verifier, |_, _| {}).unwrap()
    }

    /// The archive's files whose path holds `part`, in order.
    pub(crate) fn objects(&self, part: &str) -> Vec<PathBuf> {
        let root = self.path("archive");
        let has_part =
            |path: &PathBuf| path.strip_prefix(&root).unwrap().to_string_lossy().contains(part);
        files_under(&root).into_iter().filter(has_part).collect()
    }

    pub(crate) fn bundle(&self, id: &str) -> PathBuf {
        self.objects(&format!("/{id}.zip")).remove(0)
    }

    /// A sound bundle of another gateway's job, with this id.
    pub(crate) fn forge(&self, id: &str) -> Vec<u8> {
        let other = Self::with_jobs(&[]);
        start(&other.store, id).finish(JobEnd::new("failed")).unwrap();
        let (job, zip) = (other.store.find_job(id).unwrap(), other.path("job.zip"));
        Exporter::new(&other.store).unwrap().export(&job, &zip, Format::Zip).unwrap();
        fs::read(zip).unwrap()
    }

    pub(crate) fn configure(&self, archive: &str) {
        let settings = format!("{{evidence: {{archive: '{}'}}}}", self.url(archive));
        fs::write(self.path("home/kolo.json"), settings).unwrap();
    }

    /// Applies retention with no days to spare, and gives the jobs that went.
    pub(crate) fn prune(&self) -> Vec<String> {
        let mut options = Prune::from(&self.store.settings().unwrap());
        options.days = 0;
        let report = self.store.prune(options).unwrap();
        report.removed.iter().map(|job| job.job_id.to_string()).collect()
    }
}

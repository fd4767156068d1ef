//! Packs of real stores, on a clock that the test moves.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use evidence_export::{ExportError, Exporter, PackRequest, Packed};
use evidence_recorder::{JobEnd, JobStart, Recorder, Store, ToolResult};
use evidence_store::{Erase, NewEntry, Prune};
use evidence_verify::fleet::{Collection, Fault, FleetReport, Join};
use evidence_verify::format::audit::Standing;
use evidence_verify::json::Document;
use evidence_verify::{SignedCheckpoint, Timestamp, Verifier};

struct Gateway {
    folder: tempfile::TempDir,
    clock: Arc<AtomicI64>,
    store: Store,
}

fn time(day: &str) -> Timestamp {
    format!("2027-{day}T00:00:00Z").parse().unwrap()
}

impl Gateway {
    fn new() -> Self {
        let (folder, clock) = (tempfile::tempdir().unwrap(), Arc::new(AtomicI64::new(0)));
        let ticks = clock.clone();
        let now = move || Timestamp::from_millis(ticks.fetch_add(1, Ordering::Relaxed));
        Self { store: Store::at(folder.path().join("home")).with_clock(now), folder, clock }
    }

    fn on(&self, day: &str) -> &Self {
        self.clock.store(time(day).millis() + 1000, Ordering::Relaxed);
        self
    }

    fn record(&self, id: &str, agent: &str, result: &str) {
        let start = JobStart { job_id: id.parse().ok(), ..JobStart::new(agent) };
        let job = Recorder::open(self.store.clone()).unwrap().start(start).unwrap();
        job.tool_result(ToolResult::new("1", "read", result)).unwrap();
        job.finish(JobEnd::new("succeeded")).unwrap();
    }

    fn try_pack(
        &self,
        since: &str,
        until: &str,
        change: impl FnOnce(&mut PackRequest),
    ) -> Result<Packed, ExportError> {
        let mut request = PackRequest::since(time(since));
        request.until = Some(time(until).plus_millis(-1));
        change(&mut request);
        let path = self.folder.path().join(format!("{}.zip", self.store.now().millis()));
        Exporter::new(&self.store)?.pack(&request, &path, |_, _| ())
    }

    fn pack(&self, since: &str, until: &str) -> Packed {
        self.try_pack(since, until, |_| ()).unwrap()
    }

    /// The auditor's verdict, and the jobs that have bundles.
    fn check(&self, pack: &Packed, held: Option<&SignedCheckpoint>) -> (FleetReport, Vec<String>) {
        let trust = Some([self.store.key().unwrap().public_key().id()].into_iter().collect());
        let (mut verifier, mut jobs) = (Verifier { trust, ..Verifier::default() }, Vec::new());
        verifier.anchors.checkpoints.extend(held.cloned());
        let report = Collection::at(&pack.path, &verifier.limits).unwrap().check(
            &verifier,
            |verifier, bundle| (verifier.verify(bundle), ()),
            |bundle, _| jobs.extend(bundle.verdict.manifest().map(|it| it.job_id.to_string())),
        );
        jobs.sort();
        (report, jobs)
    }
}

fn faults(report: &FleetReport) -> Vec<(Fault, Option<&str>)> {
    report.problems.iter().map(|it| (it.fault, it.job_id.as_ref().map(|id| id.as_str()))).collect()
}

fn named(report: &FleetReport) -> Vec<(&str, Standing)> {
    report.gateways[0].named.iter().map(|job| (job.job_id.as_str(), job.standing)).collect()
}

/// January's pack is made on the third of February, after a job of that month.
fn two_months() -> (Gateway, SignedCheckpoint) {
    let gateway = Gateway::new();
    gateway.on("01-20").record("january", "atlas", "");
    gateway.on("02-02").record("early", "atlas", "");
    let (report, jobs) = gateway.check(&gateway.on("02-03").pack("01-01", "02-01"), None);
    assert!(report.ok && jobs == ["january"], "{report:?}");
    gateway.on("02-20").record("late", "hermes", "for hermes alone");
    gateway.on("03-01").record("march", "atlas", "");
    gateway.on("03-02");
    (gateway, report.checkpoint_to_keep().unwrap().clone())
}

#[test]
fn two_months_join_even_if_the_operator_was_not_given_the_checkpoint() {
    let (gateway, kept) = two_months();
    let (report, jobs) = gateway.check(&gateway.pack("02-01", "03-01"), Some(&kept));
    assert!(report.ok && jobs == ["early", "late"], "{report:?}");
    assert_eq!(report.packs().next().unwrap().join, Join::Joined);
}

#[test]
fn a_job_between_two_periods_is_a_hole_although_the_kept_checkpoint_covers_it() {
    let (gateway, kept) = two_months();
    let pack = gateway.try_pack("02-10", "03-01", |it| it.checkpoints.push(kept.clone())).unwrap();
    assert_eq!(faults(&pack.check), [(Fault::Hole, Some("early"))]);
    assert_eq!(faults(&gateway.check(&pack, Some(&kept)).0), [(Fault::Hole, Some("early"))]);
    assert_eq!(
        faults(&gateway.check(&gateway.pack("02-10", "03-01"), Some(&kept)).0),
        [(Fault::Hole, None)]
    );
}

#[test]
fn a_quiet_month_has_a_pack_and_joins_the_next() {
    let (gateway, _) = two_months();
    gateway.on("05-05").record("may", "atlas", "");
    let (april, jobs) = gateway.check(&gateway.pack("04-01", "05-01"), None);
    assert!(april.ok && jobs.is_empty(), "{april:?}");
    let (may, jobs) =
        gateway.check(&gateway.on("06-01").pack("05-01", "06-01"), april.checkpoint_to_keep());
    assert!(may.ok && jobs == ["may"], "{may:?}");
}

#[test]
fn a_wrong_clock_leaves_no_job_out() {
    let (gateway, kept) = two_months();
    gateway.on("03-05").record("before", "atlas", "");
    gateway.on("12-31").record("ahead", "atlas", "");
    gateway.on("03-06").record("after", "atlas", "");
    let (february, _) = gateway.check(&gateway.pack("02-01", "03-01"), Some(&kept));
    let (march, jobs) =
        gateway.check(&gateway.on("04-02").pack("03-01", "04-01"), february.checkpoint_to_keep());
    assert!(march.ok && jobs == ["after", "ahead", "before", "march"], "{march:?} {jobs:?}");
}

#[test]
fn a_job_from_a_clock_that_was_set_back_between_two_months_is_in_the_later() {
    let gateway = Gateway::new();
    gateway.on("10-05").record("october", "atlas", "");
    gateway.on("01-01").record("behind", "atlas", "");
    gateway.on("11-01").record("november", "atlas", "");
    let (october, _) = gateway.check(&gateway.on("12-01").pack("10-01", "11-01"), None);
    let (november, jobs) =
        gateway.check(&gateway.pack("11-01", "12-01"), october.checkpoint_to_keep());
    assert!(november.ok && jobs == ["behind", "november"], "{november:?} {jobs:?}");
}

#[test]
fn one_agents_pack_has_no_other_bundle_and_tells_of_a_hosts_entries() {
    let (gateway, kept) = two_months();
    let detail = Document::parse(r#"{"note":"for hermes alone"}"#).unwrap();
    let entry =
        NewEntry { identity: Some("hermes"), detail: detail.root(), ..NewEntry::new("note", "ok") };
    gateway.store.audit().append(&entry).unwrap();
    let pack = gateway.try_pack("02-01", "03-01", |it| it.agent = Some("atlas".into())).unwrap();
    let (report, jobs) = gateway.check(&pack, Some(&kept));
    assert!(report.ok && jobs == ["early"], "{report:?}");
    assert!(pack.warnings.concat().contains("1 line of other agents"), "{:?}", pack.warnings);
}

#[test]
fn pruned_and_erased_jobs_are_named_and_a_deleted_one_fails() {
    let (gateway, kept) = two_months();
    let mut prune = Prune::from(&gateway.store.settings().unwrap());
    prune.days = 20;
    gateway.store.prune(prune).unwrap();
    gateway.store.erase(&["late".into()], &Erase::because("request 14")).unwrap();
    let (report, jobs) = gateway.check(&gateway.pack("02-01", "03-01"), Some(&kept));
    assert!(report.ok && jobs.is_empty(), "{report:?}");
    assert_eq!(named(&report), [("early", Standing::Pruned), ("late", Standing::Erased)]);

    // January's job was pruned in March, so it is March's pack that tells.
    fs::remove_dir_all(gateway.store.jobs_folder().join("march")).unwrap();
    let pack = gateway.on("04-01").pack("03-01", "04-01");
    assert!(!pack.ok);
    let (report, _) = gateway.check(&pack, None);
    assert_eq!(faults(&report), [(Fault::Missing, Some("march"))]);
    let january =
        report.gateways[0].named.iter().find(|job| job.job_id.as_str() == "january").unwrap();
    assert_eq!(january.ended_at.unwrap().day(), "2027-01-20");

    gateway.on("09-01").store.erase(&["january".into()], &Erase::because("request 15")).unwrap();
    let (report, _) = gateway.check(&gateway.pack("01-01", "02-01"), None);
    let removal = report.gateways[0].named[0].removal().unwrap();
    assert!(
        removal.starts_with("pruned at 2027-03-02") && removal.contains("erased at 2027-09-01"),
        "{removal}"
    );
}

#[test]
fn a_period_whose_months_are_gone_starts_later_and_says_so() {
    let (gateway, _) = two_months();
    fs::remove_file(&gateway.store.audit().month_files().unwrap()[0]).unwrap();
    let pack = gateway.pack("01-01", "03-01");
    assert!(pack.scope.since > time("02-02") && pack.warnings.concat().contains("are gone"));
    let (report, jobs) = gateway.check(&pack, None);
    assert!(report.ok && jobs == ["early", "late"], "{report:?} {jobs:?}");
}

#[test]
fn a_large_bundle_is_read_in_place_and_its_every_byte_counts() {
    let gateway = Gateway::new();
    let start = JobStart { job_id: "large".parse().ok(), ..JobStart::new("atlas") };
    let job = Recorder::open(gateway.on("01-20").store.clone()).unwrap().start(start).unwrap();
    for number in 0..4000 {
        job.tool_result(ToolResult::new("1", "read", &number.to_string())).unwrap();
    }
    job.finish(JobEnd::new("succeeded")).unwrap();
    let pack = gateway.on("02-01").pack("01-01", "02-01");
    assert!(pack.bytes > 300_000 && gateway.check(&pack, None).0.ok, "{}", pack.bytes);
    let mut bytes = fs::read(&pack.path).unwrap();
    bytes[100_000] ^= 1;
    fs::write(&pack.path, bytes).unwrap();
    assert_eq!(faults(&gateway.check(&pack, None).0), [(Fault::Failed, Some("large"))]);
}

#[test]
fn nothing_is_written_for_a_strangers_checkpoint_a_future_period_or_a_secret() {
    let ((gateway, _), (_, strangers)) = (two_months(), {
        let other = Gateway::new();
        other.on("01-21").record("other", "atlas", "");
        let kept = other.on("02-01").pack("01-01", "02-01").check.checkpoint_to_keep().cloned();
        (other, kept.unwrap())
    });
    let files = || fs::read_dir(gateway.folder.path()).unwrap().count();
    let before = files();
    let refused = gateway.try_pack("02-01", "03-01", |it| it.checkpoints.push(strangers));
    assert!(refused.unwrap_err().to_string().contains("not of this store's audit log"));
    assert!(matches!(gateway.try_pack("09-01", "10-01", |_| ()), Err(ExportError::EmptyPeriod(_))));
    let detail = Document::parse(r#"{"note":"ticket-123456"}"#).unwrap();
    gateway
        .store
        .audit()
        .append(&NewEntry { detail: detail.root(), ..NewEntry::new("note", "ok") })
        .unwrap();
    fs::write(
        gateway.store.home().join("kolo.json"),
        "{evidence: {redactPatterns: ['ticket-[0-9]+']}}",
    )
    .unwrap();
    assert!(matches!(
        gateway.try_pack("02-01", "03-01", |_| ()),
        Err(ExportError::AuditHoldsSecret(_))
    ));
    assert_eq!(files(), before);
}

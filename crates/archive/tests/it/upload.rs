use std::fs;

use evidence_archive::{Fault, UploadReport};
use evidence_export::{Exporter, Format};
use evidence_ledger::Ledger;
use evidence_recorder::{JobEnd, Store};
use evidence_signing::PrivateKey;
use evidence_store::NewEntry;
use evidence_verify::Verifier;

use crate::site::{Site, faults, files_under, flip_a_byte, on_day, record, start};

fn failed(report: &UploadReport) -> Vec<&str> {
    report.failed.iter().map(|job| job.job_id.as_str()).collect()
}

fn contents(site: &Site) -> Vec<Vec<u8>> {
    site.objects("").iter().map(|path| fs::read(path).unwrap()).collect()
}

#[test]
fn a_second_run_writes_nothing_and_a_later_one_only_adds() {
    let site = Site::archived(&["a", "b"]);
    let before = contents(&site);
    let again = site.upload();
    assert_eq!((again.ok, again.archived.len(), again.present), (true, 0, 2));
    assert_eq!(contents(&site), before);

    record(&site.store, &["c"]);
    assert_eq!(site.upload().archived.len(), 1);
    let after = contents(&site);
    assert!(before.iter().all(|object| after.contains(object)));
    assert!(site.bundle("c").ends_with("jobs/2030-01-15/c.zip"));
    assert_eq!(faults(&site.check()), []);
}

#[test]
fn a_months_segments_join_into_its_file() {
    let site = Site::archived(&["a"]);
    let long = "x".repeat(1 << 20);
    for _ in 0..6 {
        site.store.audit().append(&NewEntry::new("policy.reload", &long)).unwrap();
    }
    assert!(site.upload().ok);
    let segments: Vec<_> = site.objects("audit/").iter().map(|it| fs::read(it).unwrap()).collect();
    assert!(segments.iter().all(|bytes| bytes.ends_with(b"\n") && bytes.len() < 6 << 20));
    assert!(segments.concat() == fs::read(site.path("home/audit/audit-2030-01.jsonl")).unwrap());
    assert_eq!(faults(&site.check()), []);
}

#[test]
fn the_name_outlasts_a_key_and_differs_between_state_folders() {
    let site = Site::archived(&["a"]);
    let first = site.upload().gateway;
    Ledger::new(site.store.clone()).rotate_key().unwrap();
    fs::remove_dir_all(site.path("home/evidence-state/archived")).unwrap();
    let rotated = site.upload();
    assert_eq!((rotated.gateway, rotated.present, rotated.ok), (first.clone(), 1, true));

    let other = Store::at(site.path("other"));
    record(&other, &["a"]);
    assert_ne!(site.upload_from(&other, "archive").gateway, first);
    let report = site.check();
    assert_eq!((report.ok, report.gateways.len(), report.bundles), (true, 2, 2));
}

#[test]
fn whatever_else_is_under_a_jobs_name_is_an_error_and_stays() {
    let ids = ["damaged", "different", "moved", "other", "resigned", "sound"];
    let site = Site::archived(&ids);
    site.configure("archive");
    flip_a_byte(&site.bundle("damaged"));
    fs::write(site.bundle("different"), site.forge("different")).unwrap();
    fs::copy(site.bundle("sound"), site.bundle("other")).unwrap();
    let moved = site.bundle("moved");
    let elsewhere = moved.parent().unwrap().with_file_name("2029-12-31").join("moved.zip");
    fs::create_dir(elsewhere.parent().unwrap()).unwrap();
    fs::write(elsewhere, site.forge("moved")).unwrap();
    fs::remove_file(moved).unwrap();
    let stranger =
        Exporter::new(&site.store.clone().with_signer(PrivateKey::from_seed(&[7; 32]))).unwrap();
    let job = site.store.find_job("resigned").unwrap();
    stranger.export(&job, &site.bundle("resigned"), Format::Zip).unwrap();

    let bundles = || site.objects(".zip").into_iter().map(|zip| fs::read(zip).unwrap());
    let before: Vec<_> = bundles().collect();
    assert_eq!(failed(&site.upload()), ids[..5]);
    assert!(bundles().eq(before));
    assert_eq!(site.prune(), ["sound"]);
}

#[test]
fn a_deleted_object_is_put_back() {
    let site = Site::archived(&["a", "b"]);
    fs::remove_file(site.bundle("a")).unwrap();
    fs::remove_file(&site.objects("audit/")[0]).unwrap();
    assert_eq!(site.upload().archived.len(), 1);
    assert_eq!(faults(&site.check()), []);
}

#[test]
fn retention_goes_by_the_configured_archive_however_it_is_spelled() {
    let site = Site::with_jobs(&["a"]);
    site.configure("%61rchive/");
    assert!(site.upload_from(&site.store, "archive/other").ok);
    assert_eq!(site.prune(), [""; 0]);
    assert!(site.upload().ok);
    assert!(site.upload_from(&site.store, "third").ok);
    assert_eq!(site.prune(), ["a"]);
}

#[test]
fn a_damaged_job_stops_no_other_and_is_named_in_the_fleet() {
    let site = Site::with_jobs(&["a", "b", "c", "d"]);
    flip_a_byte(&site.path("home/evidence/a/events.jsonl"));
    fs::write(site.path("home/evidence/b/manifest.json"), "{").unwrap();
    fs::remove_dir_all(site.path("home/evidence/c")).unwrap();
    let report = site.upload();
    assert_eq!((report.ok, failed(&report), report.archived.len()), (false, vec!["a", "b"], 1));
    assert_eq!(faults(&site.check()), ["a", "b", "c"].map(|job| (Fault::Missing, job)));
}

#[test]
fn a_job_that_runs_or_ends_meanwhile_waits_for_the_next_run() {
    let site = Site::with_jobs(&["a"]);
    let (_running, mut ending) =
        (start(&site.store, "running"), Some(start(&site.store, "ending")));
    let end = |_, _| _ = ending.take().unwrap().finish(JobEnd::new("succeeded")).unwrap();
    assert_eq!(site.archive("archive").upload(&site.store, end).unwrap().unfinished, 2);
    let report = site.check();
    assert_eq!((report.ok, report.gateways[0].pending[0].as_str()), (true, "ending"));
    assert_eq!(site.upload().archived.len(), 1);
    assert_eq!(site.check().gateways[0].pending, []);
}

#[test]
fn a_run_that_stopped_after_any_object_is_no_alarm_and_is_completed() {
    let created_in_order = |site: &Site| {
        let (log, signed) = (site.objects("audit/"), site.objects("checkpoints/"));
        let (keys, zips) = (site.objects("keys/"), site.objects(".zip"));
        [&keys, &log[..1], &signed[..2], &zips, &log[1..], &signed[2..]].concat()
    };
    for created in 0..9 {
        let site = Site::archived(&["a", "b"]);
        let objects = created_in_order(&site);
        assert_eq!(objects.len(), 9);
        objects[created..].iter().for_each(|object| fs::remove_file(object).unwrap());
        match site.archive("archive").check_fleet(&Verifier::default(), |_, _| {}) {
            Ok(report) => assert_eq!(faults(&report), []),
            Err(empty) => assert!(site.objects(".zip").is_empty(), "{empty}"),
        }
        assert!(site.upload().ok);
        let report = site.check();
        assert_eq!((report.ok, report.bundles, report.gateways[0].unsigned_entries), (true, 2, 0));
    }
}

#[test]
fn a_log_that_was_cut_or_begun_again_is_refused() {
    for day in ["2030-01-15", "2030-02-15"] {
        let site = Site::archived(&["a", "b"]);
        // Or the recorder would prune on a thread of its own in February.
        fs::write(site.path("home/kolo.json"), "{evidence: {retentionDays: 9999}}").unwrap();
        let before = site.objects("");
        for folder in ["audit", "evidence-state/tree"] {
            fs::remove_dir_all(site.path("home").join(folder)).unwrap();
        }
        let store = on_day(&site.store, day);
        record(&store, &["c"]);
        let report = site.upload_from(&store, "archive");
        assert_eq!((failed(&report), site.objects("")), (vec!["c"], before));
        assert!(!report.ok && report.audit_problem.unwrap().contains("does not continue"));
        assert_eq!(faults(&site.check()), []);

        fs::remove_file(site.path("home/evidence-state/gateway-name")).unwrap();
        let renamed = site.upload_from(&store, "archive");
        assert_eq!((renamed.ok, renamed.archived.len()), (true, 3));
        assert_eq!(faults(&site.check()), []);
    }
}

#[test]
fn months_that_the_gateway_removes_are_no_alarm() {
    let site = Site::with_jobs(&["january"]);
    Ledger::new(site.store.clone()).checkpoint(&site.store.key().unwrap()).unwrap();
    for month in ["02", "03"] {
        let store = on_day(&site.store, &format!("2030-{month}-01"));
        record(&store, &[month]);
        fs::remove_file(&store.audit().month_files().unwrap()[0]).unwrap();
        assert!(site.upload_from(&store, "archive").ok);
        assert_eq!(faults(&site.check()), []);
    }
    for object in [site.objects("audit/2030-02"), site.objects("checkpoints/")[..4].into()].concat()
    {
        fs::remove_file(object).unwrap();
    }
    assert_eq!(faults(&site.check()), [(Fault::Audit, "")]);
}

#[test]
fn an_empty_store_leaves_nothing() {
    let site = Site::with_jobs(&[]);
    assert!(site.upload().ok);
    assert!(files_under(&site.path("archive")).is_empty());
}

#[test]
fn a_job_that_cannot_be_timestamped_waits_and_is_not_missed() {
    let site = Site::archived(&["a"]);
    let authority = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", authority.local_addr().unwrap());
    std::thread::spawn(move || authority.incoming().for_each(drop));
    let settings = site.path("home/kolo.json");
    fs::write(&settings, format!("{{evidence: {{timestampAuthority: '{url}'}}}}")).unwrap();
    record(&site.store, &["b"]);
    let report = site.upload();
    assert_eq!((report.ok, failed(&report), site.objects(".zip").len()), (false, vec!["b"], 1));
    assert!(report.failed[0].reason.contains("waits"));
    let fleet = site.check();
    assert_eq!((fleet.ok, fleet.gateways[0].pending[0].as_str()), (true, "b"));

    fs::remove_file(settings).unwrap();
    assert_eq!(site.upload().archived.len(), 1);
    assert_eq!(faults(&site.check()), []);
}

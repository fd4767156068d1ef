//! What real buckets do now and then.

use std::collections::BTreeSet;
use std::fs;

use evidence_archive::{Archive, ArchiveError, Fault, FleetReport, UploadReport};
use evidence_verify::Verifier;

use crate::bucket::Trouble::{CutShort, Refused, Reset};
use crate::bucket::{Bucket, open};
use crate::site::{Site, faults, on_day, record};

fn upload(site: &Site, archive: &Archive) -> UploadReport {
    archive.upload(&site.store, |_, _| {}).unwrap()
}

fn check(archive: &Archive) -> FleetReport {
    archive.check_fleet(&Verifier::default(), |_, _| {}).unwrap()
}

fn archived(ids: &[&str]) -> (Site, Bucket, Archive) {
    let (site, bucket) = (Site::with_jobs(ids), Bucket::start());
    let archive = bucket.archive();
    assert!(upload(&site, &archive).ok);
    (site, bucket, archive)
}

fn freeze(bucket: &Bucket, keys: Vec<String>) {
    bucket.trouble(move |head| {
        let is_cold = keys.iter().any(|key| head.starts_with(&format!("GET /evidence/{key} ")));
        is_cold.then_some(Refused(403, "InvalidObjectState"))
    });
}

fn keys(bucket: &Bucket, part: &str) -> Vec<String> {
    bucket.state().objects.keys().filter(|key| key.contains(part)).cloned().collect()
}

#[test]
fn odd_keys_stop_nothing_and_no_odd_zip_goes_unmentioned() {
    let (site, bucket, archive) = archived(&["a"]);
    let (gateway, bundle) =
        (upload(&site, &archive).gateway.to_string(), keys(&bucket, "a.zip").remove(0));
    let gateway = gateway.trim_start_matches("s3://evidence/");
    let add = |key: String| bucket.state().objects.insert(key, b"stray".to_vec());
    for odd in ["/x", "a//b", "./x", "../x", "a\u{1}&b", "jobs/", ""] {
        add(format!("fleet/{odd}"));
        add(format!("{gateway}/{odd}"));
    }
    add(format!("{bundle}/"));
    record(&site.store, &["b"]);
    assert_eq!(upload(&site, &archive).archived.len(), 1);
    assert!(check(&archive).ok);

    let copy = bundle.replace("fleet/", "fleet//a&b/");
    add(copy.clone());
    let report = check(&archive);
    assert_eq!((report.ok, faults(&report)), (false, vec![]));
    assert_eq!(report.not_checked[0].url, format!("s3://evidence/{copy}"));
}

#[cfg(unix)]
#[test]
fn an_odd_name_in_a_folder_stops_nothing_either() {
    let site = Site::archived(&["a"]);
    fs::write(site.bundle("a").with_file_name("Icon\r"), "").unwrap();
    assert!(site.upload().ok && site.check().ok);
    fs::write(site.bundle("a").with_file_name("new\nline.zip"), "").unwrap();
    assert_eq!(site.check().not_checked.len(), 1);
}

#[test]
fn every_kind_of_request_outlasts_one_failure() {
    for trouble in [Reset, CutShort, Refused(500, "InternalError"), Refused(503, "SlowDown")] {
        let (site, bucket, mut met) = (Site::with_jobs(&["a"]), Bucket::start(), BTreeSet::new());
        site.record_large("large");
        bucket.trouble(move |head| met.insert(head.lines().next()?.to_owned()).then_some(trouble));
        let archive = bucket.archive();
        let report = upload(&site, &archive);
        assert!(report.ok && report.archived.len() + report.present == 2, "{report:#?}");
        let report = check(&archive);
        assert!(report.ok && report.bundles == 2, "{report:#?}");
    }
}

#[test]
fn a_busy_server_is_waited_for_longer_than_a_broken_one() {
    let (site, bucket, mut refusals) = (Site::with_jobs(&["a"]), Bucket::start(), 0..7);
    bucket.trouble(move |_| refusals.next().map(|_| Refused(503, "SlowDown")));
    assert!(upload(&site, &bucket.archive()).ok);
}

#[test]
fn a_conflict_is_no_taken_name() {
    let (site, bucket, mut met) = (Site::with_jobs(&["a"]), Bucket::start(), BTreeSet::new());
    site.record_large("large");
    let conflict = Refused(409, "ConditionalRequestConflict");
    bucket.trouble(move |head| {
        let is_first =
            head.contains("if-none-match") && met.insert(head.lines().next()?.to_owned());
        is_first.then_some(conflict)
    });
    let archive = bucket.archive();
    assert_eq!(upload(&site, &archive).archived.len(), 2);
    assert!(check(&archive).ok);

    site.record_large("later");
    bucket.trouble(move |head| {
        (head.starts_with("POST") && head.contains("uploadId")).then_some(conflict)
    });
    let error = archive.upload(&site.store, |_, _| {}).unwrap_err().to_string();
    assert!(error.ends_with("409 Conflict (ConditionalRequestConflict)"), "{error}");
}

#[test]
fn whatever_is_in_cold_storage_is_neither_damage_nor_a_pass() {
    let (site, bucket, archive) = archived(&["a"]);
    let first_run = keys(&bucket, "");
    record(&site.store, &["b"]);
    let mut verifier = Verifier::default();
    verifier.anchors.checkpoints.extend(upload(&site, &archive).checkpoint);
    let mut all = keys(&bucket, "");
    all.retain(|key| !key.contains("/catalogue/"));
    for cold in all.iter().map(|key| vec![key.clone()]).chain([first_run.clone(), all.clone()]) {
        freeze(&bucket, cold.clone());
        let report = archive.check_fleet(&verifier, |_, _| {}).unwrap();
        assert_eq!((report.ok, faults(&report)), (false, vec![]), "{cold:?}: {report:#?}");
        assert!(report.not_checked.iter().any(|it| it.reason.contains("cold storage")));
    }
    freeze(&bucket, first_run);
    let newer = keys(&bucket, "b.zip").remove(0);
    bucket.state().objects.remove(&newer);
    assert_eq!(faults(&check(&archive)), [(Fault::Missing, "b")]);
}

#[test]
fn cold_storage_stops_no_archiving_and_confirms_no_bundle() {
    let (site, bucket, archive) = archived(&["a"]);
    freeze(&bucket, keys(&bucket, ""));
    fs::remove_dir_all(site.store.state_path("archived")).unwrap();
    record(&site.store, &["b"]);
    let report = upload(&site, &archive);
    assert!(report.ok && report.archived.len() == 1, "{report:#?}");
    assert_eq!(report.not_checked, ["a".parse().unwrap()]);
    fs::write(site.path("home/kolo.json"), "{evidence: {archive: 's3://evidence/fleet'}}").unwrap();
    assert_eq!(site.prune(), ["b"]);

    let url = format!("s3://evidence/{}", keys(&bucket, "a.zip")[0]).parse().unwrap();
    let one = Archive::open(url, bucket.access(&[("AWS_SKIP_SIGNATURE", "true")])).unwrap();
    assert!(matches!(one.download(&Default::default()), Err(ArchiveError::NotChecked { .. })));
}

#[test]
fn cold_storage_lets_no_other_history_in() {
    let (site, bucket, archive) = archived(&["a"]);
    freeze(&bucket, keys(&bucket, ""));
    fs::remove_dir_all(site.path("home/audit")).unwrap();
    record(&on_day(&site.store, "2030-01-16"), &["b", "c", "d", "e", "f"]);
    let report = upload(&site, &archive);
    assert!(!report.ok && report.archived.is_empty());
}

#[test]
fn a_public_bucket_needs_no_credentials() {
    let (_site, bucket, _) = archived(&["a"]);
    bucket.state().heard.clear();
    assert!(check(&open(bucket.access(&[("AWS_SKIP_SIGNATURE", "true")]))).ok);
    let is_plain =
        |head: &String| head.starts_with("GET /evidence") && !head.contains("authorization");
    assert!(bucket.state().heard.iter().all(is_plain));
}

#[test]
fn the_condition_goes_to_the_bucket_and_never_to_the_credentials_service() {
    let (site, bucket) = (Site::with_jobs(&[]), Bucket::start());
    site.record_large("large");
    assert!(upload(&site, &open(bucket.access(&[]).instance_credentials(true))).ok);
    let state = bucket.state();
    let conditional = |start: &str, part: &str| {
        let heads =
            state.heard.iter().filter(|head| head.starts_with(start) && head.contains(part));
        BTreeSet::from_iter(heads.map(|head| head.contains("if-none-match")))
    };
    assert_eq!(conditional("", " /latest/"), [false].into());
    assert_eq!(conditional("POST", "uploadId"), [true].into());
}

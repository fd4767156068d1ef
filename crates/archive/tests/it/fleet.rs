use std::collections::BTreeMap;
use std::convert::Infallible;
use std::fs;

use evidence_archive::{ArchiveError, Fault};
use evidence_ledger::Ledger;
use evidence_signing::Signer;
use evidence_store::NewEntry;
use evidence_verify::fleet::{Object, Objects};
use evidence_verify::{Limits, Source, Trust, Verifier};

use crate::site::{Site, faults, flip_a_byte, on_day, record};

fn trusting(keys: &[&dyn Signer]) -> Verifier {
    let trust = Trust::from_iter(keys.iter().map(|key| key.public_key().id()));
    Verifier { trust: Some(trust), ..Verifier::default() }
}

#[test]
fn each_bundle_that_is_gone_or_is_another_is_named_also_after_pruning() {
    let site = Site::archived(&["altered", "deleted", "forged", "sound", "swapped"]);
    assert_eq!(site.prune().len(), 5);
    assert!(site.upload().ok && site.check().ok);
    flip_a_byte(&site.bundle("altered"));
    fs::remove_file(site.bundle("deleted")).unwrap();
    fs::write(site.bundle("forged"), site.forge("forged")).unwrap();
    fs::copy(site.bundle("sound"), site.bundle("swapped")).unwrap();
    fs::write(site.bundle("sound").with_file_name("planted.zip"), site.forge("planted")).unwrap();
    let expected = [
        (Fault::Failed, "altered"),
        (Fault::Replaced, "forged"),
        (Fault::Audit, "planted"),
        (Fault::Replaced, "swapped"),
        (Fault::Missing, "deleted"),
    ];
    assert_eq!(faults(&site.check()), expected);

    fs::rename(site.path("archive"), site.path("mirror")).unwrap();
    assert_eq!(faults(&site.check_with("mirror", &Verifier::default())), expected);
}

#[test]
fn any_object_that_is_altered_is_named() {
    let site = Site::archived(&["a"]);
    let catalogue = site.objects("catalogue/");
    for object in site.objects("").into_iter().filter(|object| !catalogue.contains(object)) {
        let sound = fs::read(&object).unwrap();
        flip_a_byte(&object);
        let report = site.check();
        let is_named =
            |it: &evidence_archive::Problem| it.url.to_string().ends_with(object.to_str().unwrap());
        assert!(report.problems.iter().any(is_named), "{object:?}: {report:#?}");
        fs::write(&object, sound).unwrap();
    }
}

#[test]
fn deleting_part_of_the_log_hides_no_job() {
    let site = Site::archived(&["a"]);
    record(&site.store, &["b"]);
    assert!(site.upload().ok);
    let (log, signed) = (site.objects("audit/"), site.objects("checkpoints/"));
    let single = log.iter().map(|segment| vec![segment.clone()]);
    let second_run = [&log[2..], &signed[4..]].concat();
    let others = [second_run, [&log[..], &signed].concat(), signed.clone(), site.objects("keys/")];
    for objects in single.chain(others) {
        let sound: Vec<_> = objects.iter().map(|object| fs::read(object).unwrap()).collect();
        objects.iter().for_each(|object| fs::remove_file(object).unwrap());
        assert!(!site.check().ok, "{objects:?}");
        objects.iter().zip(sound).for_each(|(object, bytes)| fs::write(object, bytes).unwrap());
    }
    assert!(site.check().ok);
}

#[test]
fn a_job_pruned_before_this_archive_is_only_noted() {
    let site = Site::with_jobs(&["old"]);
    assert!(site.upload_from(&site.store, "earlier").ok);
    assert_eq!(site.prune(), ["old"]);
    record(&site.store, &["new"]);
    assert!(site.upload().ok);
    let report = site.check();
    assert_eq!((report.ok, report.gateways[0].pruned_unarchived[0].as_str()), (true, "old"));
}

#[test]
fn a_job_without_traces_of_its_own_is_due_once_archived() {
    let site = Site::with_jobs(&["a", "b"]);
    for folder in ["audit", "evidence-state"] {
        fs::remove_dir_all(site.path("home").join(folder)).unwrap();
    }
    assert!(site.upload().ok && site.check().ok);
    fs::remove_file(site.bundle("a")).unwrap();
    assert_eq!(faults(&site.check()), [(Fault::Missing, "a")]);
}

#[test]
fn trust_covers_the_bundles_and_the_newest_checkpoint() {
    let site = Site::archived(&["a"]);
    let old = site.store.key().unwrap();
    assert!(site.check_with("archive", &trusting(&[&old])).ok);
    Ledger::new(site.store.clone()).rotate_key().unwrap();
    assert!(site.upload().ok);
    let new = site.store.key().unwrap();
    let with = |keys: &[&dyn Signer]| site.check_with("archive", &trusting(keys));
    assert_eq!(faults(&with(&[&old, &new])), []);
    assert_eq!(faults(&with(&[&old])), [(Fault::Checkpoint, "")]);
    assert_eq!(faults(&with(&[&new])), [(Fault::Failed, "a")]);
}

#[test]
fn a_held_checkpoint_shows_an_archive_that_was_rolled_back() {
    let site = Site::archived(&["a"]);
    site.store.audit().append(&NewEntry::new("policy.reload", "ok")).unwrap();
    let held = Ledger::new(site.store.clone()).checkpoint(&site.store.key().unwrap()).unwrap();
    let mut verifier = Verifier::default();
    verifier.anchors.checkpoints.push(held.checkpoint);
    assert_eq!(faults(&site.check_with("archive", &verifier)), [(Fault::Checkpoint, "")]);
    assert!(site.upload().ok);
    assert_eq!(faults(&site.check_with("archive", &verifier)), []);
}

#[test]
fn entries_under_a_held_checkpoint_may_be_gone_only_as_far_as_expected() {
    let (site, mut verifier) = (Site::with_jobs(&["a"]), Verifier::default());
    Ledger::new(site.store.clone()).checkpoint(&site.store.key().unwrap()).unwrap();
    let later = on_day(&site.store, "2030-02-15");
    record(&later, &["b"]);
    fs::remove_file(site.path("home/audit/audit-2030-01.jsonl")).unwrap();
    verifier.anchors.checkpoints.extend(site.upload_from(&later, "archive").checkpoint);
    let refused = vec![(Fault::Checkpoint, "")];
    for (day, expected) in [("", refused.clone()), ("02-01", refused), ("02-16", vec![])] {
        verifier.anchors.removed_before = format!("2030-{day}T00:00:00Z").parse().ok();
        assert_eq!(faults(&site.check_with("archive", &verifier)), expected, "{day}");
    }
}

#[test]
fn a_prefix_inside_a_gateway_has_only_its_bundles_checked() {
    let site = Site::archived(&["a", "b"]);
    let day = site.bundle("a").parent().unwrap().to_str().unwrap().to_owned();
    let report = site.check_with(&day, &Verifier::default());
    assert_eq!((report.ok, report.loose_bundles, report.gateways.len()), (true, 2, 0));
}

#[test]
fn a_mistyped_prefix_is_no_pass() {
    let site = Site::archived(&["a"]);
    for prefix in ["archiv", "archive/nothing"] {
        let checked = site.archive(prefix).check_fleet(&Verifier::default(), |_, _| {});
        assert!(matches!(checked, Err(ArchiveError::Empty(_))));
    }
}

/// An archive in memory, which is read on the caller's thread.
struct InMemory(BTreeMap<String, Vec<u8>>);

impl Objects for InMemory {
    type Error = Infallible;

    fn list(&self, prefix: &str) -> Result<Vec<Object>, Infallible> {
        let under = self.0.iter().filter(|(key, _)| key.starts_with(prefix));
        let object = |(key, bytes): (&String, &Vec<u8>)| Object {
            key: key.clone(),
            size: bytes.len() as u64,
            version: String::new(),
        };
        Ok(under.map(object).collect())
    }

    fn get(&self, key: &str, _: u64) -> Result<Result<Vec<u8>, String>, Infallible> {
        Ok(Ok(self.0[key].clone()))
    }

    fn bundle<T>(
        &self,
        key: &str,
        _: &Limits,
        read: impl FnOnce(Source<'_>) -> T,
    ) -> Result<Result<T, String>, Infallible> {
        Ok(Ok(read(Source::Zip(&self.0[key]))))
    }

    fn url_of(&self, key: &str) -> String {
        key.to_owned()
    }
}

#[test]
fn the_verifier_alone_checks_a_fleet_and_fails_a_sound_bundle_in_the_wrong_place() {
    let site = Site::archived(&["deleted", "forged", "sound"]);
    fs::remove_file(site.bundle("deleted")).unwrap();
    fs::write(site.bundle("forged"), site.forge("forged")).unwrap();
    let files = site.objects("").into_iter().map(|path| {
        let key = path.strip_prefix(site.path("archive")).unwrap().to_string_lossy();
        (key.replace('\\', "/"), fs::read(&path).unwrap())
    });
    let (objects, verifier, mut passed) = (InMemory(files.collect()), Verifier::default(), vec![]);
    let verify = |verifier: &Verifier, source: Source<'_>| (verifier.verify(source), ());
    let report =
        verifier.check_fleet(&objects, "", verify, |it, _| passed.push(it.verdict.passed()));
    let report = report.unwrap().unwrap();
    assert_eq!(faults(&report), [(Fault::Replaced, "forged"), (Fault::Missing, "deleted")]);
    assert_eq!(passed, [false, true]);
    assert!(verifier.check_fleet(&objects, "elsewhere", verify, |_, _| {}).unwrap().is_none());
}

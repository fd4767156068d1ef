use evidence_verify::{Completeness, Defect, Integrity, Note, Source, Verifier};

use crate::suite::{Files, LOG, defects};

#[test]
fn a_growing_log_is_sound_at_every_length_but_never_passes() {
    let files = Files::honest();
    let log = files.log();
    for length in 0..=log.len() {
        let (part, mut seen) = (&log[..length], Vec::new());
        let verdict = Verifier::default().verify_log(part.as_bytes(), |event| seen.push(event.seq));
        assert_eq!((verdict.integrity(), verdict.passed()), (Integrity::Unsigned, false));
        assert_eq!(seen, (1..=part.matches('\n').count() as u64).collect::<Vec<_>>());
        assert_eq!(verdict.completeness() == Completeness::Unfinished, length < log.len());
        let torn = part.rsplit('\n').next().unwrap().len() as u64;
        assert_eq!(verdict.notes().first(), (torn > 0).then_some(&Note::TornLine(torn)));
    }
}

#[test]
fn an_edited_bare_log_fails() {
    let log = Files::honest().log().replacen("app.toml", "etc.toml", 1);
    let verdict = Verifier::default().verify_log(log.as_bytes(), |_| {});
    assert_eq!((verdict.word(), defects(&verdict)), ("FAIL", vec![Defect::WrongHash]));
}

#[test]
fn a_stored_job_is_a_bundle_once_it_has_a_manifest_and_only_under_its_own_id() {
    let job = Files::of("pass/job-folder.zip").0;
    let ids = ["conformance", "other"];
    let words = |names: &[&str]| {
        let copies = |&name: &&str| ids.map(|id| (format!("{id}/{name}"), job[name].clone()));
        let store = Files(names.iter().flat_map(copies).collect()).folder();
        ids.map(|id| Verifier::default().verify(Source::StoredJob(&store.path().join(id))).word())
    };
    assert_eq!(words(&[LOG, "manifest.json"]), ["PASS", "FAIL"]);
    assert_eq!(words(&[LOG]), ["UNSIGNED", "FAIL"]);
    assert_eq!(words(&[]), ["FAIL", "FAIL"]);
}

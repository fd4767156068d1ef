use std::fs;

use evidence_bundle_format::Events;
use evidence_bundle_format::audit::JobAction;
use evidence_ledger::{LedgerError, Standing, StoreReport};
use evidence_signing::Signer;
use evidence_store::{NewEntry, Prune};
use evidence_verify::{Source, Verifier};

use crate::home::{Home, inclusion};

/// Checks the store, and runs `meanwhile` before each job is read.
fn check(home: &Home, meanwhile: impl Fn() + Sync) -> (Vec<(String, Standing)>, StoreReport) {
    let verify = |verifier: &Verifier, source: Source<'_>| {
        meanwhile();
        (verifier.verify(source), ())
    };
    let mut standings = Vec::new();
    let report = home.ledger.check_store(Verifier::default(), verify, |checked, _| {
        standings.push((checked.job.id().to_string(), checked.standing));
        Ok::<_, LedgerError>(())
    });
    (standings, report.unwrap())
}

fn standings(home: &Home) -> Vec<(String, Standing)> {
    check(home, || {}).0
}

fn standing(home: &Home) -> Option<Standing> {
    standings(home).into_iter().find(|(id, _)| id == "job").map(|(_, standing)| standing)
}

fn prune(home: &Home) {
    let mut options = Prune::from(&home.store.settings().unwrap());
    options.days = 0;
    assert!(!home.store.prune(options).unwrap().removed.is_empty());
}

fn delete(home: &Home) {
    fs::remove_dir_all(home.job("job").folder()).unwrap();
}

/// Puts another, well signed job in the place of `job`.
fn replace(home: &Home) -> Events {
    let other = Home::new();
    let events = other.record("job");
    delete(home);
    fs::rename(other.job("job").folder(), home.job("job").folder()).unwrap();
    events
}

/// A store whose `job` was recorded in February.
fn with_job() -> (Home, Events) {
    let home = Home::new();
    home.go_to_month(2);
    let events = home.record("job");
    (home, events)
}

#[test]
fn a_job_is_told_apart_by_what_happened_to_it() {
    use Standing::{Missing, Present, Pruned, Replaced, Untraced};
    type Act = fn(&Home, Events);
    fn note(home: &Home, action: JobAction, events: Option<Events>) {
        home.store.audit().append_own(None, [home.job("job").entry(action, events)]).unwrap();
    }
    #[rustfmt::skip]
    let cases: [(&str, Act, Option<Standing>); 13] = [
        ("nothing", |_, _| (), Some(Present)),
        ("pruned", |home, _| prune(home), Some(Pruned)),
        ("deleted", |home, _| delete(home), Some(Missing)),
        ("replaced", |home, _| _ = replace(home), Some(Replaced)),
        ("replaced, with a second end", |home, _| note(home, JobAction::Ended, Some(replace(home))), Some(Replaced)),
        ("replaced, then pruned", |home, _| { replace(home); prune(home) }, Some(Replaced)),
        ("reopened", |home, _| fs::remove_file(home.job("job").folder().join("manifest.json")).unwrap(), Some(Replaced)),
        ("crash before the end's entry", |home, _| home.rewrite(|lines| lines.truncate(1)), Some(Present)),
        ("crash after the end's entry", |home, events| note(home, JobAction::Ended, Some(events)), Some(Present)),
        ("crash before the removal", |home, events| note(home, JobAction::Pruned, Some(events)), Some(Present)),
        ("that, then held and deleted", |home, events| { note(home, JobAction::Pruned, Some(events)); note(home, JobAction::Held, None); delete(home) }, Some(Missing)),
        ("a gateway's", |home, _| home.rewrite(Vec::clear), Some(Untraced)),
        ("a gateway's, exported and removed", |home, events| { home.rewrite(Vec::clear); note(home, JobAction::Exported, Some(events)); delete(home) }, None),
    ];
    for (what, act, expected) in cases {
        let (home, events) = with_job();
        act(&home, events);
        assert_eq!(standing(&home), expected, "{what}");
    }
}

#[test]
fn a_job_cannot_write_its_own_prune_entry() {
    let (home, _) = with_job();
    let detail = evidence_canonical_json::Document::parse(r#"{"jobId":"job"}"#).unwrap();
    let entry = NewEntry { detail: detail.root(), ..NewEntry::new(JobAction::Pruned.name(), "ok") };
    home.store.audit().append(&entry).unwrap();
    delete(&home);
    assert_eq!(standing(&home), Some(Standing::Missing));
}

#[test]
fn a_prune_during_the_check_is_no_alarm() {
    let (home, _) = with_job();
    let (standings, report) = check(&home, || prune(&home));
    assert_eq!(standings, [("job".to_owned(), Standing::Pruned)]);
    assert!(report.passed());
}

#[test]
fn a_store_passes_until_a_job_is_missing() {
    let (home, _) = with_job();
    assert!(check(&home, || {}).1.passed());
    delete(&home);
    let (_, report) = check(&home, || {});
    assert_eq!((report.passed(), report.failed, report.history.ok), (false, 1, true));
}

#[test]
fn the_tree_names_a_job_that_was_deleted_with_its_entries() {
    let (home, _) = with_job();
    home.checkpoint().unwrap();
    delete(&home);
    home.rewrite(Vec::clear);
    assert_eq!(standing(&home), Some(Standing::Missing));
}

#[test]
fn a_job_that_outlives_its_month_is_still_proved_and_compared() {
    let (home, events) = with_job();
    home.checkpoint().unwrap();
    let uncovered = home.record("uncovered");
    home.go_to_month(3);
    home.append(1);
    fs::remove_file(home.month_file(2)).unwrap();

    assert_eq!(inclusion(&home.prove("job", events).unwrap()).index, 1);
    assert!(home.prove("uncovered", uncovered).unwrap().warning.unwrap().contains("no longer"));
    let forged = replace(&home);
    assert!(matches!(home.prove("job", forged), Err(LedgerError::Replaced { .. })));
    assert_eq!(standing(&home), Some(Standing::Replaced));
    // Its prune entry may have gone with the month.
    delete(&home);
    assert_eq!(standing(&home), None);
}

#[test]
fn a_covering_checkpoint_is_used_again_and_gains_the_present_keys_signature() {
    let (home, events) = with_job();
    let (old_key, checkpoint) = (home.store.key().unwrap(), home.checkpoint().unwrap());
    let rotation = home.ledger.rotate_key().unwrap();
    let proof = inclusion(&home.prove("job", events).unwrap());
    assert_eq!(*proof.checkpoint, *checkpoint);
    assert!(proof.checkpoint.is_signed_by(&old_key.public_key()));
    assert!(proof.checkpoint.is_signed_by(&rotation.key.public_key));

    // The old public key stays on record when its backup is destroyed.
    fs::remove_file(rotation.backup).unwrap();
    assert_eq!(home.problem_with(&checkpoint), None);
    assert_eq!(home.checkpoint().unwrap().origin, checkpoint.origin);
}

#[test]
fn a_job_without_an_end_entry_has_no_proof_and_causes_no_checkpoint() {
    let (home, events) = with_job();
    let proof = home.prove("a-gateways-job", events).unwrap();
    assert!(proof.files.is_empty() && proof.warning.is_none() && !home.tree_file("").exists());
}

#[test]
fn a_copy_of_a_job_end_counts_only_as_the_leaf_that_was_signed() {
    const COPIES: &str = "job-ends.jsonl";
    type Edit = fn(&Home, [&str; 2]);
    let edits: [Edit; 5] = [
        |home, [root, forged]| home.edit_tree(COPIES, root, forged),
        |home, _| home.edit_tree(COPIES, "{\"seq\":2", "{\"seq\":1"),
        |home, _| home.edit_tree(COPIES, "\"index\":1", "\"index\":7"),
        |home, _| fs::write(home.tree_file(COPIES), "").unwrap(),
        |home, _| fs::remove_file(home.tree_file(COPIES)).unwrap(),
    ];
    for edit in edits {
        let (home, events) = with_job();
        home.checkpoint().unwrap();
        home.go_to_month(3);
        home.append(1);
        fs::remove_file(home.month_file(2)).unwrap();
        assert!(home.ledger.check_history(&[], None).unwrap().ok);

        edit(&home, [&events.root.to_string(), &replace(&home).root.to_string()]);
        assert_eq!(standing(&home), Some(Standing::Untraced));
        assert!(home.ledger.check_history(&[], None).unwrap().problems[0].contains(COPIES));
    }
}

use std::fs;
use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering};

use evidence_ledger::{Ledger, LedgerError};
use evidence_store::Disk;
use evidence_tlog::{Tree, leaf_hash};

use crate::home::{Home, inclusion};

#[test]
fn each_checkpoint_is_the_root_of_the_lines_and_extends_all_before() {
    let home = Home::new();
    assert!(matches!(home.checkpoint(), Err(LedgerError::Empty)));
    let checkpoints = [(1, 1), (1, 0), (1, 2), (2, 1), (2, 7), (4, 6)].map(|(month, added)| {
        home.go_to_month(month);
        home.append(added);
        home.checkpoint().unwrap()
    });
    let leaves: Vec<_> = home.lines().iter().map(leaf_hash).collect();
    assert_eq!(checkpoints.each_ref().map(|it| it.size), [1, 1, 3, 4, 11, 17]);
    for earlier in &checkpoints {
        assert_eq!(Ok(earlier.root), leaves.root(earlier.size));
        for later in &checkpoints {
            let proof = home.ledger.prove_consistency([earlier.size, later.size]).unwrap();
            assert_eq!(earlier.check_consistency(later, &[proof]), Ok(()));
        }
    }
    assert!(home.ledger.check_history(&checkpoints, None).unwrap().ok);
    assert!(matches!(home.ledger.prove_consistency([1, 18]), Err(LedgerError::BeyondTree { .. })));
}

#[test]
fn the_tree_starts_at_the_oldest_line_present_and_outlasts_removed_months() {
    let home = Home::new();
    let add_month = |month| {
        home.go_to_month(month);
        home.append(3);
    };
    let remove = |month| fs::remove_file(home.month_file(month)).unwrap();
    (1..=2).for_each(add_month);
    remove(1);
    let first = home.checkpoint().unwrap();

    // The month of the checkpoint's last line goes; later, so does one that no checkpoint saw.
    add_month(3);
    remove(2);
    assert!(home.problem_with(&first).unwrap().contains("3 of its entries are gone"));
    let second = home.checkpoint().unwrap();
    (4..=5).for_each(add_month);
    (3..=4).for_each(remove);
    let third = home.checkpoint().unwrap();

    assert_eq!([first.size, second.size, third.size], [3, 6, 9]);
    let history = home.history(&[first, second, third], "05-15");
    assert_eq!((history.problems, history.tree.unwrap().removed), (vec![], 6));
}

#[test]
fn a_broken_chain_is_signed_only_on_request_and_is_still_reported() {
    let home = Home::new();
    home.append(2);
    let before = home.checkpoint().unwrap();
    let forked = home.lines().remove(1);
    let mut file = fs::File::options().append(true).open(home.month_file(1)).unwrap();
    writeln!(file, "{{\"ts\":\"fused{forked}\n{forked}").unwrap();
    let events = home.record("job");

    assert!(matches!(home.checkpoint(), Err(LedgerError::BrokenChain(_))));
    let unproved = home.prove("job", events).unwrap();
    assert!(unproved.files.is_empty() && unproved.warning.unwrap().contains("--accept-breaks"));

    let after = home.ledger.checkpoint_past_breaks(&home.store.key().unwrap()).unwrap().checkpoint;
    assert_eq!(inclusion(&home.prove("job", events).unwrap()).index, 5);
    home.append(1);
    let history = home.ledger.check_history(&[before, after, home.checkpoint().unwrap()], None);
    let history = history.unwrap();
    assert!(!history.ok && history.checkpoints.iter().all(|held| held.ok));
}

#[test]
fn a_write_or_sync_that_fails_at_any_point_loses_nothing() {
    for failing in 0.. {
        let home = Home::new();
        home.record("first");
        let before = home.checkpoint().unwrap();
        let events = home.record("second");
        let calls = AtomicUsize::new(0);
        let faulty = home.store.clone().with_disk(Disk::with_faults(move |_, _| {
            let fails = calls.fetch_add(1, Ordering::Relaxed) == failing;
            if fails { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
        }));
        let attempt = Ledger::new(faulty).checkpoint(&home.store.key().unwrap());

        assert!(home.ledger.check_history(&[], None).unwrap().ok);
        home.append(1);
        let after = home.checkpoint().unwrap();
        assert_eq!(inclusion(&home.prove("second", events).unwrap()).checkpoint, after);
        assert!(home.ledger.check_history(&[before, after], None).unwrap().ok);
        if attempt.is_ok() {
            return assert!(failing > 5);
        }
    }
}

#[test]
fn threads_that_write_and_sign_at_once_sign_one_history() {
    let home = Home::new();
    let work = |id: &str| {
        let proof = home.prove(id, home.record(id)).unwrap();
        [inclusion(&proof).checkpoint, home.checkpoint().unwrap()]
    };
    let checkpoints = std::thread::scope(|scope| {
        let threads = ["a", "b", "c", "d", "e", "f"].map(|id| scope.spawn(move || work(id)));
        threads.map(|thread| thread.join().unwrap()).concat()
    });
    assert!(home.ledger.check_history(&checkpoints, None).unwrap().ok);
}

//! Someone who has the key, and every file of the store.

use std::fs;

use evidence_ledger::LedgerError;
use evidence_tlog::{SignedCheckpoint, leaf_hash};

use crate::home::Home;

fn checkpointed() -> (Home, SignedCheckpoint) {
    let home = Home::new();
    home.append(6);
    let held = home.checkpoint().unwrap();
    (home, held)
}

fn deny(line: &mut String) {
    *line = line.replace("\"ok\"", "\"denied\"");
}

type Rewrite = fn(&mut Vec<String>);
const REWRITES: [(Rewrite, &str); 5] = [
    (|lines| deny(&mut lines[0]), "from its first entry"),
    (|lines| deny(&mut lines[2]), "has been rewritten"),
    (|lines| deny(&mut lines[5]), "has been rewritten"),
    (|lines| lines.truncate(5), "only 5 entries"),
    (Vec::clear, "only 0 entries"),
];

#[test]
fn a_rewritten_log_is_never_signed_and_is_caught_even_with_a_new_tree() {
    for (rewrite, words) in REWRITES {
        let (home, held) = checkpointed();
        home.rewrite(rewrite);
        assert!(matches!(home.checkpoint(), Err(LedgerError::Contradiction { size: 6 })));
        let forced = home.ledger.checkpoint_past_breaks(&home.store.key().unwrap());
        assert!(matches!(forced, Err(LedgerError::Contradiction { size: 6 })));
        assert!(!home.ledger.check_history(&[], None).unwrap().ok);
        assert!(home.problem_with(&held).unwrap().contains(words), "{words}");

        fs::remove_dir_all(home.tree_file("")).unwrap();
        assert!(home.problem_with(&held).unwrap().contains(words), "{words}");
        home.go_to_month(2);
        home.append(1);
        home.checkpoint().unwrap();
        assert!(home.ledger.check_history(&[], None).unwrap().ok);
        assert!(home.problem_with(&held).is_some());
    }
}

#[test]
fn stored_hashes_cannot_stand_in_for_lines_that_are_there() {
    let (home, held) = checkpointed();
    home.rewrite(|lines| deny(&mut lines[5]));
    // The last leaf is brought into line, and the nodes above it still give the old root.
    let mut hashes = fs::read(home.tree_file("hashes")).unwrap();
    hashes[8 * 32..9 * 32].copy_from_slice(leaf_hash(&home.lines()[5]).as_bytes());
    fs::write(home.tree_file("hashes"), hashes).unwrap();
    assert!(home.problem_with(&held).is_some());
}

#[test]
fn a_rewritten_log_cannot_pose_as_the_sequel_of_a_removed_month() {
    let (home, held) = checkpointed();
    home.rewrite(|lines| deny(&mut lines[3]));
    let lines = home.lines();
    fs::remove_file(home.month_file(1)).unwrap();
    for kept in [&lines[..], &lines[2..]] {
        fs::write(home.month_file(2), kept.join("\n") + "\n").unwrap();
        assert!(home.problem_with(&held).is_some());
        assert!(matches!(home.checkpoint(), Err(LedgerError::Contradiction { .. })));
    }
}

#[test]
fn only_whole_months_may_be_removed() {
    let (home, held) = checkpointed();
    fs::write(home.month_file(1), home.lines()[2..].join("\n") + "\n").unwrap();
    fs::remove_file(home.store.audit().folder().join("HEAD")).unwrap();
    assert!(home.store.audit().verify().unwrap().verified);
    assert!(home.problem_with(&held).unwrap().contains("first entry"));
}

#[test]
fn a_log_that_lost_its_end_is_not_given_a_first_checkpoint() {
    let home = Home::new();
    home.append(3);
    fs::write(home.month_file(1), home.lines()[..2].join("\n") + "\n").unwrap();
    assert!(matches!(home.checkpoint(), Err(LedgerError::BrokenChain(_))));
}

#[test]
fn a_damaged_tree_is_reported_and_yields_no_false_checkpoint_or_proof() {
    let (home, held) = checkpointed();
    let (path, third) = (home.tree_file("hashes"), home.ledger.prove_consistency([3, 6]).unwrap());
    let whole = fs::read(&path).unwrap();
    let changed = (0..whole.len()).step_by(32).map(|at| {
        let mut hashes = whole.clone();
        hashes[at] ^= 1;
        hashes
    });
    for hashes in changed.chain([Vec::new(), whole[..whole.len() - 1].to_vec()]) {
        fs::write(&path, hashes).unwrap();
        let history = home.ledger.check_history(std::slice::from_ref(&held), None).unwrap();
        assert!(history.problems[0].contains("restore its folder") && history.checkpoints[0].ok);
        assert!(home.checkpoint().ok().is_none_or(|signed| signed == held));
        assert!(home.ledger.prove_consistency([3, 6]).ok().is_none_or(|proof| proof == third));
    }
}

#[test]
fn no_line_is_passed_over_on_the_word_of_the_trees_unsigned_notes() {
    // A false history, with its first lines in a month that the tree does not name, or gone.
    for (moved, start, keep) in [(6, 6, true), (2, 2, true), (6, 9, true), (6, 6, false)] {
        let (home, held) = checkpointed();
        home.append(2);
        home.rewrite(|lines| deny(&mut lines[1]));
        let lines: Vec<_> = home.lines().into_iter().map(|line| line + "\n").collect();
        if keep {
            let earlier = home.month_file(1).with_file_name("audit-2026-12.jsonl");
            fs::write(earlier, lines[..moved].concat()).unwrap();
        }
        fs::write(home.month_file(1), lines[moved..].concat()).unwrap();
        home.edit_tree("checkpoints.jsonl", "01.jsonl\":0", &format!("01.jsonl\":{start}"));
        assert!(home.store.audit().verify().unwrap().verified);
        assert!(home.problem_with(&held).is_some(), "{moved} {start} {keep}");
    }
}

#[test]
fn a_month_that_is_put_back_must_lead_into_the_first_leaf() {
    let home = Home::new();
    home.append(2);
    let january = fs::read_to_string(home.month_file(1)).unwrap();
    home.go_to_month(2);
    home.append(2);
    fs::remove_file(home.month_file(1)).unwrap();
    let held = home.checkpoint().unwrap();

    fs::write(home.month_file(1), &january).unwrap();
    assert!(home.ledger.check_history(std::slice::from_ref(&held), None).unwrap().ok);
    fs::write(home.month_file(1), january.replace("\"ok\"", "\"denied\"")).unwrap();
    assert!(home.problem_with(&held).unwrap().contains("older lines"));
}

#[test]
fn the_oldest_entries_cannot_be_passed_off_as_a_removed_month() {
    let (home, held) = checkpointed();
    fs::write(home.month_file(1), home.lines()[4..].join("\n") + "\n").unwrap();
    fs::remove_file(home.store.audit().folder().join("HEAD")).unwrap();
    home.edit_tree("checkpoints.jsonl", "01.jsonl\":0", "01.jsonl\":4");
    assert!(home.problem_with(&held).unwrap().contains("first 4 of its entries are gone"));
    let held = [held];
    assert!(!home.history(&held, "01-14").ok);
    assert!(home.history(&held, "01-15").ok);
}

#[test]
fn an_entry_under_no_held_checkpoint_dates_no_removal() {
    let (home, early) = checkpointed();
    home.go_to_month(2);
    home.append(1);
    let late = home.checkpoint().unwrap();
    fs::remove_file(home.month_file(1)).unwrap();
    assert!(home.history(std::slice::from_ref(&early), "12-31").problems[0].contains("how old"));
    assert!(home.history(&[early, late], "02-15").ok);
}

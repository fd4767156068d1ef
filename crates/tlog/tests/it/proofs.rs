use evidence_hash_chain::Digest;
use evidence_tlog::{Checkpoint, ConsistencyProof, InclusionProof, Inconsistency, Tree};

use crate::{head, inclusion, key, leaves};

const LARGEST: u64 = 18;

fn split(leaves: &[Digest]) -> (&[Digest], &[Digest]) {
    leaves.split_at(leaves.len().next_power_of_two() / 2)
}

fn mth(leaves: &[Digest]) -> Digest {
    match (leaves, split(leaves)) {
        ([], _) => Digest::of(""),
        ([leaf], _) => *leaf,
        (_, (left, right)) => {
            Digest::of([&[1][..], mth(left).as_bytes(), mth(right).as_bytes()].concat())
        }
    }
}

fn path(m: usize, leaves: &[Digest]) -> Vec<Digest> {
    match split(leaves) {
        ([], _) => vec![],
        (left, right) if m < left.len() => [path(m, left), vec![mth(right)]].concat(),
        (left, right) => [path(m - left.len(), right), vec![mth(left)]].concat(),
    }
}

fn subproof(m: usize, leaves: &[Digest], known: bool) -> Vec<Digest> {
    match split(leaves) {
        _ if m == leaves.len() => Vec::from_iter((!known).then(|| mth(leaves))),
        (left, right) if m <= left.len() => [subproof(m, left, known), vec![mth(right)]].concat(),
        (left, right) => [subproof(m - left.len(), right, false), vec![mth(left)]].concat(),
    }
}

/// Every path that differs from `path` by one changed, dropped or added hash.
fn damaged(path: &[Digest]) -> Vec<Vec<Digest>> {
    let other = [Digest::of("other")];
    let splice = |from, to, with: &[Digest]| [&path[..from], with, &path[to..]].concat();
    let changed =
        (0..path.len()).flat_map(|at| [splice(at, at + 1, &other), splice(at, at + 1, &[])]);
    changed.chain((0..=path.len()).map(|at| splice(at, at, &other))).collect()
}

#[test]
fn roots_and_paths_are_those_of_the_rfc() {
    assert_eq!(leaves(1)[0], Digest::of("\x000"));
    for size in 0..=LARGEST {
        let tree = leaves(size);
        assert_eq!(tree.root(size), Ok(mth(&tree)));
        for (at, index) in (0..size).enumerate() {
            assert_eq!(tree.inclusion_path(index, size), Ok(path(at, &tree)));
            assert_eq!(tree.consistency_path(index + 1, size), Ok(subproof(at + 1, &tree, true)));
        }
    }
}

#[test]
fn an_inclusion_proof_holds_for_its_own_entry_index_and_path_alone() {
    for (index, size) in (1..=LARGEST).flat_map(|size| (0..size).map(move |index| (index, size))) {
        let (proof, entry) = (inclusion(index, size), index.to_string().into_bytes());
        assert!(proof.includes(&entry));
        assert!(!proof.includes(b"another"));
        for index in (0..=size).chain([u64::MAX]).filter(|other| *other != index) {
            assert!(!InclusionProof { index, ..proof.clone() }.includes(&entry));
        }
        for path in damaged(&proof.path) {
            assert!(!InclusionProof { path, ..proof.clone() }.includes(&entry));
        }
    }
}

#[test]
fn a_consistency_proof_holds_for_its_own_roots_and_path_alone() {
    for (old, new) in (1..=LARGEST).flat_map(|new| (0..new).map(move |old| (old, new))) {
        let check = |a: &Checkpoint, b: &Checkpoint, path: &[Digest]| {
            a.check_consistency(b, &[ConsistencyProof { old, new, path: path.to_vec() }])
        };
        let forged = |size| Checkpoint { root: Digest::of("forged"), ..head(size) };
        let (earlier, later) = (head(old), head(new));
        let path = leaves(new).consistency_path(old, new).unwrap();
        assert_eq!(check(&earlier, &later, &path), Ok(()));
        assert_eq!(check(&later, &earlier, &path), Ok(()));

        let refused = Err(Inconsistency::NotExtended { old, new });
        assert_eq!(check(&forged(old), &later, &path), refused);
        // Every log extends the empty one.
        assert!(old == 0 || check(&earlier, &forged(new), &path) == refused);
        for path in damaged(&path) {
            assert_eq!(check(&earlier, &later, &path), refused);
        }
    }
}

#[test]
fn checkpoints_are_compared_without_a_proof_only_at_one_size() {
    let compare = |other| head(3).check_consistency(&other, &[]);
    assert_eq!(compare(head(3)), Ok(()));
    assert_eq!(compare(head(2)), Err(Inconsistency::NoProof { old: 2, new: 3 }));
    assert_eq!(compare(Checkpoint { size: 3, ..head(4) }), Err(Inconsistency::Fork(3)));
    let renamed = Checkpoint { origin: "other".into(), ..head(3) };
    assert_eq!(compare(renamed), Err(Inconsistency::Origins("log".into(), "other".into())));
}

#[test]
fn the_largest_sizes_do_not_overflow() {
    let huge = |size| Checkpoint { size, ..head(1) };
    for old in [1, 1 << 63, u64::MAX - 1] {
        let proof = ConsistencyProof { old, new: u64::MAX, path: leaves(64) };
        assert!(huge(old).check_consistency(&huge(u64::MAX), &[proof]).is_err());
        let checkpoint = huge(u64::MAX).sign(&key(1)).unwrap();
        let proof = InclusionProof { extra: None, index: old, path: leaves(64), checkpoint };
        assert!(!proof.includes(b"0"));
    }
}

//! What the targets share.

use evidence_policy::{Compliance, Judge, Policy};
use evidence_recorder::{Recorder, Store};
use evidence_replay::{Account, Inspection};
use evidence_verify::{Source, Verifier};

/// Parts an input that stands for several files or bodies, which may hold any byte.
const DIVIDER: &[u8] = b"\n----\n";

/// The parts of an input between its dividers.
pub fn parts(mut bytes: &[u8]) -> Vec<&[u8]> {
    let mut parts = Vec::new();
    while let Some(end) = bytes.windows(DIVIDER.len()).position(|window| window == DIVIDER) {
        parts.push(&bytes[..end]);
        bytes = &bytes[end + DIVIDER.len()..];
    }
    parts.extend((!bytes.is_empty()).then_some(bytes));
    parts
}

/// Records into an empty store. Every job that results must be signed, verify and be readable.
pub fn records_soundly(record: impl FnOnce(Recorder)) {
    let home = tempfile::tempdir().unwrap();
    let store = Store::at(home.path());
    record(Recorder::open(store.clone()).unwrap());
    let policy = Policy::from_bytes(include_bytes!("../seeds/policy/rules.json5")).unwrap();
    for job in store.jobs().unwrap() {
        let folder = job.folder();
        let read = Inspection::of(&Verifier::default(), Source::StoredJob(&folder));
        assert!(read.verdict().passed(), "{}", read.verdict());
        serde_json::to_string(&read.summary()).unwrap();
        judge(&policy, Source::StoredJob(&folder));
    }
}

/// Holds a sound job against a policy. No word of the outcome may control a terminal.
pub fn judge(policy: &Policy, job: Source<'_>) {
    let (mut account, mut judge) = (Account::default(), Judge::new(policy));
    let verdict = Verifier::default().verify_with(job, |event| {
        account.observe(event);
        judge.observe(event, &account);
    });
    assert!(verdict.passed(), "{verdict}");
    let mut compliance = Compliance::new(policy);
    compliance.add("job", judge.finish(&account));
    let findings = compliance.findings().map(ToString::to_string);
    for line in findings.chain(compliance.notes()).chain([compliance.reason()]) {
        assert!(!line.contains(char::is_control), "{line:?}");
    }
}

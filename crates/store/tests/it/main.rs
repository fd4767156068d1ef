//! The audit log on a real folder. Jobs are tested through the recorder.
#![cfg(test)]

mod objects;
mod stalls;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use evidence_bundle_format::Timestamp;
use evidence_canonical_json::Document;
use evidence_hash_chain::Digest;
use evidence_store::{AuditLink, AuditSpan, NewEntry, SliceQuery, Store};

struct Log(tempfile::TempDir);

fn time(text: &str) -> Timestamp {
    format!("2027-{text}Z").parse().unwrap()
}

impl Log {
    /// Two entries in January, on different days, and two in February.
    fn new() -> Self {
        let log = Self(tempfile::tempdir().unwrap());
        for when in ["01-30T10:00:00", "01-31T10:00:00", "02-01T10:00:00", "02-02T10:00:00"] {
            log.add(when, None, "null");
        }
        log
    }

    fn add(&self, when: &str, scope: Option<&str>, detail: &str) -> AuditLink {
        let (when, detail) = (time(when), Document::parse(detail).unwrap());
        let entry = NewEntry { scope, detail: detail.root(), ..NewEntry::new("note", "ok") };
        self.store().with_clock(move || when).audit().append(&entry).unwrap()
    }

    fn store(&self) -> Store {
        Store::at(self.0.path())
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.path().join("audit").join(name)
    }

    fn edit(&self, name: &str, change: impl FnOnce(String) -> String) {
        fs::write(self.file(name), change(fs::read_to_string(self.file(name)).unwrap())).unwrap();
    }

    /// The number of entries, or what is wrong.
    fn verify(&self) -> Result<u64, String> {
        let report = self.store().audit().verify().unwrap();
        report.first_break.map_or(Ok(report.entries), |fault| Err(fault.to_string()))
    }
}

const JANUARY: &str = "audit-2027-01.jsonl";
const FEBRUARY: &str = "audit-2027-02.jsonl";

#[test]
fn a_line_has_the_formats_bytes() {
    let log = Log(tempfile::tempdir().unwrap());
    log.add("01-02T03:04:05", Some("s"), r#"{"z": 1.0, "a": "\u00e9", "5": 0}"#);
    let body = format!(
        r#"{{"ts":"2027-01-02T03:04:05.000Z","seq":1,"identity":null,"device":null,"scope":"s","action":"note","outcome":"ok","source":null,"detail":{{"5":0,"z":1,"a":"é"}},"prev":"{}""#,
        Digest::GENESIS
    );
    let line = format!("{body},\"hash\":\"{}\"}}\n", Digest::of(format!("{body}}}")));
    assert_eq!(fs::read_to_string(log.file(JANUARY)).unwrap(), line);
}

#[test]
fn threads_share_one_chain() {
    let log = Log::new();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            // Dated before the newest month, as after the clock has been set back.
            scope.spawn(|| (0..20).for_each(|_| _ = log.add("01-15T00:00:00", None, "1")));
        }
    });
    assert_eq!(log.verify(), Ok(164));
}

#[test]
fn appending_recovers_from_a_crash() {
    let log = Log::new();
    log.edit(FEBRUARY, |text| text + r#"{"ts":"2027-02-"#);
    fs::File::create(log.file(".lock")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(log.verify(), Ok(4));
    log.add("03-01T00:00:00", None, "1");
    log.edit("audit-2027-03.jsonl", |text| text.trim_end().to_owned());
    log.add("03-01T00:00:01", None, "1");
    assert_eq!(log.verify(), Ok(6));
}

#[test]
fn a_gateways_lock_is_waited_for() {
    let log = Log::new();
    fs::write(log.file(".lock"), format!("{}\n", std::process::id())).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| log.add("02-02T11:00:00", None, "1"));
        std::thread::sleep(std::time::Duration::from_millis(100));
        assert_eq!(log.verify(), Ok(4));
        fs::remove_file(log.file(".lock")).unwrap();
    });
    assert_eq!(log.verify(), Ok(5));
}

#[test]
fn old_months_may_go_but_nothing_else() {
    let first_line = |text: String| text.split_inclusive('\n').next().unwrap().to_owned();
    let without_first_line = |text: String| text.split_once('\n').unwrap().1.to_owned();
    let broken = |name, change: &dyn Fn(String) -> String| {
        let log = Log::new();
        log.edit(name, change);
        let fault = log.verify().unwrap_err();
        log.add("02-03T00:00:00", None, "1");
        assert!(log.verify().is_err(), "a later entry hid this: {fault}");
        fault
    };
    assert!(
        broken(JANUARY, &|text| text.replacen("note", "nope", 1))
            .contains("01.jsonl, line 1: expected hash")
    );
    assert!(broken(JANUARY, &|text| text.replace('\n', "\r\n")).contains("CRLF"));
    assert!(broken(JANUARY, &without_first_line).contains("have been removed"));
    assert!(broken(JANUARY, &first_line).contains("expected seq 2, found 3"));
    assert!(broken(FEBRUARY, &first_line).contains("ends at entry 3, but had reached 4"));

    let log = Log::new();
    fs::remove_file(log.file(JANUARY)).unwrap();
    assert_eq!(log.verify(), Ok(2));
}

#[test]
fn any_line_of_a_long_log_is_found() {
    let log = Log::new();
    (0..100).for_each(|index| {
        _ = log.add("02-03T00:00:00", None, &format!("\"{}\"", "x".repeat(index * 97)))
    });
    let audit = log.store().audit();
    let lines = audit.tail(1000).unwrap();
    assert_eq!(lines.len(), 104);
    assert!(
        lines.iter().zip(1..).all(|(line, seq)| audit.line(seq).unwrap().as_ref() == Some(line))
    );
    assert_eq!((audit.line(105).unwrap(), &audit.tail(3).unwrap()[..]), (None, &lines[101..]));
}

#[test]
fn a_slice_has_the_jobs_entries_and_no_others() {
    let log = Log::new();
    let linked = log.add("02-10T00:00:00", None, "0");
    let wanted = [
        (false, log.add("02-28T23:59:55.999", Some("agent:a:main"), "0")),
        (true, log.add("02-28T23:59:56", Some("AGENT:A:MAIN"), "0")),
        (false, log.add("02-28T23:59:59", Some("agent:b:main"), r#"{"note":"job"}"#)),
        (true, log.add("03-01T00:00:00", None, r#"{"jobId":"job"}"#)),
        (true, log.add("03-01T00:00:03", Some("admin"), r#"{"runId":"run"}"#)),
        (false, log.add("03-01T00:00:03.001", None, r#"{"jobId":"job"}"#)),
    ];
    let links = BTreeMap::from([
        (1, Digest::of("another entry")),
        (linked.seq, linked.hash),
        (99, linked.hash),
    ]);
    let query = SliceQuery {
        job_id: "job",
        run_id: Some("run"),
        session_key: Some("agent:a:main"),
        times: (time("02-28T23:59:58"), time("03-01T00:00:01")),
        span: AuditSpan::default(),
        links: &links,
    };
    let audit = log.store().audit();
    let slice = audit.slice(&query).unwrap();
    let expected = [linked]
        .into_iter()
        .chain(wanted.into_iter().filter_map(|(wanted, link)| wanted.then_some(link)));
    let expected: Vec<_> = expected
        .flat_map(|link| [audit.line(link.seq).unwrap().unwrap(), b"\n".to_vec()])
        .flatten()
        .collect();
    assert_eq!((slice.lines, slice.unavailable), (expected, vec![1, 99]));
}

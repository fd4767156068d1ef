//! Writer and readers share one schema. This file spells the format's names a second time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use evidence_recorder::{
    Approval, ApprovedCall, Decision, Document, Intake, JobEnd, JobId, JobStart, ModelTurn,
    Recorder, Sender, ToolCall, ToolOutcome, ToolResult,
};
use evidence_store::{Disk, DiskOperation};
use evidence_verify::schema::Content;
use evidence_verify::{Body, Event, EventKind, Source, Verifier};
use serde_json::{Value, json};

use crate::home::Home;

fn content(name: &str, content: Content<'_>) -> Value {
    json!({
        name: content.stored(), format!("{name}Clipped"): content.is_clipped(),
        format!("{name}Digest"): content.digest(), format!("{name}Chars"): content.chars(),
        "digestMasked": content.is_digest_masked(),
    })
}

/// An event's `data`, put together from its typed view alone.
fn read_back(event: &Event<'_>) -> Vec<Value> {
    let common = json!({"lostBefore": event.common().lost_before(), "at": event.common().at(), "stepDigest": event.common().step_digest()});
    let mut parts = match event.body() {
        Body::JobStart(it) => vec![
            content("prompt", it.prompt()),
            json!({
                "agent": it.agent(), "sessionKey": it.session_key(), "kind": it.kind(),
                "startedAt": it.started_at(), "runId": it.run_id(), "provider": it.provider(),
                "model": it.model(), "workspaceDir": it.workspace_dir(),
                "user": it.user(), "server": it.server(), "gitCommit": it.git_commit(), "workTree": it.work_tree(), "sender": it.sender(), "firstJobId": it.first_job_id(), "source": it.source(),
                "parentJobId": it.parent_job_id(), "policyDigest": it.policy_digest(),
                "inventoryDigest": it.inventory_digest(), "includePrompts": it.include_prompts(),
                "owner": it.owner().map(|it| json!({
                    "pid": it.pid(), "instance": it.instance(), "host": it.host(), "program": it.program(),
                })),
                "limits": it.limits().map(|it| json!({
                    "maxEvents": it.max_events(), "maxEventBytes": it.max_event_bytes(),
                    "maxBytesPerJob": it.max_bytes_per_job(),
                })),
            }),
        ],
        Body::ModelTurn(it) => vec![
            content("text", it.text()),
            content("reasoning", it.reasoning()),
            content("prompt", it.prompt()),
            json!({
                "index": it.index(), "provider": it.provider(), "model": it.model(),
                "profileId": it.profile_id(), "stopReason": it.stop_reason(), "error": it.error(),
                "excerpt": it.excerpt().stored(), "excerptClipped": it.excerpt().is_clipped(),
                "usage": it.usage().map(|it| json!({
                    "input": it.input, "output": it.output, "cacheRead": it.cache_read,
                    "cacheWrite": it.cache_write, "total": it.total,
                })),
            }),
        ],
        Body::UserTurn(it) => vec![content("text", it.text())],
        Body::ToolCall(it) => vec![
            content("args", it.args()),
            json!({
                "toolCallId": it.tool_call_id(), "name": it.name(), "meta": it.meta(),
            }),
        ],
        Body::ToolResult(it) => vec![
            content("result", it.result()),
            content("rest", it.rest()),
            json!({
                "toolCallId": it.tool_call_id(), "name": it.name(), "isError": it.is_error(),
                "outcome": it.outcome(), "error": it.error(), "durationMs": it.duration_ms(),
            }),
        ],
        Body::Snapshot(it) => vec![json!({
            "snapshotId": it.snapshot_id(), "tool": it.tool(), "files": it.files(),
            "toolCallId": it.tool_call_id(), "readLate": it.read_late(),
        })],
        Body::FileChange(it) => vec![json!({
            "toolCallId": it.tool_call_id(), "tool": it.tool(), "before": it.before(),
            "after": it.after(), "reported": it.reported(),
        })],
        Body::Permission(it) => vec![json!({
            "tool": it.tool(), "decision": it.decision(), "class": it.class(), "target": it.target(),
            "rule": it.rule(), "reason": it.reason(), "auditSeq": it.audit_seq(), "word": it.word(),
        })],
        Body::Approval(it) => vec![
            content("answer", it.answer()),
            json!({
                "tool": it.tool(), "decision": it.decision(), "toolCallId": it.tool_call_id(),
                "argsDigest": it.args_digest(), "digestMasked": it.digest_masked(),
                "ruleId": it.rule_id(), "approvalId": it.approval_id(), "approver": it.approver(),
            }),
        ],
        Body::Redaction(it) => vec![json!({
            "tool": it.tool(), "counts": it.counts(), "restored": it.restored(),
        })],
        Body::LoopGuard(it) => vec![json!({
            "reason": it.reason(), "summary": it.summary(), "steps": it.steps(), "limits": it.limits(),
        })],
        Body::Audit(it) => vec![json!({
            "seq": it.seq(), "hash": it.hash(), "action": it.action(), "outcome": it.outcome(),
            "ts": it.ts(),
        })],
        Body::Gap(it) => vec![json!({"count": it.count(), "reason": it.reason()})],
        Body::Truncated(it) => vec![json!({
            "reason": it.reason(), "events": it.events(), "bytes": it.bytes(),
            "continuedIn": it.continued_in(),
        })],
        Body::JobEnd(it) => vec![json!({
            "status": it.status(), "endedAt": it.ended_at(), "durationMs": it.duration_ms(),
            "steps": it.steps(), "toolCalls": it.tool_calls(), "summary": it.summary(),
            "error": it.error(), "interrupted": it.interrupted(), "lastEventAt": it.last_event_at(),
            "linked": Vec::from_iter(it.linked().into_iter().map(|it| json!({"jobId": it.job_id(), "root": it.root()}))),
            "lostEvents": it.lost_events(), "badLines": it.bad_lines(),
            "missed": it.missed().map(|it| json!({"steps": it.steps(), "uncountedGaps": it.uncounted_gaps()})),
            "torn": it.torn().map(|it| json!({"size": it.size(), "sha256": it.sha256()})),
            "dropped": it.dropped().map(|it| json!({
                "events": BTreeMap::from_iter(it.events()), "denials": it.denials(),
            })),
            "outputs": BTreeMap::from_iter(it.outputs().into_iter().map(|(name, it)| {
                (name, json!({"path": it.path(), "sha256": it.sha256(), "size": it.size()}))
            })),
            "cost": it.cost().map(|it| json!({
                "totals": BTreeMap::from_iter(it.totals()), "unpriced": it.unpriced(),
                "source": it.source(), "complete": it.complete(),
                "lines": Vec::from_iter(it.lines().into_iter().map(|it| json!({
                    "provider": it.provider(), "model": it.model(), "input": it.input(),
                    "output": it.output(), "amount": it.amount(), "total": it.total(),
                    "cacheRead": it.cache_read(), "cacheWrite": it.cache_write(),
                    "unmeteredTurns": it.unmetered_turns(),
                    "price": it.price().map(|it| json!({
                        "input": it.input(), "output": it.output(), "currency": it.currency(),
                        "asOf": it.as_of(), "cacheRead": it.cache_read(), "cacheWrite": it.cache_write(),
                    })),
                }))),
            })),
        })],
        Body::Unknown(data) => panic!("{data:?}"),
    };
    parts.push(common);
    parts
}

/// Each scalar with its path, in canonical form. Null and false stand for "not set".
fn leaves(path: &str, value: &Value, found: &mut BTreeSet<(String, Option<String>)>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| leaves(path, item, found)),
        Value::Object(members) => {
            members
                .iter()
                .for_each(|(name, value)| leaves(&format!("{path}.{name}"), value, found));
        }
        Value::Null | Value::Bool(false) => _ = found.insert((path.to_owned(), None)),
        _ => {
            _ = found
                .insert((path.to_owned(), Some(Document::of(value).unwrap().root().canonical())))
        }
    }
}

/// Compares each event with its view, and notes which fields have been seen with a value.
#[derive(Default)]
struct Coverage(BTreeMap<String, bool>);

impl Coverage {
    fn check(&mut self, event: &Event<'_>) {
        let (mut written, mut read) = Default::default();
        leaves(&event.type_name, &json!(event.data), &mut written);
        leaves(&event.type_name, &json!(read_back(event)), &mut read);
        for (path, value) in &read {
            *self.0.entry(path.clone()).or_default() |= value.is_some();
        }
        [&mut written, &mut read]
            .into_iter()
            .for_each(|all| all.retain(|(_, value)| value.is_some()));
        assert_eq!(read, written);
    }

    fn check_store(&mut self, home: &Home) {
        for job in home.store.jobs().unwrap() {
            let source = Source::Path(&job.folder());
            assert!(Verifier::default().verify_with(source, |event| self.check(event)).passed());
        }
    }

    fn never_set(&self) -> Vec<&str> {
        let is_set = |path: &str| {
            let within = format!("{path}.");
            self.0.iter().any(|(it, set)| *set && (it == path || it.starts_with(&within)))
        };
        // These are fields of every type, so one type may stand for all.
        let is_common = |path: &str| {
            [".lostBefore", ".at", ".stepDigest"].iter().any(|name| path.ends_with(name))
                && !path.starts_with("user.turn.")
        };
        self.0.keys().map(String::as_str).filter(|path| !is_set(path) && !is_common(path)).collect()
    }
}

fn script_of_every_field(home: &Home) -> String {
    let price = json!({"input": 2, "output": 10, "cacheRead": 1, "cacheWrite": 3, "currency": "EUR", "asOf": "2027-01-01"});
    let models = json!([{"provider": "p", "model": "m", "price": price}]);
    home.write("home/prices.json", json!({"version": 1, "models": models}).to_string());
    let workspace = home.write("a.txt", "before").parent().unwrap().to_owned();
    let start = |prompt: &str| {
        json!({
            "type": "job.start", "agent": "a", "sessionKey": "s", "kind": "cron", "runId": "r",
            "provider": "p", "model": "m", "workspaceDir": workspace, "parentJobId": "parent",
            "gitCommit": "c0ffee", "workTree": workspace,
            "policyDigest": "policy", "inventoryDigest": "inventory", "prompt": prompt, "user": "u",
        })
    };
    let usage = json!({"input": 1, "output": 2, "cacheRead": 3, "cacheWrite": 4, "total": 10});
    let steps = |text: &str| {
        [
            start(text),
            json!({"type": "model.turn", "text": text, "reasoning": text, "prompt": text, "provider": "p", "model": "m", "profileId": "work", "stopReason": "tool", "error": "slow", "usage": usage}),
            json!({"type": "user.turn", "text": text, "at": "2027-01-02T03:04:05Z", "stepId": 1}),
            json!({"type": "gap", "count": 2, "reason": "a full queue"}),
            json!({"type": "tool.call", "toolCallId": "1", "name": "edit", "args": {"text": text}, "meta": "a.txt"}),
            json!({"type": "approval", "tool": "edit", "decision": "allow", "toolCallId": "1", "ruleId": "ask", "approvalId": "7", "approver": "owner", "answer": {"note": text}}),
            json!({"type": "snapshot", "tool": "edit", "paths": ["a.txt", "home"], "toolCallId": "1"}),
            json!({"type": "file.change", "path": "b.txt", "before": "one", "toolCallId": "1"}),
            json!({"type": "file.change", "path": "c.txt", "after": "two"}),
            json!({"type": "tool.result", "toolCallId": "1", "name": "edit", "result": {"text": text, "more": text}, "error": "full", "durationMs": 1.5}),
            json!({"type": "permission", "tool": "exec", "decision": "denied", "class": "run", "target": "rm x", "rule": "no-rm", "reason": "unsafe"}),
            json!({"type": "loop_guard", "reason": "identical_calls", "summary": "stuck", "steps": 2, "limits": {"maxSteps": 9}}),
            json!({"type": "not a step"}),
            json!({"type": "job.end", "status": "failed", "summary": "done", "error": "late", "outputs": {"kept": "a.txt"}}),
        ]
    };
    let (password, long) = (steps("password: Xk29fjq81Lm"), steps(&"word ".repeat(2000)));
    password.iter().chain(&long).map(|step| format!("{step}\n")).collect()
}

/// Records what no script can: an unknown outcome, a failed write, a cap and a torn line.
fn record_mishaps(home: &Home) {
    let is_full = Arc::new(AtomicBool::new(false));
    let seen = Arc::clone(&is_full);
    let disk = Disk::with_faults(move |operation, _| {
        let fails = operation == DiskOperation::Write && seen.swap(false, Ordering::Relaxed);
        if fails { Err(std::io::ErrorKind::StorageFull.into()) } else { Ok(()) }
    });
    let mut settings = home.store.settings().unwrap();
    (settings.max_events, settings.max_linked_jobs) = (3, 1);
    let recorder = Recorder::builder(home.store.clone().with_disk(disk)).settings(settings);
    let recorder = recorder.open().unwrap();
    let watching = recorder.start(JobStart { server: Some("s"), ..JobStart::new("a") }).unwrap();
    watching.snapshot("t", &["absent"]).unwrap();
    watching.finish(JobEnd::new("succeeded")).unwrap();
    let unmetered = recorder.start(JobStart::new("a")).unwrap();
    unmetered.model_turn(ModelTurn::default()).unwrap();
    unmetered.finish(JobEnd::new("succeeded")).unwrap();
    let job = recorder.start(JobStart::new("a")).unwrap();
    // Dropping the recorder waits for its sweep, which would otherwise meet the full disk.
    drop(recorder);
    let unknown = ToolResult { outcome: ToolOutcome::Unknown, ..ToolResult::new("1", "t", "") };
    job.tool_result(unknown).unwrap();
    is_full.store(true, Ordering::Relaxed);
    job.tool_call(ToolCall::new("2", "t", "")).unwrap_err();
    (0..3).for_each(|_| _ = job.user_turn("again").unwrap());
    job.approval(Approval::new("t", Decision::Deny, ApprovedCall::Unknown)).unwrap();
    let first_line = std::fs::read_to_string(home.store.job(job.id().clone()).log_path()).unwrap();
    let id: JobId = job.id().clone();
    drop(job);

    let crashed = Home::new();
    let first_line = first_line.split_inclusive('\n').next().unwrap();
    crashed.write(&format!("home/evidence/{id}/events.jsonl"), format!("{first_line}{{\"seq\":2"));
    assert_eq!(crashed.recorder().seal().unwrap().sealed.len(), 1);
    let sealed = crashed.store.job(id).folder();
    std::fs::rename(sealed, home.store.jobs_folder().join("sealed")).unwrap();
}

#[test]
fn every_field_of_every_event_reads_back_through_its_view() {
    let mut coverage = Coverage::default();
    for prompts in [true, false] {
        let settings = "includeReasoning: true, priceCatalogue: 'prices.json', includePrompts";
        let home = Home::with_settings(&format!("{settings}: {prompts}"));
        home.play(script_of_every_field(&home));
        let sent = br#"{"type":"job.start","agent":"a"}
            {"type":"job.end","status":"succeeded"}"#;
        Intake::new(home.recorder(), 1).play(&Sender::named("token:1", "http"), sent, |_| {});
        record_mishaps(&home);
        coverage.check_store(&home);
    }
    let zeros = "0".repeat(64);
    let data = json!({"tool": "exec", "counts": {"token": 2}, "restored": 1});
    let of_a_gateway = json!({"seq": 2, "ts": "", "type": "redaction", "jobId": "j", "data": data, "prev": zeros, "hash": zeros});
    coverage.check(&Event::read(Document::of(&of_a_gateway).unwrap().root()).unwrap());

    assert_eq!(
        coverage.never_set(),
        ["approval.answerChars", "tool.call.argsChars", "tool.result.restChars"],
        "JSON has no length"
    );
    for kind in EventKind::ALL {
        assert!(coverage.0.contains_key(&format!("{}.lostBefore", kind.name())), "{kind:?}");
    }
}

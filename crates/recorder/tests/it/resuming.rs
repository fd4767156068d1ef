//! A named sender's jobs outlive their intake.

use std::io::Write;

use evidence_recorder::{Acks, Intake, JobStart, Sender};
use evidence_verify::Completeness;
use serde_json::{Value, json};

use crate::home::{Home, of_type, script};

fn send(intake: &Intake, name: &str, steps: &[Value]) -> bool {
    let (mut acks, mut all_ok) = (Acks::default(), true);
    let sender = Sender::named(name, "http");
    intake.play(&sender, script(steps).as_bytes(), |event| {
        all_ok &= acks.observe(&event).is_none_or(|ack| ack.ok)
    });
    all_ok
}

#[test]
fn a_restart_at_any_step_loses_and_doubles_nothing() {
    let turn = json!({"type": "model.turn", "usage": {"input": 10, "output": 1}});
    let mut steps = vec![json!({"type": "job.start", "agent": "a", "model": "m", "prompt": "Go."})];
    steps.push(json!({"type": "tool.call", "toolCallId": "1", "name": "t", "args": [1]}));
    steps.extend(vec![turn; 5]);
    steps.push(json!({"type": "approval", "tool": "t", "decision": "allow", "toolCallId": "1"}));
    steps.push(json!({"type": "job.end", "status": "succeeded"}));
    for (number, step) in steps.iter_mut().enumerate() {
        (step["stepId"], step["jobId"]) = (json!(number), json!("j"));
    }
    for sent in 1..steps.len() {
        let (home, id) = (Home::with_settings("maxEvents: 3"), "j".parse().unwrap());
        assert!(send(&Intake::new(home.recorder(), 9), "owner", &steps[..sent]));
        let log = home.store.job(id).with_linked_jobs().pop().unwrap().log_path();
        std::fs::File::options().append(true).open(log).unwrap().write_all(b"{\"seq\":").unwrap();
        // Another process's sweep must leave the job to its server.
        drop(home.recorder().start(JobStart::new("other")).unwrap());

        let (intake, id) = (Intake::new(home.recorder(), 9), "j".parse().unwrap());
        assert!(!send(&intake, "stranger", &steps[sent..]));
        assert!(send(&intake, "owner", &steps));
        let events = home.events(&id);
        assert_eq!(home.verdict(&id).completeness(), Completeness::Complete);
        assert!(
            of_type(&events, "model.turn").iter().map(|turn| &turn["index"]).eq(&[1, 2, 3, 4, 5])
        );
        assert_eq!(
            of_type(&events, "approval")[0]["argsDigest"],
            of_type(&events, "tool.call")[0]["argsDigest"]
        );
        assert!(
            of_type(&events, "job.start")[1..]
                .iter()
                .all(|start| start["sender"] == "owner" && start["promptChars"].is_null())
        );
        let line = &of_type(&events, "job.end")[0]["cost"]["lines"][0];
        assert_eq!((&line["model"], &line["total"]), (&json!("m"), &json!(55)));
    }
}

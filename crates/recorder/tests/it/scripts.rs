use std::io::Write;

use evidence_hash_chain::Digest;
use evidence_recorder::ScriptEvent;
use serde_json::json;

use crate::home::Home;

const START: &str = r#"{"type":"job.start","agent":"atlas"}"#;
const END: &str = r#"{"type":"job.end","status":"succeeded"}"#;

#[test]
fn a_script_may_be_saved_in_any_usual_way() {
    let clean = format!("{START}\n{}\n{END}\n", r#"{"type":"user.turn","text":"é\ud83d"}"#);
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        clean.replace('\n', "\r\n \r\n"),
        format!("\u{feff}{clean}\u{feff}{clean}"),
        clean.trim().to_owned(),
    ];
    for script in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let (jobs, remarks) = Home::new().play(script);
        assert_eq!(remarks, [""; 0]);
        assert_eq!(
            jobs.last().unwrap()[1]["data"],
            json!({"textChars": 2, "textDigest": Digest::of("é\u{fffd}")})
        );
    }
}

#[test]
fn bad_lines_are_reported_and_counted_and_the_rest_recorded() {
    let lines = [
        END,
        START,
        "not json",
        r#"{"type":"tool.call","name":"t"}"#,
        r#"{"type":"truncated"}"#,
        r#"{"type":"user.turn","text":"kept","txet":1}"#,
        r#"{"type":"model.turn","usage":{"input":-1}}"#,
        END,
    ];
    let (jobs, remarks) = Home::new().play(lines.join("\n"));
    assert_eq!((jobs[0].len(), &jobs[0][3]["data"]["badLines"]), (4, &json!(4)));
    insta::assert_snapshot!(remarks.join("\n"));
}

#[test]
fn a_mistyped_optional_field_costs_only_itself() {
    let lines = [
        r#"{"type":"job.start","agent":"atlas","runId":42}"#,
        r#"{"type":"permission","tool":"exec","decision":"deny","rule":7}"#,
        r#"{"type":"job.end","status":"succeeded","outputs":{"report":null}}"#,
    ];
    let (jobs, remarks) = Home::new().play(lines.join("\n"));
    assert_eq!((remarks.len(), &jobs[0][2]["data"]["decision"]), (3, &json!("deny")));
    assert_eq!(
        (&jobs[0][3]["data"]["status"], &jobs[0][3]["data"]["badLines"]),
        (&json!("succeeded"), &json!(3))
    );
}

#[test]
fn a_job_without_its_end_is_closed_as_interrupted() {
    let bad_start = r#"{"type":"job.start"}"#;
    let (jobs, _) = Home::new().play(
        [START, START, bad_start, END, START, r#"{"type": "job.start", oops"#, END].join("\n"),
    );
    assert_eq!(jobs.len(), 3);
    assert!(
        jobs.iter().all(|events| events.len() == 2 && events[1]["data"]["interrupted"] == true)
    );
}

#[test]
fn a_long_script_keeps_its_order_across_threads() {
    let sizes = (0..600).map(|index| if index % 200 == 7 { 700_000 } else { index * 5 });
    let steps: Vec<_> =
        sizes.clone().map(|size| json!({"type": "user.turn", "text": "x".repeat(size)})).collect();
    let data = Home::new().data_of(&steps);
    assert!(data[1..601].iter().zip(sizes).all(|(event, size)| event["textChars"] == size));
}

#[test]
fn each_step_is_written_as_it_arrives() {
    let home = Home::new();
    let (reader, mut writer) = std::io::pipe().unwrap();
    let (ended, wait_for_end) = std::sync::mpsc::channel();
    std::thread::scope(|scope| {
        scope.spawn(|| home.recorder().record_script(reader, move |event| _ = ended.send(event)));
        for _ in 0..3 {
            // Long enough for the recorder to bring in its other threads.
            writeln!(
                writer,
                "{START}\n{}\n{END}",
                json!({"type": "user.turn", "text": "x".repeat(300_000)})
            )
            .unwrap();
            while !matches!(wait_for_end.recv().unwrap(), ScriptEvent::Finished(_)) {}
        }
        drop(writer);
    });
    assert_eq!(home.store.jobs().unwrap().len(), 3);
}

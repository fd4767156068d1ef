//! Which job a script's step goes to.

use serde_json::{Value, json};

use crate::home::{Home, of_type, script};

fn start(id: &str) -> Value {
    json!({"type": "job.start", "agent": "atlas", "jobId": Some(id).filter(|id| !id.is_empty())})
}

fn step(id: &str, text: &str) -> Value {
    json!({"type": "model.turn", "text": text, "jobId": Some(id).filter(|id| !id.is_empty())})
}

fn end(id: &str) -> Value {
    json!({"type": "job.end", "status": "succeeded", "jobId": Some(id).filter(|id| !id.is_empty())})
}

/// Each job in the order of ending, as its turns' texts, its status and its refused lines.
fn outline(home: &Home, steps: &[Value]) -> (Vec<String>, Vec<String>) {
    let (jobs, remarks) = home.play(script(steps));
    let outline = |events: &Vec<Value>| {
        let texts: String = of_type(events, "model.turn")
            .iter()
            .filter_map(|turn| turn["excerpt"].as_str())
            .collect();
        let end = of_type(events, "job.end")[0];
        format!(
            "{texts} {} {}",
            end["status"].as_str().unwrap(),
            end["badLines"].as_u64().unwrap_or(0)
        )
    };
    (jobs.iter().map(outline).collect(), remarks)
}

#[test]
fn a_step_goes_to_the_job_that_it_names() {
    let steps = [
        start("a"),
        start("b"),
        step("a", "1"),
        step("b", "2"),
        step("a", "3"),
        end("b"),
        end("a"),
    ];
    assert_eq!(
        outline(&Home::new(), &steps),
        (vec!["2 succeeded 0".into(), "13 succeeded 0".into()], vec![])
    );
}

#[test]
fn a_step_for_a_job_that_is_not_open_is_refused() {
    let mistyped = json!({"type": "model.turn", "text": "x", "jobId": 7});
    let steps =
        [start("a"), start("b"), end("b"), step("b", "1"), step("c", "2"), mistyped, end("a")];
    let (jobs, remarks) = outline(&Home::new(), &steps);
    assert_eq!(jobs, [" succeeded 0", " succeeded 1"]);
    insta::assert_snapshot!(remarks.join("\n"));
}

#[test]
fn a_step_that_could_be_either_jobs_is_refused_and_counted_in_both() {
    let steps =
        [start("a"), start("b"), step("a", "1"), step("", "2"), end("b"), step("", "3"), end("")];
    let (jobs, remarks) = outline(&Home::new(), &steps);
    assert_eq!(jobs, [" succeeded 1", "13 succeeded 1"]);
    assert_eq!(remarks, ["4: it is not clear which job the step is for; give it a `jobId`"]);
}

#[test]
fn scripts_that_name_no_jobs_follow_each_other() {
    let steps = [start("a"), step("", "1"), start("b"), step("", "2"), end(""), step("", "3")];
    assert_eq!(outline(&Home::new(), &steps).0, ["2 succeeded 0", "1 failed 1"]);
    let steps =
        [start(""), step("", "1"), start("b"), step("b", "2"), step("", "3"), end("b"), end("")];
    assert_eq!(outline(&Home::new(), &steps).0, ["2 succeeded 0", "13 succeeded 0"]);
}

#[test]
fn the_steps_of_a_job_that_could_not_start_go_to_no_other() {
    let steps = [start("a"), json!({"type": "job.start"}), step("a", "1"), step("", "2"), end("a")];
    assert_eq!(outline(&Home::new(), &steps).0, ["1 succeeded 1"]);
}

#[test]
fn a_step_that_is_sent_again_is_recorded_once() {
    let mut steps = [start("a"), step("a", "1"), step("a", "2"), step("a", "3"), end("a")];
    (0..).zip(&mut steps).for_each(|(number, step)| step["stepId"] = json!(number));
    let twice = Vec::from_iter(steps.iter().flat_map(|step| [step.clone(), step.clone()]));
    let home = Home::with_settings("maxEvents: 2");
    assert_eq!(outline(&home, &twice), (vec!["123 succeeded 0".into()], vec![]));
    assert_eq!(outline(&home, &steps), (vec![], vec![]));
}

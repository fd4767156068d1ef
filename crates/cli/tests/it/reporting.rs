//! `verify --policy` and `report`, on every kind of target.

use serde_json::{Value, json};

use crate::sandbox::{Run, Sandbox};

const POLICY: &str = "{complete: true, keptDays: 180, rules: [
    {name: 'no wipes', args: 'rm -rf /', never: true},
    {name: 'deploys are approved', tool: 'exec', args: 'deploy .*production', needs: 'approval'},
]}";

/// A job with one turn of 1,100 tokens, and this many deploys that get this answer.
fn job(id: &str, agent: &str, status: &str, deploys: u32, answer: Option<&str>) -> String {
    let usage = json!({"input": 1000, "output": 100});
    let mut steps = vec![
        json!({"type": "job.start", "jobId": id, "agent": agent}),
        json!({"type": "model.turn", "provider": "p", "model": "m", "usage": usage}),
    ];
    for call in (0..deploys).map(|n| n.to_string()) {
        let args = json!({"command": "deploy --to production"});
        steps.push(json!({"type": "tool.call", "toolCallId": call, "name": "exec", "args": args}));
        steps.extend(answer.map(
            |it| json!({"type": "approval", "tool": "exec", "toolCallId": call, "decision": it}),
        ));
        steps.push(json!({"type": "tool.result", "toolCallId": call, "name": "exec", "isError": answer == Some("deny")}));
    }
    steps.push(json!({"type": "job.end", "status": status}));
    steps.iter().map(|step| format!("{step}\n")).collect()
}

/// A store of three jobs, of which `c` deploys without an approval. Each has a zip in `zips`.
fn month(settings: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let price = "{input: 100, output: 0, currency: 'EUR'}";
    sandbox.write(
        "home/prices.json",
        format!("{{version: 1, models: [{{provider: 'p', model: 'm', price: {price}}}]}}"),
    );
    sandbox.write(
        "home/kolo.json",
        format!("{{evidence: {{priceCatalogue: 'prices.json', {settings}}}}}"),
    );
    sandbox.write("policy.json5", POLICY);
    for (id, agent, status, deploys, answer) in [
        ("a", "ops", "succeeded", 6, Some("allow")),
        ("b", "ops", "failed", 1, Some("deny")),
        ("c", "web", "cancelled", 1, None),
    ] {
        let record = ["evidence", "record", "--out", &format!("zips/{id}.zip")];
        sandbox.run_with_input(&record, job(id, agent, status, deploys, answer)).exits(0);
    }
    sandbox
}

fn evidence(sandbox: &Sandbox, arguments: &str) -> Run {
    sandbox.run(&Vec::from_iter(["evidence"].into_iter().chain(arguments.split_whitespace())))
}

fn last_object(run: &Run) -> Value {
    serde_json::from_str(run.stdout.lines().last().unwrap()).unwrap()
}

#[test]
fn every_kind_of_target_gives_the_same_breach_and_totals_and_counts_a_run_once() {
    let sandbox = month("maxEvents: 9");
    let url = format!("file://{}", sandbox.path("archive").display());
    std::fs::create_dir(sandbox.path("archive")).unwrap();
    let mut targets = vec!["", "zips", "zips/a.zip b zips/c.zip zips/b.zip"];
    if cfg!(feature = "archive") {
        evidence(&sandbox, &format!("archive --to {url}")).exits(0);
        targets.extend(["archive", &url]);
    }
    for target in targets {
        let all = if target.is_empty() { "--all" } else { target };
        let policy = last_object(
            &evidence(&sandbox, &format!("verify {all} --policy policy.json5 --json")).exits(1),
        );
        let [finding] = &policy["findings"].as_array().unwrap()[..] else {
            panic!("{target}: {policy}")
        };
        let found = ["outcome", "rule", "jobId", "step"].map(|key| finding[key].clone());
        assert_eq!(json!(found), json!(["breach", "deploys are approved", "c", 3]), "{target}");
        assert_eq!(policy["jobs"], 3, "{target}");

        let report = evidence(&sandbox, &format!("report {target} --json")).exits(0).json();
        let total =
            ["jobs", "failed", "other", "denials", "approvals"].map(|key| &report["total"][key]);
        assert_eq!(total, [3, 1, 1, 1, 6], "{target}");
        assert_eq!(
            report["total"]["cost"],
            json!({"totals": {"EUR": 0.3}, "complete": true}),
            "{target}"
        );
        assert_eq!(report["agents"][0]["usage"]["total"], 2200, "{target}");
        assert_eq!(report["notCounted"], json!([]), "{target}");
    }
}

#[test]
fn a_breach_is_told_from_tampering() {
    let sandbox = month("");
    let verify =
        |targets: &str| evidence(&sandbox, &format!("verify {targets} --policy policy.json5"));
    let (met, breach) = (verify("zips/a.zip zips/b.zip").exits(0), verify("zips").exits(1));
    let log = "home/evidence/c/events.jsonl";
    sandbox.write(log, sandbox.read(log).replace("production", "staging"));
    let tampered = verify("--all").exits(1);
    insta::with_settings!({filters => vec![("[0-9a-f]{64}", "DIGEST"), (r"found \d+", "found N"), (r"expected \d+", "expected N")]}, {
        insta::assert_snapshot!([met, breach, tampered].map(|run| run.stdout).join("\n"));
    });

    let report = evidence(&sandbox, "report --json").exits(1).json();
    assert_eq!(
        (&report["total"]["jobs"], &report["notCounted"][0]["name"]),
        (&json!(2), &json!("c"))
    );

    sandbox.write("policy.json5", "{rules: [{tool: 'exec', need: 'approval'}]}");
    let refused = verify("zips").exits(1);
    assert!(refused.stdout.is_empty() && refused.stderr.contains("policy.json5: rules[0].need"));
}

#[test]
fn a_job_without_its_log_is_named_and_never_passes() {
    let sandbox = month("maxEvents: 9");
    let part = evidence(&sandbox, "show a --json").json()["summary"]["continuedIn"][0].take();
    let part = part.as_str().unwrap();
    let policy = last_object(
        &evidence(&sandbox, &format!("verify {part} --policy policy.json5 --json")).exits(1),
    );
    assert!(policy["problems"].to_string().contains("only a part of the run of job a"));
    assert_eq!(
        evidence(&sandbox, &format!("report {part} --json")).json()["notCounted"][0]["name"],
        part
    );

    std::fs::remove_dir_all(sandbox.path("home/evidence/c")).unwrap();
    let policy =
        last_object(&evidence(&sandbox, "verify --all --policy policy.json5 --json").exits(1));
    assert_eq!([&policy["breaches"], &policy["undecided"]], [0, 3]);
    assert!(evidence(&sandbox, "report").exits(1).stdout.contains("  c: missing"));
}

#[test]
fn a_report_takes_the_filters_of_list() {
    let sandbox = month("");
    for (filters, expected) in [
        ("--agent ops", "a b"),
        ("--denied", "b"),
        ("--limit 2", "b c"),
        ("--until 2020-01-01", ""),
    ] {
        let csv = evidence(&sandbox, &format!("report zips --csv {filters}")).exits(0).stdout;
        let ids = csv.lines().skip(1).map(|row| row.split(',').next().unwrap());
        assert_eq!(Vec::from_iter(ids).join(" "), expected, "{filters}");
    }
    evidence(&sandbox, "report --csv --json").exits(2);
    assert!(evidence(&sandbox, "report --status sucess").exits(2).stderr.contains("“succeeded”"));
    assert!(evidence(&sandbox, "report zips --agent opps").exits(0).stdout.contains("mean “ops”"));
    insta::with_settings!({filters => vec![(r"\d{4}-\d\d-\d\d( to \S+)?", "DAY")]}, {
        insta::assert_snapshot!(evidence(&sandbox, "report zips").exits(0).stdout);
    });
}

#[test]
fn a_report_takes_the_start_of_a_parents_id() {
    let sandbox = Sandbox::new();
    let child = job("child", "ops", "failed", 0, None);
    let child = child.replacen('{', r#"{"parentJobId":"planner","#, 1);
    for script in [job("planner", "ops", "succeeded", 0, None), child] {
        sandbox.run_with_input(&["evidence", "record"], script).exits(0);
    }
    let report = evidence(&sandbox, "report --parent plan --json").exits(0).json();
    assert_eq!([&report["total"]["jobs"], &report["total"]["failed"]], [1, 1]);
}

#[test]
fn packs_that_are_checked_together_name_each_job_once() {
    let sandbox = month("");
    evidence(&sandbox, "erase c --reason asked").exits(0);
    let late = json!({"type": "job.start", "jobId": "late", "agent": "ops"});
    sandbox.run_with_input(&["evidence", "record"], format!("{late}\n"));
    let ended = evidence(&sandbox, "show late --json").json()["summary"]["endedAt"].take();
    let until = ended.as_str().unwrap();
    evidence(&sandbox, &format!("export --since 1d --until {until} --out first.zip")).exits(0);
    evidence(&sandbox, "export --since 1d --out both.zip").exits(0);
    let report = evidence(&sandbox, "report first.zip both.zip --json").exits(0).json();
    let names = report["notCounted"].as_array().unwrap().iter().map(|job| &job["name"]);
    assert_eq!(Vec::from_iter(names), ["c"], "{report}");
    assert_eq!(report["total"]["jobs"], 3);
}

#[test]
fn recorded_text_stays_text_in_a_spreadsheet_and_on_the_page() {
    let sandbox = Sandbox::new();
    let cases = [
        ("=cmd()", "'=cmd()"),
        (" @a", "' @a"),
        ("\t+1", r"\t+1"),
        ("a;-2+b", "a;'-2+b"),
        ("007", "'007"),
        ("Jan 2", "'Jan 2"),
        ("#N/A", "'#N/A"),
        ("'a", "''a"),
        ("a,\"b\"\n=c", r#""a,""b""\n=c""#),
        ("<img src=x>", "<img src=x>"),
    ];
    for (index, (agent, _)) in cases.iter().enumerate() {
        sandbox
            .run_with_input(
                &["evidence", "record"],
                job(&format!("j{index}"), agent, "failed", 0, None),
            )
            .exits(0);
    }
    let csv = evidence(&sandbox, "report --csv --out report.html").exits(0).stdout;
    assert_eq!(csv.lines().count(), cases.len() + 1);
    for (index, (_, cell)) in cases.iter().enumerate() {
        assert!(csv.contains(&format!("\nj{index},{cell},")), "{cell}: {csv}");
    }
    let page = sandbox.read("report.html");
    assert!(
        page.contains("&lt;img src=x&gt;")
            && !page.contains("<img")
            && page.contains(": 10 failed</title>")
    );
    evidence(&sandbox, "report --out home/evidence/j0/manifest.json").exits(1);
}

#[test]
fn a_pack_gives_its_checkpoint_and_an_erased_job_breaches_kept_days() {
    let sandbox = month("");
    evidence(&sandbox, "export --since 1d --out first.zip").exits(0);
    let first = evidence(&sandbox, "verify first.zip --save-checkpoint kept.txt --json").exits(0);
    assert_eq!(last_object(&first)["checkpoint"], sandbox.read("kept.txt"));
    assert_eq!(evidence(&sandbox, "report first.zip --json").exits(0).json()["total"]["jobs"], 3);

    evidence(&sandbox, "erase c --reason asked").exits(0);
    evidence(&sandbox, "export --since 1d --checkpoint kept.txt --out next.zip").exits(0);
    for target in ["--all", "next.zip --checkpoint kept.txt --save-checkpoint kept.txt"] {
        let run = evidence(&sandbox, &format!("verify {target} --policy policy.json5")).exits(1);
        assert!(run.stdout.contains("The record: PASS") && run.stdout.contains("asked"), "{run:?}");
        assert!(run.stdout.contains("BREACH rule \"keptDays\", job c: it was erased after 0 days"));
        assert!(run.stdout.contains("UNDECIDED rule \"deploys are approved\", job c"));
    }
    let report = evidence(&sandbox, "report next.zip --json").exits(0).json();
    assert_eq!(
        [&report["total"]["jobs"], &report["notCounted"][0]["name"]],
        [&json!(2), &json!("c")]
    );

    let stranger =
        format!("verify next.zip --policy policy.json5 --json --trust-key {}", "ab".repeat(32));
    assert_eq!(last_object(&evidence(&sandbox, &stranger).exits(1))["breaches"], 0);

    let kept = sandbox.read("kept.txt");
    assert_ne!(last_object(&first)["checkpoint"], kept);
    for mistake in [
        "first.zip --save-checkpoint kept.txt",
        "first.zip --save-checkpoint policy.json5",
        "a --save-checkpoint kept.txt",
    ] {
        evidence(&sandbox, &format!("verify {mistake}")).exits(1);
    }
    assert_eq!([sandbox.read("kept.txt"), sandbox.read("policy.json5")], [&*kept, POLICY]);
}

#[test]
fn a_job_of_an_earlier_pack_is_held_against_kept_days_alone() {
    let sandbox = month("");
    evidence(&sandbox, "export --since 1d --out first.zip").exits(0);
    let first = last_object(&evidence(&sandbox, "verify first.zip --json").exits(0));
    let since = first["gateways"][0]["pack"]["until"].as_str().unwrap();
    evidence(&sandbox, "erase c --reason asked").exits(0);
    evidence(&sandbox, &format!("export --since {since} --out next.zip")).exits(0);
    let policy =
        last_object(&evidence(&sandbox, "verify next.zip --policy policy.json5 --json").exits(1));
    assert_eq!([&policy["breaches"], &policy["undecided"]], [1, 0], "{policy}");
    assert_eq!(
        evidence(&sandbox, "report next.zip --json").exits(0).json()["notCounted"],
        json!([])
    );
}

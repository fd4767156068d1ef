//! `list URL`, and the docs' query on the catalogue. `.ci/catalogue.sh` installs DuckDB for that.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::seaweed::Seaweed;

const DOCS: &str = include_str!("../../../../docs/reference/archive.md");
const URL_IN_DOCS: &str = "s3://evidence/production";

/// Two gateways archive three jobs each, run by run. Only those named `…-1` change the file.
fn archive_a_fleet(sandbox: &Sandbox, url: &str, variables: &[(&str, String)]) {
    let run = |arguments: &[&str]| {
        let mut command = sandbox.command(&[&["evidence", "--json"], arguments].concat());
        let output = command.env_clear().envs(variables.to_vec()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        serde_json::from_slice::<Value>(&output.stdout).unwrap()
    };
    for home in ["one", "two"] {
        let price = json!({"input": 2, "output": 10, "currency": "USD"});
        let prices =
            json!({"version": 1, "models": [{"provider": "p", "model": "m", "price": price}]});
        sandbox.write(&format!("{home}/prices.json"), prices.to_string());
        sandbox.write(&format!("{home}/kolo.json"), "{evidence: {priceCatalogue: 'prices.json'}}");
        for (number, path) in
            ["notes.txt", "billing/config.yaml", "rebilling/config.yaml"].iter().enumerate()
        {
            let steps = [
                json!({"type": "job.start", "agent": "atlas", "jobId": format!("{home}-{number}"),
                    "user": home, "workspaceDir": "/srv", "provider": "p", "model": "m"}),
                json!({"type": "model.turn", "usage": {"input": 500_000, "output": 50_000}}),
                json!({"type": "file.change", "path": path, "before": "a", "after": "b"}),
                json!({"type": "job.end", "status": "succeeded"}),
            ];
            sandbox.write("job.jsonl", steps.map(|step| format!("{step}\n")).concat());
            run(&["record", "job.jsonl", "--home", home]);
            assert_eq!(run(&["archive", "--to", url, "--home", home])["warnings"], json!([]));
        }
    }
    let listing = run(&["list", url, "--changed", "billing/config.yaml", "--home", "nowhere"]);
    let jobs = listing["jobs"].as_array().unwrap();
    assert_eq!(Vec::from_iter(jobs.iter().map(|job| &job["jobId"])), ["two-1", "one-1"]);
    assert_eq!(jobs[0]["cost"], json!({"totals": {"USD": 1.5}, "complete": true}));
}

fn run_the_query(sandbox: &Sandbox, setup: &str, place: &str) {
    let query = DOCS.split("```sql\n").nth(1).unwrap().split("```").next().unwrap();
    assert!(query.contains(URL_IN_DOCS));
    let mut duckdb = Command::new(std::env::var_os("DUCKDB").expect("DUCKDB is not set"));
    duckdb.env_clear().env("HOME", sandbox.path("")).args(["-json", "-bail", "-c"]);
    let query = query.replace(URL_IN_DOCS, place);
    duckdb.arg(format!("SET autoinstall_known_extensions = false; {setup} {query}"));
    let output = duckdb.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let results = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Vec<Value>>();
    let rows = results.last().unwrap().unwrap();
    let found =
        Vec::from_iter(rows.iter().map(|row| json!([row["jobId"], row["user"], row["usd"]])));
    assert_eq!(found, [json!(["two-1", "two", 1.5]), json!(["one-1", "one", 1.5])]);
}

#[test]
fn an_archive_is_listed_and_searched() {
    let sandbox = Sandbox::new();
    let url = format!("file://{}", sandbox.path("archive").display());
    archive_a_fleet(&sandbox, &url, &[]);
    let list = |filters: &[&str]| sandbox.run(&[&["evidence", "list", &url], filters].concat());
    let shown = list(&["--text", "NOTES.", "--user", "one"]).exits(0).stdout;
    for part in ["1.50 USD", "/one-0.zip\n    step 3, file.change: notes.txt\n", "not evidence"] {
        assert!(shown.contains(part), "{shown}");
    }
    assert_eq!(sandbox.run(&["evidence", "list", "archive"]).stdout.matches(".zip").count(), 6);
    assert!(list(&["--status", "sucess"]).exits(2).stderr.contains("succeeded"));
}

#[test]
#[ignore = "needs duckdb"]
fn duckdb_queries_a_folder_in_place() {
    let sandbox = Sandbox::new();
    let folder = sandbox.path("archive").display().to_string();
    archive_a_fleet(&sandbox, &format!("file://{folder}"), &[]);
    run_the_query(&sandbox, "", &folder);
}

#[test]
#[ignore = "needs duckdb, seaweedfs and curl"]
fn duckdb_queries_a_bucket_in_place() {
    let (sandbox, server) = (Sandbox::new(), Seaweed::start());
    server.request("PUT", "evidence", &[]).unwrap();
    archive_a_fleet(&sandbox, URL_IN_DOCS, &server.variables());
    let [id, secret, endpoint] = server.variables().map(|(_, value)| value.replace("http://", ""));
    let setup = format!(
        "LOAD '{}'; CREATE SECRET (TYPE s3, KEY_ID '{id}', SECRET '{secret}', REGION 'us-east-1',
            ENDPOINT '{endpoint}', URL_STYLE 'path', USE_SSL false);",
        std::env::var("HTTPFS").expect("HTTPFS is not set")
    );
    run_the_query(&sandbox, &setup, URL_IN_DOCS);
}

#[test]
fn a_text_in_place_of_an_archive_is_pointed_to_its_option() {
    let run = Sandbox::new().run(&["evidence", "list", "rm -rf"]).exits(2);
    assert!(run.stderr.contains("use --text"), "{}", run.stderr);
}

#[test]
fn a_huge_cell_in_the_catalogue_widens_only_its_own_row() {
    let sandbox = Sandbox::new();
    let folder = sandbox.path("archive");
    std::fs::create_dir(&folder).unwrap();
    archive_a_fleet(&sandbox, &format!("file://{}", folder.display()), &[]);
    let first = |folder: &Path| folder.read_dir().unwrap().next().unwrap().unwrap().path();
    let file = first(&first(&folder).join("catalogue"));
    let row = std::fs::read_to_string(&file).unwrap().replace("atlas", &"x".repeat(9000));
    std::fs::write(file, row).unwrap();
    let table = sandbox.run(&["evidence", "list", "archive"]).exits(0).stdout;
    assert_eq!(table.lines().filter(|line| line.len() > 1000).count(), 1);
}

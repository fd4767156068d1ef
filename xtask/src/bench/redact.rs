//! Redaction beside SHA-256, on real runs, on made-up shapes and on repetitive input.

use std::borrow::Cow;
use std::hint::black_box;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use evidence_canonical_json::{Document, Value};
use evidence_hash_chain::Digest;
use evidence_redact::Redactor;

use super::harness::{Bench, compare, figure, median};
use super::inputs::Shape;

const RUNS: usize = 9;
const MAX_EVENT_BYTES: usize = 8192;
/// The fields of a job script that carry its content.
const CONTENT: [&str; 6] = ["prompt", "text", "args", "result", "error", "summary"];
/// Near-misses of each kind of rule.
const REPEATED: [&str; 10] = [
    "a",
    "\\\\n",
    "key=",
    "password: ",
    "://a:",
    "sk-a-",
    "eyJ.",
    "curl -u ",
    "kind: Secret data: ",
    "-----END PRIVATE KEY-----\n",
];

pub(super) fn run(bench: &Bench) -> Result<()> {
    let redactor = Redactor::default();
    let first = median(1, || Ok(redactor.text("the first text", MAX_EVENT_BYTES)))?;
    figure("first use (run this group alone)", format!("{first:.1?}"));

    if let Some(reference) = &bench.reference {
        script(&redactor, "real runs", &real_runs(&reference.join("runs"))?)?;
    }
    for shape in Shape::ALL {
        script(&redactor, &format!("{shape:?}"), &shape.script(3000))?;
    }

    let time = |text: &str, max_bytes| median(RUNS, || Ok(redactor.text(text, max_bytes)));
    let megabyte = Shape::Code.text(&mut fastrand::Rng::with_seed(1), 1_000_000);
    let huge = time(&megabyte.repeat(100), MAX_EVENT_BYTES)?;
    compare("100 MB clipped to 8 KiB", huge, "1 MB", time(&megabyte, MAX_EVENT_BYTES)?);
    for unit in REPEATED {
        let repeated = |bytes: usize| time(&unit.repeat(bytes / unit.len()), usize::MAX);
        compare(&format!("1 MB of {unit:?}"), repeated(1_000_000)?, "100 kB", repeated(100_000)?);
    }
    Ok(())
}

fn real_runs(folder: &Path) -> Result<String> {
    let mut scripts = String::new();
    for entry in folder.read_dir()? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "jsonl") {
            scripts += &std::fs::read_to_string(path)?;
        }
    }
    Ok(scripts)
}

/// Redacts all the content of a script, with nothing clipped, and hashes the same bytes.
fn script(redactor: &Redactor, name: &str, script: &str) -> Result<()> {
    let steps = script.lines().map(Document::parse).collect::<Result<Vec<_>, _>>()?;
    let values = steps.iter().flat_map(|step| CONTENT.map(|field| step.root().field(field)));
    let content: Vec<(Value<'_>, Option<Cow<'_, str>>)> =
        values.filter(|value| !value.is_null()).map(|value| (value, value.as_str())).collect();
    let each = |work: &dyn Fn(Value<'_>, Option<&str>)| -> Result<Duration> {
        median(RUNS, || {
            content.iter().for_each(|(value, text)| work(*value, text.as_deref()));
            Ok(())
        })
    };
    let redacting = each(&|value, text| match text {
        Some(text) => drop(black_box(redactor.text(text, usize::MAX))),
        None => drop(black_box(redactor.json(value, usize::MAX))),
    })?;
    let hashing = each(&|value, text| {
        black_box(Digest::of(text.unwrap_or(value.source())));
    })?;
    compare(name, redacting, "SHA-256", hashing);
    Ok(())
}

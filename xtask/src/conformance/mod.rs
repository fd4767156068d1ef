//! Generates `testdata/conformance`: one small bundle or pack for each defect, and for each harmless change.
//!
//! The expected verdicts are stated beside each case. The verifier has no say in them.

mod bundle;
mod container_cases;
mod content_cases;
mod pack;
mod pack_cases;
mod proof_cases;
mod zip;

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Result, ensure};
use serde::Serialize;

use self::bundle::Change;
use crate::workspace;

/// Write the conformance suite
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Write nothing, and fail if the committed suite is out of date
    #[arg(long)]
    check: bool,
}

/// A bundle, and its entry in `expected.json`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Case {
    #[serde(skip)]
    name: &'static str,
    #[serde(skip)]
    change: Change,
    verdict: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    defect: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trust: Option<Vec<String>>,
    zip_only: bool,
}

fn pass(name: &'static str, change: Change) -> Case {
    let (defect, file, line, trust) = Default::default();
    Case { name, change, verdict: "PASS", defect, file, line, trust, zip_only: false }
}

fn fail(name: &'static str, defect: &'static str, change: Change) -> Case {
    let zip_only = matches!(change, Change::Entries(_) | Change::Zip(_));
    Case { verdict: "FAIL", defect: Some(defect), zip_only, ..pass(name, change) }
}

impl Case {
    fn in_file(self, file: &'static str) -> Self {
        Self { file: Some(file), ..self }
    }

    fn at(self, file: &'static str, line: u64) -> Self {
        Self { line: Some(line), ..self.in_file(file) }
    }

    fn trusting(self, keys: &[bundle::Key]) -> Self {
        Self { trust: Some(keys.iter().map(|key| key.id()).collect()), ..self }
    }
}

/// A JSON object with one member a line.
fn table(members: &[String]) -> Vec<u8> {
    format!("{{\n{}\n}}\n", members.join(",\n")).into_bytes()
}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        let folder = workspace::root().join("testdata/conformance");
        let mut wanted = BTreeMap::new();
        let mut lines = Vec::new();
        for case in
            [content_cases::all(), proof_cases::all(), container_cases::all()].into_iter().flatten()
        {
            let name = format!("{}/{}.zip", case.verdict.to_lowercase(), case.name);
            lines.push(format!("  \"{name}\": {}", serde_json::to_string(&case)?));
            let earlier = wanted.insert(folder.join(&name), bundle::build(&case.change)?);
            ensure!(earlier.is_none(), "two cases are called {name}");
        }
        wanted.insert(folder.join("expected.json"), table(&std::mem::take(&mut lines)));
        for mut case in pack_cases::all() {
            let name = format!("{}.zip", case.name);
            let earlier = wanted.insert(folder.join("packs").join(&name), case.build()?);
            ensure!(earlier.is_none(), "two cases are called {name}");
            lines.push(format!("  \"{name}\": {}", serde_json::to_string(&case)?));
        }
        wanted.insert(folder.join("packs/expected.json"), table(&lines));

        let shell = workspace::shell()?;
        let present = ["pass", "fail", "packs"].map(|part| shell.read_dir(folder.join(part)));
        let spare = present.into_iter().flatten().flatten().filter(|at| !wanted.contains_key(at));
        let outdated =
            wanted.iter().filter(|&(path, bytes)| fs::read(path).ok().as_ref() != Some(bytes));
        for path in spare.chain(outdated.map(|(path, _)| path.clone())) {
            ensure!(
                !self.check,
                "{} is out of date: run `cargo xtask conformance`",
                path.display()
            );
            match wanted.get(&path) {
                Some(bytes) => shell.write_file(&path, bytes)?,
                None => shell.remove_path(&path)?,
            }
        }
        Ok(())
    }
}

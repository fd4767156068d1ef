use std::collections::BTreeMap;

use evidence_verify::{Check, Defect, KeyId, Source, Verdict, Verifier};
use serde_json::{Value, json};

use crate::suite::{self, Files};

#[derive(Debug, serde::Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Expected {
    verdict: String,
    defect: Option<Value>,
    file: Option<Box<str>>,
    line: Option<u64>,
    trust: Option<Vec<KeyId>>,
    zip_only: bool,
}

fn cases() -> BTreeMap<String, Expected> {
    serde_json::from_slice(&std::fs::read(suite::path("expected.json")).unwrap()).unwrap()
}

impl Expected {
    /// The expected finding must be the first, since that is the one that the verdict line names.
    fn is_met_by(&self, verdict: &Verdict) -> bool {
        let first = verdict.findings().first();
        verdict.word() == self.verdict
            && first.map(|finding| json!(finding.defect)) == self.defect
            && first.is_none_or(|finding| {
                (self.file.is_none() || self.file == finding.file)
                    && (self.line.is_none() || self.line == finding.line)
            })
    }
}

#[test]
fn every_reader_gives_every_expected_verdict() {
    let mut wrong = Vec::new();
    for (name, expected) in cases() {
        let trust = expected.trust.clone().map(FromIterator::from_iter);
        let verifier = Verifier { trust, ..Verifier::default() };
        let path = suite::path(&name);
        let mut verdicts = vec![
            ("zip file", verifier.verify(Source::Path(&path))),
            ("zip bytes", verifier.verify(Source::Zip(&std::fs::read(&path).unwrap()))),
        ];
        if !expected.zip_only {
            let files = Files::of(&name);
            verdicts.push(("folder", verifier.verify(Source::Path(files.folder().path()))));
            verdicts.push(("memory", files.verify(&verifier)));
        }
        let unmet = verdicts.iter().filter(|(_, verdict)| !expected.is_met_by(verdict));
        wrong.extend(unmet.map(|(reader, verdict)| format!("{name} as {reader}: {verdict}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn every_defect_of_a_bundle_by_itself_has_a_case() {
    let covered: Vec<_> = cases().into_values().filter_map(|case| case.defect).collect();
    let by_itself = Defect::ALL.iter().filter(|defect| defect.check() <= Check::Proof);
    let uncovered = by_itself.filter(|defect| !covered.contains(&json!(defect)));
    assert_eq!(uncovered.collect::<Vec<_>>(), [&Defect::Unreadable]);
}

#[test]
fn the_words_for_each_failure() {
    let describe = |(name, case): (String, Expected)| {
        let verifier =
            Verifier { trust: case.trust.map(FromIterator::from_iter), ..Verifier::default() };
        let verdict = verifier.verify(Source::Path(&suite::path(&name)));
        Some(format!("{name}\n  {}\n", verdict.findings().first()?))
    };
    insta::assert_snapshot!(cases().into_iter().filter_map(describe).collect::<String>());
}

#[cfg(unix)]
#[test]
fn a_link_in_a_folder_fails_even_if_it_leads_to_the_right_bytes() {
    for name in ["REPORT.md", "manifest.json", "snapshots"] {
        let (folder, elsewhere) = (Files::honest().folder(), Files::honest().folder());
        std::fs::rename(folder.path().join(name), elsewhere.path().join("moved")).unwrap();
        std::os::unix::fs::symlink(elsewhere.path().join(name), folder.path().join(name)).unwrap();
        let verdict = Verifier::default().verify(Source::Path(folder.path()));
        assert_eq!(suite::defects(&verdict)[0], Defect::SpecialFile, "{name}");
    }
}

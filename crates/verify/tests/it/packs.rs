use std::collections::BTreeMap;

use evidence_verify::fleet::{Collection, FleetReport, Join};
use evidence_verify::{KeyId, Limits, SignedCheckpoint, Source, Verifier};
use serde_json::{Value, json};

use crate::suite::{self, Files};

#[derive(Debug, serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Expected {
    verdict: String,
    fault: Option<Value>,
    job: Option<Value>,
    standing: Option<Value>,
    trust: Vec<KeyId>,
    checkpoints: Vec<SignedCheckpoint>,
}

fn cases() -> BTreeMap<String, Expected> {
    serde_json::from_slice(&std::fs::read(suite::path("packs/expected.json")).unwrap()).unwrap()
}

fn bytes_of(name: &str) -> Vec<u8> {
    std::fs::read(suite::path("packs").join(name)).unwrap()
}

impl Expected {
    fn check(&self, pack: Option<Collection<'_>>) -> FleetReport {
        let mut verifier =
            Verifier { trust: Some(self.trust.iter().copied().collect()), ..Verifier::default() };
        verifier.anchors.checkpoints.extend(self.checkpoints.clone());
        pack.unwrap().check(&verifier, |verifier, bundle| (verifier.verify(bundle), ()), |_, _| {})
    }

    fn check_zip(&self, bytes: &[u8]) -> FleetReport {
        self.check(Collection::of_zip("pack", bytes, &Limits::default()))
    }

    fn is_met_by(&self, report: &FleetReport) -> bool {
        let (first, named) = (report.problems.first(), report.gateways[0].named.first());
        let job = first.map_or(named.map(|job| &job.job_id), |first| first.job_id.as_ref());
        report.word() == self.verdict
            && first.map(|problem| json!(problem.fault)) == self.fault
            && job.map(|job| json!(job)) == self.job
            && named.filter(|_| report.ok).map(|job| json!(job.standing)) == self.standing
            && report.checkpoint_to_keep().is_some() == (self.verdict != "FAIL")
    }
}

#[test]
fn every_reader_gives_every_expected_verdict() {
    let (mut wrong, limits) = (Vec::new(), Limits::default());
    for (name, expected) in cases() {
        let in_suite = format!("packs/{name}");
        let mut reports = vec![
            ("zip file", expected.check(Collection::at(&suite::path(&in_suite), &limits))),
            ("zip bytes", expected.check_zip(&bytes_of(&name))),
        ];
        if name != "name-twice.zip" {
            let files = Files::of(&in_suite);
            reports
                .push(("folder", expected.check(Collection::at(files.folder().path(), &limits))));
            reports.push(("zipped again", expected.check_zip(&files.deflated())));
        }
        let unmet = reports.iter().filter(|(_, report)| !expected.is_met_by(report));
        wrong.extend(
            unmet.map(|(reader, it)| format!("{name} as {reader}: {it} {:?}", it.problems)),
        );
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_words_for_each_pack() {
    let describe = |(name, expected): (String, Expected)| {
        let report = expected.check_zip(&bytes_of(&name));
        let first = report.problems.first().map(ToString::to_string);
        let unchecked = report.not_checked.iter().map(ToString::to_string);
        let verdict = report.problems.is_empty().then(|| report.to_string());
        let lines =
            first.into_iter().chain(unchecked).chain(report.gateways[0].notes()).chain(verdict);
        format!("{name}\n{}", lines.map(|line| format!("  {line}\n")).collect::<String>())
    };
    insta::assert_snapshot!(cases().into_iter().map(describe).collect::<String>());
}

#[test]
fn a_period_is_vouched_for_only_between_the_last_pack_and_a_later_checkpoint() {
    let (mut expected, pack) = (cases().remove("honest.zip").unwrap(), bytes_of("honest.zip"));
    let outcome =
        |report: &FleetReport| report.packs().map(|it| (it.join, it.under_held_checkpoint)).next();
    let report = expected.check_zip(&pack);
    assert_eq!(outcome(&report), Some((Join::Joined, false)));
    expected.checkpoints = vec![report.checkpoint_to_keep().unwrap().clone()];
    assert_eq!(outcome(&expected.check_zip(&pack)), Some((Join::SameHistory, false)));
    expected.checkpoints.extend(cases().remove("honest.zip").unwrap().checkpoints);
    assert_eq!(outcome(&expected.check_zip(&pack)), Some((Join::Joined, true)));
}

#[test]
fn no_changed_byte_of_a_packs_files_passes() {
    let (expected, honest) = (cases().remove("honest.zip").unwrap(), Files::of("packs/honest.zip"));
    for (name, bytes) in honest.0.iter().filter(|(name, _)| !name.ends_with(".zip")) {
        for at in (0..bytes.len()).step_by(1 + bytes.len() / 12) {
            let mut changed = bytes.clone();
            changed[at] ^= 1;
            let report = expected.check_zip(&honest.clone().with(name, changed).deflated());
            assert_eq!(report.word(), "FAIL", "{name} at {at}");
        }
    }
}

#[test]
fn a_bundle_and_a_pack_are_never_taken_for_each_other() {
    let limits = Limits::default();
    let bundle = Files::honest().with("evidence-pack/jobs/2027-02-02/early.zip", "");
    assert!(Collection::of_zip("", &bundle.deflated(), &limits).is_none());
    let mut bundle = bundle;
    bundle.0.remove("manifest.json");
    assert!(Collection::at(bundle.folder().path(), &limits).is_none());
    let verdict = Verifier::default().verify(Source::Zip(&bytes_of("honest.zip")));
    assert!(!verdict.passed() && verdict.reason().contains("it is a pack"), "{verdict}");
}

#[test]
fn a_pack_whose_folder_is_renamed_does_not_pass_as_an_archive() {
    let name = "overlapping-periods.zip";
    let (expected, files) = (cases().remove(name).unwrap(), Files::of(&format!("packs/{name}")));
    let kept = files.0.into_iter().filter(|(name, _)| !name.ends_with("deploy.zip"));
    let renamed = Files(
        kept.map(|(name, bytes)| (name.replace("evidence-pack", "gateway"), bytes)).collect(),
    );
    let report = expected.check(Collection::at(renamed.folder().path(), &Limits::default()));
    assert!(!report.ok && report.problems[0].reason.contains("if it is a pack"), "{report:?}");
}

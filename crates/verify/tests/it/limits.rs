use evidence_verify::{Check, Defect, Finding, Limits, Note, Source, Verifier};

use crate::suite::{Files, LOG, defects};

fn within(change: impl FnOnce(&mut Limits)) -> Verifier {
    let mut verifier = Verifier::default();
    change(&mut verifier.limits);
    verifier
}

#[test]
fn each_limit_admits_exactly_its_value() {
    let files = Files::honest();
    let (zip, folder) = (files.deflated(), files.folder());
    let longest_line = files.log().lines().map(str::len).max().unwrap();
    let total = files.0.values().map(Vec::len).sum();
    type Set = fn(&mut Limits, usize);
    let limits: [(&str, usize, Set); 4] = [
        ("manifest bytes", files.0["manifest.json"].len(), |at, n| at.manifest_bytes = n as u64),
        ("line bytes", longest_line, |at, n| at.line_bytes = n as u64),
        ("total bytes", total, |at, n| at.total_bytes = n as u64),
        ("nesting", 4, |at, n| at.nesting = n),
    ];
    for (name, needed, set) in limits {
        for source in [Source::Zip(&zip), Source::Path(folder.path())] {
            assert!(within(|limits| set(limits, needed)).verify(source).passed(), "{name}");
            let verdict = within(|limits| set(limits, needed - 1)).verify(source);
            assert_eq!(defects(&verdict)[0], Defect::OverLimit, "{name}");
            assert_eq!(verdict.findings()[0].detail.as_deref(), Some(name));
        }
    }
    assert!(within(|limits| limits.entries = 6).verify(Source::Zip(&zip)).passed());
    let few = within(|limits| limits.entries = 5);
    let sources = [Source::Zip(&zip), Source::Path(folder.path())];
    for verdict in sources.map(|source| few.verify(source)).into_iter().chain([files.verify(&few)])
    {
        assert_eq!(defects(&verdict), [Defect::OverLimit]);
    }
}

#[test]
fn a_small_text_of_very_many_values_is_refused() {
    let line = format!("[{}0]\n", "0,".repeat(1000));
    for file in ["manifest.json", LOG] {
        let verdict = Files::honest().with(file, &*line).verify(&within(|at| at.values = 1000));
        let is_refusal = |found: &Finding| found.detail.as_deref() == Some("values");
        assert!(verdict.findings().iter().any(is_refusal), "{verdict}");
    }
}

#[test]
fn a_flood_of_bad_lines_is_given_up() {
    let zip = Files::honest().with(LOG, "\n".repeat(4 << 20)).deflated();
    let verdict = within(|limits| limits.findings = 3).verify(Source::Zip(&zip));
    assert_eq!((verdict.findings().len(), verdict.events()), (3, 3));
    assert!(verdict.notes().contains(&Note::MoreFindings));
    assert_eq!(verdict.check(Check::Snapshots), Some(false), "an unfinished check has not passed");
}

#[test]
fn a_limit_of_no_findings_still_fails() {
    let files = Files::honest().with("extra", "");
    assert_eq!(defects(&files.verify(&within(|at| at.findings = 0))), [Defect::UnlistedFile]);
}

#[test]
fn a_finding_quotes_little_and_nothing_that_a_terminal_would_obey() {
    let name = format!("\u{1b}[2J\u{202e}{}", "x".repeat(4000));
    let verdict = Files::honest().with(&name, "").verify(&Verifier::default());
    for text in [verdict.to_string(), verdict.findings()[0].to_string()] {
        assert!(text.len() < 500 && text.contains(r"\u{1b}[2J\u{202e}xx"), "{text}");
    }
}

#[test]
fn snapshots_beyond_the_default_total_must_be_backed_by_the_zips_own_bytes() {
    let (zeros, names) =
        (vec![0; 2 << 20], Vec::from_iter((0..600).map(|n| format!("snapshots/objects/{n}"))));
    let is_refused = |verifier: &Verifier, names: &[String]| {
        let mut files = Vec::from_iter(names.iter().map(|name| (&**name, &*zeros)));
        files.push(("manifest.json", b"{}"));
        defects(&verifier.verify(Source::Files(&files))) == [Defect::OverLimit]
    };
    let others = Vec::from_iter(names.iter().map(|name| name.replace("objects", "other")));
    assert!(!is_refused(&Verifier::default(), &names));
    assert!(is_refused(&Verifier::default(), &others));
    assert!(is_refused(&within(|limits| limits.total_bytes += 1), &names));

    // Small entries that each claim to inflate to 2 MiB.
    let small = "x".repeat(0x1234);
    let mut zip =
        names.iter().fold(Files::honest(), |files, name| files.with(name, &*small)).deflated();
    for at in 0..zip.len() - 4 {
        if zip[at..at + 4] == 0x1234_u32.to_le_bytes() {
            zip[at..at + 4].copy_from_slice(&(2_u32 << 20).to_le_bytes());
        }
    }
    assert_eq!(defects(&Verifier::default().verify(Source::Zip(&zip))), [Defect::OverLimit]);
}

//! A browser has no flags, folders or certificates, so some of the verifier's advice is replaced.

use evidence_verify::Defect;

const ADVICE: [(Defect, &str); 6] = [
    (Defect::OverLimit, "The limits are fixed here. Ask the operator why the bundle is so large."),
    (Defect::NotAZip, "Choose the zip of a bundle or a pack."),
    (Defect::ZipUnsupported, "Ask for the zip as it was exported."),
    (Defect::JarFile, "Ask for the zip as it was exported."),
    (Defect::SeveralBundles, "Ask for a zip of each, and choose them all."),
    (Defect::UndatedKey, "Timestamps are not checked here, so a key with an end is never trusted."),
];

/// A problem of a bundle or a pack as the command words it, with advice that can be followed here.
pub(crate) fn problem(problem: &impl ToString) -> String {
    ADVICE.iter().fold(problem.to_string(), |text, (defect, advice)| match defect.advice() {
        Some(usual) => text.replace(usual, advice),
        None => text,
    })
}

//! A browser has no flags, folders or certificates, so some of the verifier's advice is replaced.

use evidence_verify::{Defect, Finding};

/// A finding as the command words it, with advice that can be followed on the page.
pub(crate) fn problem(finding: &Finding) -> String {
    let advice = match finding.defect {
        Defect::OverLimit => {
            "The limits are fixed here. Ask the operator why the bundle is so large."
        }
        Defect::NotAZip => "Choose the zip of a bundle or a pack.",
        Defect::ZipUnsupported | Defect::JarFile => "Ask for the zip as it was exported.",
        Defect::SeveralBundles => "Ask for a zip of each, and choose them all.",
        Defect::UndatedKey => {
            "Timestamps are not checked here, so a key with an end is never trusted."
        }
        _ => return finding.to_string(),
    };
    let text = finding.to_string();
    let usual = finding.defect.advice().and_then(|usual| text.strip_suffix(usual));
    usual.map_or(text.clone(), |fault| format!("{fault}{advice}"))
}

use evidence_bundle_format::{Body, Decision};
use evidence_canonical_json::Text;

use crate::words;

/// A yes or no from a policy, a person or the loop guard.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ruling {
    /// Its step.
    pub step: usize,
    /// `permission`, `approval` or `loop guard`.
    pub source: &'static str,
    /// `allowed`, `denied`, `stopped`, or `unclear` for a word that the format does not have.
    pub answer: &'static str,
    /// Whether it was a denial or a stop.
    pub refused: bool,
    /// The tool and its target or arguments, or what the loop guard saw.
    pub subject: String,
    /// The rule, the approver and the reason.
    pub grounds: String,
}

impl Ruling {
    /// Whether it refused something, or may have.
    pub fn is_notable(&self) -> bool {
        self.answer != "allowed"
    }

    /// What it was about and why, in brief. It is still untrusted.
    pub(crate) fn on_one_line(&self) -> String {
        let [subject, grounds] = [&self.subject, &self.grounds].map(|text| words::brief(text));
        if grounds.is_empty() { subject } else { format!("{subject} ({grounds})") }
    }

    /// The ruling of an event, if it is one.
    pub(crate) fn read(step: usize, body: Body<'_>) -> Option<Self> {
        let (source, subject, grounds) = match body {
            Body::Permission(it) => {
                ("permission", [it.tool(), it.target()], [("rule ", it.rule()), ("", it.reason())])
            }
            Body::Approval(it) => {
                ("approval", [it.tool(), None], [("by ", it.approver()), ("rule ", it.rule_id())])
            }
            Body::LoopGuard(it) => {
                ("loop guard", [it.summary(), None], [("", it.reason()), ("", None)])
            }
            _ => return None,
        };
        let word = match body {
            Body::Permission(it) => it.decision(),
            Body::Approval(it) => it.decision(),
            _ => None,
        };
        let said = match body {
            Body::Approval(it) => Some(it.answer().stored()).filter(|answer| !answer.is_null()),
            _ => None,
        };
        let said = said.map(|answer| words::brief(&words::plain(answer)).into());
        let word = word.filter(|_| body.decision().is_none());
        let (answer, refused) = match body.decision() {
            Some(Decision::Allow) => ("allowed", false),
            Some(Decision::Deny) => ("denied", true),
            None if matches!(body, Body::LoopGuard(_)) => ("stopped", true),
            None => ("unclear", false),
        };
        let subject = Vec::from_iter(subject.iter().flatten().map(Text::as_str)).join(": ");
        let grounds =
            [("the answer was: ", word)].into_iter().chain(grounds).chain([("answered ", said)]);
        let grounds = grounds.filter_map(|(label, text)| Some(format!("{label}{}", text?)));
        Some(Self {
            step,
            source,
            answer,
            refused,
            subject,
            grounds: Vec::from_iter(grounds).join("; "),
        })
    }
}

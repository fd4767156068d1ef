use crate::Body;
use crate::words::{has, parts};

const ALLOWING: &str = "allow allowed approve approved accept accepted permit permitted grant granted \
    confirm confirmed authorize authorized authorise authorised proceed yes y ok";
const DENYING: &str = "deny denied reject rejected decline declined refuse refused block blocked \
    disallow disallowed forbid forbidden disapprove disapproved veto vetoed no n";
/// Words that say for how long an answer holds, or who gave it, and so leave its meaning alone.
const QUALIFIERS: &str = "once always all for this the session run call tool server permanently \
    auto by user policy rule";

/// Whether something may happen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decision {
    /// It may.
    Allow,
    /// It may not. The recorder also writes a denial to the audit log.
    Deny,
}

impl Decision {
    /// What a recorded word means, such as `Approved`, `allow-once` or `reject_always`. The recorder
    /// and every reader go by this. A word that is not known is neither answer.
    pub fn named(word: &str) -> Option<Self> {
        let mut answers =
            parts(word).into_iter().filter(|part| !has(QUALIFIERS, part)).map(|part| {
                let lists = [(ALLOWING, Self::Allow), (DENYING, Self::Deny)];
                lists.into_iter().find_map(|(list, answer)| has(list, &part).then_some(answer))
            });
        let first = answers.next()??;
        answers.all(|answer| answer == Some(first)).then_some(first)
    }

    /// The format's word for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Deny => "deny",
        }
    }
}

impl Body<'_> {
    /// The answer of a permission or an approval, if its word is a known one.
    pub fn decision(self) -> Option<Decision> {
        match self {
            Self::Permission(permission) => Decision::named(&permission.decision()?),
            Self::Approval(approval) => Decision::named(&approval.decision()?),
            _ => None,
        }
    }
}

use crate::Body;

/// Whether something may happen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decision {
    /// It may.
    Allow,
    /// It may not. The recorder also writes a denial to the audit log.
    Deny,
}

impl Decision {
    /// What a recorded word means. The recorder and every reader go by this.
    pub fn named(word: &str) -> Option<Self> {
        [Self::Allow, Self::Deny].into_iter().find(|decision| decision.name() == word)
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

//! The links from a job to its session, its parent, its children and its bundle.

use evidence_bundle_format::{JobId, printable};
use evidence_replay::Inspection;
use evidence_store::StoredJob;
use maud::{Markup, html};

use super::{bar, list_href};
use crate::{Access, Scope};

/// The list of jobs has the others.
const MOST_CHILDREN: usize = 8;

pub(crate) struct Around<'a> {
    pub(crate) job: &'a StoredJob,
    pub(crate) inspection: &'a Inspection,
    /// The children in any session, or `None` if they are not known.
    pub(crate) children: Option<&'a [JobId]>,
    pub(crate) access: &'a Access,
    pub(crate) is_standalone: bool,
}

impl Around<'_> {
    /// Links among jobs are relative, since a host may nest the routes.
    pub(crate) fn links(&self) -> Markup {
        let (id, summary) = (self.job.id(), &self.inspection.replay().account().summary);
        let is_seen = |id: &JobId| self.access.sees_job(&self.job.store().job(id.clone()));
        let link = |id: &JobId| html! { a href={ "./" (id) } { (id) } };
        let parent = summary.parent_job_id.as_ref().and_then(|id| id.parse().ok()).filter(is_seen);
        let children = self.children.unwrap_or_default().iter().filter(|id| is_seen(id));
        let children: Vec<_> = children.take(MOST_CHILDREN + 1).collect();
        let has_more = self.children.is_none() || children.len() > MOST_CHILDREN;
        let session =
            summary.session_key.as_deref().filter(|key| self.is_standalone && !key.is_empty());
        html! {
            @if self.is_standalone { (bar()) }
            nav.around aria-label="Around this job" {
                a.skip href="#steps" { "Skip to the steps" }
                @if let Some(session) = session {
                    p { "Session " a href=(list_href([("session", session)])) { bdi { (printable(session)) } } }
                }
                @if let Some(parent) = parent { p { "Parent " (link(&parent)) } }
                @if has_more || !children.is_empty() {
                    p {
                        "Children"
                        @for child in children.iter().take(MOST_CHILDREN) { " " (link(child)) }
                        @if has_more && self.is_standalone { " " a href=(list_href([("parent", id.as_str())])) { "List them all" } }
                        @else if has_more { " (not all are shown)" }
                    }
                }
                @if self.access.scope == Scope::Admin && self.inspection.verdict().passed() {
                    a.button href={ "../api/jobs/" (id) "/evidence/bundle" } { "Download bundle" }
                }
            }
        }
    }
}

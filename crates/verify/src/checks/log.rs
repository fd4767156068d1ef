//! Checks 1 and 2: the log's chain, its shape as one whole job, and the manifest's account of it.

use evidence_bundle_format::{
    Event, EventKind, JobId, Line, LogFault, LogFollower, Manifest, layout,
};
use evidence_canonical_json::{Parser, Text};

use super::lines;
use crate::finding::Report;
use crate::{Check, Defect, Finding};

/// The fields of `job.start` that the manifest repeats.
const IDENTITY: [&str; 4] = ["agent", "sessionKey", "kind", "startedAt"];

/// The check of a log, as far as it has got. A verdict keeps it, so that it can go on later.
#[derive(Debug, Clone, Default)]
pub(crate) struct LogCheck {
    pub(crate) follower: LogFollower,
    /// The first line at which the chain breaks, from 0.
    pub(crate) first_break: Option<u64>,
    /// Which of [`IDENTITY`] `job.start` has, if only as null.
    identity_stated: [bool; 4],
    /// Its name in the bundle, if it is a linked job's.
    linked_file: Option<String>,
}

impl LogCheck {
    pub(super) fn of_job(job_id: &str) -> Self {
        Self { follower: LogFollower::of_job(job_id), ..Self::default() }
    }

    pub(super) fn of_linked_job(job_id: &JobId, file: &str) -> Self {
        Self { linked_file: Some(file.to_owned()), ..Self::of_job(job_id.as_str()) }
    }

    /// Checks the next line, and gives its event if it is one at all.
    pub(super) fn follow<'a>(
        &mut self,
        parser: &'a mut Parser,
        line: Line<'a>,
        report: &mut Report,
    ) -> Option<Event<'a>> {
        let before = self.follower.facts().count;
        let mut add = |finding: Finding| {
            if !matches!(finding.defect, Defect::WrongJobId | Defect::MisplacedEvent) {
                self.first_break.get_or_insert(before);
            }
            report.add(
                finding
                    .in_file(self.linked_file.as_deref().unwrap_or(layout::EVENTS))
                    .at_line(before + 1),
            );
        };
        let Ok(event) = read_event(parser, line).map_err(&mut add) else {
            self.follower.skip_line();
            return None;
        };
        self.follower.follow(&event).into_iter().map(finding).for_each(add);
        if event.kind == EventKind::JobStart {
            self.identity_stated = IDENTITY.map(|name| event.data.get(name).is_some());
        }
        Some(event)
    }

    /// Checks the manifest against the whole log. A field that the log does not state is removed
    /// from the manifest and listed in `unsigned`, so that nobody shows it as fact.
    pub(super) fn compare(
        &self,
        manifest: &mut Manifest,
        unsigned: &mut Vec<String>,
        report: &mut Report,
    ) {
        let facts = self.follower.facts();
        if facts.count == 0 {
            return report.add(Defect::NoLog.in_file(layout::EVENTS));
        }
        let events = manifest.events;
        let last_line = |defect: Defect| defect.in_file(layout::EVENTS).at_line(facts.count);
        report.compare(events.count, facts.count, || Defect::WrongCount.in_file(layout::EVENTS));
        report.compare(events.root, facts.root(), || last_line(Defect::WrongRoot));

        let disagrees = |field| Defect::ManifestDisagrees.in_file(layout::MANIFEST).because(field);
        report
            .compare(facts.gaps.is_truncated(), events.truncated, || disagrees("events.truncated"));
        let mut compare = |field, logged: Option<&Text>, claimed: Option<&Text>| {
            if logged != claimed {
                report.add(disagrees(field).comparing(shown(logged), shown(claimed)));
            }
        };
        let logged = [&facts.agent, &facts.session_key, &facts.kind, &facts.started_at];
        let Manifest { agent, session_key, kind, started_at, .. } = manifest;
        for (index, claimed) in [agent, session_key, kind, started_at].into_iter().enumerate() {
            if self.identity_stated[index] {
                compare(IDENTITY[index], logged[index].as_ref(), claimed.as_ref());
            } else if claimed.take().is_some() {
                unsigned.push(IDENTITY[index].to_owned());
            }
        }
        if !self.follower.has_ended() {
            return report.add(last_line(Defect::NoJobEnd));
        }
        compare("status", facts.status.as_ref(), Some(&manifest.status));
        if facts.ended_at.is_some() {
            compare("endedAt", facts.ended_at.as_ref(), Some(&manifest.ended_at));
        }
        report.finish(Check::Root);
    }
}

fn read_event<'a>(parser: &'a mut Parser, line: Line<'a>) -> Result<Event<'a>, Finding> {
    let json = lines::parse(parser, line.bytes, Defect::MalformedEvent)?;
    if !line.is_ended {
        return Err(Defect::MalformedEvent.because("no newline ends it"));
    }
    Event::read(json).map_err(|error| Defect::MalformedEvent.because(error))
}

fn finding(fault: LogFault) -> Finding {
    let of = Finding::from;
    match fault {
        LogFault::Seq { expected, found } => of(Defect::WrongSeq).comparing(expected, found),
        LogFault::Prev { expected, found } => of(Defect::WrongPrev).comparing(expected, found),
        LogFault::Hash { expected, found } => of(Defect::WrongHash).comparing(expected, found),
        LogFault::JobId { expected, found } => of(Defect::WrongJobId).comparing(expected, found),
        LogFault::Order { expected, found } => {
            of(Defect::MisplacedEvent).comparing(expected, found)
        }
    }
}

fn shown(text: Option<&Text>) -> String {
    text.map_or_else(|| "null".to_owned(), |text| format!("\"{text}\""))
}

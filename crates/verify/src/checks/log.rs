//! Checks 1 and 2: the log's chain, its shape as one whole job, and the manifest's account of it.

use evidence_bundle_format::{ChainBreak, Event, EventKind, JobFacts, LogChain, Manifest, layout};
use evidence_canonical_json::{Parser, Text};

use super::lines::{self, Line};
use crate::finding::Report;
use crate::{Check, Defect, Finding, Limits};

/// The fields of `job.start` that the manifest repeats.
const IDENTITY: [&str; 4] = ["agent", "sessionKey", "kind", "startedAt"];

/// What a verdict keeps of the log.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct LogSummary {
    pub(crate) lines: u64,
    pub(crate) first_break: Option<u64>,
    pub(crate) truncated: bool,
    pub(crate) ended: bool,
    pub(crate) interrupted: bool,
    pub(crate) steps_lost: bool,
}

pub(super) struct Log {
    parser: Parser,
    chain: LogChain,
    /// The manifest's, or without one the first line's.
    job_id: Option<String>,
    facts: JobFacts,
    /// Which of [`IDENTITY`] `job.start` has, if only as null.
    identity_stated: [bool; 4],
    /// The kind of the line before, unless that line was no event.
    previous: Option<EventKind>,
    pub(super) summary: LogSummary,
}

impl Log {
    pub(super) fn new(job_id: Option<&str>, limits: &Limits) -> Self {
        Self {
            parser: limits.parser(),
            chain: LogChain::default(),
            job_id: job_id.map(str::to_owned),
            facts: JobFacts::default(),
            identity_stated: [false; 4],
            previous: None,
            summary: LogSummary::default(),
        }
    }

    /// Checks the next line and, if it is an event at all, hands it on.
    pub(super) fn follow(
        &mut self,
        line: Line<'_>,
        report: &mut Report,
        hand_on: impl FnOnce(&Event<'_>, &mut Report),
    ) {
        let here = |finding: Finding| finding.in_file(layout::EVENTS).at_line(line.number);
        self.summary.lines = line.number;
        let mut broken = |finding| {
            self.summary.first_break.get_or_insert(line.number - 1);
            report.add(here(finding));
        };
        let event = match read_event(&mut self.parser, line) {
            Ok(event) => event,
            Err(finding) => return broken(finding),
        };
        if let Err(fault) = self.chain.follow(&event) {
            broken(chain_finding(fault));
        }

        let job_id = self.job_id.get_or_insert_with(|| event.job_id.to_string());
        report.compare(job_id.as_str(), &event.job_id, || here(Defect::WrongJobId.into()));
        if let Some(expected) = expected_instead(line.number, self.previous, event.kind) {
            let finding = Finding::from(Defect::MisplacedEvent);
            report.add(here(finding.comparing(expected, &event.type_name)));
        }
        self.previous = Some(event.kind);
        self.facts.observe(&event);
        self.summary.truncated = self.facts.truncated;
        self.summary.ended = event.kind == EventKind::JobEnd;
        if self.summary.ended {
            let is_counted = |name| event.data.field(name).as_u64() > Some(0);
            self.summary.steps_lost = ["badLines", "lostEvents"].into_iter().any(is_counted);
            self.summary.interrupted = event.data.field("interrupted").is_true();
        } else if event.kind == EventKind::JobStart {
            self.identity_stated = IDENTITY.map(|name| event.data.get(name).is_some());
        }
        hand_on(&event, report);
    }

    /// Holds the manifest against the whole log. A field of which the log says nothing is moved
    /// from the manifest to the names of the `unsigned`, so that nobody shows it as fact.
    pub(super) fn compare(
        &self,
        manifest: &mut Manifest,
        unsigned: &mut Vec<String>,
        report: &mut Report,
    ) {
        let Self { facts, summary, .. } = self;
        if summary.lines == 0 {
            return report.add(Defect::NoLog.in_file(layout::EVENTS));
        }
        let events = manifest.events;
        let last_line = |defect: Defect| defect.in_file(layout::EVENTS).at_line(summary.lines);
        report.compare(events.count, summary.lines, || Defect::WrongCount.in_file(layout::EVENTS));
        report.compare(events.root, self.chain.root(), || last_line(Defect::WrongRoot));

        let disagrees = |field| Defect::ManifestDisagrees.in_file(layout::MANIFEST).because(field);
        report.compare(facts.truncated, events.truncated, || disagrees("events.truncated"));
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
        if !summary.ended {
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

fn chain_finding(fault: ChainBreak) -> Finding {
    match fault {
        ChainBreak::Seq { expected, found } => {
            Finding::from(Defect::WrongSeq).comparing(expected, found)
        }
        ChainBreak::Prev { expected, found } => {
            Finding::from(Defect::WrongPrev).comparing(expected, found)
        }
        ChainBreak::Hash { expected, found } => {
            Finding::from(Defect::WrongHash).comparing(expected, found)
        }
    }
}

/// What should stand on this line, if an event of this kind may not.
fn expected_instead(
    line: u64,
    previous: Option<EventKind>,
    kind: EventKind,
) -> Option<&'static str> {
    match (previous, kind) {
        _ if line == 1 => (kind != EventKind::JobStart).then_some("job.start"),
        (Some(EventKind::JobEnd), _) => Some("nothing after job.end"),
        (Some(_), EventKind::JobStart) => Some("job.start only once"),
        (_, EventKind::JobEnd) => None,
        (Some(EventKind::Truncated), _) => Some("job.end after truncated"),
        _ => None,
    }
}

fn shown(text: Option<&Text>) -> String {
    text.map_or_else(|| "null".to_owned(), |text| format!("\"{text}\""))
}

use evidence_bundle_format::schema::{Dropped, JobEnd};
use evidence_bundle_format::{EventKind, FromJson, Gaps};
use evidence_canonical_json::Document;

use crate::words::{self, count};

/// The data of `job.end`, kept after its line has gone.
#[derive(Debug, Clone, Default)]
pub(crate) struct Ending(pub(crate) Option<Document<'static>>);

impl Ending {
    pub(crate) fn view(&self) -> Option<JobEnd<'_>> {
        JobEnd::from_json(self.0.as_ref()?.root())
    }
}

/// What a log admits that it lacks. No recorded text goes into these sentences.
pub(crate) fn gaps_in_words(
    gaps: Gaps,
    capped_at: Option<usize>,
    end: Option<JobEnd<'_>>,
) -> Option<String> {
    let counted = |lost, noun| (lost > 0).then(|| count(lost, noun));
    let interrupted = "The job was interrupted and closed afterwards, so its last steps may be \
                       missing and its end time is that of the closing.";
    let abandoned = "The job's recorder is gone, so its last steps may be missing.";
    let sentences = [
        capped_at.map(|step| {
            format!("The log reached its size cap at step {step}. What the job did after that is not in this record.")
        }),
        end.and_then(|end| Some(format!("Left out after the cap: {}.", dropped(end.dropped()?)?))),
        gaps.interrupted.then(|| if end.is_some() { interrupted } else { abandoned }.to_owned()),
        counted(gaps.torn_bytes, "byte")
            .map(|bytes| format!("A half-written last line of {bytes} was set aside.")),
        counted(gaps.bad_lines, "line")
            .map(|lines| format!("The recorder could not read {lines} of its input.")),
        counted(gaps.lost_events, "event")
            .map(|events| format!("The recorder could not write {events}.")),
        counted(gaps.missed_steps, "step").map(|steps| format!("The host missed {steps}.")),
        counted(gaps.uncounted_gaps, "gap")
            .map(|gaps| format!("The host admits {gaps} of unknown size.")),
    ];
    sentences.into_iter().flatten().reduce(|all, next| format!("{all} {next}"))
}

fn dropped(dropped: Dropped<'_>) -> Option<String> {
    let by_kind = dropped.events().into_iter();
    let events =
        words::nonzero(by_kind.map(|(kind, count)| (count, EventKind::named(&kind).name())))?;
    Some(match dropped.denials() {
        None | Some(0) => events,
        Some(denials) => format!("{events}; among them {}", count(denials, "denial")),
    })
}

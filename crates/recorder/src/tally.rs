//! What `job.end` says of a job as a whole. It counts events that a cap left out, too.

use std::collections::{BTreeMap, HashMap};

use evidence_bundle_format::schema::{IfSome, build};
use evidence_bundle_format::{Body, EventKind, Gaps};

use crate::cost::{ModelTotal, Spend};
use crate::redacted::Label;

#[derive(Debug, Default)]
pub(crate) struct Tally {
    pub(crate) turns: u64,
    pub(crate) tool_calls: u64,
    pub(crate) gaps: Gaps,
    /// One for each model, in order of first use.
    pub(crate) spends: Vec<ModelTotal>,
    spend_of_model: HashMap<(Option<Label>, Option<Label>), usize>,
    dropped: BTreeMap<&'static str, u64>,
    dropped_denials: u64,
}

impl Tally {
    /// Counts an event that was drafted earlier.
    pub(crate) fn recall(&mut self, body: Body<'_>, default: &Spend) {
        match body {
            Body::ModelTurn(turn) => {
                let spend = Spend::recalled(turn.provider(), turn.model());
                self.count_turn(
                    Spend { usage: turn.usage().unwrap_or_default(), ..spend },
                    default,
                );
            }
            Body::ToolCall(_) => self.tool_calls += 1,
            _ => {}
        }
    }

    /// `default` has the model of a turn that names none.
    pub(crate) fn count_turn(&mut self, spend: Spend, default: &Spend) {
        let provider = spend.provider.or_else(|| default.provider.clone());
        let spend =
            Spend { provider, model: spend.model.or_else(|| default.model.clone()), ..spend };
        self.turns += 1;
        let model = (spend.provider.clone(), spend.model.clone());
        let index = *self.spend_of_model.entry(model).or_insert(self.spends.len());
        match self.spends.get_mut(index) {
            Some(total) => total.add(spend.usage),
            None => self.spends.push(spend.into()),
        }
    }

    pub(crate) fn dropped(&self) -> u64 {
        self.dropped.values().sum()
    }

    pub(crate) fn count_dropped(&mut self, kind: EventKind, is_denial: bool) {
        *self.dropped.entry(kind.name()).or_default() += 1;
        self.dropped_denials += u64::from(is_denial);
    }

    /// Adds the fields that admit what the log lacks. A complete log has none of them.
    pub(crate) fn admit_gaps(&self, end: build::JobEnd) -> build::JobEnd {
        let dropped =
            build::Dropped::default().events(self.dropped.clone()).denials(self.dropped_denials);
        let Gaps { lost_events, bad_lines, missed_steps, uncounted_gaps, .. } = self.gaps;
        let missed = build::Missed::default().steps(missed_steps).uncounted_gaps(uncounted_gaps);
        end.dropped(IfSome((!self.dropped.is_empty()).then_some(dropped)))
            .lost_events(IfSome::any(lost_events))
            .bad_lines(IfSome::any(bad_lines))
            .missed(IfSome((missed_steps > 0 || uncounted_gaps > 0).then_some(missed)))
    }
}

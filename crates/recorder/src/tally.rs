//! What `job.end` says of a job as a whole. It counts events that a cap left out, too.

use std::collections::{BTreeMap, HashMap};

use evidence_bundle_format::EventKind;

use crate::cost::Spend;
use crate::data::Data;

#[derive(Debug, Default)]
pub(crate) struct Tally {
    pub(crate) turns: u64,
    pub(crate) tool_calls: u64,
    /// Events whose write failed.
    pub(crate) lost: u64,
    /// Lines of a script that were no step.
    pub(crate) bad_lines: u64,
    /// One for each model, in order of first use.
    pub(crate) spends: Vec<Spend>,
    spend_of_model: HashMap<(Option<String>, Option<String>), usize>,
    dropped: BTreeMap<EventKind, u64>,
    dropped_denials: u64,
}

impl Tally {
    pub(crate) fn count_turn(&mut self, spend: Spend) {
        self.turns += 1;
        let model = (spend.provider.clone(), spend.model.clone());
        let index = *self.spend_of_model.entry(model).or_insert(self.spends.len());
        match self.spends.get_mut(index) {
            Some(sum) => {
                sum.input = sum.input.saturating_add(spend.input);
                sum.output = sum.output.saturating_add(spend.output);
            }
            None => self.spends.push(spend),
        }
    }

    pub(crate) fn count_dropped(&mut self, kind: EventKind, is_denial: bool) {
        *self.dropped.entry(kind).or_default() += 1;
        self.dropped_denials += u64::from(is_denial);
    }

    /// The fields that admit what the log lacks. A complete log has none of them.
    pub(crate) fn gaps(&self) -> Data {
        let dropped = (!self.dropped.is_empty()).then(|| {
            let events = self
                .dropped
                .iter()
                .fold(Data::default(), |data, (kind, count)| data.with(kind.name(), *count));
            Data::default().with("events", events).with("denials", self.dropped_denials)
        });
        let if_any = |count| (count > 0).then_some(count);
        Data::default()
            .with_some("dropped", dropped)
            .with_some("lostEvents", if_any(self.lost))
            .with_some("badLines", if_any(self.bad_lines))
    }
}

//! Calls that the server has answered with `input_required`, and that the client will send again.

use std::collections::VecDeque;

use evidence_canonical_json::Value;

use crate::call::Standing;
use crate::calls::{Calls, Serial};
use crate::operation::Operation;
use crate::questions::Questions;

/// A client need not come back, so beyond this many the oldest call is recorded as unknown.
const MAX_WAITING: usize = 256;
const NOT_RETRIED: &str = "the server asked for input, and the client did not send the call again";

struct Waiting {
    serial: Serial,
    /// The `requestState` that the retry must carry.
    state: String,
    questions: Questions,
}

#[derive(Default)]
pub(crate) struct Retries(VecDeque<Waiting>);

impl Retries {
    pub(crate) fn expect(&mut self, serial: Serial, result: Value<'_>, calls: &mut Calls) {
        let (state, mut questions) = (state_in(result), Questions::default());
        questions.learn(result, serial);
        calls.set_aside(serial, Standing::unknown(NOT_RETRIED));
        self.0.push_back(Waiting { serial, state, questions });
        if self.0.len() > MAX_WAITING
            && let Some(oldest) = self.0.pop_front()
        {
            calls.give_up(oldest.serial);
        }
    }

    /// The call that this request repeats, with its questions. A request that differs from it in
    /// any argument is a call of its own, so that it cannot hide behind the first.
    pub(crate) fn take(
        &mut self,
        params: Value<'_>,
        operation: Operation<'_>,
        calls: &Calls,
    ) -> Option<(Serial, Questions)> {
        let state = is_retry(params).then(|| state_in(params))?;
        let repeats = |it: &Waiting| {
            it.state == state && calls.get(it.serial).is_some_and(|call| call.is_for(operation))
        };
        // The newest of equal calls is taken, as the client has more likely given up the others.
        let waiting = self.0.remove(self.0.iter().rposition(repeats)?)?;
        Some((waiting.serial, waiting.questions))
    }
}

pub(crate) fn is_retry(params: Value<'_>) -> bool {
    !params.field("inputResponses").is_null() || !params.field("requestState").is_null()
}

fn state_in(body: Value<'_>) -> String {
    body.field("requestState").canonical()
}

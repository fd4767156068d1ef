use std::borrow::Cow;

use evidence_bundle_format::{Event, EventKind, Timestamp, printable};
use evidence_canonical_json::Text;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::describe::classify;
use crate::kept_lines::{Keep, KeptLines, read_line};
use crate::summary::{RUNNING, reported_at};
use crate::{Account, Headline, Outcome, Tally, Tone, Topic, words};

/// A whole log, with the [`State`] after any step.
///
/// Nothing is replayed on a jump. Each fact is stored once with the step from which it holds, so
/// memory is linear in the log and a state costs about as much as it takes to print.
#[derive(Debug, Clone, Default)]
pub struct Replay {
    account: Account,
    started: Option<Timestamp>,
    /// When the source says that the job started. If it does, time goes by its clock.
    reported_start: Option<Timestamp>,
    steps: Vec<Step>,
    lines: KeptLines,
    /// For each call, the newest one that was open when it was made.
    open_before: Vec<Option<usize>>,
    /// Each job of the run, with its first step.
    parts: Vec<(String, usize)>,
    replies: History<Text>,
    statuses: History<Text>,
    /// These leave out the counts of calls and of open calls. Those change often, so each [`Step`]
    /// has its own.
    tallies: History<Tally>,
}

#[derive(Debug, Clone)]
struct Step {
    elapsed_ms: Option<u64>,
    topic: Topic,
    tone: Tone,
    tool_calls: u64,
    audit_links: usize,
    open_calls: usize,
    newest_open_call: Option<usize>,
}

/// The values that something has had, each with the step that set it.
#[derive(Debug, Clone)]
struct History<T>(Vec<(usize, T)>);

/// A job as it stood after one step. It serializes as the state of `replay --json`.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct State<'a> {
    /// The number of events so far.
    pub step: usize,
    /// The number of events in the log.
    pub total: usize,
    /// This step's line of the log. Step 0 has none.
    #[serde(serialize_with = "serialize_line")]
    pub event: Option<Cow<'a, str>>,
    /// The time since the job started, or 0 if the clock ran backwards.
    pub elapsed_ms: Option<u64>,
    /// `not started`, `running`, or how the job ended.
    pub status: Text,
    /// Turns, calls, tokens and decisions so far.
    #[serde(flatten)]
    pub tally: Tally,
    /// The calls that await a result, oldest first.
    pub open_tools: Vec<OpenTool<'a>>,
    /// The files changed so far, in UTF-16 order.
    pub files_touched: Vec<&'a Text>,
    /// The audit entries linked so far.
    pub audit_seqs: &'a [u64],
    /// The model's last reply that had any text.
    pub last_text: Option<&'a Text>,
}

/// How important a step is to a reader. A page that has no room for every step keeps the heaviest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// Any step that is neither of the others.
    Routine,
    /// A decision, what the user said, or the end.
    Notable,
    /// A failure, a denial, a gap, or a call without a known outcome.
    Trouble,
}

/// A call that awaits its result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OpenTool<'a> {
    /// The call's id.
    pub tool_call_id: Option<&'a Text>,
    /// The tool.
    pub name: &'a str,
}

impl Replay {
    pub(crate) fn keeping(keep: Keep) -> Self {
        Self { lines: KeptLines::new(keep), ..Self::default() }
    }

    /// Takes in the log's next event.
    pub fn observe(&mut self, event: &Event<'_>) {
        self.account.observe(event);
        let (step, account) = (self.steps.len() + 1, &self.account);
        if step == 1 {
            self.started = account.summary.started_at.as_ref().and_then(|time| time.parse().ok());
            self.reported_start = account.summary.first_reported_at;
        }
        let open_calls = &account.summary.pairing.open;
        let mut open = open_calls.keys().rev().copied();
        let newest_open_call = open.next();
        match event.kind {
            EventKind::JobStart => self.parts.push((event.job_id.to_string(), step)),
            EventKind::ToolCall => self.open_before.push(open.next()),
            EventKind::ModelTurn => {
                let reply = account.last_reply.as_ref().filter(|reply| reply.step == step);
                self.replies.set(step, reply.map(|reply| &reply.text));
            }
            EventKind::JobEnd => self.statuses.set(step, account.summary.status.as_ref()),
            _ => {}
        }
        let (topic, tone) = classify(event);

        let span = match self.reported_start {
            Some(start) => Some(start).zip(reported_at(event).or(account.summary.last_reported_at)),
            None => self.started.zip(event.time()),
        };
        self.steps.push(Step {
            elapsed_ms: span
                .map(|(started, now)| (now.millis() - started.millis()).try_into().unwrap_or(0)),
            topic,
            tone,
            tool_calls: 0,
            audit_links: account.summary.audit_seqs.len(),
            open_calls: open_calls.len(),
            newest_open_call,
        });
        self.keep_tally();
        self.lines.push(event);
    }

    /// Stores the account's present tally as that of the last step.
    fn keep_tally(&mut self) {
        let (step, mut tally) = (self.total(), self.account.summary.tally);
        if let Some(last) = self.steps.last_mut() {
            last.tool_calls = std::mem::take(&mut tally.tool_calls);
            tally.unanswered_calls = 0;
            self.tallies.set(step, Some(&tally));
        }
    }

    /// How important a step is to a reader.
    pub fn weight(&self, step: usize) -> Weight {
        let call = self.account.call_at(step);
        match self.topic(step) {
            _ if self.tone(step) != Tone::Routine => Weight::Trouble,
            _ if call.is_some_and(|call| call.outcome != Outcome::Succeeded) => Weight::Trouble,
            Topic::User | Topic::Policy | Topic::End => Weight::Notable,
            _ => Weight::Routine,
        }
    }

    /// The step at which a job of the run starts.
    pub fn first_step_of(&self, job: &str) -> Option<usize> {
        self.parts.iter().find(|(id, _)| id == job).map(|(_, step)| *step)
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        const BYTES_A_STEP: usize = 1 << 10;
        self.lines.bytes() + self.total() * BYTES_A_STEP
    }

    /// The number of events, which is also the last step.
    pub fn total(&self) -> usize {
        self.steps.len()
    }

    pub(crate) fn abandon(&mut self) {
        self.account.summary = std::mem::take(&mut self.account.summary).abandoned();
        self.keep_tally();
    }

    /// What the whole job did.
    pub fn account(&self) -> &Account {
        &self.account
    }

    /// The state after `step` events. A step past the end gives the last state.
    pub fn state(&self, step: usize) -> State<'_> {
        let step = step.min(self.total());
        let at = self.step(step);
        let unfinished = || match &self.account.summary.status {
            Some(status) if step == self.total() => status.clone(),
            _ => if step == 0 { "not started" } else { RUNNING }.into(),
        };
        let files = self.account.files().iter();
        let files = files.filter(|(_, file)| file.flips.partition_point(|at| *at <= step) % 2 == 1);
        State {
            step,
            total: self.total(),
            event: self.lines.line(step),
            elapsed_ms: self.elapsed_ms(step),
            status: self.statuses.at(step).cloned().unwrap_or_else(unfinished),
            tally: Tally {
                tool_calls: at.map_or(0, |at| at.tool_calls),
                unanswered_calls: at.map_or(0, |at| at.open_calls as u64),
                ..self.tallies.at(step).copied().unwrap_or_default()
            },
            open_tools: at.map(|at| self.open_tools(step, at)).unwrap_or_default(),
            files_touched: files.map(|(path, _)| path).collect(),
            audit_seqs: &self.account.summary.audit_seqs[..at.map_or(0, |at| at.audit_links)],
            last_text: self.replies.at(step),
        }
    }

    /// The time from the job's start to a step, or 0 if the clock ran backwards.
    pub fn elapsed_ms(&self, step: usize) -> Option<u64> {
        self.step(step)?.elapsed_ms
    }

    /// The part of the job that a step belongs to.
    pub fn topic(&self, step: usize) -> Topic {
        self.step(step).map_or(Topic::Other, |at| at.topic)
    }

    /// Whether a step calls for attention.
    pub fn tone(&self, step: usize) -> Tone {
        self.step(step).map_or(Tone::Routine, |at| at.tone)
    }

    /// A step on one line. Unlike [`Headline::of`], it says what an approval was about.
    pub fn headline(&self, step: usize) -> Option<Headline> {
        let (mut headline, rulings) = (self.lines.headline(step)?, &self.account.decisions);
        if let Ok(place) = rulings.binary_search_by_key(&step, |ruling| ruling.step) {
            headline.text = printable(&rulings[place].on_one_line()).into();
        }
        Some(headline)
    }

    /// What `read` makes of a step's event, such as [`Details::of`](crate::Details::of), if its
    /// line was [kept](Keep).
    pub fn read<T>(&self, step: usize, read: impl FnOnce(&Event<'_>) -> T) -> Option<T> {
        read_line(&self.lines.line(step)?, read)
    }

    fn step(&self, step: usize) -> Option<&Step> {
        self.steps.get(step.checked_sub(1)?)
    }

    /// Follows `open_before` back from the newest open call. Every call that is open at `step` was
    /// open when each newer one was made, so that chain has them all.
    fn open_tools(&self, step: usize, at: &Step) -> Vec<OpenTool<'_>> {
        let chain = std::iter::successors(at.newest_open_call, |call| self.open_before[*call]);
        let mut open: Vec<_> = chain
            .map(|call| &self.account.calls[call])
            .filter(|call| call.closed_at.is_none_or(|closed| closed > step))
            .take(at.open_calls)
            .map(|call| OpenTool { tool_call_id: call.id.as_ref(), name: &call.name })
            .collect();
        open.reverse();
        open
    }
}

impl State<'_> {
    /// The state in printable words, each part with a label. What is empty is left out.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let audit_seqs = self.audit_seqs.iter().map(u64::to_string);
        let files =
            match (words::some_of(self.files_touched.iter()), self.tally.may_have_changed_more) {
                (Some(files), true) => Some(format!("{files} (and perhaps more)")),
                (None, true) => Some("not known".to_owned()),
                (files, false) => files,
            };
        let is_incomplete = self.tally.counts_incomplete;
        words::present([
            ("Status", Some(self.status.to_string())),
            ("Elapsed", self.elapsed_ms.map(words::duration)),
            ("So far", Some(self.tally.activity())),
            ("Awaiting", words::some_of(self.open_tools.iter().map(|tool| tool.name))),
            ("Files changed", files),
            ("Decisions", self.tally.decisions_in_words()),
            ("Loop guard", words::nonzero([(self.tally.loop_stops, "stopped")])),
            ("Audit entries", words::some_of(audit_seqs)),
            ("Tokens", self.tally.tokens()),
            ("Incomplete", is_incomplete.then(|| "some steps are not in this log".to_owned())),
            ("Last said", self.last_text.map(|text| words::brief(text))),
        ])
    }
}

impl<T> Default for History<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Clone + PartialEq> History<T> {
    fn set(&mut self, step: usize, value: Option<&T>) {
        let last = self.0.last().map(|(_, last)| last);
        let changed = value.filter(|value| last != Some(value));
        self.0.extend(changed.map(|value| (step, value.clone())));
    }

    fn at(&self, step: usize) -> Option<&T> {
        let so_far = &self.0[..self.0.partition_point(|(set_at, _)| *set_at <= step)];
        so_far.last().map(|(_, value)| value)
    }
}

fn serialize_line<S: serde::Serializer>(
    line: &Option<Cow<'_, str>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let json = line.as_deref().map(serde_json::from_str::<&RawValue>).transpose();
    json.map_err(serde::ser::Error::custom)?.serialize(serializer)
}

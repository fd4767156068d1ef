//! Which spans of a trace make up which run.

use std::collections::{HashMap, HashSet};

use crate::note::{Note, Parent, Role, SpanId, Work};

/// One run of an agent, which becomes one job.
#[derive(Default)]
pub(crate) struct Run<'a> {
    /// The outermost span of the run, unless that has not come.
    pub(crate) top: Option<&'a Note>,
    /// The run that it is a sub-agent of, as a place among the runs.
    pub(crate) parent: Option<usize>,
    /// Its agents' spans, and its turns and calls without doubles, each in the order of starting.
    pub(crate) agents: Vec<&'a Note>,
    pub(crate) work: Vec<&'a Note>,
    /// The nearest span above it that names a session or a user.
    pub(crate) context: Option<&'a Note>,
    /// Whether one of its spans has an ancestor that never came.
    pub(crate) is_cut_off: bool,
    /// The input tokens of its turns and of its sub-agents'.
    pub(crate) input_tokens: u64,
    /// The work that its turns' inputs can list: its own, and that of agents who share a history.
    known_work: Work,
}

/// What a span takes over from those above it.
#[derive(Clone, Copy, Default)]
struct Above<'a> {
    run: Option<usize>,
    root: Option<&'a Note>,
    context: Option<&'a Note>,
    agent: Option<&'a str>,
    /// The turn or call that it is a part of, if no agent has begun since.
    work: Option<&'a Note>,
    is_in_call: bool,
    is_cut_off: bool,
}

/// The runs of a trace. A run comes before its sub-agents.
pub(crate) fn runs<'a>(notes: &[&'a Note]) -> Vec<Run<'a>> {
    let mut notes = notes.to_vec();
    notes.sort_by_key(|note| (note.start, note.end, note.id));
    let known: HashSet<_> = notes.iter().map(|note| note.id).collect();
    let mut children: HashMap<SpanId, Vec<&Note>> = HashMap::new();
    for note in &notes {
        if let Parent::Span(parent) = note.parent {
            children.entry(parent).or_default().push(note);
        }
    }
    let mut walk = Walk {
        runs: Vec::new(),
        children,
        visited: HashSet::new(),
        replaced: HashSet::new(),
        shares_history: false,
    };
    for root in notes.iter().filter(|note| !matches!(note.parent, Parent::Span(_))) {
        walk.descend(root, Above { root: Some(root), ..Above::default() });
    }
    walk.drop_empty_runs();

    // What is cut off belongs to the one run that there is, or else to a run whose top is missing.
    let mut tops = (0..walk.runs.len()).filter(|run| walk.runs[*run].parent.is_none());
    let host =
        tops.next().filter(|_| tops.next().is_none()).unwrap_or_else(|| walk.begin(Run::default()));
    let is_orphan =
        |note: &&&Note| matches!(note.parent, Parent::Span(parent) if !known.contains(&parent));
    // Spans that are each other's parents are not reached from any orphan, so all spans follow.
    for note in notes.iter().filter(is_orphan).chain(&notes) {
        walk.descend(note, Above { run: Some(host), is_cut_off: true, ..Above::default() });
    }
    walk.finish()
}

struct Walk<'a> {
    runs: Vec<Run<'a>>,
    children: HashMap<SpanId, Vec<&'a Note>>,
    visited: HashSet<SpanId>,
    /// The turns without usage that are recorded by a span within them instead.
    replaced: HashSet<SpanId>,
    /// Whether one agent has passed its conversation to another.
    shares_history: bool,
}

impl<'a> Walk<'a> {
    fn begin(&mut self, run: Run<'a>) -> usize {
        self.runs.push(run);
        self.runs.len() - 1
    }

    fn descend(&mut self, top: &'a Note, above: Above<'a>) {
        let mut unvisited = vec![(top, above)];
        while let Some((note, above)) = unvisited.pop() {
            if self.visited.insert(note.id) {
                let below = self.visit(note, above);
                let children = self.children.remove(&note.id).unwrap_or_default();
                unvisited.extend(children.into_iter().rev().map(|child| (child, below)));
            }
        }
    }

    fn visit(&mut self, note: &'a Note, above: Above<'a>) -> Above<'a> {
        let context = Some(note)
            .filter(|note| note.session.is_some() || note.user.is_some())
            .or(above.context);
        let Above { run, is_cut_off, .. } = above;
        let begin = |top| Run { top, parent: run, context: above.context, ..Run::default() };
        let mut below = Above { context, ..above };
        let place = match (note.role, run) {
            (Role::Other, _) => return below,
            (Role::Agent | Role::Chain, _) => {
                let own = note.agent.as_deref().filter(|_| note.role == Role::Agent);
                let is_another = own.zip(above.agent).is_some_and(|(own, outer)| own != outer);
                // An agent's run is whole even if the way up from it is broken.
                let is_first_whole = note.role == Role::Agent && is_cut_off && above.root.is_none();
                self.shares_history |= is_another && !above.is_in_call;
                let place = match run {
                    Some(run) if !(above.is_in_call || is_another || is_first_whole) => run,
                    _ => self.begin(begin(Some(note))),
                };
                if note.role == Role::Agent {
                    self.runs[place].agents.push(note);
                    below = Above { work: None, root: above.root.or(Some(note)), ..below };
                }
                below = Above {
                    agent: own.or(above.agent.filter(|_| run == Some(place))),
                    is_in_call: false,
                    ..below
                };
                place
            }
            // Work that no agent's span covers, as in a hand-written loop, is the run of its root.
            (Role::Model | Role::Tool, None) => {
                let is_roots =
                    |run: &Run<'_>| run.top.map(|top| top.id) == above.root.map(|root| root.id);
                self.runs
                    .iter()
                    .rposition(is_roots)
                    .unwrap_or_else(|| self.begin(begin(above.root)))
            }
            (Role::Model | Role::Tool, Some(run)) => run,
        };
        if note.is_work() {
            self.add_work(place, note, above.work);
            below = Above {
                work: Some(note),
                is_in_call: note.role == Role::Tool || above.is_in_call,
                ..below
            };
        }
        self.runs[place].is_cut_off |= is_cut_off && note.is_of_agent();
        if self.is_spanless_agent(note) {
            let run = Some(self.begin(Run { parent: Some(place), ..begin(Some(note)) }));
            return Above { run, agent: None, work: None, is_in_call: false, ..below };
        }
        Above { run: Some(place), ..below }
    }

    /// Whether a call holds both turns and calls. It is then a sub-agent that has no span of its own.
    fn is_spanless_agent(&self, note: &Note) -> bool {
        let inside = || self.children.get(&note.id).into_iter().flatten();
        note.role == Role::Tool
            && inside().any(|inner| inner.role == Role::Model)
            && inside().any(|inner| inner.role == Role::Tool && inner.name != note.name)
    }

    /// A framework and the client that it uses may each have a span for the same turn or call.
    fn add_work(&mut self, run: usize, note: &'a Note, outer: Option<&'a Note>) {
        match outer.filter(|outer| outer.role == note.role) {
            Some(outer) if note.role == Role::Tool && outer.name == note.name => return,
            Some(outer)
                if note.role == Role::Model
                    && (outer.input_tokens.is_some() || note.input_tokens.is_none()) =>
            {
                return;
            }
            Some(outer) if note.role == Role::Model => _ = self.replaced.insert(outer.id),
            _ => {}
        }
        self.runs[run].work.push(note);
    }

    /// Drops the runs that have neither work nor an agent's span, and gives their sub-agents to
    /// their parents. Such a run was begun by a chain alone, which is often just a tool's own code.
    fn drop_empty_runs(&mut self) {
        let mut places = Vec::new();
        for run in std::mem::take(&mut self.runs) {
            let parent = run.parent.and_then(|parent| places[parent]);
            let is_empty = run.work.is_empty() && run.agents.is_empty();
            places.push(if is_empty { parent } else { Some(self.begin(Run { parent, ..run })) });
        }
    }

    fn finish(mut self) -> Vec<Run<'a>> {
        self.drop_empty_runs();
        for place in (0..self.runs.len()).rev() {
            let run = &mut self.runs[place];
            run.work.retain(|note| !self.replaced.contains(&note.id));
            run.work.sort_by_key(|note| (note.start, note.end, note.id));
            run.work.dedup_by(|later, earlier| {
                later.response_id.is_some()
                    && later.response_id == earlier.response_id
                    && is_within(later, earlier)
            });
            let turns = run.work.iter().filter(|note| note.role == Role::Model);
            run.input_tokens = turns
                .filter_map(|turn| turn.input_tokens)
                .fold(run.input_tokens, u64::saturating_add);
            if let (Some(parent), tokens) = (run.parent, run.input_tokens) {
                self.runs[parent].input_tokens =
                    self.runs[parent].input_tokens.saturating_add(tokens);
            }
        }
        let all = Work::of(self.runs.iter().flat_map(|run| &run.work).copied());
        for run in &mut self.runs {
            run.known_work =
                if self.shares_history { all } else { Work::of(run.work.iter().copied()) };
        }
        self.runs
    }
}

/// Whether two spans side by side are one turn seen twice, and not two that ran at once.
fn is_within(inner: &Note, outer: &Note) -> bool {
    inner.start < outer.end && inner.end <= outer.end && inner.input_tokens == outer.input_tokens
}

impl<'a> Run<'a> {
    /// Its spans, starting with those that describe the whole run.
    pub(crate) fn notes(&self) -> impl Iterator<Item = &'a Note> {
        let own = self.agents.iter().chain(&self.work).copied();
        self.top.into_iter().chain(own).chain(self.context)
    }

    /// What shows that spans of the run have not come, in words for its log.
    pub(crate) fn lacks(&self) -> Option<&'static str> {
        let Work { turns, calls } = self.known_work;
        let knows_more = |note: &&Note| {
            note.role == Role::Model && (note.history.calls > calls || note.history.turns >= turns)
        };
        let stated_tokens =
            self.top.filter(|top| top.role == Role::Agent).and_then(|top| top.input_tokens);
        let has_failed = self.top.is_some_and(|top| top.error.is_some());
        let signs = [
            (
                self.top.is_none(),
                "the run's root span never came, so its last steps may be missing",
            ),
            (self.is_cut_off, "a span's parent never came, so other spans may be missing too"),
            (
                stated_tokens > Some(self.input_tokens),
                "the agent's span counts more tokens than the turns that came",
            ),
            (!self.agents.is_empty() && turns == 0 && !has_failed, "no span of a model turn came"),
            (
                self.work.iter().any(knows_more) && self.top.is_some_and(|top| !top.is_work()),
                "a turn's input tells of turns or calls whose spans did not come",
            ),
        ];
        signs.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
    }
}

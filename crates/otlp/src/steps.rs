//! From the runs of a trace to job scripts.

use evidence_bundle_format::Timestamp;
use evidence_recorder::{Error, JobId, Manifest, Staged};
use serde::Serialize;
use serde_json::{Value, json};

use crate::earlier::{END_WITH_ROOT, Earlier};
use crate::note::{Note, Parent, Role};
use crate::runs::Run;

const UNNAMED_AGENT: &str = "agent";
const NANOS_PER_MILLI: u64 = 1_000_000;

/// The steps of one job.
pub(crate) struct Script {
    pub(crate) job: JobId,
    pub(crate) lines: Vec<u8>,
    /// Whether they lack `job.end`, because it is not known how the run ended.
    pub(crate) is_interrupted: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    #[serde(rename = "type")]
    kind: &'static str,
    job_id: &'a JobId,
    step_id: &'a str,
    at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    staged: Option<&'a Staged>,
}

impl Script {
    fn add(
        &mut self,
        kind: &'static str,
        step_id: &str,
        nanos: u64,
        staged: Option<&Staged>,
        fields: &Value,
    ) -> Result<(), Error> {
        let millis = i64::try_from(nanos / NANOS_PER_MILLI).ok().filter(|millis| *millis > 0);
        let line = Line {
            kind,
            job_id: &self.job,
            step_id,
            at: millis.map(Timestamp::from_millis),
            staged,
        };
        serde_json::to_writer(&mut self.lines, &line)?;
        // `flatten` cannot pass staged JSON through, so the two objects are joined as text.
        if let Some(members) = fields.is_object().then(|| fields.to_string()) {
            self.lines.pop();
            self.lines.extend(members.replacen('{', ",", 1).bytes());
        }
        self.lines.push(b'\n');
        Ok(())
    }
}

fn step_id(note: &Note, step: usize) -> String {
    format!("{:016x}:{step}", note.id)
}

/// What a run passes on to its sub-agents.
#[derive(Clone, Default)]
struct Heritage {
    job: Option<JobId>,
    session: Option<String>,
    user: Option<String>,
}

/// The part of a run that no signed job has.
struct Unsigned<'a> {
    /// The `stepId` of its job's start, unless there is nothing to record.
    start: Option<String>,
    work: Vec<&'a Note>,
    /// The signed job that has another part of the run.
    follows: Option<JobId>,
    /// That job's manifest, if these spans lack the top one that names their agent and session.
    manifest: Option<Manifest>,
}

impl<'a> Unsigned<'a> {
    fn of(run: &Run<'a>, earlier: &Earlier) -> Self {
        let work = Vec::from_iter(
            run.work.iter().copied().filter(|note| !earlier.has_signed(&step_id(note, 0))),
        );
        let own_start = run.top.map(|top| format!("start:{:016x}", top.id));
        let signed = own_start.as_deref().and_then(|start| earlier.with_step(start));
        let signed = signed.filter(|job| job.is_finished);
        let is_partial = signed.is_some() || work.len() < run.work.len() || run.lacks().is_some();
        let follows = signed.or(earlier.jobs.first()).filter(|job| is_partial && job.is_finished);
        // A late root tells how the run ended, so it gets a job even without new work.
        let is_root = run.top.is_some_and(|top| top.parent == Parent::None);
        let is_news = !work.is_empty() || (signed.is_none() && (follows.is_none() || is_root));
        let late_start =
            || Some(format!("late:{:016x}", work.first().copied().or(run.notes().next())?.id));
        Self {
            start: own_start.filter(|_| signed.is_none()).or_else(late_start).filter(|_| is_news),
            work,
            follows: follows.map(|job| job.stored.id().clone()),
            manifest: follows
                .filter(|_| run.top.is_none())
                .and_then(|job| job.stored.manifest().ok()?),
        }
    }
}

/// The scripts that record what these runs have and the `earlier` jobs of their trace lack.
pub(crate) fn scripts(
    runs: &[Run<'_>],
    trace_id: &str,
    has_root: bool,
    earlier: &mut Earlier,
) -> Result<Vec<Script>, Error> {
    let (mut scripts, mut heritages) = (Vec::new(), Vec::<Heritage>::new());
    for run in runs {
        let parent = run.parent.map(|parent| heritages[parent].clone()).unwrap_or_default();
        let Unsigned { start, work, follows, manifest } = Unsigned::of(run, earlier);
        let (signed_agent, signed_session) =
            manifest.map(|it| (it.agent, it.session_key)).unwrap_or_default();
        let session = parent.session.or_else(|| run.notes().find_map(|note| note.session.clone()));
        let session = session.or(signed_session.as_deref().map(str::to_owned));
        let user = run.notes().find_map(|note| note.user.clone()).or(parent.user);
        let Some(start) = start else {
            heritages.push(Heritage { job: follows, session, user });
            continue;
        };

        // A job that a crash left half written is finished under its own id.
        let begun = earlier.with_step(&start).filter(|job| !job.is_finished);
        let job = begun.map(|job| job.stored.id().clone()).unwrap_or_else(|| earlier.new_id());
        let is_interrupted = run.top.is_none() && follows.is_none();
        let mut script = Script { job: job.clone(), lines: Vec::new(), is_interrupted };
        let no_prompt = serde_json::from_str("{}")?;
        let prompt = run.notes().find_map(|note| note.prompt.as_ref()).unwrap_or(&no_prompt);
        let fields = json!({
            "agent": signed_agent.as_deref().unwrap_or(agent(run)),
            "sessionKey": session,
            "user": user,
            "runId": trace_id,
            "parentJobId": follows.as_ref().or(parent.job.as_ref()),
        });
        let started = run.notes().next().map_or(0, |note| note.start);
        script.add("job.start", &start, started, Some(prompt), &fields)?;
        add_work(&mut script, &work)?;
        let late = "these spans came after an earlier job of their run had been signed";
        if let Some(reason) = follows.as_ref().map(|_| late).or(run.lacks()) {
            script.add("gap", "gap", 0, None, &json!({ "reason": reason }))?;
        }
        if !is_interrupted {
            let ended = run.top.or(work.last().copied()).map_or(0, |note| note.end);
            let step_id = if has_root { END_WITH_ROOT } else { "end" };
            script.add("job.end", step_id, ended, None, &end(run))?;
        }
        scripts.push(script);
        heritages.push(Heritage { job: Some(job), session, user });
    }
    Ok(scripts)
}

fn agent<'a>(run: &Run<'a>) -> &'a str {
    let notes = || run.agents.iter().chain(&run.work).copied();
    // A sub-agent without a span of its own is named after the call that ran it.
    let top = run.top.filter(|top| top.role != Role::Tool || run.parent.is_some());
    let outer = top.into_iter().chain(notes().filter(|note| note.role != Role::Tool));
    let names = notes()
        .map(|note| &note.agent)
        .chain(outer.map(|note| &note.name))
        .chain(notes().map(|note| &note.service));
    names.flatten().next().map_or(UNNAMED_AGENT, String::as_str)
}

/// A turn stands where it began, since its calls can start while it streams.
fn add_work(script: &mut Script, work: &[&Note]) -> Result<(), Error> {
    let mut steps = Vec::new();
    for (place, note) in work.iter().enumerate() {
        // Some exporters cut a start to the millisecond, so a result could seem to follow the next turn.
        let answered = note.end.saturating_sub(NANOS_PER_MILLI).max(note.start);
        match note.role {
            Role::Model => steps.push((note.start, place, 0, "model.turn", note.end)),
            _ => steps.extend([
                (note.start, place, 0, "tool.call", note.start),
                (answered, place, 1, "tool.result", note.end),
            ]),
        }
    }
    steps.sort_unstable();
    steps.into_iter().try_for_each(|(_, place, step, kind, at)| {
        script.add(kind, &step_id(work[place], step), at, work[place].steps.get(step), &Value::Null)
    })
}

/// A failure need not mark the spans above it, so the last agent and the last turn count too.
fn end(run: &Run<'_>) -> Value {
    let last_agent =
        run.agents.iter().filter(|note| note.agent.is_some()).max_by_key(|note| note.end);
    let last_turn = run.work.last().filter(|note| note.role == Role::Model);
    let errors = Vec::from_iter(
        run.top.iter().chain(last_agent).chain(last_turn).filter_map(|note| note.error.as_ref()),
    );
    match errors[..] {
        _ if run.top.is_none() => json!({ "status": "unknown" }),
        [] => json!({ "status": "succeeded" }),
        _ => json!({ "status": "failed", "error": errors.iter().find(|error| !error.is_empty()) }),
    }
}

//! Recording transcripts afterwards.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use evidence_agents::{Agent, Ending, Step, Transcript, What};
use evidence_bundle_format::JobId;
use evidence_hash_chain::Digest;
use evidence_recorder::{Intake, Manifest, Recorder};
use evidence_store::{AtPath, Store, StoreError, decoded};
use walkdir::WalkDir;

use crate::recorded::{self, Mark, Recorded};
use crate::script::{self, Script};
use crate::{Error, activity};

/// A file is a transcript only if one of this many first lines is recognised as an agent's.
const LINES_TO_RECOGNISE: usize = 200;

/// What an import did.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Imported {
    /// The transcripts that were read.
    pub transcripts: usize,
    /// The runs that had been recorded already.
    pub known_runs: usize,
    /// The runs that were left because their agent's hooks are recording them.
    pub live_runs: usize,
    /// What could not be read or recorded. All else has been.
    pub errors: Vec<Error>,
}

/// Records the transcripts in these files and folders, a job for each prompt, and tells `signed`
/// of each. A turn or a call that an import or a hook has recorded is left out.
pub fn import(
    recorder: Recorder,
    paths: &[PathBuf],
    signed: impl FnMut(&Manifest),
) -> Result<Imported, Error> {
    if !recorder.settings().enabled {
        return Ok(Imported::default());
    }
    let recorded = Recorded::read(recorder.store())?;
    let mut import = Import {
        intake: Intake::new(recorder, usize::MAX),
        recorded,
        signed,
        report: Imported::default(),
    };
    let mut files = Vec::from_iter(paths.iter().flat_map(|path| import.files_in(path)));
    // Oldest first, so that a session comes before its forks. Sub-agents come after every session.
    files.sort();
    let mut sub_agents = Vec::new();
    for Found { path, is_named, .. } in &files {
        match import.read(path, *is_named) {
            Some(transcript) if transcript.sub_agent.is_some() => sub_agents.push(path),
            Some(transcript) => import.transcript(&transcript),
            None => {}
        }
    }
    for path in sub_agents.into_iter().rev() {
        import.read(path, false).inspect(|transcript| import.transcript(transcript));
    }
    Ok(import.report)
}

/// A file that may be a transcript.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Found {
    modified: Option<SystemTime>,
    /// Whether the caller named the file itself, and not its folder.
    is_named: bool,
    path: PathBuf,
}

struct Import<F> {
    intake: Intake,
    recorded: Recorded,
    signed: F,
    report: Imported,
}

fn read(path: &Path) -> std::io::Result<Option<Transcript>> {
    let lines = || File::open(path).map(|file| BufReader::new(decoded(file)).split(b'\n'));
    let mut first_lines = lines()?.take(LINES_TO_RECOGNISE).map_while(Result::ok);
    if let Some(agent) = first_lines.find_map(|line| Agent::of_line(&line)) {
        let mut transcript = Transcript::new(agent);
        lines()?.try_for_each(|line| line.map(|line| transcript.read_line(&line)))?;
        return Ok(Some(transcript));
    }
    // Older versions of Gemini CLI write one object over many lines.
    let mut whole = Vec::new();
    decoded(File::open(path)?).read_to_end(&mut whole)?;
    Ok(Agent::of_line(&whole).map(|agent| {
        let mut transcript = Transcript::new(agent);
        transcript.read_line(&whole);
        transcript
    }))
}

/// Whether a recorder has this session now.
fn is_live(store: &Store, transcript: &Transcript) -> bool {
    let Some(session) = &transcript.session else { return false };
    let name = activity::session_name(transcript.agent, session) + ".lock";
    File::open(activity::folder(store).join(name)).is_ok_and(|lock| lock.try_lock_shared().is_err())
}

impl<F: FnMut(&Manifest)> Import<F> {
    fn files_in(&mut self, root: &Path) -> Vec<Found> {
        let mut files = Vec::new();
        for entry in WalkDir::new(root) {
            match entry {
                Ok(entry) => {
                    let (is_named, path) = (entry.depth() == 0, entry.into_path());
                    let is_json = path.extension().is_some_and(|it| it == "jsonl" || it == "json");
                    if path.is_file() && (is_named || is_json) {
                        let modified = path.metadata().and_then(|file| file.modified()).ok();
                        files.push(Found { modified, is_named, path });
                    }
                }
                Err(error) => {
                    let path = error.path().unwrap_or(root).to_owned();
                    let cause = error.into_io_error().unwrap_or(ErrorKind::InvalidInput.into());
                    self.report.errors.push(StoreError::Io { path, cause }.into());
                }
            }
        }
        files
    }

    /// A file that is no transcript is an error only if it `is_named`.
    fn read(&mut self, path: &Path, is_named: bool) -> Option<Transcript> {
        let found = read(path).at(path).map_err(|error| self.report.errors.push(error.into()));
        if is_named && matches!(found, Ok(None)) {
            self.report.errors.push(Error::NotATranscript(path.to_owned()));
        }
        found.ok()?
    }

    fn transcript(&mut self, transcript: &Transcript) {
        self.report.transcripts += 1;
        let mut runs = Vec::from_iter(transcript.steps().chunk_by(|_, next| !next.is_prompt()));
        if is_live(self.intake.recorder().store(), transcript) {
            self.report.live_runs += usize::from(runs.pop().is_some());
        }
        for run in runs.into_iter().filter(|run| run.iter().any(Step::is_work)) {
            self.run(run, transcript).unwrap_or_else(|error| self.report.errors.push(error));
        }
    }

    fn run(&mut self, run: &[Step], transcript: &Transcript) -> Result<(), Error> {
        let job_of = |step: &Step| self.recorded.jobs.get(&Mark::of(step));
        let Some(first_new) = run.iter().find(|step| step.is_work() && job_of(step).is_none())
        else {
            self.report.known_runs += 1;
            return Ok(());
        };
        // A run that has grown since it was recorded, or was forked, goes on in a child.
        let earlier = run.iter().filter(|step| step.is_work()).find_map(job_of);
        let parent = earlier.or_else(|| {
            self.recorded.jobs.get(&Mark::of_sub_agent(transcript.sub_agent.as_ref()?))
        });
        let store = self.intake.recorder().store();
        let mut script = Script::new(JobId::derived(Digest::of(&first_new.identity)));

        let prompt =
            if let What::Prompt { text, .. } = &run[0].what { Some(&**text) } else { None };
        let is_first_run = std::ptr::eq(&transcript.steps()[0], &run[0]);
        let began = if earlier.is_none() { &run[0] } else { first_new };
        let start =
            script::start(transcript.agent, "import", transcript.session.as_deref(), parent)
                .text("prompt", prompt)
                .text("workspaceDir", transcript.folder.as_deref())
                .text("gitCommit", transcript.commit.as_deref().filter(|_| is_first_run));
        script.add(start.at(began.at.as_deref()));
        for step in run {
            if earlier.is_none() || job_of(step).is_none() {
                script.add_step(step, transcript)
            } else {
                script.note(step)
            }
        }
        let ending =
            Ending::of(run).unwrap_or(Ending::CutOff("the transcript ends before an answer"));
        script.add(ending.fields().at(run.last().and_then(|step| step.at.as_deref())));

        let batch = script.take();
        let (ended, refusal) = batch.play(&self.intake);
        ended.iter().for_each(|manifest| (self.signed)(manifest));
        if ended.is_some() || refusal.is_none() {
            recorded::add(store, &batch.job, &batch.marks)?;
            self.recorded.jobs.extend(batch.marks.iter().map(|mark| (*mark, batch.job.clone())));
        }
        refusal.map_or(Ok(()), |refusal| {
            Err(Error::NotStored(format!("job {}: {refusal}", batch.job)))
        })
    }
}

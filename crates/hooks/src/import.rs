//! Recording transcripts afterwards.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use evidence_agents::{Agent, Ending, Step, Transcript, What};
use evidence_bundle_format::JobId;
use evidence_hash_chain::Digest;
use evidence_recorder::{Intake, Manifest, Recorder};
use evidence_store::{AtPath, Store, StoreError, decoded};
use walkdir::WalkDir;

use crate::recorded::{self, Mark, Recorded};
use crate::script::{self, Script};
use crate::{Error, activity};

/// A file in which no line this early is an agent's is not a transcript.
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
    let mut files = Vec::new();
    for (path, entry) in
        paths.iter().flat_map(|path| WalkDir::new(path).into_iter().map(move |entry| (path, entry)))
    {
        match entry {
            Ok(entry)
                if entry.path().is_file()
                    && (entry.depth() == 0
                        || entry
                            .path()
                            .extension()
                            .is_some_and(|it| it == "jsonl" || it == "json")) =>
            {
                files.push((
                    entry.path().metadata().and_then(|file| file.modified()).ok(),
                    entry.depth() == 0,
                    entry.into_path(),
                ));
            }
            Ok(_) => {}
            Err(error) => {
                let path = error.path().unwrap_or(path).to_owned();
                let cause = error
                    .into_io_error()
                    .unwrap_or_else(|| std::io::ErrorKind::InvalidInput.into());
                import.report.errors.push(StoreError::Io { path, cause }.into());
            }
        }
    }
    // A session comes before its forks, and every session before the sub-agents.
    files.sort();
    let sub_agents = Vec::from_iter(
        files.iter().filter(|(_, is_named, path)| !import.file(path, *is_named, false)),
    );
    sub_agents.into_iter().rev().for_each(|(.., path)| _ = import.file(path, false, true));
    Ok(import.report)
}

struct Import<F> {
    intake: Intake,
    recorded: Recorded,
    signed: F,
    report: Imported,
}

fn read(path: &Path) -> std::io::Result<Option<Transcript>> {
    let lines = || File::open(path).map(|file| BufReader::new(decoded(file)).split(b'\n'));
    if let Some(agent) = lines()?
        .take(LINES_TO_RECOGNISE)
        .map_while(Result::ok)
        .find_map(|line| Agent::of_line(&line))
    {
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
    let lock = transcript
        .session
        .as_ref()
        .map(|session| activity::session_name(transcript.agent, session) + ".lock");
    lock.and_then(|name| File::open(activity::folder(store).join(name)).ok())
        .is_some_and(|lock| lock.try_lock_shared().is_err())
}

impl<F: FnMut(&Manifest)> Import<F> {
    /// Gives `false` for a sub-agent's transcript that has to wait.
    fn file(&mut self, path: &Path, is_named: bool, with_sub_agents: bool) -> bool {
        match read(path).at(path) {
            Ok(Some(transcript)) if transcript.sub_agent.is_some() && !with_sub_agents => {
                return false;
            }
            Ok(Some(transcript)) => self.transcript(&transcript),
            Ok(None) => {
                self.report.errors.extend(is_named.then(|| Error::NotATranscript(path.to_owned())))
            }
            Err(error) => self.report.errors.push(error.into()),
        }
        true
    }

    fn transcript(&mut self, transcript: &Transcript) {
        self.report.transcripts += 1;
        let mut runs = Vec::from_iter(
            transcript.steps().chunk_by(|_, next| !matches!(next.what, What::Prompt { .. })),
        );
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

        let prompt = run.first().and_then(|step| {
            if let What::Prompt { text, .. } = &step.what { Some(&**text) } else { None }
        });
        let start =
            script::start(transcript.agent, "import", transcript.session.as_deref(), parent)
                .text("prompt", prompt);
        let is_first = transcript.steps().first().is_some_and(|first| std::ptr::eq(first, &run[0]));
        let start = start
            .text("workspaceDir", transcript.folder.as_deref())
            .text("gitCommit", transcript.commit.as_deref().filter(|_| is_first));
        script.add(
            start.at(run.first().filter(|_| earlier.is_none()).unwrap_or(first_new).at.as_deref()),
        );
        for step in run {
            if earlier.is_none() || job_of(step).is_none() {
                script.add_step(step, transcript)
            } else {
                script.note(step)
            }
        }
        let ending = Ending::of(run.iter())
            .unwrap_or(Ending::CutOff("the transcript ends before an answer"));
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

//! Sending steps to a team's server.
//!
//! While the server is down, steps wait in memory, since they are not redacted yet. The disk gets
//! only an "admission": a few lines that end the job with a gap. A later session sends those if
//! this one never delivers its steps.

use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use evidence_agents::{Ending, Fields};
use evidence_bundle_format::JobId;
use ureq::http::Uri;

use crate::Error;
use crate::activity::{self, Diary};
use crate::script::Batch;

const TIMEOUT: Duration = Duration::from_secs(10);
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// How long a session that has ended goes on trying.
const LAST_TRIES: Duration = Duration::from_secs(30);
/// A server closes a job that is silent, and an agent can wait long for its user.
const KEEP_ALIVE: Duration = Duration::from_secs(60);
/// This is below the default body limits of our server and of the usual proxies in front of it.
const BODY_BYTES: usize = 512 << 10;

pub(super) struct Server {
    client: ureq::Agent,
    url: Uri,
    authorization: String,
    diary: Diary,
    waiting: VecDeque<(Batch, bool)>,
    /// The first line of each job that the server has not been told the end of.
    starts: BTreeMap<JobId, String>,
    /// The locks on the admissions of the jobs whose steps have had to wait.
    admissions: BTreeMap<JobId, fs::File>,
    last_try: Option<Instant>,
}

/// Cuts lines into the bodies of requests. Only a single line makes one that is over [`BODY_BYTES`].
fn bodies(mut lines: &[String]) -> impl Iterator<Item = &[String]> {
    std::iter::from_fn(move || {
        let mut size = 0;
        let fits = |line: &&String| {
            size += line.len();
            size <= BODY_BYTES
        };
        lines.split_off(..lines.iter().take_while(fits).count().max(1))
    })
}

impl Server {
    pub(super) fn new(settings: &evidence_store::Server, diary: Diary) -> Result<Self, Error> {
        let problem = "the setting `evidence.server.url` must be an http:// or https:// URL";
        let url = format!("{}/api/steps", settings.url.trim_end_matches('/')).parse::<Uri>();
        let url = url.ok().filter(|url| url.scheme().is_some());
        let url = url.ok_or_else(|| Error::NotStored(problem.into()))?;
        Ok(Self {
            client: evidence_timestamp::http_client(&url, TIMEOUT),
            url,
            authorization: format!("Bearer {}", settings.token.trim()),
            diary,
            waiting: VecDeque::new(),
            starts: BTreeMap::new(),
            admissions: BTreeMap::new(),
            last_try: None,
        })
    }

    pub(super) fn send(&mut self, batch: Batch, ends_job: bool) {
        self.starts
            .entry(batch.job.clone())
            .or_insert_with(|| batch.lines.first().cloned().unwrap_or_default());
        self.waiting.push_back((batch, ends_job));
        self.deliver();
    }

    pub(super) fn keep_up(&mut self) {
        let has_waited = |time| self.last_try.is_none_or(|tried| tried.elapsed() >= time);
        if !self.waiting.is_empty() && has_waited(RETRY_AFTER) {
            self.deliver();
        } else if !self.starts.is_empty() && has_waited(KEEP_ALIVE) {
            // The server has these lines, and takes them only as a sign of life.
            let _ = self.post(&String::from_iter(self.starts.values().map(String::as_str)));
        }
    }

    /// Gives whether the server took every line. An error means that they should be sent again.
    fn post(&mut self, lines: &str) -> Result<bool, ureq::Error> {
        self.last_try = Some(Instant::now());
        let request = self.client.post(&self.url).header("authorization", &self.authorization);
        match request.content_type("application/x-ndjson").send(lines) {
            Ok(response) if response.status().is_success() => Ok(true),
            Ok(response) => Err(ureq::Error::StatusCode(response.status().as_u16())),
            Err(ureq::Error::StatusCode(422)) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// A step that is too large for the server would hold up all others, so a gap takes its place.
    fn post_or_admit(&mut self, job: &JobId, lines: &[String]) -> Result<bool, ureq::Error> {
        use ureq::Error::{Io, StatusCode, Timeout};
        match (self.post(&lines.concat()), lines) {
            // A server may hang up before the whole body has been sent.
            (Err(StatusCode(413) | Io(_) | Timeout(_)), [line]) if line.len() > BODY_BYTES => {
                let step: serde_json::Value = serde_json::from_str(line).unwrap_or_default();
                let gap = Fields::gap("a step was too large for the server").json("count", 1);
                self.post(&gap.text("jobId", job.as_str()).json("stepId", &step["stepId"]).line())
            }
            (posted, _) => posted,
        }
    }

    fn deliver(&mut self) {
        while let Some((batch, ends_job)) = self.waiting.pop_front() {
            let post =
                |is_whole, lines| self.post_or_admit(&batch.job, lines).map(|it| it && is_whole);
            let posted = bodies(&batch.lines).try_fold(true, post);
            match posted {
                Ok(true) => batch.note_stored(&self.diary, ends_job),
                Ok(false) => {
                    self.diary.failed(format!("the server refused steps of job {}", batch.job))
                }
                Err(error) => {
                    self.diary.failed(format!("the server did not take the steps: {error}"));
                    self.waiting.push_front((batch, ends_job));
                    return self.write_admissions();
                }
            }
            if ends_job {
                self.starts.remove(&batch.job);
                if let Some(_lock) = self.admissions.remove(&batch.job) {
                    let _ = fs::remove_file(self.unsent().join(batch.job.as_str()));
                }
                self.send_admissions();
            }
        }
    }

    fn unsent(&self) -> PathBuf {
        activity::folder(&self.diary.store).join("unsent")
    }

    fn send_admissions(&mut self) {
        for path in
            fs::read_dir(self.unsent()).into_iter().flatten().flatten().map(|entry| entry.path())
        {
            // One whose session still has the steps is locked.
            let file = fs::File::open(&path).ok().filter(|file| file.try_lock().is_ok());
            if let Some(Ok(lines)) = file.map(std::io::read_to_string) {
                let Ok(_) = self.post(&lines) else { return };
                let _ = fs::remove_file(path);
            }
        }
    }

    pub(super) fn close(mut self) {
        self.deliver();
        let began = Instant::now();
        while !self.waiting.is_empty() && began.elapsed() < LAST_TRIES {
            std::thread::sleep(RETRY_AFTER);
            self.deliver();
        }
        self.send_admissions();
    }

    fn write_admissions(&mut self) {
        for job in self.starts.keys() {
            if !self.admissions.contains_key(job) {
                let lock = self.admit(job).map_err(|error| self.diary.failed(error));
                self.admissions.extend(lock.map(|lock| (job.clone(), lock)));
            }
        }
    }

    /// Writes a job's admission, and returns the lock on it. It holds nothing that the user or the
    /// agent said. A server that already has the job's start drops this one as a duplicate.
    fn admit(&self, job: &JobId) -> Result<fs::File, Error> {
        let start = self.starts.get(job).map_or("", String::as_str);
        let start: serde_json::Value = serde_json::from_str(start).unwrap_or_default();
        let whose = ["sessionKey", "parentJobId", "user", "source"].into_iter();
        let start = whose
            .fold(Fields::of("job.start").text("agent", self.diary.agent.name), |fields, name| {
                fields.text(name, start[name].as_str())
            });
        let gap = Fields::gap("the server could not be reached");
        let steps = [
            (start, "1"),
            (gap, "\"lost\""),
            (Ending::CutOff("its steps could not be sent").fields(), "\"closed\""),
        ];
        let lines = String::from_iter(
            steps.map(|(fields, id)| fields.text("jobId", job.as_str()).json("stepId", id).line()),
        );
        let (disk, path) = (self.diary.store.disk(), self.unsent().join(job.as_str()));
        let file = disk.lock(&path)?;
        Ok(disk.write(&file, &path, lines.as_bytes()).map(|()| file)?)
    }
}

//! Where a session's steps go: into the state folder, or to the server that its settings name.

use evidence_recorder::{Intake, Recorder};

use super::server::Server;
use crate::Error;
use crate::activity::Diary;
use crate::script::Batch;

pub(super) struct Sink {
    diary: Diary,
    /// `None` until the settings and the key have been read.
    target: Option<Target>,
    /// What has come before that, each with whether it ends its job.
    waiting: Vec<(Batch, bool)>,
}

enum Target {
    Nowhere,
    Local(Intake),
    Remote(Box<Server>),
}

impl Sink {
    pub(super) fn new(diary: Diary) -> Self {
        Self { diary, target: None, waiting: Vec::new() }
    }

    fn open(&self) -> Result<Target, Error> {
        let (store, diary) = (&self.diary.store, self.diary.clone());
        let settings = store.settings()?;
        Ok(match settings.server {
            _ if !settings.enabled => Target::Nowhere,
            Some(server) => Target::Remote(Server::new(&server, diary)?.into()),
            None => {
                let recorder = Recorder::builder(store.clone())
                    .on_problem(move |problem| diary.failed(problem));
                Target::Local(Intake::new(recorder.open()?, usize::MAX))
            }
        })
    }

    pub(super) fn send(&mut self, batch: Batch, ends_job: bool) {
        if batch.lines.is_empty() && batch.marks.is_empty() {
            return;
        }
        self.waiting.push((batch, ends_job));
        self.flush();
    }

    fn flush(&mut self) {
        if self.target.is_none() {
            self.target = self.open().map_err(|error| self.diary.failed(error)).ok();
        }
        let Some(target) = &mut self.target else { return };
        for (batch, ends_job) in self.waiting.drain(..) {
            match target {
                Target::Local(intake) => match batch.play(intake) {
                    (_, Some(refusal)) => self.diary.failed(refusal),
                    (_, None) => batch.note_stored(&self.diary, ends_job),
                },
                Target::Remote(server) => server.send(batch, ends_job),
                Target::Nowhere => {}
            }
        }
    }

    pub(super) fn keep_up(&mut self) {
        if let Some(Target::Remote(server)) = &mut self.target {
            server.keep_up();
        }
    }

    /// Sends what is left, and signs any job that a killed recorder or a full disk has left open.
    pub(super) fn close(mut self) {
        self.flush();
        match self.target {
            Some(Target::Remote(server)) => server.close(),
            Some(Target::Local(intake)) => {
                _ = intake.recorder().seal().map_err(|error| self.diary.failed(error))
            }
            Some(Target::Nowhere) | None => {}
        }
    }
}

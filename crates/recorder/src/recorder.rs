use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, OnceLock};

use evidence_bundle_format::printable;

use evidence_redact::Redactor;
use evidence_signing::Signer;
use evidence_store::{Settings, Store, StoredJob};

use crate::cost::Catalogue;
use crate::draft::{Prompt, StartDraft};
use crate::drafter::Drafter;
use crate::job::Running;
use crate::linked::Logs;
use crate::log::LogWriter;
use crate::memory::Memory;
use crate::state::State;

use crate::shared::{OnProblem, Shared, random_id};
use crate::sweep::Sweep;
use crate::{Error, Job, JobHandle, JobStart, SealReport};

/// Starts jobs. Open one for the life of the process, and clone it into any thread.
///
/// Its first job sets off a sweep, on a thread of its own, that seals dead jobs and applies
/// any retention that the settings give. Dropping the last clone waits for a sweep that is under way.
#[derive(Clone, derive_more::Debug)]
#[debug("Recorder({:?})", self.store())]
pub struct Recorder {
    pub(crate) workspace: Option<Arc<dyn crate::Workspace>>,

    pub(crate) shared: Arc<Shared>,
    sweep: Arc<OnceLock<Sweep>>,
}

/// Opens a [`Recorder`] with more than the defaults.
#[must_use]
pub struct Builder {
    store: Store,
    on_problem: Box<OnProblem>,
}

impl Builder {
    /// Uses these settings in place of `kolo.json`, as does all that is given [`Recorder::store`].
    pub fn settings(self, settings: Settings) -> Self {
        Self { store: self.store.with_settings(settings), ..self }
    }

    /// Signs with this in place of the key file, as does all that is given [`Recorder::store`].
    pub fn signer(self, signer: impl Signer + 'static) -> Self {
        Self { store: self.store.with_signer(signer), ..self }
    }

    /// Receives the failures that no call can return: those of the sweep, of a dropped job, and of
    /// a job's own entries in the audit log. By default they go to standard error.
    pub fn on_problem(self, on_problem: impl Fn(&Error) + Send + Sync + 'static) -> Self {
        Self { on_problem: Box::new(on_problem), ..self }
    }

    /// Checks the settings, the price catalogue and the key, so that a mistake shows at start-up.
    pub fn open(self) -> Result<Recorder, Error> {
        let Self { store, on_problem } = self;
        let settings = store.settings()?;
        let redactor =
            Redactor::with_patterns(&settings.redact_patterns).map_err(Error::Pattern)?;
        let prices = settings.price_catalogue.as_deref().filter(|_| settings.enabled);
        let catalogue = prices.map(Catalogue::read).transpose()?.unwrap_or_default();

        let knows_own_secrets = (!settings.redact_patterns.is_empty()).into();
        let shared = Shared {
            store,
            drafter: Drafter { redactor, settings },
            catalogue,
            knows_own_secrets,
            instance: random_id()?,
            on_problem,
        };
        if shared.drafter.settings.enabled {
            shared.store.key()?;
        }
        Ok(Recorder { shared: Arc::new(shared), sweep: Arc::default(), workspace: None })
    }
}

impl Recorder {
    /// Opens a recorder with the store's own settings and key.
    pub fn open(store: Store) -> Result<Self, Error> {
        Self::builder(store).open()
    }

    /// Starts to describe a recorder on this store, which also holds its clock.
    pub fn builder(store: Store) -> Builder {
        let on_problem = Box::new(|error: &Error| {
            use std::io::Write;
            // `eprintln!` would panic on a closed standard error.
            let _ = writeln!(std::io::stderr(), "evidence: {}", printable(&error.to_string()));
        });
        Builder { store, on_problem }
    }

    /// The store that it records into, with its signer and settings. Export from this one.
    pub fn store(&self) -> &Store {
        &self.shared.store
    }

    /// Its settings.
    pub fn settings(&self) -> &Settings {
        &self.shared.drafter.settings
    }

    /// Passes the failure of a source, which has no caller to return it to, to [`Builder::on_problem`].
    pub fn report(&self, problem: impl std::error::Error + Send + Sync + 'static) {
        (self.shared.on_problem)(&Error::Source(problem.into()));
    }

    /// Masks this exact value from now on, in every job. For secrets that the host knows it holds.
    pub fn add_secret(&self, secret: &str) -> Result<(), Error> {
        self.shared.knows_own_secrets.store(true, Ordering::Relaxed);
        Ok(self.shared.drafter.redactor.add_secret(secret)?)
    }

    /// Starts a job. It waits for the disk.
    pub fn start(&self, start: JobStart<'_>) -> Result<Job, Error> {
        self.begin(self.shared.drafter.start(start))
    }

    pub(crate) fn begin(&self, start: StartDraft) -> Result<Job, Error> {
        let Shared { store, drafter, .. } = &*self.shared;
        let StartDraft { identity, parent, prompt, job_id, profile, clues, sent } =
            self.in_workspace(start);
        let id = match job_id {
            Some(id) if drafter.label(id.as_str()).text != id.as_str() => {
                return Err(Error::SecretJobId);
            }
            Some(id) => id,
            None => random_id()?,
        };
        let (shared, started_at, mut state) = (Arc::clone(&self.shared), store.now(), None);
        if drafter.settings.enabled {
            let memory = Memory::new(drafter.settings.max_event_bytes, &clues);
            let data = identity.clone().parent_job_id(parent).started_at(started_at);
            let data = match prompt {
                Prompt::Kept(prompt) => data.prompt(prompt),
                Prompt::Staged(fields) => data.with_stored(fields.root(), |_| true),
            };
            let log = LogWriter::begin(&shared, id.clone(), data, sent, &memory)?;
            state = Some(State::new(Arc::clone(&shared), Logs::new(log, identity), memory));
            self.sweep.get_or_init(|| Sweep::start(&self.shared));
        }
        let running = Running {
            stored: store.job(id),
            shared,
            started_at,
            profile,
            state: Mutex::new(state),
        };
        Ok(Job(JobHandle::new(running)))
    }

    /// Closes as interrupted, and signs, every job whose recorder is known to be gone.
    pub fn seal(&self) -> Result<SealReport, Error> {
        Ok(self.shared.seal(self.store().jobs()?, false))
    }

    /// Seals these jobs. With `assume_dead` the caller vouches that another program's job, which
    /// holds no lock, is no longer being written.
    pub fn seal_jobs(&self, jobs: Vec<StoredJob>, assume_dead: bool) -> SealReport {
        self.shared.seal(jobs, assume_dead)
    }
}

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use evidence_bundle_format::{EventKind, JobId, printable};
use evidence_redact::Redactor;
use evidence_signing::Signer;
use evidence_store::{Owner, Settings, Store};

use crate::cost::Catalogue;
use crate::data::{Data, Json, field};
use crate::draft::Drafter;
use crate::job::{Running, State};
use crate::log::{Log, Progress};
use crate::sweep::Sweep;
use crate::{Error, Job, JobHandle, JobStart, Usage};

type OnProblem = dyn Fn(&Error) + Send + Sync;

/// Starts jobs. Open one for the life of the process, and clone it into any thread.
///
/// Its first job sets off a sweep, on a thread of its own, that seals dead jobs and applies
/// retention. Dropping the last clone waits for a sweep that is under way.
#[derive(Clone)]
pub struct Recorder {
    pub(crate) shared: Arc<Shared>,
    sweep: Arc<OnceLock<Option<Sweep>>>,
}

/// What a recorder's jobs have in common.
pub(crate) struct Shared {
    pub(crate) store: Store,
    pub(crate) drafter: Drafter,
    pub(crate) catalogue: Catalogue,
    /// Whether the redactor has patterns or values that an export in another process may lack.
    pub(crate) knows_own_secrets: AtomicBool,
    owner: Owner,
    on_problem: Box<OnProblem>,
}

impl Shared {
    /// Tells the host of a failure that has no caller to return to.
    pub(crate) fn report<T>(&self, result: Result<T, impl Into<Error>>) -> Option<T> {
        result.map_err(|error| (self.on_problem)(&error.into())).ok()
    }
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
    /// a job's traces in the audit log. By default they go to standard error.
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
        let owner = Owner::this_process(random_id()?.to_string());
        let knows_own_secrets = (!settings.redact_patterns.is_empty()).into();
        let shared = Shared {
            store,
            drafter: Drafter { redactor, settings },
            catalogue,
            knows_own_secrets,
            owner,
            on_problem,
        };
        if shared.drafter.settings.enabled {
            shared.store.key()?;
        }
        Ok(Recorder { shared: Arc::new(shared), sweep: Arc::default() })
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

    /// Masks this exact value from now on, in every job. For secrets that the host knows it holds.
    pub fn add_secret(&self, secret: &str) -> Result<(), Error> {
        self.shared.knows_own_secrets.store(true, Ordering::Relaxed);
        Ok(self.shared.drafter.redactor.add_secret(secret)?)
    }

    /// Starts a job. It waits for the disk.
    pub fn start(&self, start: JobStart<'_>) -> Result<Job, Error> {
        let Shared { store, drafter, .. } = &*self.shared;
        let id = match &start.job_id {
            Some(id) if drafter.label(id.as_str()).as_str() != id.as_str() => {
                return Err(Error::SecretJobId);
            }
            Some(id) => id.clone(),
            None => random_id()?,
        };
        let session_key =
            start.session_key.map_or_else(|| format!("agent:{}:main", start.agent), Into::into);
        let running = Running {
            shared: Arc::clone(&self.shared),
            stored: store.job(id),
            started_at: store.now(),
            workspace: start.workspace_dir.unwrap_or_default().into(),
            agent: drafter.label(start.agent).as_str().to_owned(),
            session_key: drafter.label(&session_key).as_str().to_owned(),
            default_model: drafter.spend(start.provider, start.model, Usage::default()),
            state: Mutex::new(None),
        };
        let job = Job(JobHandle(Arc::new(running)));
        if drafter.settings.enabled {
            let data = self.start_data(&start, &session_key)?.with("startedAt", job.0.0.started_at);
            let mut log = Log::new(store.create_job(job.id().clone())?, Progress::default());
            log.append(EventKind::JobStart, data)?;
            log.file.begin()?;
            self.shared.report(log.file.note_start());
            *job.state() = Some(State::new(log));
            self.sweep.get_or_init(|| self.shared.report(Sweep::start(Arc::clone(&self.shared))));
        }
        Ok(job)
    }

    fn start_data(&self, start: &JobStart<'_>, session_key: &str) -> Result<Data, Error> {
        let Shared { drafter, owner, .. } = &*self.shared;
        let limits = Data::default()
            .with("maxEvents", drafter.settings.max_events)
            .with("maxEventBytes", drafter.settings.max_event_bytes)
            .with("maxBytesPerJob", drafter.settings.max_bytes_per_job);
        let labels = drafter.labels([
            (field!("agent"), Some(start.agent)),
            (field!("sessionKey"), Some(session_key)),
            (field!("kind"), start.kind.or(Some("agent"))),
            (field!("runId"), start.run_id),
            (field!("provider"), start.provider),
            (field!("model"), start.model),
            (field!("workspaceDir"), start.workspace_dir),
            (field!("parentJobId"), start.parent_job_id),
            (field!("policyDigest"), start.policy_digest),
            (field!("inventoryDigest"), start.inventory_digest),
        ]);
        Ok(labels
            .and(drafter.prompt(field!("prompt"), start.prompt))
            .with("includePrompts", drafter.settings.include_prompts)
            .with("owner", Json::own(owner)?)
            .with("limits", limits))
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Recorder").field(self.store()).finish()
    }
}

/// A random UUID. `uuid`'s own generator panics where this returns an error.
pub(crate) fn random_id() -> Result<JobId, Error> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(Error::Random)?;
    Ok(uuid::Builder::from_random_bytes(bytes).into_uuid().to_string().parse()?)
}

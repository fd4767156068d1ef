use std::path::PathBuf;
use std::str::FromStr;

use serde::de::{Error, IgnoredAny};
use serde::{Deserialize, Deserializer};

use crate::Store;
use crate::error::{AtPath, StoreError};
use crate::user_file::{parse_json5, read_text};

/// Keeps the longest line that a recorder can write within a verifier's default limit.
const MAX_EVENT_BYTES: usize = 1 << 20;
const DEFAULT_RETENTION_DAYS: u32 = 30;

/// The settings under `evidence` in `kolo.json`, which spells them in camel case.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Settings {
    /// When false, nothing is recorded and nothing is written.
    pub enabled: bool,
    /// Store prompts and whole replies, redacted and bounded, besides their digests.
    pub include_prompts: bool,
    /// Store the model's reasoning, redacted and bounded.
    pub include_reasoning: bool,
    /// The most events in one job, not counting `truncated` and `job.end`.
    #[serde(deserialize_with = "whole_number")]
    pub max_events: u64,
    /// The most bytes stored of one prompt, text, argument set or result.
    #[serde(deserialize_with = "whole_number")]
    pub max_event_bytes: usize,
    /// The size at which a job's log takes no more events.
    #[serde(deserialize_with = "whole_number")]
    pub max_bytes_per_job: u64,
    /// How many linked jobs take a run's steps after it has reached a cap.
    #[serde(deserialize_with = "whole_number")]
    pub max_linked_jobs: usize,
    /// How long a job is kept after it ends.
    #[serde(deserialize_with = "whole_number")]
    pub retention_days: u32,
    /// Whether `retention_days` was chosen. A host that chooses the default must set this.
    #[serde(skip)]
    pub retention_is_given: bool,
    /// The file of model prices. In `kolo.json` it is relative to the state folder.
    pub price_catalogue: Option<PathBuf>,
    /// Sync each event, so that even a running job survives a power loss.
    pub sync_every_event: bool,
    /// Regular expressions for further secrets to mask.
    pub redact_patterns: Vec<String>,
    /// The URL of an RFC 3161 authority that timestamps checkpoints.
    pub timestamp_authority: Option<String>,
    /// The URL of the archive. With one, retention removes only jobs that are in it.
    pub archive: Option<String>,
    /// The server to which coding agents' hooks send their steps, in place of this state folder.
    pub server: Option<Server>,
}

/// A server that records.
#[derive(Clone, PartialEq, Eq, Deserialize, derive_more::Debug)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Server {
    /// Its address, without a route.
    pub url: String,
    /// A token with the record scope.
    #[debug(skip)]
    pub token: String,
}

/// To JavaScript, and so to those who write `kolo.json`, `1e9` is a whole number like any other.
fn whole_number<'de, D: Deserializer<'de>, T: FromStr>(from: D) -> Result<T, D::Error> {
    let number = f64::deserialize(from)?.to_string();
    number.parse().map_err(|_| D::Error::custom(format!("expected a whole number, found {number}")))
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: true,
            include_prompts: false,
            include_reasoning: false,
            max_events: 5000,
            max_event_bytes: 8192,
            max_bytes_per_job: 16 << 20,
            max_linked_jobs: 50,
            retention_days: DEFAULT_RETENTION_DAYS,
            retention_is_given: false,
            price_catalogue: None,
            sync_every_event: false,
            redact_patterns: Vec::new(),
            timestamp_authority: None,
            archive: None,
            server: None,
        }
    }
}

impl Settings {
    /// Whether a recorder removes old jobs by itself. It does only where a period was given.
    pub fn prunes_in_background(&self) -> bool {
        self.enabled && (self.retention_is_given || self.retention_days != DEFAULT_RETENTION_DAYS)
    }

    /// Checks that each setting is in range.
    pub fn validate(&self) -> Result<(), StoreError> {
        let rules = [
            ("maxEvents", self.max_events > 0, "at least 1"),
            (
                "maxEventBytes",
                (1..=MAX_EVENT_BYTES).contains(&self.max_event_bytes),
                "1 to 1048576",
            ),
            ("maxBytesPerJob", self.max_bytes_per_job > 0, "at least 1"),
            // Elsewhere 0 often means "for ever". Here it would remove every job.
            (
                "retentionDays",
                self.retention_days > 0,
                "at least 1; a large number keeps jobs for good",
            ),
        ];
        match rules.into_iter().find(|(_, holds, _)| !holds) {
            Some((name, _, expected)) => Err(StoreError::Setting { name, expected }),
            None => Ok(()),
        }
    }
}

/// `kolo.json`, whose other keys belong to the gateway.
#[derive(Deserialize)]
struct SettingsFile<T> {
    evidence: Option<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Given {
    retention_days: Option<IgnoredAny>,
}

impl Store {
    /// The settings that the host [gave](Self::with_settings), else those now in `kolo.json`, else
    /// the defaults.
    pub fn settings(&self) -> Result<Settings, StoreError> {
        self.read_settings(None)
    }

    /// Like [`settings`](Self::settings), for a caller that will delete jobs. An empty `kolo.json`
    /// is then an error, since an editor may be saving it, or a full disk may have emptied it.
    pub fn whole_settings(&self) -> Result<Settings, StoreError> {
        self.read_settings(Some(
            "it is empty, so nothing is removed; restore it, or write {} in it for the defaults",
        ))
    }

    fn read_settings(&self, problem_if_empty: Option<&str>) -> Result<Settings, StoreError> {
        if let Some(settings) = &self.host_settings {
            return settings.validate().map(|()| Settings::clone(settings));
        }
        let path = self.home().join("kolo.json");
        let invalid =
            |problem: &str| StoreError::Invalid { path: path.clone(), problem: problem.into() };
        if path.symlink_metadata().if_present(&path)?.is_none() {
            return Ok(Settings::default());
        }
        if !path.try_exists().at(&path)? {
            return Err(invalid("it is a link to nothing; restore its target, or remove the link"));
        }
        let text = read_text(&path)?;
        if let Some(problem) = problem_if_empty.filter(|_| text.trim().is_empty()) {
            return Err(invalid(problem));
        }
        let mut settings =
            parse_json5::<SettingsFile<Settings>>(&text, &path)?.evidence.unwrap_or_default();
        let given = parse_json5::<SettingsFile<Given>>(&text, &path)?.evidence;
        settings.retention_is_given = given.is_some_and(|given| given.retention_days.is_some());
        settings.price_catalogue = settings.price_catalogue.map(|file| self.home().join(file));
        settings.validate().map_err(|error| invalid(&error.to_string()))?;
        Ok(settings)
    }
}

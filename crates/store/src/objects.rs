//! The contents of files as they were before and after a job edited them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io;
use std::ops::ControlFlow::Continue;
use std::path::{Path, PathBuf};

use evidence_bundle_format::{Body, Event};
use evidence_canonical_json::Parser;
use evidence_hash_chain::{Digest, Hasher};
use memchr::memmem::Finder;

use crate::error::{AtPath, StoreError};
use crate::job::{note, noted};

use crate::{LineFile, StoredJob, disk};

const SESSION_NAME_LENGTH: usize = 48;
const KEPT: &str = "object";

/// How the stored contents of files compare with the digests in a job's log. Each list holds paths,
/// as the log first gives them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ObjectCheck {
    /// Those that no longer have their digest.
    pub altered: Vec<String>,
    /// Those that were there when the job ended, and are gone.
    pub removed: Vec<String>,
    /// Those that are absent, and may never have been kept.
    pub absent: Vec<String>,
}

impl StoredJob {
    pub(crate) fn objects_folder(&self) -> PathBuf {
        self.store().all_objects_folder().join(self.id().as_str())
    }

    /// Keeps contents, whose digest is `hash`, for as long as the job is kept.
    pub fn put_object(&self, hash: &Digest, contents: &[u8]) -> Result<(), StoreError> {
        let path = self.objects_folder().join(hash.to_string());
        if path.metadata().is_ok_and(|file| file.len() == contents.len() as u64) {
            return Ok(());
        }
        // The file is renamed into place, so a wrong digest always means that it was altered later.
        let (disk, draft) = (self.store().disk(), path.with_added_extension("tmp"));
        disk.create(&draft, contents)?;
        disk.rename(&draft, &path)
    }

    /// Notes that these contents hold a secret that an export might not recognise. `lines` are the
    /// numbers, from 0, of the lines that hold it, if they are known. They are added to any noted
    /// before.
    pub fn flag_secret_object(
        &self,
        hash: &Digest,
        lines: Option<BTreeSet<usize>>,
    ) -> Result<(), StoreError> {
        let (disk, path) = (self.store().disk(), self.secret_flag(hash));
        let json = |lines| serde_json::to_vec(&lines).unwrap_or_default();
        if !path.exists() {
            return disk.create(&path, &json(lines)).map(drop);
        }
        let noted = self.secret_lines(hash);
        let all = lines.zip(noted.as_ref()).map(|(lines, noted)| &lines | noted);
        if all == noted { Ok(()) } else { disk.replace(&path, &json(all)) }
    }

    /// The lines of flagged contents that hold their secrets, if that is known.
    pub fn secret_lines(&self, hash: &Digest) -> Option<BTreeSet<usize>> {
        serde_json::from_slice(&fs::read(self.keeper().secret_flag(hash)).ok()?).ok()
    }

    /// Whether these contents were [flagged](Self::flag_secret_object). In doubt, they were.
    pub fn is_secret_object(&self, hash: &Digest) -> bool {
        let Ok(first) = self.first_job() else { return true };
        first.as_ref().unwrap_or(self).secret_flag(hash).try_exists().unwrap_or(true)
    }

    fn secret_flag(&self, hash: &Digest) -> PathBuf {
        self.objects_folder().join(format!("{hash}.secret"))
    }

    /// The contents with this digest, from our own objects or else from those that a gateway keeps
    /// for the session. A file that does not match its name counts as missing.
    pub fn object(&self, hash: &Digest, session_key: &str) -> Result<Option<Vec<u8>>, StoreError> {
        for path in self.object_folders(session_key).iter().map(|it| it.join(hash.to_string())) {
            let contents = fs::read(&path).if_present(&path)?;
            if contents.as_ref().is_some_and(|contents| Digest::of(contents) == *hash) {
                return Ok(contents);
            }
        }
        Ok(None)
    }

    fn object_folders(&self, session_key: &str) -> [PathBuf; 2] {
        [self.keeper().objects_folder(), self.gateway_objects_folder(session_key)]
    }

    pub(crate) fn gateway_objects_folder(&self, session_key: &str) -> PathBuf {
        self.store().home().join("snapshots").join(session_folder(session_key)).join("objects")
    }

    /// The job in whose folder this job's objects are. A run keeps them all with its first job.
    fn keeper(&self) -> Self {
        self.first_job().ok().flatten().unwrap_or_else(|| self.clone())
    }

    /// Reads every object that the job's log names. The log itself is not checked.
    pub fn check_objects(&self) -> Result<ObjectCheck, StoreError> {
        let (mut named, mut session_key) = (BTreeMap::new(), None);
        let (mut parser, hash_field) = (Parser::default(), Finder::new("\"hash\""));
        LineFile::open(&self.log_path())?.lines_from(0, |line| {
            // Most lines have no hash but their own, and so need no parsing.
            if (line.number == 1 || hash_field.find_iter(line.bytes).nth(1).is_some())
                && let Some(Ok(event)) = parser.parse_bytes(line.bytes).ok().map(Event::read)
            {
                if let Body::JobStart(start) = event.body() {
                    session_key = start.session_key();
                }
                for file in event.body().objects() {
                    file.hash.map(|hash| named.entry(hash).or_insert(file.path));
                }
            }
            Continue::<()>(())
        })?;
        let mut check = ObjectCheck::default();
        if named.is_empty() {
            return Ok(check);
        }
        let kept: BTreeSet<Digest> = noted(&self.keeper().notes(), KEPT).collect();
        let folders = self.object_folders(session_key.as_deref().unwrap_or_default());
        for (hash, path) in named {
            let places = folders.each_ref().map(|folder| folder.join(hash.to_string()));
            let found = places.iter().find(|place| place.symlink_metadata().is_ok());
            let list = match found {
                Some(place) if file_digest(place) == Some(hash) => continue,
                Some(_) => &mut check.altered,
                None if kept.contains(&hash) => &mut check.removed,
                None => &mut check.absent,
            };
            list.push(path.map_or_else(|| hash.to_string(), |path| path.to_string()));
        }
        Ok(check)
    }

    /// Lines for the job's mark that list its objects. A host need not store all that it names.
    pub(crate) fn notes_of_objects(&self) -> Result<String, StoreError> {
        let files = disk::entries(&self.objects_folder())?;
        let hashes = files.iter().filter_map(|path| disk::file_name(path).parse::<Digest>().ok());
        Ok(hashes.map(|hash| note(KEPT, hash)).collect())
    }
}

/// The digest of a file's contents, or `None` for anything but a readable, regular file.
pub fn file_digest(path: &Path) -> Option<Digest> {
    let mut file = path.is_file().then(|| File::open(path))?.ok()?;
    let mut hasher = Hasher::default();
    io::copy(&mut file, &mut hasher).ok()?;
    Some(hasher.digest())
}

/// The name that gateways give a session's folder.
fn session_folder(session_key: &str) -> String {
    let is_kept = |character: char| character.is_ascii_alphanumeric() || "._-".contains(character);
    let runs: Vec<_> =
        session_key.split(|character| !is_kept(character)).filter(|run| !run.is_empty()).collect();
    let joined = runs.join("_");
    let name = Some(joined.trim_matches('_')).filter(|name| !name.is_empty()).unwrap_or("session");
    format!("{name:.SESSION_NAME_LENGTH$}-{:.8}", Digest::of(session_key))
}

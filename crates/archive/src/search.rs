//! Listing an archive's jobs from its catalogue.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;

use evidence_bundle_format::{Timestamp, lock};
use evidence_index::{Entry, Filter, Listing, TextMatches, TextPattern, list_entries};
use evidence_replay::words::count;
use evidence_verify::fleet::Object;
use evidence_verify::fleet::layout::{Name, is_bundle};
use evidence_verify::in_parallel_on;

use crate::archive::WORKERS;
use crate::catalogue::{self, gateway_of};
use crate::{Archive, ArchiveError};

impl Archive {
    /// The jobs under the URL that pass a filter, as `evidence_index::list` gives those of a store.
    /// The answer is not evidence, because nothing signs the catalogue.
    ///
    /// A bundle is downloaded if the catalogue lacks it, or if the filter has a text and the job
    /// passes the rest of the filter. `progress` is told how many of the first kind have been read.
    pub fn list_jobs(
        &self,
        filter: &Filter,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<Listing, ArchiveError> {
        let (bundles, files) = self.bundles_and_catalogue()?;
        let mut rows = self.rows_by_key(&files)?;
        let url_of = |bundle: &Object| self.url().with_key(&bundle.key).to_string();
        let (mut entries, mut lacking) = (Vec::new(), Vec::new());
        let mut add = |bundle: &Object, mut entry: Entry| {
            entry.listed.url = Some(url_of(bundle));
            entries.push(entry);
        };
        for bundle in &bundles {
            match rows.remove(&bundle.key).filter(|entry| describes(entry, bundle)) {
                Some(entry) => add(bundle, entry),
                None => lacking.push(bundle),
            }
        }
        let mut done = 0;
        let read = |bundle: &&Object| self.entry_of(bundle);
        in_parallel_on(WORKERS, &lacking, read, |bundle, entry| {
            done += 1;
            progress(done, lacking.len());
            entry.map(|entry| add(bundle, entry))
        })?;

        let keys: HashMap<_, _> = bundles.iter().map(|it| (url_of(it), it.key.as_str())).collect();
        let failed = Mutex::new(BTreeSet::new());
        let search = |url: &str, text: &_| {
            let matches = self.search(keys.get(url).unwrap_or(&""), text)?;
            if matches.is_partial {
                lock(&failed).insert(url.to_owned());
            }
            Ok::<_, ArchiveError>(matches)
        };
        let mut listing = list_entries(entries, filter, Timestamp::now(), WORKERS, search)?;
        let jobs = |jobs: usize| count(jobs as u64, "job");
        let failed = lock(&failed);
        let notes = [
            failed.first().map(|url| {
                let bundles = count(failed.len() as u64, "bundle");
                format!("Whatever the rows say, {bundles} could not be verified, such as {url}.")
            }),
            (!lacking.is_empty() && !self.url().is_bundle()).then(|| {
                format!("The catalogue lacks {}, so those bundles were read.", jobs(lacking.len()))
            }),
            (!rows.is_empty()).then(|| {
                format!("The catalogue names {} with no bundle: run `verify`.", jobs(rows.len()))
            }),
            filter.text.as_ref().map(|_| {
                "The catalogue holds no text, so the bundles that pass the other filters were read."
                    .to_owned()
            }),
            (lacking.len() < bundles.len()).then(|| {
                "This comes from the catalogue, which is not evidence: `verify` checks the bundles."
                    .to_owned()
            }),
        ];
        listing.notes.extend(notes.into_iter().flatten());
        Ok(listing)
    }

    /// The bundles under the URL, and the files that may have rows for them.
    fn bundles_and_catalogue(&self) -> Result<(Vec<Object>, Vec<Object>), ArchiveError> {
        let prefix = &self.url().key;
        if self.url().is_bundle() {
            return Ok((vec![self.look_up(prefix)?], Vec::new()));
        }
        let (bundles, mut files): (Vec<_>, Vec<_>) =
            self.list_under(prefix)?.into_iter().partition(|object| is_bundle(&object.key));
        if bundles.is_empty() {
            return Err(ArchiveError::Empty(self.url().clone()));
        }
        // The URL may lead into a gateway's folder, above which the reader may have no access.
        let gateways = bundles.iter().filter_map(|bundle| Some(Name::of(&bundle.key)?.0));
        for above in BTreeSet::from_iter(gateways.filter(|gateway| gateway.len() < prefix.len())) {
            files.extend(self.list_under(&catalogue::folder_of(above)).unwrap_or_default());
        }
        files.retain(|file| gateway_of(&file.key).is_some());
        Ok((bundles, files))
    }

    /// The rows of the bundles that are, or should be, under the URL.
    fn rows_by_key(&self, files: &[Object]) -> Result<HashMap<String, Entry>, ArchiveError> {
        let mut entries = HashMap::new();
        let read = |file: &Object| self.read_catalogue(&file.key);
        in_parallel_on(WORKERS, files, read, |file, rows| {
            let gateway = gateway_of(&file.key).unwrap_or_default();
            let rows = rows.or_else(|it| if it.ends_the_run() { Err(it) } else { Ok(Vec::new()) });
            let rows =
                rows?.into_iter().map(|row| (format!("{gateway}/{}", row.bundle), row.entry));
            entries.extend(rows.filter(|(key, _)| key.starts_with(&self.url().key)));
            Ok::<_, ArchiveError>(())
        })?;
        Ok(entries)
    }

    fn search(&self, key: &str, text: &TextPattern) -> Result<TextMatches, ArchiveError> {
        let mut matches = TextMatches::default();
        matches.is_partial = match self.visit_bundle(key, |event| matches.observe(text, event)) {
            Err(error) if error.ends_the_run() => return Err(error),
            read => !read.is_ok_and(|verdict| verdict.passed()),
        };
        Ok(matches)
    }
}

/// Whether a row can be that of this bundle, as far as a listing of the objects tells.
fn describes(entry: &Entry, bundle: &Object) -> bool {
    let name = Name::of(&bundle.key);
    entry.listed.bytes == bundle.size
        && matches!(name, Some((_, Name::Bundle(_, job))) if job == entry.listed.job_id)
}

//! Each change as a diff for people: masked, printable and of bounded size.

use std::collections::HashMap;

use evidence_bundle_format::{mask, printable};
use evidence_replay::{Change, Inspection, LineKind, Reading, ShownChange};
use evidence_store::StoredJob;
use evidence_verify::{Digest, Source, Verifier};

use crate::changes::names;
use crate::masking::Masker;
use crate::{Changes, DiffError, Obstacle, hunks};

const MOST_LINES_A_CHANGE: usize = 500;
const MOST_LINES: usize = 20_000;
const MOST_BYTES_A_LINE: usize = 1000;
/// How much is read and compared for one job, which bounds time and memory.
const MOST_BYTES: u64 = 32 << 20;
const NO_ROOM: &str = "There is no room for more. `kurahi evidence diff` has it all.";

/// Gives a job of a store its [diffs](Inspection::diffs). An unsound job gets none.
pub fn with_stored_diffs(job: Inspection, stored: &StoredJob) -> Inspection {
    let diffs = shown(&job, || Changes::in_store(&job, stored));
    job.with_diffs(diffs)
}

/// Gives a job that was inspected from this bundle its [diffs](Inspection::diffs), likewise.
pub fn with_bundle_diffs(job: Inspection, verifier: &Verifier, bundle: Source<'_>) -> Inspection {
    let diffs = shown(&job, || Changes::in_bundle(&job, verifier, bundle));
    job.with_diffs(diffs)
}

fn shown<'a>(
    job: &Inspection,
    open: impl FnOnce() -> Result<Changes<'a>, DiffError>,
) -> Vec<ShownChange> {
    let files = job.replay().account().files();
    let mut all: Vec<_> = files
        .iter()
        .flat_map(|(path, file)| file.changes.iter().map(move |it| (&**path, it)))
        .collect();
    all.sort_by_key(|(_, change)| change.step);
    if all.is_empty() || !job.is_sound() {
        return Vec::new();
    }
    open().map(|changes| changes.shown(&all)).unwrap_or_else(|error| {
        let note = || Some(format!("Not shown: {}.", printable(&error.to_string())));
        all.iter().map(|(path, change)| ShownChange::new(path, change, vec![], note())).collect()
    })
}

/// The masked contents and whether they have any mask, or why they are not shown.
type Side = Result<(String, bool), String>;

impl Changes<'_> {
    fn shown(&self, all: &[(&str, &Change)]) -> Vec<ShownChange> {
        let mut masker = Masker::new(&self.redactor, self.job.replay());
        let mut sides = HashMap::<(&str, Option<Digest>, bool), Side>::new();
        let key = |path, reading: &Reading| (path, reading.file.hash, reading.is_absent());
        let mut bytes = 0_u64;
        let mut fitting = 0;
        for (path, change) in all {
            for reading in [&change.before, &change.after] {
                let side = sides
                    .entry(key(*path, reading))
                    .or_insert_with(|| self.side(path, reading, &mut masker));
                let stated = reading.file.hash.and(reading.file.size).unwrap_or(0).min(MOST_BYTES);
                bytes += side.as_ref().map_or(stated, |(text, _)| text.len() as u64);
            }
            fitting += 1;
            if bytes > MOST_BYTES {
                break;
            }
        }
        let mut room = MOST_LINES;
        let show = |(place, (path, change)): (usize, &(_, &Change))| {
            let side =
                |reading| sides.get(&key(*path, reading)).filter(|_| place < fitting && room > 0);
            let (lines, note) = match (side(&change.before), side(&change.after)) {
                (Some(Ok(before)), Some(Ok(after))) => {
                    self.lines(change, [before, after], &masker, room)
                }
                (Some(Err(why)), _) | (_, Some(Err(why))) => (Vec::new(), Some(why.clone())),
                _ => (Vec::new(), Some(NO_ROOM.to_owned())),
            };
            room -= lines.len();
            ShownChange::new(path, change, lines, note)
        };
        all.iter().enumerate().map(show).collect()
    }

    fn side(&self, path: &str, reading: &Reading, masker: &mut Masker<'_>) -> Side {
        let not_shown = |obstacle: Obstacle| format!("Not shown: {obstacle}.");
        let contents = self.contents(reading).map_err(not_shown)?.unwrap_or_default();
        let text = hunks::as_text(&contents).ok_or("Not shown: it is not UTF-8 text.")?;
        // If a secret is found in the file but nothing was masked, the masking missed it.
        let is_safe = |masked: &String| {
            let finds = |name| self.redactor.finds_secret_in_file(name, &contents);
            masked != text || !names(path, reading).any(finds)
        };
        let mask = |text: String, name| masker.by_rules(name, &text);
        let masked = names(path, reading).try_fold(text.to_owned(), mask).filter(is_safe);
        let masked = masked.ok_or_else(|| not_shown(Obstacle::HoldsSecret))?;
        let has_masks = masked != text;
        Ok((masked, has_masks))
    }

    fn lines(
        &self,
        change: &Change,
        sides: [&(String, bool); 2],
        masker: &Masker<'_>,
        room: usize,
    ) -> (Vec<(LineKind, String)>, Option<String>) {
        let [before, after] = sides.map(|(text, _)| masker.by_memory(text));
        let has_masks =
            sides.iter().zip([&before, &after]).any(|((text, had), now)| *had || text != now);
        let is_flagged = self.is_flagged(&change.before) || self.is_flagged(&change.after);
        let cleared = self.cleared_lines([&change.before, &change.after]).unwrap_or_default();
        let ends_changed = before.contains('\r') != after.contains('\r');
        let (mut lines, mut is_cut) = (Vec::new(), false);
        hunks::each_line(&before, &after, |kind, line| {
            if lines.len() >= room.min(MOST_LINES_A_CHANGE) {
                is_cut = true;
                return;
            }
            let end = match line.strip_suffix('\n') {
                None => " (no newline at the end)",
                // Where only the line ends changed, the two sides would look alike.
                Some(line) if line.ends_with('\r') && ends_changed => "\\r",
                Some(_) => "",
            };
            let line = line.strip_suffix("\r\n").or(line.strip_suffix('\n')).unwrap_or(line);
            let is_doubtful = is_flagged && kind != LineKind::Position && !cleared.contains(line);
            let logged = is_doubtful.then(|| masker.unless_logged(line));
            let line = logged.as_deref().unwrap_or(line);
            let kept = mask::clip(line, MOST_BYTES_A_LINE);
            let cut = if kept.len() < line.len() { "… (clipped)" } else { "" };
            lines.push((kind, format!("{}{cut}{end}", printable(&kept.replace('\t', "    ")))));
        });
        let notes = [
            (is_flagged, "Of a line that may hold a secret, only what the log has too is shown."),
            (has_masks, "Secrets are masked, and a change within one does not show."),
            (is_cut, NO_ROOM),
        ];
        let notes = notes.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note.to_owned());
        (lines, notes.reduce(|all, next| format!("{all} {next}")))
    }
}

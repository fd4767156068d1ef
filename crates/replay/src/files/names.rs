//! Which file a path means.

use evidence_bundle_format::{is_absolute_path, is_windows_path, placed_path};
use evidence_canonical_json::Text;

use super::Files;
use crate::TouchedFile;

impl Files {
    /// The name of the file that a path spells, if the job has touched it.
    pub(crate) fn find(&self, path: &str) -> Option<&Text> {
        let key = key(&placed_path(path, self.workspace.as_deref()));
        self.links.get(&key).or(self.names.get(&key))
    }

    pub(super) fn name(&mut self, path: &Text) -> Text {
        let place = placed_path(path, self.workspace.as_deref());
        if let Some(target) = self.links.get(&key(&place)) {
            return target.clone();
        }
        let name = self.names.entry(key(&place)).or_insert_with(|| {
            let is_windows = is_windows_path(&place) && !is_absolute_path(path);
            let plain = placed_path(
                &if is_windows { path.replace('\\', "/") } else { path.to_string() },
                None,
            );
            if plain == **path { path.clone() } else { plain.into() }
        });
        self.by_name.entry(name.clone()).or_insert_with(|| TouchedFile::new(self.step, place));
        name.clone()
    }

    /// The name of a file that the recorder read at `path`, which led to `real`. The open `calls`
    /// that name that path are taken to edit it.
    pub(super) fn follow(&mut self, path: &Text, real: Option<&Text>, calls: &[usize]) -> Text {
        let meant = self.find(path).cloned();
        let link = key(&placed_path(path, self.workspace.as_deref()));
        self.links.remove(&link);
        if let Some(real) = real {
            self.links.remove(&key(&placed_path(real, self.workspace.as_deref())));
        }
        let name = self.name(real.unwrap_or(path));
        self.links.extend(real.map(|_| (link.clone(), name.clone())));
        let Some(meant) = meant.filter(|meant| *meant != name) else { return name };
        for number in calls {
            if self.open.get(number).is_some_and(|call| call.edits.contains(&meant)) {
                self.revise(*number, |call| {
                    call.edits.remove(&meant);
                    call.edits.insert(name.clone());
                });
            }
        }
        let is_blank = |it: &TouchedFile| *it == TouchedFile::new(it.step, it.place.clone());
        if self.names.get(&link) == Some(&meant) && self.by_name.get(&meant).is_some_and(is_blank) {
            self.by_name.remove(&meant);
            self.names.remove(&link);
        }
        name
    }

    /// A call may name `~/notes` or, with no workspace, `notes`. Its snapshot says where that is.
    pub(super) fn learn_place(&mut self, call: usize, path: &str) {
        let place = placed_path(path, self.workspace.as_deref());
        let edits = self.open.get(&call).into_iter().flat_map(|call| &call.edits);
        let mut unplaced = edits.take(8).filter(|name| {
            self.by_name.get(*name).is_some_and(|file| {
                let end = file.place.strip_prefix("~/").unwrap_or(&file.place);
                place.strip_suffix(end).is_some_and(|start| start.ends_with('/'))
                    && !file.place.starts_with('/')
            })
        });
        if let (Some(name), None) = (unplaced.next().cloned(), self.find(path)) {
            self.names.insert(key(&place), name.clone());
            if name.starts_with("~/") {
                self.update(&name, |file| file.place = place);
            }
        }
    }
}

/// The key by which a path is looked up. Windows ignores letter case.
fn key(place: &str) -> String {
    if is_windows_path(place) { place.to_lowercase() } else { place.to_owned() }
}

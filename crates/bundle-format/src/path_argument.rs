use crate::words::squeezed;

/// How an argument of a tool call names files, going by the argument's name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum PathArgument {
    /// The one file that the call works on.
    File,
    /// A list of such files.
    Files,
    /// The file that is moved or copied.
    Source,
    /// Where that file goes.
    Destination,
    /// A name that only suggests paths. It is good enough to search by.
    Likely,
}

#[rustfmt::skip]
const LIKELY_ENDINGS: [&str; 12] = [
    "path", "file", "filename", "dir", "directory", "folder", "source", "src", "destination",
    "dest", "dst", "target",
];

impl PathArgument {
    /// What an argument of this name holds, if it holds paths.
    pub fn named(name: &str) -> Option<Self> {
        Some(match &*squeezed(name) {
            "path" | "filepath" | "notebookpath" | "targetfile" | "absolutepath"
            | "relativepath" => Self::File,
            "paths" => Self::Files,
            "source" | "sourcepath" | "oldpath" => Self::Source,
            "destination" | "destinationpath" | "newpath" => Self::Destination,
            name => {
                let singular = name.strip_suffix('s').unwrap_or(name);
                LIKELY_ENDINGS.into_iter().find(|ending| singular.ends_with(ending))?;
                Self::Likely
            }
        })
    }
}

/// Whether a recorded path starts at a root, a drive or a home folder, on any system.
pub fn is_absolute_path(path: &str) -> bool {
    path.starts_with('/') || path.starts_with("~/") || is_windows_path(path)
}

/// Whether a recorded path starts with a drive or a share, so that letter case does not matter.
pub fn is_windows_path(path: &str) -> bool {
    matches!(path.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', b'/' | b'\\', ..] | [b'\\', b'\\', ..])
}

/// A recorded path in its plain form: placed in `folder` if it is relative, with forward slashes,
/// and without `.` and `..`. No file is looked at, so links are not followed.
pub fn placed_path(path: &str, folder: Option<&str>) -> String {
    let whole = match folder.filter(|folder| !folder.is_empty() && !is_absolute_path(path)) {
        Some(folder) => format!("{folder}/{path}"),
        None => path.to_owned(),
    };
    // Elsewhere a backslash is part of a name.
    let whole = if is_windows_path(&whole) { whole.replace('\\', "/") } else { whole };
    let root = if whole.starts_with('/') { "/" } else { "" };
    let mut parts = Vec::new();
    for part in whole.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
            ".." if !root.is_empty() => {}
            _ => parts.push(part),
        }
    }
    format!("{root}{}", parts.join("/"))
}

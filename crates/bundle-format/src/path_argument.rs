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

const LIKELY_ENDINGS: &str =
    "path file filename file_name dir directory folder source src destination dest dst target";

impl PathArgument {
    /// What an argument of this name holds, if it holds paths.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "path" | "file_path" | "filePath" => Self::File,
            "paths" => Self::Files,
            "source" => Self::Source,
            "destination" => Self::Destination,
            _ => {
                let name = name.to_ascii_lowercase();
                let singular = name.strip_suffix('s').unwrap_or(&name);
                LIKELY_ENDINGS.split(' ').find(|ending| singular.ends_with(ending))?;
                Self::Likely
            }
        })
    }
}

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use evidence_verify::fleet::layout::is_bundle;
use object_store::path::Path as Key;
use url::Url;

use crate::ArchiveError;

/// A place in an archive: `s3://BUCKET/KEY` or `file:///FOLDER`. It never holds a credential.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ArchiveUrl {
    /// `None` for the file system.
    pub(crate) bucket: Option<String>,
    pub(crate) key: String,
}

impl ArchiveUrl {
    /// The URL of a folder that exists.
    pub fn of_folder(folder: &Path) -> Option<Self> {
        let folder = folder.canonicalize().ok().filter(|folder| folder.is_dir())?;
        Self::of_file(Url::from_file_path(folder).ok()?.as_str()).ok()
    }

    /// Whether it names one bundle, and not a prefix.
    pub fn is_bundle(&self) -> bool {
        is_bundle(&self.key)
    }

    /// Where it is in the file system, if it is there.
    pub(crate) fn path(&self) -> Option<PathBuf> {
        self.bucket.is_none().then(|| Url::parse(&self.to_string()).ok()?.to_file_path().ok())?
    }

    pub(crate) fn with_key(&self, key: &str) -> Self {
        Self { bucket: self.bucket.clone(), key: key.to_owned() }
    }

    /// As with other S3 tools, a key stands for itself and is not percent-decoded.
    fn of_s3(rest: &str) -> Result<Self, &'static str> {
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
        if rest.contains(['?', '@']) || bucket.contains(':') {
            Err(
                "must be s3://BUCKET/PREFIX alone; credentials and the server go in AWS_* variables",
            )
        } else if !bucket.starts_with(char::is_alphanumeric) || !bucket.bytes().all(plain) {
            Err("needs a bucket's name after s3://")
        } else {
            Ok(Self {
                bucket: Some(bucket.to_owned()),
                key: Key::parse(key).or(Err(BAD_PART))?.into(),
            })
        }
    }

    fn of_file(text: &str) -> Result<Self, &'static str> {
        let url = Url::parse(text).ok().filter(|url| url.to_file_path().is_ok());
        let url = url.ok_or("must be file:// and an absolute path, as in file:///srv/evidence")?;
        if url.query().or(url.fragment()).is_some() {
            return Err("must spell `?` as %3F and `#` as %23");
        }
        Ok(Self { bucket: None, key: Key::from_url_path(url.path()).or(Err(BAD_PART))?.into() })
    }
}

const BAD_PART: &str = "has an empty part, a `.`, a `..` or a control character";

impl FromStr for ArchiveUrl {
    type Err = ArchiveError;

    fn from_str(text: &str) -> Result<Self, ArchiveError> {
        match text.trim().split_once("://") {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("s3") => Self::of_s3(rest),
            Some((scheme, _)) if scheme.eq_ignore_ascii_case("file") => Self::of_file(text),
            _ => Err("must start with s3:// or file://"),
        }
        .map_err(ArchiveError::Url)
    }
}

impl fmt::Display for ArchiveUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(bucket) = &self.bucket else {
            let mut url = Url::parse("file:///").or(Err(fmt::Error))?;
            url.path_segments_mut().or(Err(fmt::Error))?.extend(self.key.split_terminator('/'));
            return url.fmt(f);
        };
        f.write_str(format!("s3://{bucket}/{}", self.key).trim_end_matches('/'))
    }
}

evidence_hash_chain::serde_as_text!(ArchiveUrl);

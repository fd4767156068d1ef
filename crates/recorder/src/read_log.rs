//! Reads and checks a log that another process wrote, so that it can be sealed or continued.

use std::fs::File;
use std::io::BufReader;

use evidence_bundle_format::{Event, Lines, LogFollower};
use evidence_canonical_json::Parser;
use evidence_store::{AtPath, StoredJob};

use crate::Unsealable;
use crate::log::Progress;

#[derive(Default)]
pub(crate) struct ReadLog {
    /// Its digest includes a final newline, even if the last line lacks one.
    pub(crate) progress: Progress,
    pub(crate) has_ended: bool,
    pub(crate) lacks_newline: bool,
    /// The half-written last line that a crash left, if there is one.
    pub(crate) torn: Vec<u8>,
}

pub(crate) fn read_log(
    job: &StoredJob,
    mut visit: impl FnMut(&Event<'_>),
) -> Result<ReadLog, Unsealable> {
    let path = job.log_path();
    let file = File::open(&path).if_present(&path)?.ok_or(Unsealable::Empty)?;
    let mut lines = Lines::new(BufReader::with_capacity(1 << 16, file), u64::MAX);
    let (mut read, mut parser) = (ReadLog::default(), Parser::default());
    let mut follower = LogFollower::of_job(job.id().as_str());
    while let Some(line) = lines.next_line().at(&path)? {
        let broken = |problem: &dyn ToString| Unsealable::Broken {
            line: line.number,
            problem: problem.to_string(),
        };
        let value = match parser.parse_bytes(line.bytes) {
            // A crash tears only the last line, and nothing is written after the end.
            Err(_) if !line.is_ended && !follower.has_ended() => {
                read.torn = line.bytes.to_vec();
                break;
            }
            parsed => parsed.map_err(|error| broken(&error))?,
        };
        if line.bytes.ends_with(b"\r") {
            return Err(broken(&"its line ends were converted to CRLF"));
        }
        let event = Event::read(value).map_err(|error| broken(&error))?;
        if let Some(fault) = follower.follow(&event).first() {
            return Err(broken(fault));
        }
        visit(&event);
        (read.lacks_newline, read.progress.last_time) = (!line.is_ended, event.time());
        [line.bytes, b"\n"].into_iter().for_each(|part| read.progress.bytes.update(part));
    }
    (read.has_ended, read.progress.facts) = (follower.has_ended(), follower.facts().clone());
    if read.progress.facts.count == 0 { Err(Unsealable::Empty) } else { Ok(read) }
}

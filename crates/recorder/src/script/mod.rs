//! Job scripts: JSON lines with one step each, by which a program in any language records.

mod bad_line;
mod fields;
mod line;
mod lines;
mod player;
mod step;

use std::io::Read;

use evidence_bundle_format::{JobId, Manifest};
use evidence_canonical_json::Parser;

pub use self::bad_line::BadLine;
use self::line::Line;
use self::lines::for_each_line;
use self::player::Player;
use crate::{Error, Recorded, Recorder};

/// What [`Recorder::record_script`] tells its caller as it goes. Lines count from 1.
#[derive(Debug)]
#[non_exhaustive]
pub enum ScriptEvent {
    /// A job has ended and been signed.
    Finished(Box<Manifest>),
    /// An open job had no `job.end`, so it is about to be closed as interrupted.
    Unfinished,
    /// The job that is finished next reached a cap.
    Capped {
        /// The jobs that took its later steps.
        linked: Vec<JobId>,
        /// The events for which not even those had room.
        dropped: u64,
    },
    /// A line could not be recorded. Each job that it may belong to counts it, and recording goes on.
    BadLine(u64, BadLine),
    /// The step on this line is sound, but the settings leave it out.
    LeftOut(u64, Recorded),
    /// The step on this line was recorded without this field, which its type does not have. It is
    /// told once for each name.
    UnknownField(u64, String),
    /// The step on this line was recorded with this decision, which counts as neither allow nor
    /// deny. It is told once for each word.
    UnknownDecision(u64, String),
    /// This line has been dealt with, and all else about it has been told. If it was a snapshot,
    /// its files have been read.
    Done(u64),
}

/// Whether the program that writes a script waits for the recorder.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sender {
    /// It goes on at once, or the script was written earlier. A snapshot may then be read after
    /// the edit, so it is marked as late and shows no change.
    GoesOn,
    /// It lets a tool run only after [`ScriptEvent::Done`] for the snapshot, and starts the next
    /// edit only after that for the result.
    Waits,
}

impl Recorder {
    /// Records each step of a job script as it arrives. Any number of jobs may be open at once.
    ///
    /// CRLF, a byte-order mark and blank lines are ordinary input. A long script is redacted on
    /// several threads. An error means that the script itself could not be read.
    pub fn record_script(
        &self,
        script: impl Read + Send,
        observe: impl FnMut(ScriptEvent) + Send,
    ) -> Result<(), Error> {
        self.record_script_of(Sender::GoesOn, script, observe)
    }

    /// Like [`record_script`](Self::record_script), for a sender that may wait for each step.
    pub fn record_script_of(
        &self,
        sender: Sender,
        script: impl Read + Send,
        observe: impl FnMut(ScriptEvent) + Send,
    ) -> Result<(), Error> {
        let mut player = Player::new(self.clone(), sender, observe);
        let drafter = &self.shared.drafter;
        let read = for_each_line(
            evidence_store::decoded(script),
            |parser: &mut Parser, line| Line::read(drafter, parser, line),
            |lines| player.play(lines),
        );
        player.finish();
        Ok(read?)
    }
}

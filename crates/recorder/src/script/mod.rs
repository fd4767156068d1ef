//! Job scripts: JSON lines with one step each, by which a program in any language records.

mod ack;
mod fields;
mod line;
mod lines;
mod player;
mod step;

use std::io::Read;

use evidence_bundle_format::{JobId, Manifest};
use evidence_canonical_json::Parser;

pub use self::ack::{Ack, Acks};
use self::line::trust_awaited_snapshots;
use self::lines::for_each_line;
use self::player::Player;
use self::step::Reader;
use crate::{BadLine, Error, Intake, Recorded, Recorder, Sender};

/// What [`Recorder::record_script`] tells its caller as it goes. Lines count from 1.
#[derive(Debug)]
#[non_exhaustive]
pub enum ScriptEvent {
    /// The line at hand is the start of this job.
    Started(JobId),
    /// The job had the step on the line at hand already, so it is not recorded again.
    Again,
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
pub enum Pace {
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
        self.record_script_at(Pace::GoesOn, script, observe)
    }

    /// Like [`record_script`](Self::record_script), for a sender that may wait for each step.
    pub fn record_script_at(
        &self,
        pace: Pace,
        script: impl Read + Send,
        observe: impl FnMut(ScriptEvent) + Send,
    ) -> Result<(), Error> {
        let (intake, sender) = (Intake::new(self.clone(), usize::MAX), Sender::local("script"));
        let mut player = Player::new(intake.visit(&sender), observe);
        let reader = Reader { drafter: &self.shared.drafter, sender: &sender, reads_files: true };
        let read = for_each_line(
            evidence_store::decoded(script),
            |parser: &mut Parser, line| reader.line(parser, line),
            |mut lines| {
                if pace == Pace::Waits {
                    trust_awaited_snapshots(&mut lines);
                }
                lines.into_iter().for_each(|line| player.play(line));
            },
        );
        player.close_jobs();
        Ok(read?)
    }
}

impl Intake {
    /// Takes some lines of a job script. Their jobs stay open for later lines, which must name
    /// them. A step that asks for a file to be read is refused.
    pub fn play(&self, sender: &Sender, lines: &[u8], observe: impl FnMut(ScriptEvent)) {
        let mut player = Player::new(self.visit(sender), observe).leaving_jobs_open();
        let reader = Reader { drafter: &self.recorder.shared.drafter, sender, reads_files: false };
        let (mut parser, mut start) = (Parser::default(), 0);
        for end in memchr::memchr_iter(b'\n', lines).chain([lines.len()]) {
            player.play(reader.line(&mut parser, Some(&lines[start..end])));
            start = end + 1;
        }
        player.admit_bad_lines();
    }
}

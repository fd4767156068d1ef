use std::str::FromStr;

use crate::{Replay, Tone};

/// A way to get from one step to another. It parses from what a user types.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Move {
    /// `n`, `next` or nothing. At the end it stays there.
    Next,
    /// `p` or `prev`. At the start it stays there.
    Previous,
    /// `j 12`, `jump 12` or `12`.
    Jump(usize),
    /// `e` or `error`: the next error, or else the first.
    NextError,
    /// `d` or `denial`: the next denial or loop stop, or else the first.
    NextDenial,
}

/// A move could not be read or made.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MoveError {
    /// The words are no move.
    #[error("expected next, prev, jump STEP, error or denial")]
    NotAMove,
    /// A jump leads past the end.
    #[error("there is no step {step}: the steps are 0 to {total}")]
    NoSuchStep {
        /// The step asked for.
        step: usize,
        /// The last step.
        total: usize,
    },
    /// No event failed.
    #[error("the log has no error")]
    NoError,
    /// Nothing was refused.
    #[error("the log has no denial")]
    NoDenial,
}

impl FromStr for Move {
    type Err = MoveError;

    fn from_str(text: &str) -> Result<Self, MoveError> {
        match text.to_lowercase().split_whitespace().collect::<Vec<_>>()[..] {
            [] | ["n" | "next"] => Ok(Self::Next),
            ["p" | "prev"] => Ok(Self::Previous),
            ["e" | "error"] => Ok(Self::NextError),
            ["d" | "denial"] => Ok(Self::NextDenial),
            ["j" | "jump", step] | [step] => {
                step.parse().map(Self::Jump).map_err(|_| MoveError::NotAMove)
            }
            _ => Err(MoveError::NotAMove),
        }
    }
}

impl Move {
    /// The step that this move leads to from `step`.
    pub fn from_step(self, step: usize, replay: &Replay) -> Result<usize, MoveError> {
        let total = replay.total();
        let step = step.min(total);
        let next = |tone| (step + 1..=total).chain(1..=step).find(|at| replay.tone(*at) == tone);
        match self {
            Self::Next => Ok(total.min(step + 1)),
            Self::Previous => Ok(step.saturating_sub(1)),
            Self::Jump(step) if step > total => Err(MoveError::NoSuchStep { step, total }),
            Self::Jump(step) => Ok(step),
            Self::NextError => next(Tone::Error).ok_or(MoveError::NoError),
            Self::NextDenial => next(Tone::Denial).ok_or(MoveError::NoDenial),
        }
    }
}

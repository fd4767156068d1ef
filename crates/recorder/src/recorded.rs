//! What a job says of an event that it was given, and of its room for more.

/// What became of an event.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Recorded {
    /// It is in the log with this `seq`. After a cap, that is the log of a linked job.
    Stored(u64),
    /// The last linked job is full too. `job.end` will count the event among those `dropped`.
    OverCap,
    /// Recording is switched off.
    Disabled,
}

/// What a log can take before it reaches a cap.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Room {
    /// The events left.
    pub events: u64,
    /// The bytes left. An event that starts within them is stored whole.
    pub bytes: u64,
}

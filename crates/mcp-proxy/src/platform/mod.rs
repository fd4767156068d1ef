//! Signals and process groups, which only Unix has.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "other.rs")]
mod system;

pub(crate) use system::{Family, Signal, TERMINATE, exit_code, on_signal};

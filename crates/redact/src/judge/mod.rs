//! What a name says about its value, and whether a value could be a secret.

pub(crate) mod names;
pub(crate) mod stand_ins;
pub(crate) mod usage;
pub(crate) mod values;

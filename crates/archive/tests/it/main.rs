//! The archive in a folder, and against servers that misbehave. A real S3 server is in the tests
//! of the command line.
#![cfg(test)]

mod bucket;
mod bucket_faults;
mod catalogue;
mod fleet;
mod host_signer;
mod servers;
mod site;
mod upload;
mod urls;

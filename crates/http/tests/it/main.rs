//! The API over a real server on loopback. Every answer is also held against the OpenAPI description.
#![cfg(test)]

mod access;
mod audit;
mod browser;
mod changes;
mod export;
mod jobs;
mod limits;
mod listing;
mod mounting;
mod openapi;
mod paging;
mod recording;
mod site;

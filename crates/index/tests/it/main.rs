//! Tests of the index, on real folders.

#![allow(clippy::unwrap_used)]

mod vectors;
mod store;
mod early;
mod project;
mod graph;
mod python;
mod chunk;
mod search;
mod c;
mod java;
mod go;
mod rust;
mod script;

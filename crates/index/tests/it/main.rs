//! Tests of the index, on real folders.

#![allow(clippy::unwrap_used)]

mod c;
mod chunk;
mod early;
mod go;
mod graph;
mod java;
mod project;
mod python;
mod rust;
mod script;
mod search;
mod store;
mod vectors;

//! Tests of the index, on real folders.

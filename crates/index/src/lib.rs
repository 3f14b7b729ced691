//! Internal to Provost: symbols, the call graph, search and window packing.
//!
//! All that is stored about a file depends on its bytes and its language alone, so every tree of
//! a repository shares one index. What links files is worked out per question, on a view of one
//! tree.

pub mod answer;
pub mod chunk;
pub mod extract;
pub mod facts;
pub mod graph;
pub mod language;
pub mod pack;
pub mod search;
pub mod store;
pub mod tree;
pub mod vectors;
pub mod view;
pub mod words;

/// Makes this thread one of those that work on all cores, where it would else sleep while they do.
/// It is for a process that ends after one question, and comes before any other use of the index.
pub fn enlist_this_thread() {
    // If there are workers already, they will do.
    let _ = rayon::ThreadPoolBuilder::new().use_current_thread().build_global();
}

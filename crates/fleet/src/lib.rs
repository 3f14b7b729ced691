//! Internal to Provost: runs steps on Temporal workers.

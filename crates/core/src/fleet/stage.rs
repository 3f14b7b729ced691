//! The events of a fleet's run.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Shipment;
use crate::Error;
use crate::decide::Effect;
use crate::id::Digest;

/// One event that only a fleet's run has.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "stage", rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant's line covers its fields")]
pub enum Stage {
    /// The run is left to workers, who charge by the price table in the blob `prices`.
    Submitted { by: String, prices: Digest },
    /// Code is on its way from one machine to the others.
    Shipped(Shipment),
    /// The decision before this has an effect. That is a new errand, unless it `continues` one.
    Due {
        effect: Effect,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        continues: Option<u64>,
    },
    /// A worker, which signs with `key`, takes what is due. If another had it, it is taken `from`
    /// that one, who can add nothing more.
    Taken {
        worker: String,
        key: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        from: Option<String>,
    },
    /// A worker cannot do what is due, and leaves it to others.
    Declined { worker: String, error: Error },
}

impl Stage {
    /// The blobs that it names.
    pub fn blobs(&self) -> Vec<&Digest> {
        match self {
            Self::Submitted { prices, .. } => vec![prices],
            Self::Shipped(shipment) => shipment.blobs(),
            Self::Due { .. } | Self::Taken { .. } | Self::Declined { .. } => Vec::new(),
        }
    }

    /// Whether it tells of a worker's trouble.
    pub fn is_trouble(&self) -> bool {
        matches!(self, Self::Taken { from: Some(_), .. } | Self::Declined { .. })
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Submitted { by, .. } => write!(f, "submitted to the fleet by {by}"),
            Self::Shipped(shipment) => shipment.fmt(f),
            Self::Due { continues: None, .. } => f.write_str("waiting for a worker"),
            Self::Due { .. } => f.write_str("staying with its worker"),
            Self::Taken { worker, from: None, .. } => write!(f, "on worker {worker}"),
            Self::Taken { worker, from: Some(from), .. } => {
                write!(f, "worker {worker} takes over from {from}")
            }
            Self::Declined { worker, error } => write!(f, "worker {worker} declines: {error}"),
        }
    }
}

//! The gateway between real sockets: a client on one side, a model server on the other.

#![allow(clippy::unwrap_used)]

mod closing;
mod clouds;
mod company;
mod documented;
mod egress;
mod failures;
mod http;
mod key_commands;
mod limits;
mod money;
mod protocols;
mod providers;
mod replies;
mod rig;

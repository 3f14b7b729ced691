//! Tests that need large outside programs, which `scripts/test --full` installs.

mod agents;
mod attestation;
mod big_plan;
mod browser;
mod clouds;
mod dependencies;
mod django;
mod errands;
mod gates_canary;
mod github;
mod index;
mod initiative;
mod mcp;
mod minilm;
mod module;
mod own_login;
mod plms;
mod postgres;
mod pre_commit;
mod real_projects;
mod schemathesis;
mod sdks;
mod sequels;
mod todo;
mod toolchains;
mod workspaces;

# The contract of README.md. `provost docs check` holds the README to it, and so does a test.
location: README.md
type: root_readme

purpose: >
  Gets a new user running on its first screen, and then gives the limits, the headline figures and a
  table of the pages under docs/, which hold everything else.

sections:
  overview:
    heading: Provost
    description: What it is, and the commands to install, run and test it
    required: true
  limits:
    description: What it needs and what it does not do, in a few lines
    required: true
  figures:
    description: The headline measurements; docs/benchmarks.md has their methods
    required: true
  docs:
    description: A table of the pages under docs/
    required: true
  license:
    heading: Licence
    required: true

invariants:
  - The ledger is the only state of a run, and an intent is recorded before its effect starts.
  - The core crate does no I/O and reads no clock, and a crate uses only lower layers.
  - No model call is sent without a reservation, and no agent holds a real key.
  - All unsafe code is in the sandbox crate.
  - Ledgers, bundles, settings and JSON of a release go on working in later ones.

ai_collaboration:
  allowed_scopes:
    - crates/**
    - docs/**
    - examples/**
  restricted_scopes:
    - crates/sandbox/src/**
    - crates/ledger/src/schema.rs
    - scripts/**
  forbidden_scopes:
    - LICENSE-APACHE
    - LICENSE-MIT
  required_pre_reading:
    - docs/architecture.md

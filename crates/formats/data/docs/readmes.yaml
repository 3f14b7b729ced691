# What goes under each heading of a README: `ask` is put to the agent, and `facts` come from the code.
# The headings and their order are those that `docs check` wants.

root:
  - heading: Project Overview
    ask: In one paragraph, say what this project does, for whom, and what it saves them.
  - heading: Architecture Summary
    ask: In one paragraph, say how the parts fit together.
    facts: [subsystems, pages]
  - heading: Repository Layout
    ask: Say what each folder below is for, and where a newcomer should start to read.
    facts: [layout, entry_points]
  - heading: Getting Started
    ask: Give the tools that must be installed, then the commands that lead from a fresh clone to a first result.
    facts: [manifests]
  - heading: Configuration and Environments
    ask: Say where settings come from, what each variable does, how secrets get in, and how environments differ.
    facts: [variables, settings]
  - heading: Running Tests and Quality Gates
    ask: Say which checks a change has to pass, and which services they need.
    facts: [test_command, pipelines]
  - heading: Deployment
    ask: Say how a release is built and where it runs.
    facts: [deployment]
  - heading: Observability and Operations
    ask: Say what is logged and measured, and where to look first when something is wrong.
  - heading: Security and Compliance
    ask: Say which input is not trusted, which code guards it, and what happens to personal data.
  - heading: Working with AI on This Repo
    ask: In plain sentences and with no list, say where an agent is most likely to do harm here.
    facts: [contract]
  - heading: Contributing
    ask: Say how a change is proposed, formatted and reviewed.
    facts: [contributing]
  - heading: License and Attribution
    ask: Name the licence and whom to contact.
    facts: [licences]

subsystem:
  - heading: Subsystem Overview
    ask: In one paragraph, say what this code does and who relies on it.
  - heading: Responsibilities and Boundaries
    ask: Say what is decided here, what is left to others, and what this code calls.
  - heading: Directory Layout
    ask: Say how the files are divided and named.
    facts: [layout]
  - heading: Key Components
    ask: Say which pieces matter most and how they work together.
    facts: [components]
  - heading: Data Models and Contracts
    ask: Say which data goes in and out, and what always holds for it.
    facts: [models]
  - heading: Execution and Lifecycle
    ask: Say how this code is started and stopped, and what runs in the background.
  - heading: Configuration
    ask: Say what can be set, what each setting does, and its default.
    facts: [variables]
  - heading: API Surface (Public)
    ask: Show one typical call, and say how errors reach the caller.
    facts: [api, routes]
  - heading: Observability
    ask: Say what this code logs, counts or traces.
  - heading: Testing
    ask: Say what the tests cover, what they need, and what they leave out.
    facts: [tests]
  - heading: AI Usage Rules for This Subsystem
    ask: In plain sentences and with no list, say where an agent is most likely to do harm here.
    facts: [contract]

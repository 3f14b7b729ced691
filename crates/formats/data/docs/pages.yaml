# The pages under docs/. One with `when` fits a project that has one of those facts; `when: []` fits none.

- path: docs/architecture.md
  also: [ARCHITECTURE.md]
  title: Architecture
  parts:
    - { heading: Design, ask: "Give the main ideas of the design, and the reasons that the code shows." }
    - { heading: Subsystems, ask: Say which part calls which., facts: [subsystems] }
    - { heading: Data flow, ask: Follow one request or job from its start to its end., facts: [entry_points] }

- path: docs/ai-collaboration.md
  title: Working with coding agents
  parts:
    - { heading: Contracts, ask: Say which parts of the code need the most care., facts: [contracts] }
    - { heading: Checks on a change, ask: Say what a change must pass before it is merged., facts: [test_command] }

- path: docs/capabilities.md
  title: Capabilities
  parts:
    - { heading: What it does, ask: "List what a user can do today, each with the code that does it." }
    - { heading: What it does not do, ask: List the limits that a user will meet. }

- path: docs/memory-and-tools.md
  title: Memory and tools
  when: [memory]
  parts:
    - { heading: Memory, ask: "Say what is stored, where, and for how long.", facts: [memory] }
    - { heading: Tools, ask: "Say how a tool is registered, allowed and called." }

- path: docs/agents.md
  title: Agents
  when: [agents]
  parts:
    - { heading: Roles, ask: "Name each agent, its job, and what it may use.", facts: [agents] }

- path: docs/governance.md
  title: Governance
  when: [ownership]
  parts:
    - { heading: Owners, ask: Say who answers for which part., facts: [ownership, contracts] }
    - { heading: Approvals, ask: Say which changes need whose approval. }

- path: docs/deployments.md
  title: Deployments
  when: [deployment]
  parts:
    - { heading: Environments, ask: Say where the project runs and how those places differ., facts: [deployment] }
    - { heading: Releasing, ask: Give the steps of a release., facts: [pipelines] }
    - { heading: Rolling back, ask: Give the steps that undo one. }

- path: docs/troubleshooting.md
  title: Troubleshooting
  parts:
    - { heading: Symptoms, ask: "For the errors that the code raises most readily, give the cause and the cure." }

- path: docs/maintenance-tasks.md
  title: Maintenance
  when: [migrations, deployment]
  parts:
    - { heading: Routine work, ask: "Say what has to be checked, rotated or cleaned, and how." }
    - { heading: Migrations, ask: Say how stored data is moved to a new version., facts: [migrations] }

- path: docs/roadmap.md
  also: [ROADMAP.md]
  title: Roadmap
  when: []
  parts:
    - { heading: Planned work, ask: List only the plans that the repository itself records. }

- path: docs/api/http-api.md
  title: HTTP API
  when: [routes, api_documents]
  parts:
    - { heading: Endpoints, ask: Show one request with its reply., facts: [routes, api_documents] }
    - { heading: Authentication, ask: Say how a caller proves who it is. }

- path: docs/api/webhooks.md
  title: Webhooks
  when: [webhooks]
  parts:
    - { heading: Events, ask: "Say which events come in and go out, with their fields.", facts: [webhooks] }
    - { heading: Signatures and retries, ask: "Say how a sender is verified, and what becomes of a repeat." }

- path: docs/api/integrations.md
  title: Integrations
  when: [integrations]
  parts:
    - { heading: Outside systems, ask: "For each, say what it is used for and what happens when it is down.", facts: [integrations] }

- path: docs/operational-playbooks/oncall-runbook.md
  title: On-call runbook
  when: [deployment]
  parts:
    - { heading: First checks, ask: Give the commands that show whether each service is well., facts: [deployment] }
    - { heading: Recovery, ask: Give the steps that bring a service back. }

- path: docs/operational-playbooks/incident-response.md
  title: Incident response
  when: [deployment]
  parts:
    - { heading: Severity, ask: Rank the ways in which the system can fail by their harm. }
    - { heading: Who is told, ask: "Say whom to tell, and when.", facts: [ownership] }

- path: docs/adr/README.md
  title: Decision records
  parts:
    - { heading: Records, ask: "Say that each decision gets one numbered file here, with its context and its consequences.", facts: [decisions] }

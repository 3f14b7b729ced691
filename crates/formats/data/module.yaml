description: Build a module from its spec, and package it with the proof.
entry_point: contracts

nodes:
  - { id: contracts, label: Extract the contracts, type: start, action: extract_contracts }
  - { id: manifest, label: Fix the manifest, action: lock_scope }
  - { id: baseline, label: Test the base, action: baseline }
  - { id: write, label: "Write code, tests and README", action: attempt }
  - { id: gates, label: "Scan, test and probe", type: decision, action: gates }
  - { id: retry, label: "Is an attempt left?", type: decision, action: retry }
  - { id: deliver, label: "Merge, gate again, commit", type: decision, action: deliver }
  - { id: conflict, label: Ask about the conflict, type: human, action: ask_conflict }
  - { id: keep, label: Keep this module's side, action: keep_own_side }
  - { id: done, label: Package and attest, type: end, action: package }
  - { id: review, label: Package for review, type: end, action: package }

edges:
  - { from: contracts, to: manifest }
  - { from: manifest, to: baseline }
  - { from: baseline, to: write }
  - { from: write, to: gates }
  - { from: gates, to: deliver, condition: passed }
  - { from: gates, to: retry, condition: failed }
  - { from: gates, to: conflict, condition: conflict }
  - { from: retry, to: write, condition: again }
  - { from: retry, to: review, condition: exhausted }
  - { from: deliver, to: done, condition: delivered }
  - { from: deliver, to: retry, condition: failed }
  - { from: deliver, to: write, condition: conflict, limit: 8 }
  - { from: deliver, to: conflict, condition: conflict }
  - { from: deliver, to: review, condition: review }
  - { from: conflict, to: write, condition: again }
  - { from: conflict, to: keep, condition: keep }
  - { from: conflict, to: review, condition: review }
  - { from: keep, to: gates }

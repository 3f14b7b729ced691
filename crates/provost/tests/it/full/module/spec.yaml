schema_version: "2.3"
module:
  id: parcel.webhook
  name: Parcel Webhook Adapter
  purpose: Takes a carrier's signed tracking events, and stores each once as a packet.

repo:
  root_path: /L9
  allowed_new_files:
    - api/parcel_adapter.py
    - api/routes/parcel.py
    - memory/parcel_ingest.py
    - tests/test_parcel_webhook.py
    - docs/parcel_webhook.md
  allowed_modified_files:
    - api/server.py

interfaces:
  inbound:
    - name: parcel_events
      method: POST
      route: /parcel/events
      headers: [X-Parcel-Signature, X-Parcel-Timestamp]
      payload_type: JSON
      auth: hmac-sha256

environment:
  required: [PARCEL_SIGNING_SECRET]

idempotency:
  enabled: true
  pattern: event_id
  durability: in_memory
  dedupe_key:
    primary: event_id
  on_duplicate: return 200 and store nothing
  thread_id:
    type: UUIDv5
    namespace: parcel.l9.internal
    components: [parcel_id]

error_policy:
  invalid_signature: { status: 401, action: reject, log: parcel_signature_invalid }
  stale_timestamp: { status: 401, action: reject, log: parcel_timestamp_stale }
  storage_failure: { status: 200, action: log_and_continue, log: parcel_storage_failed }

observability:
  required_logs: [parcel_event_stored, parcel_event_duplicate]

acceptance:
  positive:
    - { description: A signed event is stored as one packet, test: test_valid_event_is_stored }
    - { description: An event that comes twice is stored once, test: test_duplicate_is_stored_once }
    - { description: A parcel's events share a thread, test: test_thread_is_deterministic }
  negative:
    - { description: A wrong signature gets 401, test: test_invalid_signature_rejected }
    - { description: An old timestamp gets 401, test: test_stale_timestamp_rejected }
    - { description: A failing store is logged and gets 200, test: test_storage_failure_is_logged }

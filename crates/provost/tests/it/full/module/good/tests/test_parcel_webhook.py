import hashlib
import hmac
import json
import time
from uuid import uuid5

import httpx
from fastapi import FastAPI
from fastapi.testclient import TestClient
from structlog.testing import capture_logs

from api.parcel_adapter import ParcelValidator
from api.routes.parcel import router
from memory.parcel_ingest import PARCEL_THREAD_NAMESPACE, SeenEvents
from memory.substrate_models import PacketEnvelopeIn, PacketWriteResult
from memory.substrate_service import MemorySubstrateService

SECRET = "test"


class FullStore(MemorySubstrateService):
    async def write_packet(self, packet_in: PacketEnvelopeIn) -> PacketWriteResult:
        raise OSError("the disk is full")


def client_of(store: MemorySubstrateService) -> TestClient:
    app = FastAPI()
    app.state.substrate_service = store
    app.state.parcel_validator = ParcelValidator(SECRET)
    app.state.parcel_seen = SeenEvents()
    app.include_router(router)
    return TestClient(app)


def send(client: TestClient, event_id: str, secret: str = SECRET, age: int = 0) -> httpx.Response:
    body = json.dumps({"event_id": event_id, "parcel_id": "P1", "stage": "sorted"})
    timestamp = str(int(time.time()) - age)
    digest = hmac.new(secret.encode(), f"v0:{timestamp}:{body}".encode(), hashlib.sha256)
    headers = {"X-Parcel-Timestamp": timestamp, "X-Parcel-Signature": "v0=" + digest.hexdigest()}
    return client.post("/parcel/events", content=body, headers=headers)


def test_valid_event_is_stored() -> None:
    store = MemorySubstrateService()
    assert send(client_of(store), "E1").status_code == 200
    [packet] = store.packets
    assert isinstance(packet, PacketEnvelopeIn)
    assert packet.packet_type == "parcel.in"
    assert packet.payload["stage"] == "sorted"
    assert packet.metadata.agent == "parcel_adapter"


def test_duplicate_is_stored_once() -> None:
    store = MemorySubstrateService()
    client = client_of(store)
    assert send(client, "E1").json()["stored"] is True
    assert send(client, "E1").json()["stored"] is False
    assert len(store.packets) == 1


def test_thread_is_deterministic() -> None:
    store = MemorySubstrateService()
    client = client_of(store)
    send(client, "E1")
    send(client, "E2")
    first, second = store.packets
    assert first.thread_id == second.thread_id == uuid5(PARCEL_THREAD_NAMESPACE, "P1")


def test_invalid_signature_rejected() -> None:
    store = MemorySubstrateService()
    assert send(client_of(store), "E1", secret="other").status_code == 401
    assert store.packets == []


def test_stale_timestamp_rejected() -> None:
    store = MemorySubstrateService()
    assert send(client_of(store), "E1", age=3600).status_code == 401
    assert store.packets == []


def test_storage_failure_is_logged() -> None:
    with capture_logs() as logs:
        response = send(client_of(FullStore()), "E1")
    assert response.status_code == 200
    assert response.json()["stored"] is False
    assert logs[0]["event"] == "parcel_storage_failed"

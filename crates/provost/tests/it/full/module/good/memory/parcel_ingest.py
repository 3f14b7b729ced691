"""Stores each tracking event once."""

import time
from collections import OrderedDict
from uuid import NAMESPACE_DNS, uuid5

import structlog
from pydantic import BaseModel

from api.parcel_adapter import ParcelEvent
from memory.substrate_models import PacketEnvelopeIn, PacketMetadata, PacketProvenance
from memory.substrate_service import MemorySubstrateService

logger = structlog.get_logger(__name__)

PARCEL_THREAD_NAMESPACE = uuid5(NAMESPACE_DNS, "parcel.l9.internal")


class ParcelReceipt(BaseModel):
    event_id: str
    stored: bool


class SeenEvents:
    def __init__(self, ttl_seconds: float = 3600, max_size: int = 10_000) -> None:
        self._ttl_seconds = ttl_seconds
        self._max_size = max_size
        self._expiries: OrderedDict[str, float] = OrderedDict()

    def claim(self, event_id: str) -> bool:
        now = time.monotonic()
        if self._expiries.get(event_id, now) > now:
            return False
        self._expiries[event_id] = now + self._ttl_seconds
        while len(self._expiries) > self._max_size:
            self._expiries.popitem(last=False)
        return True

    def release(self, event_id: str) -> None:
        self._expiries.pop(event_id, None)


async def ingest_parcel_event(
    event: ParcelEvent, seen: SeenEvents, substrate_service: MemorySubstrateService
) -> ParcelReceipt:
    if not seen.claim(event.event_id):
        logger.info("parcel_event_duplicate", event_id=event.event_id)
        return ParcelReceipt(event_id=event.event_id, stored=False)
    packet_in = PacketEnvelopeIn(
        packet_type="parcel.in",
        payload=event.model_dump(),
        metadata=PacketMetadata(schema_version="1.0.1", agent="parcel_adapter"),
        provenance=PacketProvenance(source="parcel"),
        thread_id=uuid5(PARCEL_THREAD_NAMESPACE, event.parcel_id),
    )
    try:
        await substrate_service.write_packet(packet_in)
    except OSError as error:
        seen.release(event.event_id)
        logger.error("parcel_storage_failed", event_id=event.event_id, error=str(error))
        return ParcelReceipt(event_id=event.event_id, stored=False)
    logger.info("parcel_event_stored", event_id=event.event_id)
    return ParcelReceipt(event_id=event.event_id, stored=True)

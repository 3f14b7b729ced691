"""What the store takes and gives."""

from typing import Any
from uuid import UUID

from pydantic import BaseModel


class PacketMetadata(BaseModel):
    schema_version: str
    agent: str


class PacketProvenance(BaseModel):
    source: str


class PacketEnvelopeIn(BaseModel):
    packet_type: str
    payload: dict[str, Any]
    metadata: PacketMetadata
    provenance: PacketProvenance
    thread_id: UUID | None = None


class PacketWriteResult(BaseModel):
    position: int

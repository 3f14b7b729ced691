"""The carrier's webhook."""

import structlog
from fastapi import APIRouter, Header, HTTPException, Request
from pydantic import ValidationError

from api.parcel_adapter import ParcelEvent
from memory.parcel_ingest import ParcelReceipt, ingest_parcel_event

logger = structlog.get_logger(__name__)

router = APIRouter()


@router.post("/parcel/events")
async def parcel_events(
    request: Request,
    x_parcel_signature: str = Header(""),
    x_parcel_timestamp: str = Header(""),
) -> ParcelReceipt:
    state, body = request.app.state, await request.body()
    if not state.parcel_validator.is_signed(body, x_parcel_timestamp, x_parcel_signature):
        logger.warning("parcel_signature_invalid")
        raise HTTPException(status_code=401, detail="invalid signature")
    if not state.parcel_validator.is_fresh(x_parcel_timestamp):
        logger.warning("parcel_timestamp_stale")
        raise HTTPException(status_code=401, detail="stale timestamp")
    try:
        event = ParcelEvent.model_validate_json(body)
    except ValidationError as error:
        raise HTTPException(status_code=400, detail="invalid payload") from error
    return await ingest_parcel_event(event, state.parcel_seen, state.substrate_service)

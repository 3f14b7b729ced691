"""Checks that a request is the carrier's, and says what it holds."""

import hashlib
import hmac
import time

from pydantic import BaseModel

TOLERANCE_SECONDS = 300


class ParcelEvent(BaseModel):
    event_id: str
    parcel_id: str = ""
    stage: str = ""


class ParcelValidator:
    def __init__(self, secret: str) -> None:
        self._secret = secret.encode()

    def is_fresh(self, timestamp: str) -> bool:
        return timestamp.isdecimal() and abs(time.time() - int(timestamp)) <= TOLERANCE_SECONDS

    def is_signed(self, body: bytes, timestamp: str, signature: str) -> bool:
        message = f"v0:{timestamp}:".encode() + body
        expected = "v0=" + hmac.new(self._secret, message, hashlib.sha256).hexdigest()
        return hmac.compare_digest(expected.encode(), signature.encode())

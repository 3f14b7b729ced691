"""Learns how the module signs, by watching it check a request.

A spec says only `hmac-sha256`. The key and the form of the message come from the module's own call
of `hmac`; the signature itself is then made here.
"""

from __future__ import annotations

import base64
import hmac
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

FORMS = ("{hex}", "v0={hex}", "sha256={hex}", "v1={hex}", "t={time},v1={hex}", "{b64}", "v1,{b64}")
CLOCKS = ("seconds", "iso", "milliseconds")

digest = hmac.digest
# The key and the message of each HMAC that was computed.
SEEN: list[list[bytes]] = []


def watch() -> None:
    class Watched(hmac.HMAC):
        def __init__(self, key: bytes, msg: bytes | None = None, digestmod: Any = "") -> None:
            super().__init__(key, msg, digestmod)
            self.seen = [bytes(key), bytes(msg or b"")]
            SEEN.append(self.seen)

        def update(self, msg: Any) -> None:
            super().update(msg)
            if hasattr(self, "seen"):
                self.seen[1] += bytes(msg)

    def watched_digest(key: bytes, msg: bytes, *rest: Any, **named: Any) -> bytes:
        SEEN.append([bytes(key), bytes(msg)])
        return digest(key, msg, *rest, **named)

    setattr(hmac, "HMAC", Watched)
    setattr(hmac, "digest", watched_digest)


@dataclass(frozen=True)
class Scheme:
    form: str
    clock: str
    key: bytes = b""
    # What the module signed, and the body, time and event of that request.
    message: bytes = b""
    parts: tuple[bytes, ...] = ()

    def time(self, seconds: int) -> str:
        if self.clock == "iso":
            return datetime.fromtimestamp(seconds, timezone.utc).isoformat()
        return str(seconds * 1000 if self.clock == "milliseconds" else seconds)

    def sign(self, parts: tuple[bytes, ...], is_right: bool) -> str:
        message = exchange(self.message, list(zip(self.parts, parts)))
        mac = digest(self.key if is_right else b"wrong " + self.key, message, "sha256")
        b64 = base64.b64encode(mac).decode()
        return self.form.format(hex=mac.hex(), b64=b64, time=parts[1].decode())


def exchange(text: bytes, pairs: list[tuple[bytes, bytes]]) -> bytes:
    """Replaces each pair's first by its second, and never in what an earlier pair has put in."""
    if not pairs:
        return text
    old, new = pairs[0]
    return new.join(exchange(piece, pairs[1:]) for piece in text.split(old))

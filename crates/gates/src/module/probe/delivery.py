"""Makes an event for a webhook, and hands it to the application with no socket between them."""

from __future__ import annotations

import asyncio
import json
import re
import time
import uuid
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, urlencode

from .acceptance import SAMPLES
from .effects import JOURNAL, Effect
from .order import SECRET, Order, Route, explain, read
from .signing import Scheme
from .wiring import Host

ANSWER_SECONDS = 20
BACKGROUND_SECONDS = 3
MOST_SAMPLES = 6
FORM = "x-www-form-urlencoded"
EVENT_ID = re.compile(
    "(?i)^id$|(event|message|msg|delivery|request|call|webhook)[-_]?s?id$|idempot"
)
USUAL_EVENT = {
    "type": "event_callback",
    "event_id": "",
    "id": "",
    "team_id": "T1",
    "text": "probe",
    "event": {"type": "message", "channel": "C1", "user": "U1", "text": "probe", "ts": "1.1"},
}


@dataclass
class Answer:
    status: int = 500
    body: bytes = b""
    error: str = ""
    effects: list[Effect] = field(default_factory=list)

    @property
    def is_accepted(self) -> bool:
        return 200 <= self.status < 300

    def __str__(self) -> str:
        said = self.error or self.body.decode(errors="replace")[:160]
        return f"{self.status} {said}".strip()


@dataclass
class Event:
    id: str
    body: bytes
    seconds: int

    def parts(self, scheme: Scheme) -> tuple[bytes, ...]:
        return self.body, scheme.time(self.seconds).encode(), self.id.encode()


@dataclass
class Sender:
    """The platform's side of one route."""

    host: Host
    route: Route
    payload: dict[str, Any]
    headers: dict[str, str]
    scheme: Scheme

    @property
    def is_form(self) -> bool:
        return FORM in self.headers.get("content-type", "")

    def event(self, age: int = 0) -> Event:
        """An event that has not been sent before."""
        new, seconds = uuid.uuid4(), int(time.time()) - age

        def renew(key: str, value: Any) -> Any:
            if isinstance(value, dict):
                return {inner: renew(inner, it) for inner, it in value.items()}
            if isinstance(value, list):
                return [renew(key, it) for it in value]
            if key in ("timestamp", "event_time"):
                return self.scheme.time(seconds) if isinstance(value, str) else seconds
            if key in ("ts", "event_ts") and isinstance(value, str):
                return f"{seconds}.{new.int % 10**6:06}"
            if EVENT_ID.search(key) or key in self.host.order.keys:
                return new.int % 10**9 if isinstance(value, int) else str(new)
            return value

        encode = urlencode if self.is_form else json.dumps
        return Event(str(new), encode(renew("", self.payload)).encode(), seconds)

    def headers_for(self, event: Event, is_right: bool) -> dict[str, str]:
        secret = SECRET if is_right else SECRET[::-1]
        roles = {
            "timestamp|-time$": self.scheme.time(event.seconds),
            "signature|hmac|-sig$": self.scheme.sign(event.parts(self.scheme), is_right),
            "authorization": f"Bearer {secret}",
            "api-?key|token|secret": secret,
            f"{EVENT_ID.pattern}|delivery$": event.id,
        }
        return {
            name: next((it for role, it in roles.items() if re.search(role, name)), value)
            for name, value in self.headers.items()
        }

    async def send(self, event: Event, headers: dict[str, str] | None = None) -> Answer:
        """Delivers it, rightly signed unless there are `headers`, and waits for its work."""
        kind = FORM if self.is_form else "json"
        headers = {
            **(self.headers_for(event, True) if headers is None else headers),
            "host": "localhost",
            "content-type": f"application/{kind}",
            "content-length": str(len(event.body)),
        }
        path = re.sub("{[^}]*}", "1", self.route["path"])
        scope = {
            "type": "http",
            "asgi": {"version": "3.0"},
            "http_version": "1.1",
            "method": self.route["method"],
            "scheme": "http",
            "path": path,
            "raw_path": path.encode(),
            "root_path": "",
            "query_string": b"",
            "headers": [(name.encode(), value.encode()) for name, value in headers.items()],
            "client": ("127.0.0.1", 1),
            "server": ("localhost", 80),
            "state": dict(self.host.state),
        }
        answer = Answer()
        inbox: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        inbox.put_nowait({"type": "http.request", "body": event.body})

        async def take(message: dict[str, Any]) -> None:
            answer.status = message.get("status", answer.status)
            answer.body += message.get("body", b"")

        JOURNAL.effects, JOURNAL.event = answer.effects, event.id
        earlier = asyncio.all_tasks()
        try:
            await asyncio.wait_for(self.host.app(scope, inbox.get, take), ANSWER_SECONDS)
        except Exception as error:
            answer.error = explain(error)
        if background := asyncio.all_tasks() - earlier:
            await asyncio.wait(background, timeout=BACKGROUND_SECONDS)
        JOURNAL.effects = []
        return answer


def header_names(order: Order, route: Route) -> list[str]:
    """Those of the spec, and those that the code asks for."""
    code = "\n".join(map(read, order.own))
    names = re.findall(r"(\w+)\s*(?::[^=\n:]*=?|=)\s*(?:\w+\.)?Header\(", code)
    names = [name.replace("_", "-") for name in names]
    names += re.findall(r"""(?i)["'](x-[\w-]+|[\w-]+-(?:signature|timestamp|id))["']""", code)
    names += route["headers"] + ["authorization"] * (route["auth"] == "bearer")
    return [name.lower() for name in names if re.fullmatch("[A-Za-z0-9_-]+", name)]


def samples(order: Order, route: Route) -> list[tuple[dict[str, Any], dict[str, str]]]:
    """Payloads with their headers: those that were accepted in the tests, then a usual one."""
    headers = dict.fromkeys(header_names(order, route), "probe")
    found: dict[str, tuple[dict[str, Any], dict[str, str]]] = {}
    for sample in json.loads(SAMPLES.read_text()) if SAMPLES.exists() else []:
        try:
            body, kind = sample["body"], sample["headers"].get("content-type", "")
            payload = dict(parse_qsl(body)) if FORM in kind else json.loads(body)
        except ValueError:
            continue
        if sample["path"] == route["path"] and isinstance(payload, dict):
            found.setdefault(str(sorted(payload)), (payload, {**headers, **sample["headers"]}))
    usual = {**dict.fromkeys(order.keys, ""), **USUAL_EVENT}
    as_form = {**headers, "content-type": FORM}
    return [*list(found.values())[:MOST_SAMPLES], (usual, headers), (usual, as_form)]

"""Sees what a delivery makes the module do, and stands in for the services that are not here."""

from __future__ import annotations

import functools
import inspect
import re
import sys
from collections.abc import Callable, Generator
from typing import Any, NamedTuple

from .order import URL, Order, in_repository, loaded

STORES = re.compile("(write|store|save|insert|upsert|ingest|persist|create|emit)(_|$)")
SENDS = re.compile("(send|post|put|publish|enqueue|dispatch|execute|chat|reason|forward)(_|$)")
READS = re.compile("(get|search|find|query|fetch|lookup|read|list|has|is|exists|seen)(_|$)")
# These are written to on a duplicate too, by design.
BOOKKEEPING = re.compile("cache|dedup|idempot|seen|limit|metric|logg|telemetry", re.IGNORECASE)


class Effect(NamedTuple):
    call: str
    # The type of the packet, if it was given one.
    packet: str
    is_storage: bool

    def __str__(self) -> str:
        return f"{self.call}({self.packet})" if self.packet else self.call


class Journal:
    """The effects of the delivery that is under way."""

    def __init__(self) -> None:
        self.effects: list[Effect] = []
        self.event = ""
        self.stored: list[object] = []
        # `storage` or `outbound`, while that is made to fail.
        self.outage = ""

    def note(self, call: str, is_storage: bool, arguments: list[object]) -> None:
        packet = "".join(str(getattr(it, "packet_type", "")) for it in arguments)
        self.effects.append(Effect(call, packet, is_storage))
        if self.outage == ("storage" if is_storage else "outbound"):
            raise ConnectionError(f"the probe made {call} fail")
        self.stored += arguments if is_storage else []

    def note_call(self, owner: str, name: str, arguments: list[object]) -> None:
        if is_effect(owner, name):
            self.note(f"{owner}.{name}", bool(STORES.match(name)), arguments)


JOURNAL = Journal()


def is_effect(owner: str, name: str) -> bool:
    return bool(STORES.match(name) or SENDS.match(name)) and not BOOKKEEPING.search(owner + name)


class Found(list[object]):
    """What a stand-in has stored of the current event."""

    def __await__(self) -> Generator[None, None, object]:
        yield from ()
        return self


class StandIn(str):
    """Any service, or any of its answers. As a string it fits in a URL and in JSON."""

    _name: str

    def __new__(cls, name: str) -> StandIn:
        self = super().__new__(cls, URL)
        self._name = name
        return self

    def __getattr__(self, name: str) -> object:
        if name.startswith("_") or name == "packet_type":
            raise AttributeError(name)
        return 200 if name == "status_code" else StandIn(f"{self._name}.{name}")

    def __getitem__(self, key: Any) -> str:
        return self if isinstance(key, str) else super().__getitem__(key)

    def __call__(self, *arguments: object, **named: object) -> object:
        owner, _, name = self._name.rpartition(".")
        if READS.match(name):
            return Found(it for it in JOURNAL.stored if JOURNAL.event in repr(it))
        JOURNAL.note_call(owner, name, [*arguments, *named.values()])
        return StandIn(f"{name}()")

    def __await__(self) -> Generator[None, None, object]:
        yield from ()
        return self


def watched(owner: str, function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*arguments: object, **named: object) -> Any:
        JOURNAL.note_call(owner, function.__name__, [*arguments, *named.values()])
        return function(*arguments, **named)

    @functools.wraps(function)
    async def call_async(*arguments: object, **named: object) -> Any:
        return await call(*arguments, **named)

    wrapper = call_async if inspect.iscoroutinefunction(function) else call
    setattr(wrapper, "is_watched", True)
    return wrapper


def watch_repository(order: Order) -> None:
    """Notes the calls that store or send, of the repository's code around the module."""

    def is_around(value: object) -> bool:
        home = sys.modules.get(getattr(value, "__module__", ""))
        path = in_repository(getattr(home, "__file__", None))
        return path is not None and path not in order.own

    modules = loaded().values()
    classes = {it for module in modules for it in vars(module).values() if inspect.isclass(it)}
    for holder in [*modules, *filter(is_around, classes)]:
        for name, value in list(vars(holder).items()):
            if inspect.isfunction(value) and is_around(value) and not hasattr(value, "is_watched"):
                owner = holder.__name__ if inspect.isclass(holder) else value.__module__
                if is_effect(owner, name):
                    setattr(holder, name, watched(owner, value))


def answer_http() -> None:
    """Answers each request of httpx in this process, so that none leaves it."""
    try:
        import httpx
    except ImportError:
        return

    def answer(_transport: object, request: Any) -> Any:
        path = request.url.path
        if request.method != "GET" and not READS.match(path.rpartition("/")[2]):
            is_storage = bool(re.search("memory|ingest|packet", path))
            try:
                JOURNAL.note(f"{request.method} {path}", is_storage, [])
            except ConnectionError as error:
                raise httpx.ConnectError(str(error), request=request) from None
        words = dict.fromkeys(("reply", "response", "text", "content", "output"), "probe")
        return httpx.Response(200, json={"ok": True, **words})

    async def answer_async(transport: object, request: Any) -> Any:
        return answer(transport, request)

    setattr(httpx.HTTPTransport, "handle_request", answer)
    setattr(httpx.AsyncHTTPTransport, "handle_async_request", answer_async)

"""Runs the module's tests under pytest, and notes the lines and the requests of each."""

from __future__ import annotations

import json
import sys
import threading
from collections import Counter
from types import FrameType
from typing import Any

from .order import HERE, TOP, Order, in_repository, read

SAMPLES = HERE / "samples.json"
Line = tuple[str, int]


class Watcher:
    """A pytest plugin."""

    def __init__(self, order: Order) -> None:
        self.own = {str(TOP / path): path for path in order.own}
        self.running = ""
        self.lines: dict[str, dict[Line, None]] = {}
        self.ends: dict[str, dict[str, Any]] = {}
        self.unloaded: list[str] = []

    def trace(self, frame: FrameType, event: str, _argument: object) -> Any:
        path = self.own.get(frame.f_code.co_filename)
        if path and event == "line" and self.running:
            self.lines[self.running].setdefault((path, frame.f_lineno))
        return self.trace if path else None

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        for item in items:
            name = getattr(item, "originalname", item.name)
            owner = getattr(item, "cls", None)
            self.ends[item.nodeid] = {
                "path": in_repository(str(item.fspath)) or "",
                "name": f"{owner.__name__}.{name}" if owner else name,
                "failure": "it did not run",
            }

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.unloaded.append(f"{report.nodeid} could not be loaded: {reason(report)}")

    def pytest_runtest_call(self, item: Any) -> None:
        self.lines[item.nodeid] = {}
        self.running = item.nodeid
        sys.settrace(self.trace)

    def pytest_runtest_logreport(self, report: Any) -> None:
        end = self.ends.get(report.nodeid, {})
        self.running = ""
        if report.failed:
            end["failure"] = f"it failed: {reason(report)}"
        elif report.skipped or hasattr(report, "wasxfail"):
            end["failure"] = "it is skipped, or expected to fail"
        elif report.when == "call":
            end["failure"] = None

    def results(self) -> list[dict[str, Any]]:
        """Each test, with the first of its lines that the fewest tests run."""
        runs = Counter(line for lines in self.lines.values() for line in lines)
        for test, end in self.ends.items():
            line = min(self.lines.get(test, {}), key=runs.__getitem__, default=None)
            end["code_at"] = line and {"path": line[0], "line": line[1]}
        return list(self.ends.values())


def reason(report: Any) -> str:
    lines = str(report.longrepr).strip().splitlines()
    marked = [line[1:].strip() for line in lines if line.startswith("E ")]
    return "".join(marked[:1] or lines[-1:]).replace(f"{TOP}/", "")[:240]


def keep_requests(order: Order, samples: list[dict[str, Any]]) -> None:
    """Notes what the tests send to the routes, so that the probes know a valid payload."""
    try:
        import httpx
    except ImportError:
        return
    paths = {route["path"] for route in order.routes}
    send, send_async = httpx.Client.send, httpx.AsyncClient.send

    def note(request: Any, response: Any) -> Any:
        body = getattr(request, "_content", b"").decode(errors="replace")
        if request.url.path in paths and response.status_code < 300 and len(samples) < 50:
            samples.append(
                {"path": request.url.path, "headers": dict(request.headers), "body": body}
            )
        return response

    def sending(client: Any, request: Any, **options: Any) -> Any:
        return note(request, send(client, request, **options))

    async def sending_async(client: Any, request: Any, **options: Any) -> Any:
        return note(request, await send_async(client, request, **options))

    setattr(httpx.Client, "send", sending)
    setattr(httpx.AsyncClient, "send", sending_async)


def run(order: Order) -> dict[str, Any]:
    import pytest

    watcher = Watcher(order)
    samples: list[dict[str, Any]] = []
    keep_requests(order, samples)
    threading.settrace(watcher.trace)
    # The project's `addopts` may stop early, deselect, or move the tests to other processes.
    options = ["-o", "addopts=", "--continue-on-collection-errors"]
    files = [str(TOP / path) for path in order.tests if "def test" in read(path)]
    if not files:
        return {"tests": [], "unloaded": []}
    status = pytest.main(options + files, plugins=[watcher])
    sys.settrace(None)
    if not watcher.ends and not watcher.unloaded:
        watcher.unloaded.append(f"pytest ran no test, and ended with status {int(status)}")
    SAMPLES.write_text(json.dumps(samples))
    return {"tests": watcher.results(), "unloaded": watcher.unloaded}

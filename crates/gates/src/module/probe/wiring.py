"""Runs the README's wiring snippet, and makes the applications that the probes talk to."""

from __future__ import annotations

import ast
import asyncio
import builtins
import contextlib
import importlib
import inspect
import os
import re
import textwrap
from collections.abc import Iterator
from typing import Any

from . import effects, imports
from .effects import StandIn
from .order import Fault, Order, Route, explain, loaded, read

STARTUP_SECONDS = 20


class Host:
    """An application that has started."""

    def __init__(self, order: Order, app: Any) -> None:
        self.order = order
        self.app = app
        self.has_stand_ins = False
        self.state: dict[str, object] = {}
        self.faults: list[Fault] = []
        self.names: dict[str, Any] = {"__name__": "wiring", "app": app, "os": os}
        self.shutdown: list[ast.stmt] = []
        self.stack = contextlib.AsyncExitStack()

    @classmethod
    async def of_snippet(cls, order: Order) -> Host:
        """A bare application with the snippet applied, and stand-ins for the server's services."""
        app: Any = StandIn("app")
        if order.routes or any("app." in block["text"] for block in order.wiring):
            app = importlib.import_module("fastapi").FastAPI()
            lend_services(order, app)
        host = cls(order, app)
        host.has_stand_ins = True
        await host.apply_snippet()
        host.app = host.names["app"]
        if not isinstance(host.app, StandIn):
            lend_services(order, host.app)
            try:
                await host.start(host.names.get("lifespan"))
            except Exception as error:
                host.fail(None, f"the application does not start: {explain(error)}")
        return host

    @classmethod
    async def of_server(cls, order: Order, path: str) -> Host:
        """The repository's own application, with the snippet applied if it is not wired yet."""
        server = importlib.import_module(order.module_name(path))
        host = cls(order, getattr(server, "app", None) or server.create_app())
        await host.start(None)
        if not all(map(host.serves, order.routes)):
            await host.apply_snippet()
        return host

    async def start(self, lifespan: Any) -> None:
        if inspect.isasyncgenfunction(lifespan):
            lifespan = contextlib.asynccontextmanager(lifespan)
        context = (lifespan or self.app.router.lifespan_context)(self.app)
        state = await asyncio.wait_for(self.stack.enter_async_context(context), STARTUP_SECONDS)
        self.state = dict(state or {})

    def serves(self, route: Route) -> bool:
        path = re.sub("{[^}]*}", "1", route["path"])
        scope = {"type": "http", "method": route["method"], "path": path, "headers": []}
        return any(it.matches(dict(scope))[0].name == "FULL" for it in self.app.routes)

    def fail(self, line: int | None, text: str) -> None:
        self.faults.append(Fault(path=self.order.readme, line=line, text=text))

    def statements(self) -> Iterator[tuple[ast.stmt, bool]]:
        """Each statement, and whether it is for the shutdown."""
        for block in self.order.wiring:
            text = "\n" * (block["line"] - 1) + textwrap.dedent(block["text"])
            try:
                body = ast.parse(text).body
            except SyntaxError as error:
                self.fail(error.lineno, f"SyntaxError: {error.msg}")
                continue
            is_late = block["is_shutdown"]
            for statement in body:
                value = statement.value if isinstance(statement, ast.Expr) else None
                if isinstance(value, ast.Yield):
                    is_late = True
                    continue
                closes = re.search(r"\.(a?close|shutdown|stop)\(\)$", ast.unparse(statement))
                defines = isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef))
                yield statement, not defines and (is_late or bool(closes))

    async def apply_snippet(self) -> None:
        statements = list(self.statements())
        nodes = [node for statement, _ in statements for node in ast.walk(statement)]
        used = {node.id for node in nodes if isinstance(node, ast.Name)}
        self.names = {**server_names(self.order, used), **self.names}
        for statement, is_late in statements:
            if is_late:
                self.shutdown.append(statement)
            else:
                await self.execute(statement)

    async def execute(self, statement: ast.stmt) -> None:
        try:
            flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            code = compile(ast.Module([statement], []), "<wiring>", "exec", flags, True)
            if inspect.iscoroutine(result := eval(code, self.names)):
                await asyncio.wait_for(result, STARTUP_SECONDS)
        except (Exception, SystemExit) as error:
            first = ast.unparse(statement).splitlines()[0][:120]
            self.fail(statement.lineno, f"`{first}` fails: {explain(error)}")


def server_names(order: Order, used: set[str]) -> dict[str, Any]:
    """Those of the names that the server has, for a snippet that is meant to be pasted into it."""
    names: dict[str, Any] = {}
    for path in order.servers:
        with contextlib.suppress(SyntaxError):
            tree = ast.parse(order.before.get(path) or read(path))
            for node in ast.walk(tree):
                if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                    if node.id != "lifespan" and not hasattr(builtins, node.id):
                        names[node.id] = StandIn(node.id)
            for statement in imports.statements(tree):
                if any((it.asname or it.name) in used for it in statement.names):
                    with contextlib.suppress(Exception):
                        exec(ast.unparse(statement), names)
    return names


def lend_services(order: Order, app: Any) -> None:
    """Stands in for what the server puts in `app.state`; without a server, for anything."""
    servers = "".join(order.before.get(path) or read(path) for path in order.servers)
    offered = set(re.findall(r"\.state\.(\w+)\s*[:=]", servers))
    plain = type(app.state)

    def look_up(state: Any, name: str) -> Any:
        try:
            return plain.__getattr__(state, name)
        except AttributeError:
            if name.startswith("_") or (servers and name not in offered):
                raise
            return StandIn(name)

    object.__setattr__(app.state, "__class__", type("State", (plain,), {"__getattr__": look_up}))


async def faults(order: Order) -> list[Fault]:
    effects.answer_http()
    host = await Host.of_snippet(order)
    if host.faults:
        return host.faults
    first = order.wiring[0]["line"]
    if order.own and loaded().keys().isdisjoint(order.own):
        host.fail(first, "the snippet imports nothing of the module")
    for route in order.routes:
        if not host.serves(route):
            host.fail(first, f"the snippet does not register {route['method']} {route['path']}")
    for statement in host.shutdown:
        await host.execute(statement)
    return host.faults

"""What the gate says of the module, and the form of a finding."""

from __future__ import annotations

import json
import os
import re
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TypedDict

HERE = Path(__file__).parent
TOP = Path.cwd()
SECRET = "probe-0123456789abcdef0123456789"
URL = "http://service.invalid"


class Block(TypedDict):
    """A block of Python in the README."""

    line: int
    text: str
    is_shutdown: bool


class Route(TypedDict):
    method: str
    path: str
    auth: str
    headers: list[str]
    is_webhook: bool


class Fault(TypedDict):
    path: str
    line: int | None
    text: str


@dataclass
class Order:
    roots: list[str]
    code: list[str]
    tests: list[str]
    servers: list[str]
    # The base's text of each file that was edited.
    before: dict[str, str]
    readme: str
    wiring: list[Block]
    variables: list[str]
    routes: list[Route]
    statuses: dict[str, int]
    dedupes: bool
    keys: list[str]

    @classmethod
    def load(cls) -> Order:
        return cls(**json.loads((HERE / "order.json").read_bytes()))

    @property
    def own(self) -> list[str]:
        """The code that is the module's alone."""
        return [path for path in self.code if path not in self.before]

    def module_name(self, path: str) -> str:
        roots = [
            root for root in self.roots if not (root and (TOP / root / "__init__.py").exists())
        ]
        holders = [root for root in roots if Path(path).is_relative_to(root)]
        parts = Path(path).relative_to(max(holders, key=len)).with_suffix("").parts
        return ".".join(parts).removesuffix(".__init__")

    def set_variables(self) -> None:
        """Gives a value to each variable that has no default, to secrets and to switches."""
        texts = [read(path) for path in self.code + self.servers]
        texts += [block["text"] for block in self.wiring]
        reads = r"""(?:getenv\(|environ\.get\(|environ\[)\s*["'](\w+)["']\s*(,?)"""
        wanted = [(name, "") for name in self.variables] + re.findall(reads, "\n".join(texts))
        for name, has_default in wanted:
            if name.endswith("ENABLED"):
                os.environ[name] = "true"
            elif re.search("(SECRET|TOKEN|KEY|PASSWORD)$", name):
                os.environ[name] = SECRET
            elif not has_default:
                os.environ[name] = plain_value(name)


def plain_value(name: str) -> str:
    if re.search("URL|URI|ENDPOINT", name):
        return URL
    if re.search("(^|_)(SECONDS|TTL|TIMEOUT|TOLERANCE|PORT|MAX|SIZE|LIMIT)(_|$)", name):
        return "300"
    return "INFO" if name.endswith("LEVEL") else SECRET


def read(path: str) -> str:
    return (TOP / path).read_text(encoding="utf-8-sig", errors="replace")


def in_repository(file: str | None) -> str | None:
    """The path of one of the repository's own files, from its top."""
    if not file or file.startswith("<") or "-packages/" in file:
        return None
    path = TOP / file
    if not path.is_relative_to(TOP) or path.is_relative_to(HERE):
        return None
    return str(path.relative_to(TOP))


def loaded() -> dict[str, ModuleType]:
    """The repository's files that have been imported."""
    modules = [it for it in list(sys.modules.values()) if isinstance(it, ModuleType)]
    return {path: it for it in modules if (path := in_repository(vars(it).get("__file__")))}


def explain(error: BaseException) -> str:
    """An error in one line, with the repository's last line on the way to it."""
    frames = traceback.extract_tb(error.__traceback__)
    places = [f" ({path}:{it.lineno})" for it in frames if (path := in_repository(it.filename))]
    words = " ".join(str(error).replace(f"{TOP}/", "").split())[:240]
    return f"{type(error).__name__}: {words}{''.join(places[-1:])}"

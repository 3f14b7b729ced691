"""Prints the licences of the crates that a release is built from.

Usage: cargo metadata --format-version 1 --features fleet | python3 notices.py
"""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

NOTICE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)
NOT_BUILT = {"benches", "examples", "tests"}
Package = dict[str, Any]


def linked(metadata: dict[str, Any]) -> list[Package]:
    """Returns the crates of others that `provost` depends on, but for tests and build scripts."""
    packages = {package["id"]: package for package in metadata["packages"]}
    nodes = {node["id"]: node for node in metadata["resolve"]["nodes"]}
    waiting = [key for key, package in packages.items() if package["name"] == "provost"]
    found: set[str] = set()
    while waiting:
        for dependency in nodes[waiting.pop()]["deps"]:
            is_linked = any(use["kind"] is None for use in dependency["dep_kinds"])
            if is_linked and dependency["pkg"] not in found:
                found.add(dependency["pkg"])
                waiting.append(dependency["pkg"])
    others = (packages[key] for key in found if packages[key]["source"])
    return sorted(others, key=title)


def title(package: Package) -> str:
    """Returns a crate's name and version."""
    return f"{package['name']} {package['version']}"


def texts(package: Package) -> set[str]:
    """Returns the notices in a crate, with those of the C libraries that it bundles."""
    top = Path(package["manifest_path"]).parent
    files = (path for path in top.rglob("*") if NOT_BUILT.isdisjoint(path.relative_to(top).parts))
    notices = (path for path in files if NOTICE.match(path.name) and path.suffix != ".rs")
    return {path.read_text("utf-8", "replace").strip() for path in notices if path.is_file()}


def main() -> None:
    """Lists the crates, and then each text once, under the crates that have it."""
    print("Provost is built from these crates. The source of each is on crates.io.\n")
    holders: dict[str, list[str]] = defaultdict(list)
    for package in linked(json.load(sys.stdin)):
        print(f"{title(package)}: {package['license'] or 'see below'}")
        for text in sorted(texts(package)):
            holders[text].append(title(package))
    for text, titles in holders.items():
        print("", "=" * 80, *titles, "=" * 80, "", text, sep="\n")


if __name__ == "__main__":
    main()

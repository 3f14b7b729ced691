"""Tries a generated module inside a gate's sandbox, and prints one line of JSON.

Only the standard library is needed to start. The rest comes from the project's own environment.
"""

import asyncio
import json
import os
import sys

from . import acceptance, imports, webhook, wiring
from .order import TOP, Order, explain

MARK = "provost-module-gate "


def refuse_network(event: str, _arguments: object) -> None:
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo"):
        raise ConnectionRefusedError("a module is probed without a network")


def answer(trial: str, order: Order) -> object:
    if trial == "tests":
        return acceptance.run(order)
    sys.addaudithook(refuse_network)
    if trial == "imports":
        return imports.faults(order)
    order.set_variables()
    # The loop is never closed, since that would wait for whatever the module left running.
    run = asyncio.new_event_loop().run_until_complete
    return run(wiring.faults(order) if trial == "wiring" else webhook.probe(order))


def main() -> None:
    order = Order.load()
    sys.path[:0] = [str(TOP / folder) for folder in order.roots]
    report = os.fdopen(os.dup(1), "w")
    quiet = os.open(os.devnull, os.O_WRONLY)
    os.dup2(quiet, 1)
    os.dup2(quiet, 2)
    try:
        reply = {"Ok": answer(sys.argv[1], order)}
    except (Exception, SystemExit) as error:
        reply = {"Err": explain(error)}
    print(MARK + json.dumps(reply), file=report, flush=True)
    os._exit(0)


main()

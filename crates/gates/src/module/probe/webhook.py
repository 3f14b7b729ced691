"""The probes of an inbound webhook."""

from __future__ import annotations

import itertools
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

from . import effects, signing
from .delivery import Answer, Sender, samples
from .effects import JOURNAL
from .order import Order, Route, explain
from .signing import Scheme
from .wiring import Host

STALE_SECONDS = 24 * 60 * 60
STOOD_IN = "; the server's services were stand-ins, which answer a search but no SQL"
Verdict = tuple[str, bool, str]


async def hosts(order: Order) -> AsyncIterator[Host]:
    """The repository's own server, whose services are real, and then the snippet alone."""
    for path in order.servers:
        try:
            host = await Host.of_server(order, path)
        except (Exception, SystemExit):
            # It may need a database, which is no fault of the module.
            continue
        yield host
    yield await Host.of_snippet(order)


async def deliver(sender: Sender) -> Answer:
    """Sends a valid event, and leaves in `sender` the scheme that the module took it by."""
    answers = []
    for clock, form in itertools.product(signing.CLOCKS, signing.FORMS):
        sender.scheme = Scheme(form, clock)
        signing.SEEN.clear()
        event = sender.event()
        answer = await sender.send(event)
        if signing.SEEN:
            key, message = signing.SEEN[0]
            sender.scheme = Scheme(form, clock, key, message, event.parts(sender.scheme))
            answer = await sender.send(sender.event())
        if answer.is_accepted:
            return answer
        answers.append(answer)
    # Any answer but a refusal got further, and so says more.
    return next((it for it in answers if it.status not in (401, 403)), answers[0])


async def find_sender(order: Order, route: Route) -> tuple[Sender, Answer]:
    """The first way to deliver an event that has effects, or else the one that got furthest."""
    tried = []
    async for host in hosts(order):
        effects.watch_repository(order)
        for payload, headers in samples(order, route):
            sender = Sender(host, route, payload, headers, Scheme("", ""))
            answer = await deliver(sender)
            if answer.is_accepted and answer.effects:
                return sender, answer
            tried.append((sender, answer))
    return max(tried, key=lambda it: (it[1].is_accepted, it[1].status != 404))


def listed(found: list[effects.Effect]) -> str:
    return ", ".join(dict.fromkeys(map(str, found)))


async def refusals(sender: Sender, valid: Answer) -> AsyncIterator[Verdict]:
    statuses, is_signed = sender.host.order.statuses, sender.route["auth"] == "hmac"

    def refused(name: str, case: str, answer: Answer) -> Verdict:
        wanted = statuses.get(case, 401)
        if answer.status != wanted:
            return name, False, f"wanted {wanted}, got {answer}"
        if valid.effects and set(valid.effects) <= set(answer.effects):
            return name, False, f"got {wanted}, but it was handled: {listed(answer.effects)}"
        return name, True, f"got {wanted}"

    event = sender.event()
    answer = await sender.send(event, sender.headers_for(event, False))
    yield refused("bad_signature", "invalid_signature", answer)

    event = sender.event()
    right, wrong = sender.headers_for(event, True), sender.headers_for(event, False)
    answer = await sender.send(event, {name: it for name, it in right.items() if wrong[name] == it})
    # FastAPI itself answers 422 for a required header.
    is_refused = 400 <= answer.status < 500
    yield "no_signature", is_refused, f"got {answer.status}" if is_refused else f"got {answer}"

    if is_signed:
        event = sender.event()
        other = replace(event, body=sender.event().body)
        answer = await sender.send(other, sender.headers_for(event, True))
        yield refused("altered_body", "invalid_signature", answer)
    if is_signed or "stale_timestamp" in statuses:
        answer = await sender.send(sender.event(age=STALE_SECONDS))
        yield refused("stale_timestamp", "stale_timestamp", answer)


async def duplicate(sender: Sender) -> tuple[bool, str]:
    event = sender.event()
    first = await sender.send(event)
    # A platform signs a redelivery anew.
    second = await sender.send(replace(event, seconds=event.seconds - 1))
    if not first.effects:
        return False, "a new event stores and sends nothing that can be seen"
    if second.status >= 500 or second.status == 401:
        return False, f"the second delivery got {second}"
    repeated = [it for it in second.effects if it in first.effects]
    # Each arrival may be recorded, so long as what follows from it is not done again.
    work = [it for it in first.effects if not it.packet.endswith(".in")] or first.effects
    if any(it in work for it in repeated):
        doubt = STOOD_IN if sender.host.has_stand_ins else ""
        return False, f"it was handled twice: {listed(repeated)}{doubt}"
    return True, f"handled once: {listed(first.effects)}"


async def outages(sender: Sender, valid: Answer) -> AsyncIterator[Verdict]:
    statuses = sender.host.order.statuses
    outbound = {statuses[it] for it in ("aios_failure", "side_effect_failure") if it in statuses}
    storage = {statuses[it] for it in ("storage_failure",) if it in statuses}
    for outage, wanted in (("outbound", outbound), ("storage", storage)):
        if wanted and any(it.is_storage == (outage == "storage") for it in valid.effects):
            JOURNAL.outage = outage
            answer = await sender.send(sender.event())
            JOURNAL.outage = ""
            is_right = answer.status in wanted
            detail = f"got {answer.status}" if is_right else f"wanted {min(wanted)}, got {answer}"
            yield f"{outage}_failure", is_right, detail


async def verdicts(order: Order, route: Route) -> AsyncIterator[Verdict]:
    try:
        sender, valid = await find_sender(order, route)
    except Exception as error:
        yield "valid_delivery", False, f"no application could be made: {explain(error)}"
        return
    if not valid.is_accepted:
        # A module that refuses everything would pass the other probes.
        yield "valid_delivery", False, f"a rightly signed event got {valid}"
        return
    yield "valid_delivery", True, f"got {valid.status}"
    async for verdict in refusals(sender, valid):
        yield verdict
    if order.dedupes:
        yield ("duplicate", *await duplicate(sender))
    async for verdict in outages(sender, valid):
        yield verdict


async def probe(order: Order) -> list[dict[str, Any]]:
    signing.watch()
    effects.answer_http()
    return [
        {"route": f"{route['method']} {route['path']}", "name": name, "pass": ok, "detail": detail}
        for route in order.routes
        if route["is_webhook"]
        async for name, ok, detail in verdicts(order, route)
    ]

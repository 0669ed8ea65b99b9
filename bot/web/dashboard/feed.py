"""One person's reservations, as an iCalendar feed."""

import asyncio
import hashlib
from datetime import UTC, datetime, timedelta

from aiohttp import web

from bot.chat.wording.voice import Voice, gpus
from bot.core.clock import DAY, FOREVER, HOUR
from bot.core.history import Past
from bot.core.model import Person
from bot.core.reservation import Reservation
from bot.core.state import Turn
from bot.web.dashboard.responses import download

REACHES_BACK = 30 * DAY


async def show(turn: Turn, past: Past, owner: Person) -> web.Response:
    reservations = await past.reservations(turn.now - REACHES_BACK, FOREVER, owner.id)
    return download(await asyncio.to_thread(_calendar, turn, reservations), "text/calendar", "gpu-reservations.ics")


def _calendar(turn: Turn, reservations: list[Reservation]) -> bytes:
    from icalendar import Calendar, Event, Timezone, TimezoneStandard  # here, since most servers never need it

    calendar = Calendar(prodid="-//gpudibs//reservations//EN", version="2.0", method="PUBLISH")
    calendar.add("x-wr-calname", "My GPU reservations")
    calendar.add("refresh-interval", HOUR, parameters={"VALUE": "DURATION"})
    calendar.add("x-published-ttl", "PT1H")
    # A calendar must hold something, even when the last reservation is gone.
    zone, rule = Timezone(tzid="UTC"), TimezoneStandard()
    rule.add("dtstart", datetime.fromtimestamp(0, UTC).replace(tzinfo=None))
    rule.add("tzoffsetfrom", timedelta())
    rule.add("tzoffsetto", timedelta())
    zone.add_component(rule)
    calendar.add_component(zone)
    for reservation in reservations:
        event = Event()
        for name, value in _properties(turn, reservation).items():
            event.add(name, value)
        calendar.add_component(event)
    return bytes(calendar.to_ical())


def _properties(turn: Turn, reservation: Reservation) -> dict[str, object]:
    slot, request = reservation.placed, reservation.request
    lab = hashlib.sha256(f"uid {turn.state.lab.link_key}".encode()).hexdigest()[:16]  # every lab has an R1
    deadline = request.deadline and f"Deadline: {Voice(turn, turn.policy.timezone).dated(request.deadline)}"
    advice = reservation.live and f"Change it with /move {reservation.key} or /cancel {reservation.key}, not here."
    return {
        "uid": f"{reservation.key}-{lab}@gpudibs",
        "dtstamp": turn.now,
        "dtstart": slot.start,
        "dtend": slot.end,
        "summary": " · ".join(filter(None, [reservation.key, f"{gpus(slot.gpus)} on {slot.node}", request.note])),
        "location": slot.node,
        "description": "\n".join(line for line in (deadline, advice) if line),
        "transp": "TRANSPARENT",  # the GPUs are busy, and their owner is not
    }

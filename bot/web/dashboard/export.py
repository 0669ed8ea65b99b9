"""Usage by day and person, as CSV."""

import asyncio

from aiohttp import web

from bot.core.history import DayOfUse
from bot.spreadsheet import as_csv, as_text
from bot.web.dashboard.responses import download
from bot.web.dashboard.visit import Visit

_COLUMNS = ("date", "person", "sign_in", "reserved_gpu_hours", "used_gpu_hours", "used_within_reservations_gpu_hours")


async def usage(visit: Visit) -> web.Response:
    first, last = visit.period()
    days = await visit.engine.history.days(first, last, visit.whose_usage)
    names = {holder: _names(visit, holder) for holder in {use.holder for use in days}}
    return download(await asyncio.to_thread(_table, days, names), "text/csv", f"gpu-usage-{first}-to-{last}.csv")


def _names(visit: Visit, holder: str | None) -> tuple[str, str]:
    """With the sign-in name, since two people can share the other."""
    person = visit.turn.state.people.get(holder or "")
    return as_text(visit.voice.name(holder)), as_text(person.sign_in or "" if person else "")


def _table(days: list[DayOfUse], names: dict[str | None, tuple[str, str]]) -> bytes:
    rows = (
        (use.day, *names[use.holder], f"{use.reserved:.2f}", f"{use.used:.2f}", f"{use.used_reserved:.2f}")
        for use in sorted(days, key=lambda use: (use.day, names[use.holder]))
    )
    return as_csv(_COLUMNS, rows)

"""Usage by day and person, as CSV."""

import asyncio

from aiohttp import web

from bot.core.clock import DAY
from bot.core.history import DayOfUse
from bot.engine.courtesy import giving_way
from bot.spreadsheet import as_csv, as_text
from bot.web.dashboard.responses import download
from bot.web.dashboard.visit import Visit

_COLUMNS = ("date", "person", "sign_in", "reserved_gpu_hours", "used_gpu_hours", "used_within_reservations_gpu_hours")
_HEAD = as_csv(_COLUMNS, [])
_ROWS_AT_ONCE = 2000  # roughly. More would take memory that the server does not get back, and hold up other readers


async def usage(visit: Visit) -> web.Response:
    first, last = visit.period()
    past, whose = visit.engine.history, visit.whose_usage
    step = max(7, _ROWS_AT_ONCE // (1 if whose else len(list(visit.turn.state.people))))
    names: dict[str | None, tuple[str, str]] = {}
    parts = [_HEAD]
    for offset in range(0, (last - first).days + 1, step):
        days = await past.days(first + offset * DAY, min(last, first + (offset + step - 1) * DAY), whose)
        names |= {holder: _names(visit, holder) for holder in {use.holder for use in days} - names.keys()}
        parts.append(await asyncio.to_thread(_table, days, names))
    return download(b"".join(parts), "text/csv", f"gpu-usage-{first}-to-{last}.csv")


def _names(visit: Visit, holder: str | None) -> tuple[str, str]:
    """With the sign-in name, since two people can share the other."""
    person = visit.turn.state.people.get(holder or "")
    return as_text(visit.voice.name(holder)), as_text(person.sign_in or "" if person else "")


def _table(days: list[DayOfUse], names: dict[str | None, tuple[str, str]]) -> bytes:
    """Without its head."""
    in_order = sorted(days, key=lambda use: (use.day, names[use.holder]))
    rows = (
        (day, *names[holder], f"{reserved:.2f}", f"{used:.2f}", f"{both:.2f}")
        for day, holder, reserved, used, both in giving_way(in_order, 200)
    )
    return as_csv(_COLUMNS, rows).removeprefix(_HEAD)

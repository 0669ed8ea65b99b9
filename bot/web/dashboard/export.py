"""Usage by day and person, as CSV."""

import asyncio
import csv
import io

from aiohttp import web

from bot.core.history import DayOfUse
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
    return _as_text(visit.voice.name(holder)), _as_text(person.sign_in or "" if person else "")


def _as_text(cell: str) -> str:
    """So that a spreadsheet runs none of it, even one that splits lines at semicolons."""
    parts = (part.strip() for part in " ".join(cell.split()).split(";"))
    return "; ".join(f"'{part}" if part.lstrip('"').startswith(tuple("=+-@＝＋－＠")) else part for part in parts)


def _table(days: list[DayOfUse], names: dict[str | None, tuple[str, str]]) -> bytes:
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(_COLUMNS)
    table.writerows(
        (use.day, *names[use.holder], f"{use.reserved:.2f}", f"{use.used:.2f}", f"{use.used_reserved:.2f}")
        for use in sorted(days, key=lambda use: (use.day, names[use.holder]))
    )
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel takes it for a legacy encoding

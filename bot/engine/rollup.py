"""Keeps the database small. Each step is one short commit that leaves every answer as it was."""

from datetime import timedelta
from typing import Any

from sqlalchemy import Connection

from bot.core.clock import HOUR
from bot.core.tally import Tally, day_around, day_at
from bot.engine.ledger import Ledger
from storage import history as stored
from storage.database import Model, Row

Batch = tuple[Model, list[Row], list[Any]]

_DELETED_AT_ONCE = 500


def next_step(ledger: Ledger, stale_after: timedelta, connection: Connection) -> list[Batch]:
    """What to commit next, or nothing once all is done."""
    start = ledger.rolled_until(connection)
    end = day_around(start, ledger.zone)[1]
    # A day is not settled at midnight: a node may yet turn out to have fallen silent before it.
    if end + (stale_after + HOUR).total_seconds() <= ledger.now:
        return _saved(ledger.tally(connection, (day_at(start, ledger.zone), start, end)))
    for day in ledger.outdated(connection, 0, start):
        return _saved(ledger.tally(connection, day))
    for model in (stored.StintRow, stored.SpellRow):
        if keys := stored.ended_before(connection, model, ledger.stints_kept_from, _DELETED_AT_ONCE):
            return [(model, [], keys)]
    return []


def _saved(tally: Tally) -> list[Batch]:
    day = {"start": tally.start, "end": tally.end, "day": tally.day, "held": tally.held, "known": tally.known}
    shares = [
        {"start": tally.start, "holder": holder, "reserved": reserved, "used": used, "used_reserved": both}
        for holder, (reserved, used, both) in tally.shares.items()
    ]
    return [(stored.DayRow, [day], []), (stored.ShareRow, [], [tally.start]), (stored.ShareRow, shares, [])]

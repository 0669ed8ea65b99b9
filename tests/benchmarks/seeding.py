"""What a benchmark's database holds before the server starts."""

from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from bot.core.audit import Entry
from bot.core.clock import DAY, HOUR
from bot.core.model import Person
from bot.core.reservation import Request, Reservation, Slot, Status
from bot.engine.engine import Engine
from bot.engine.store import Store, to_row
from storage import tables
from storage.database import Database
from tests.support import years

CAST = 3  # the first people, an admin and two others, start with no reservation and no job
ENTRIES_A_NODE_DAY = 50
MOST_ENTRIES = 200_000
_ENTRY_KINDS = ("command", "announced", "delivered", "starting", "delivered", "ending", "delivered", "ended")
_ENTRY_TEXT = "/reserve 4 gpus 6h for ablations → Scheduled: 4 GPUs on a node, Mon 11 Jan 12:00–18:00 CST, with notice"


class Size(NamedTuple):
    nodes: int
    people: int
    reservations: int
    days: int = 0  # of history

    @property
    def node_names(self):
        return [f"node-{number}" for number in range(self.nodes)]


def now():
    return datetime.now(UTC)


def draw_calendar(size, rng):
    """Owners' numbers and their slots. Each node is booked back to back from an hour on, so a booking has to search."""
    names, calendar = size.node_names, []
    free_from = dict.fromkeys(names, now().replace(second=0, microsecond=0) + HOUR)
    for number in range(size.reservations):
        start = free_from[node := names[number % size.nodes]]
        free_from[node] += timedelta(minutes=rng.randrange(30, 120))
        calendar.append((rng.randrange(CAST, size.people), Slot(node, rng.randint(1, 4), start, free_from[node])))
    return calendar


async def seed(settings, size, members, calendar, rng):
    """Returns the nodes' tokens."""
    file, people = settings.server.database, [Person(m.entra_id, m.name, m.id, m.sign_in) for m in members]
    if size.days:
        zone, names = settings.policy.timezone, size.node_names
        years.fill(file, size.days, now(), people=people, nodes=names, zone=zone, seed=rng.random())
        _fill_audit_log(file, size, people, rng)
    engine = Engine(Store(Database(file, durable=False)), settings.policy, now)
    await engine.set_roster(people)
    tokens = {name: await engine.add_node(name, replace_token=bool(size.days)) for name in size.node_names}

    def book(desk):
        state = desk.turn.state
        last = state.lab.last_reservation
        for number, (owner, slot) in enumerate(calendar, last + 1):
            request = Request(slot.gpus, slot.end - slot.start)
            state.reservations.put(Reservation(number, people[owner].id, request, now(), Status.SCHEDULED, slot))
        state.labs.put(replace(state.lab, last_reservation=last + len(calendar)))

    await engine.write(book)
    await engine.close()
    return tokens


def _fill_audit_log(file, size, people, rng):
    count, until, rows = min(ENTRIES_A_NODE_DAY * size.nodes * size.days, MOST_ENTRIES), now(), []
    for number in range(count):
        story, step = divmod(number, len(_ENTRY_KINDS))
        person, at = rng.choice(people).id, until - size.days * DAY * (1 - number / count)
        by, message = (None, f"{rng.getrandbits(128):032x}") if step else (person, None)
        entry = Entry(at, _ENTRY_KINDS[step], _ENTRY_TEXT, by, person, f"R{story // 2 + 1}", message, number + 1)
        rows.append(to_row(entry, tables.EntryRow))
    with closing(Database(file, durable=False)) as database:
        database.commit([(tables.EntryRow, rows, [])])

"""A plausible past for Olvi, for benchmarks and screenshots: `python -m tests.support.years FILE DAYS`.

Fill the database while nothing has it open. People and nodes that it already has are kept as they are.
"""

import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import accumulate
from random import Random

from bot.cli.sandbox import OLVI_ZONE
from bot.core.clock import DAY, MINUTE
from bot.core.model import Lab, Person
from bot.core.node import Node
from bot.core.reservation import Request, Reservation, Slot, Status
from bot.core.tally import HOUR_S, NOBODY, Held, Spell, instant, midnight, seconds
from bot.engine.ledger import Ledger
from bot.engine.rollup import next_step
from bot.engine.store import to_row
from storage import history, tables
from storage.database import open_database
from storage.location import read_location

NAMES = "alice bob carol dave erin farid grace hiro ines jonas kavya lena mateo nour olga priya quinn ravi sofia tariq"
PEOPLE = tuple(Person(name, name, "") for name in NAMES.split())
NOTES = ("", "", "", "ablations", "ICML", "fine-tuning", "thesis", "rebuttal", "sweep")
BY_HOUR = (2, 1, 1, 1, 1, 1, 1, 2, 4, 8, 10, 10, 7, 9, 11, 11, 10, 9, 6, 5, 5, 5, 4, 3)  # how often jobs start
BY_WEEKDAY = (1.15, 1.25, 1.25, 1.2, 1.1, 0.5, 0.55)
GPUS = 8


def fill(file, days, until, *, people=PEOPLE, nodes=("olvi-1", "olvi-2"), zone=OLVI_ZONE, seed=1, rolled_up=True):
    """Each node has about 30 jobs and 4 reservations a day, and an outage every month or so."""
    with closing(open_database(file, durable=False)) as database:
        (lab,) = database.load(tables.LabRow) or [to_row(Lab(), tables.LabRow)]
        _add_missing(database, tables.PersonRow, people)
        _add_missing(database, tables.NodeRow, [Node(name, "", until) for name in nodes])
        first = until.astimezone(zone).date() - days * DAY
        past = _Past(Random(seed), people, nodes, seconds(midnight(first, zone)), seconds(until), lab)
        for day in (first + count * DAY for count in range(days + 1)):
            database.commit(past.day(seconds(midnight(day, zone)), day.weekday()))
            ledger = Ledger(min(seconds(midnight(day + DAY, zone)) + 2 * HOUR_S, seconds(until)), zone)
            while rolled_up and (batches := database.read(partial(next_step, ledger, MINUTE))):
                database.commit(batches)
        database.commit([(tables.LabRow, [lab], [])])


def _add_missing(database, model, records):
    present = {next(iter(row.values())) for row in database.load(model)}
    database.commit([(model, [to_row(record, model) for record in records if record.key not in present], [])])


class _Past:
    def __init__(self, random, people, nodes, since, until, lab):
        self.random, self.until, self.lab = random, until, lab
        self.people = [person.id for person in people]
        # As in so many labs of Olvi's size, so that nobody's own history grows with the lab.
        self.appetites = list(accumulate(1 / (rank % len(PEOPLE) + 3) for rank in range(len(people))))
        self.free_at = {node: [since] * GPUS for node in nodes}
        self.known_until = dict.fromkeys(nodes, since)

    def day(self, start, weekday):
        random, stints, spells, reservations = self.random, [], [], []
        for node in self.free_at:
            hours = random.choices(range(24), BY_HOUR, k=round(30 * BY_WEEKDAY[weekday]))
            for moment in sorted(start + hour * HOUR_S + random.randrange(12) * 300 for hour in hours):
                if moment >= self.known_until[node] and moment < self.until:
                    spells.append(self._spell(node, moment))
                if moment < self.until:
                    self._job(node, moment, stints, reservations)
        return [
            (history.StintRow, [stint._asdict() for stint in stints], []),
            (history.SpellRow, [spell._asdict() for spell in spells], []),
            (tables.ReservationRow, [to_row(r, tables.ReservationRow) for r in reservations], []),
        ]

    def _spell(self, node, start):
        """An outage lasts until the next job."""
        self.known_until[node] = min(start + self.random.randrange(5 * 24, 60 * 24) * HOUR_S, self.until)
        return Spell(node, GPUS, start, self.known_until[node])

    def _job(self, node, start, stints, reservations):
        random, free_at, last = self.random, self.free_at[node], self.known_until[node]
        (holder,) = random.choices(self.people, cum_weights=self.appetites)
        is_reserved = random.random() < 0.17
        length = random.choice((2, 3, 4, 4, 6, 8, 12)) * HOUR_S if is_reserved else int(random.lognormvariate(7.8, 1.2))
        idle = [gpu for gpu in range(GPUS) if free_at[gpu] <= start]
        gpus = idle[: random.choice((1, 2, 2, 4) if is_reserved else (1, 1, 1, 1, 2, 2))]
        end = stops = min(start + max(length, 60), last)
        for gpu in gpus:
            free_at[gpu] = end
        if is_reserved and gpus:
            self.lab["last_reservation"] += 1
            request = Request(len(gpus), timedelta(seconds=length), note=random.choice(NOTES))
            slot = Slot(node, len(gpus), instant(start), instant(end))
            number, asked_at = self.lab["last_reservation"], slot.start - 200 * MINUTE
            reservations.append(Reservation(number, holder, request, asked_at, Status.ENDED, slot, tuple(gpus)))
            stops = start + int((end - start) * random.choice((0, 0.5, 0.7, 0.8, 0.9, 0.95, 1, 1)))
            start += random.randrange(900)
        elif random.random() < 0.02:
            holder = random.choice((NOBODY, "unix:visitor"))
        stints += (Held(node, gpu, holder, start, stops) for gpu in gpus if start < stops)


if __name__ == "__main__":
    fill(read_location(sys.argv[1]), int(sys.argv[2]), datetime.now(UTC))

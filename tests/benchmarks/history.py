"""How large a long history is, and how quickly it is read: `python -m tests.benchmarks.history`."""

import asyncio
import gc
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from bot.chat.call import Ask
from bot.cli.sandbox import OLVI_ZONE
from bot.core.clock import DAY
from bot.core.model import Person
from bot.core.policy import Policy
from bot.engine.engine import Engine, Source
from bot.engine.store import Store
from storage.database import Database
from tests.support.years import fill

NOW = datetime(2027, 1, 14, 22, tzinfo=UTC)


async def timed(work):
    began = perf_counter()
    await work()
    return 1000 * (perf_counter() - began)


def opened(file):
    engine = Engine(Store(Database(file)), Policy(OLVI_ZONE), lambda: NOW)
    gc.freeze()  # as the server does
    return engine


async def olvi(file, years):
    began = perf_counter()
    fill(file, 365 * years, NOW, seed=years)
    print(f"{years} years, made in {perf_counter() - began:.1f} s: {file.stat().st_size / 1e6:.1f} MB")
    with closing(sqlite3.connect(file)) as connection:
        for table in ("stints", "shares", "reservations"):
            print(f"  {connection.execute(f'SELECT count(*) FROM {table}').fetchone()[0]} {table}")
    engine = opened(file)
    past, today = engine.history, NOW.date()

    async def hours():
        return list(await past.hours(NOW - 365 * DAY, NOW))

    for name, work in {
        "A year's hours": hours,
        "A year's sums, everyone's": lambda: past.sums(today - 365 * DAY, today),
        "A year's days, everyone's": lambda: past.days(today - 365 * DAY, today),
        "A year's days, one person's": lambda: past.days(today - 365 * DAY, today, "alice"),
        "A week's stints": lambda: past.stints(NOW - 7 * DAY, NOW),
        "A week's reservations": lambda: past.reservations(NOW - 7 * DAY, NOW),
    }.items():
        print(f"  {name}: {median([await timed(work) for _ in range(31)]):.1f} ms")
    await engine.close()


async def thousand_nodes(file):
    people = [Person(f"p{number}", f"p{number}", "") for number in range(2000)]
    fill(file, 1, NOW, people=people, nodes=[f"n{number}" for number in range(1000)], rolled_up=False)
    engine = opened(file)
    await engine.catch_up()

    async def commands(while_):
        times = []
        while while_(times):
            ask = Ask(people[len(times) % 2000].id, "/watch 1 gpu n1")
            times.append(await timed(lambda ask=ask: engine.ask(ask, Source())))
            await asyncio.sleep(0.01)
        return f"{median(times):.1f} ms, at worst {max(times):.1f}"

    print(f"1,000 nodes. A command: {await commands(lambda times: len(times) < 50)}")
    rolling = asyncio.create_task(timed(engine.history.roll_up))
    print(f"  While a day is rolled up: {await commands(lambda _: not rolling.done())}")
    print(f"  The roll-up: {rolling.result():.0f} ms")
    today = NOW.date()
    print(f"  One person's month: {await timed(lambda: engine.history.days(today - 30 * DAY, today, 'p9')):.0f} ms")
    summing = asyncio.create_task(timed(lambda: engine.history.sums(today - 30 * DAY, today)))
    print(f"  A command during everyone's month: {await commands(lambda _: not summing.done())}")
    print(f"  Everyone's month: {summing.result():.0f} ms")
    await engine.close()


async def main():
    with TemporaryDirectory() as folder:
        for years in (1, 5):
            await olvi(Path(folder, f"{years}.db"), years)
        await thousand_nodes(Path(folder, "large.db"))


if __name__ == "__main__":
    asyncio.run(main())

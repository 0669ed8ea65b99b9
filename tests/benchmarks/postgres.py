"""Times a booking on both databases, a standby's takeover, and the copy of five years.

Run it with: python -m tests.benchmarks.postgres
"""

import asyncio
import signal
import statistics
import time
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from storage.postgres.copying import copy_database
from tests.support.fake_teams import FakeTeams
from tests.support.postgres import throwaway_postgres
from tests.support.processes import Servers
from tests.support.proxy import free_port
from tests.support.years import fill


async def bookings(folder, database):
    """From posting the activity until its 200, which follows the commit."""
    async with FakeTeams() as teams, Servers(folder, teams, database) as servers:
        server, times = await servers.first(), []
        for hour in range(1, 201):
            activity = teams.dm(servers.alice, f"reserve 1 gpu 1h olvi-1 in {hour} hours")
            began = time.perf_counter()
            assert await servers.send(server, activity) == 200
            times.append(1000 * (time.perf_counter() - began))
        await teams.until(lambda: any("R1" in message.text for message in teams.posted))
    return f"median {statistics.median(times):.1f} ms, 95% within {statistics.quantiles(times, n=20)[-1]:.1f} ms"


async def takeovers(folder, url, how, rounds):
    """From the signal until the standby's /healthz answers 200."""
    async with FakeTeams() as teams, Servers(folder, teams, url) as servers:
        live, times = await servers.start(), []
        await live.says("Listening")
        for _ in range(rounds):
            standby = await servers.start(free_port())
            await standby.says("Standing by")
            began = time.perf_counter()
            live.process.send_signal(how)
            await standby.says("Listening")
            assert await standby.health() == 200
            times.append(time.perf_counter() - began)
            live = standby
    return f"{min(times):.1f} to {max(times):.1f} s in {rounds} rounds"


def main():
    with throwaway_postgres(fsync=True) as postgres, TemporaryDirectory() as name:
        folder, url = Path(name), postgres.new_database()
        for label, database in (("SQLite", "lab.db"), ("PostgreSQL", postgres.new_database())):
            print(f"A booking on {label}: {asyncio.run(bookings(folder, database))}", flush=True)
        fill(file := folder / "years.db", 5 * 365, datetime.now(UTC))
        began = time.perf_counter()
        rows = sum(copy_database(file, url).values())
        print(f"Copying {rows:,} rows ({file.stat().st_size / 1e6:.0f} MB): {time.perf_counter() - began:.1f} s")
        for how, rounds in ((signal.SIGKILL, 5), (signal.SIGSTOP, 3)):
            print(f"Takeover after {how.name}: {asyncio.run(takeovers(folder, url, how, rounds))}", flush=True)


if __name__ == "__main__":
    main()

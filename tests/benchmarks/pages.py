"""Times the dashboard of a real server, in a process of its own, over HTTP and with a year of history.

python -m tests.benchmarks.pages [NODES ...]
"""

import asyncio
import statistics
import sys
import time
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp

from bot.chat import links
from bot.cli.settings import read_settings
from bot.cli.simulation import Cluster, Hardware
from bot.core.clock import DAY
from bot.core.model import Person
from bot.engine.engine import Engine
from bot.engine.store import Store
from storage.database import Database
from tests.support import years
from tests.support.server import address_in_log

ROUNDS = 20
ADMIN = "00000000-0000-4000-8000-000000000001"
SETTINGS = f'port = 0\ntimezone = "America/Chicago"\nadmins = ["{ADMIN}"]\nstale_after = "1d"\nweekly_digest = false\n'


def now():
    return datetime.now(UTC)


async def seed(file, nodes):
    """Returns the nodes' tokens, and the path of each thing to time."""
    settings = read_settings(file)
    people = [Person(f"p{number}", f"Person {number}", "") for number in range(max(20, 2 * len(nodes)))]
    years.fill(settings.server.database, 365, now(), people=[*people, Person(ADMIN, "Ada", "")], nodes=nodes)
    engine = Engine(Store(Database(settings.server.database, durable=False)), replace(settings.policy, url=""), now)
    tokens = {node: await engine.add_node(node, replace_token=True) for node in nodes}
    admins = (await engine.write(lambda desk: links.dashboard_link(desk.turn, ADMIN)))[0].removesuffix("now")
    own = (await engine.write(lambda desk: links.dashboard_link(desk.turn, "p0")))[0].removesuffix("now")
    feed = await engine.write(lambda desk: links.feed_link(desk.turn, "p0"))  # the heaviest user's
    await engine.close()
    return tokens, {
        "Now": f"{admins}now",
        "A full week": f"{admins}week?of={(now() - 7 * DAY).date()}",
        "History, 30 days": f"{admins}history",
        "History, a year": f"{admins}history?days=365",
        "History, a year, one's own": f"{own}history?days=365",
        "CSV, a year": f"{admins}usage.csv?days=365",
        "Feed": feed,
    }


async def timed(http, path):
    began = time.perf_counter()
    async with http.get(path, raise_for_status=True) as response:
        size = len(await response.read())
    return (time.perf_counter() - began) * 1000, size


async def measure(file, count):
    file.write_text(SETTINGS)
    cluster = Cluster({f"node-{number}": Hardware() for number in range(count)})
    tokens, paths = await seed(file, list(cluster.nodes))
    command = [sys.executable, "-c", "import bot.cli.main; bot.cli.main.app()", "serve", "--settings", file]
    server = await asyncio.create_subprocess_exec(*command, stderr=asyncio.subprocess.PIPE)
    try:
        async with aiohttp.ClientSession(await address_in_log(server)) as http:
            for node, token in tokens.items():
                cluster.start(node, f"user-{node}", node, range(4), now())
                report, headers = asdict(cluster.report(node, now())), {"Authorization": f"Bearer {token}"}
                await http.post("/api/report", json=report, headers=headers, raise_for_status=True)
            for name, path in paths.items():
                first, size = await timed(http, path)
                times = [(await timed(http, path))[0] for _ in range(ROUNDS)]
                figures = f"{statistics.median(times):.0f} | {max(times):.0f} | {first:.0f} | {size / 1024:.0f}"
                print(f"| {count} | {name} | {figures} |", flush=True)
    finally:
        server.terminate()
        await server.communicate()


if __name__ == "__main__":
    print("| Nodes | Page | Median, ms | Longest | First request | KiB |\n|---|---|---|---|---|---|")
    for count in map(int, sys.argv[1:] or (2, 20, 200)):
        with TemporaryDirectory() as folder:
            asyncio.run(measure(Path(folder, "gpudibs.toml"), count))

"""Times /healthz, /metrics and the admin's commands, against the real server in a process of its own.

Run it with: python -m tests.benchmarks.operations
"""

import asyncio
import os
import random
import statistics
import time
from asyncio.subprocess import PIPE
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp

from bot.cli.settings import METRICS_VARIABLE, SECRET_VARIABLE
from bot.cli.simulation import Cluster, Hardware
from tests.benchmarks.server import SIZES, Agents, now, seed
from tests.support.fake_teams import FakeTeams
from tests.support.server import address_in_log, write_settings
from tests.support.tools import GPUDIBS


async def timed(work):
    began = time.perf_counter()
    await work
    return time.perf_counter() - began


async def gpudibs(folder, *arguments):
    process = await asyncio.create_subprocess_exec(GPUDIBS, *arguments, cwd=folder, stdout=PIPE)
    out, _ = await process.communicate()
    assert process.returncode == 0, out.decode()


async def exercise(folder, agents):
    async def get(path):
        async with agents.session.get(agents.url + path, headers={"Authorization": "Bearer metrics"}) as response:
            response.raise_for_status()
            await response.read()

    for node in agents.cluster.nodes:
        await agents.report(node)
    results = {}
    for path in ("/healthz", "/metrics"):
        results[f"{path}, ms"] = 1000 * statistics.median([await timed(get(path)) for _ in range(20)])
    waits = []
    for _ in range(10):
        scrape = asyncio.create_task(get("/metrics"))
        while not scrape.done():
            waits.append(await timed(agents.report("node-0")))
    results["Slowest report during a scrape, ms"] = 1000 * max(waits)
    for command in (["doctor"], ["node", "list"], ["backup", "copy.db"]):
        results[f"{' '.join(command)}, s"] = await timed(gpudibs(folder, *command))
    return results


async def measure(nodes, people, reservations):
    async with FakeTeams() as teams, aiohttp.ClientSession() as session:
        with TemporaryDirectory() as folder:
            teams.page_size = 500
            members = [teams.add_member(f"user{i}") for i in range(people)]
            file = write_settings(Path(folder), teams, members[0], 'stale_after = "1h"\nhorizon = "60d"\n')
            cluster = Cluster({f"node-{i}": Hardware() for i in range(nodes)})
            for number, node in enumerate(cluster.nodes):
                cluster.start(node, f"user{number}", node, range(4), now())
            tokens = await seed(file, cluster, members, reservations, random.Random(0))
            env = os.environ | {SECRET_VARIABLE: teams.secret, METRICS_VARIABLE: "metrics"}
            server = await asyncio.create_subprocess_exec(GPUDIBS, "serve", cwd=folder, env=env, stderr=PIPE)
            try:
                results = await exercise(folder, Agents(session, await address_in_log(server), cluster, tokens))
            finally:
                server.terminate()
                await server.communicate()
            results["restore, s"] = await timed(gpudibs(folder, "restore", "copy.db"))
            results["Database, MB"] = (await asyncio.to_thread(Path(folder, "copy.db").stat)).st_size / 1e6
    return results


if __name__ == "__main__":
    for size in (SIZES[0], SIZES[-1]):
        print("{} nodes, {} people, {} reservations".format(*size))
        for name, figure in asyncio.run(measure(*size)).items():
            print(f"  {name}: {figure:.1f}")

"""What Slurm's nodes cost the server. Run: python -m tests.benchmarks.slurm_server"""

import asyncio
import gc
import json
import time
from dataclasses import asdict, replace
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

from bot.chat.call import Ask
from bot.engine.engine import Source
from tests.support.clusters import PretendSlurm
from tests.support.fake_teams import FakeTeams
from tests.support.server import Server

RUNS = 15
KINDS = ("p100", "pascal 16gb"), ("v100", "volta 32gb"), ("a100", "ampere 40gb"), ("a100", "ampere 80gb")
COMMANDS = "/free", "/free ampere", "/reserve 4 gpus 6h slurm", "/reserve 16 gpus 6h 80gb", "/mine"


def cluster(nodes, random):
    """Four GPUs a node, of which about nine in ten are allocated, and a queue."""
    slurm = PretendSlurm()
    slurm.partition("gpu", 48, default=True)
    slurm.partition("scavenge", preemptible=True)
    for number in range(nodes):
        kind, features = random.choice(KINDS)
        slurm.add([name := f"gpu{number:04}"], {kind: 4}, "gpu scavenge", features)
        for _ in range(random.choice([4, 4, 4, 4, 2])):
            slurm.start(random.choice(["alice", *(f"user{n}" for n in range(200))]), **{name: 1})
        slurm.queue("bob", 4, "gpu")
    return slurm


async def timed(action):
    """In ms: how long it took, and the longest that the event loop stood still meanwhile."""
    task, began, stall = asyncio.ensure_future(action), time.perf_counter(), 0
    while not task.done():
        before = time.perf_counter()
        await asyncio.wait([task], timeout=0.001)
        stall = max(stall, time.perf_counter() - before)
    task.result()
    return 1000 * (time.perf_counter() - began), 1000 * stall


def show(name, runs):
    took, stall = map(median, zip(*runs, strict=True))
    print(f"  {name}: {took:.1f} ms, loop held for {stall:.1f} ms")


async def measure(server, nodes):
    random = Random(nodes)
    slurm, token = cluster(nodes, random), await server.engine.add_node("login1")

    def body():
        return json.dumps(asdict(slurm.report()), separators=(",", ":"))

    async def report(sent):
        headers = {"Authorization": f"Bearer {token}"}
        async with server.http.post(f"{server.url}/api/slurm", data=sent, headers=headers) as response:
            assert response.status == 204, await response.text()

    async def ask(text):
        answer = await server.engine.ask(Ask(server.alice.entra_id, text), Source(is_limited=False))
        assert answer.kind != "refused", answer.view

    print(f"{nodes} nodes, {len(slurm.running)} running, {len(slurm.pending)} queued, {len(sent := body()) >> 10} KiB")
    show("first report", [await timed(report(sent))])
    await server.wait(seconds=15)
    show("unchanged report", [await timed(report(sent)) for _ in range(RUNS)])
    runs = []
    for _ in range(RUNS):
        for job in random.sample(list(slurm.running.values()), max(1, nodes // 20)):
            slurm.running[job.id] = replace(job, user=f"user{random.randrange(200)}")
        await server.wait(seconds=15)
        runs.append(await timed(report(body())))
    show("report with a new job on one node in 20", runs)
    times, sent = [], body()
    for _ in range(RUNS):
        reporting = asyncio.create_task(report(sent))
        while not reporting.done():
            due = time.perf_counter() + 0.002
            await asyncio.sleep(0.002)
            await ask("/rules")
            times.append(1000 * (time.perf_counter() - due))
        await reporting
    print(f"  /rules during a report: {median(times):.1f} ms, at worst {max(times):.1f} of {len(times)}")
    for text in COMMANDS:
        show(text, [await timed(ask(text)) for _ in range(RUNS)])


async def main():
    gc.freeze()  # as `serve` does
    for nodes in 46, 1000:
        with TemporaryDirectory() as folder:
            async with FakeTeams() as teams:
                server = Server(Path(folder), teams, "[slurm.login1]")
                server.cluster.nodes = {}
                await server.start()
                await measure(server, nodes)
                await server.stop()


if __name__ == "__main__":
    asyncio.run(main())

"""The cases of `make bench`. Each yields its rows of the table."""

import asyncio
import time
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from random import Random
from statistics import median, quantiles
from typing import NamedTuple

from gpudibs_agent.report import HEARTBEAT_SECONDS
from tests.benchmarks import tour
from tests.benchmarks.contenders import BOOKING, GPUDIBS, TENSORHIVE, beside
from tests.benchmarks.processes import cpu_seconds, memory_mib
from tests.benchmarks.rig import NO_HEARTBEATS, seeded, served
from tests.benchmarks.seeding import CAST, Size

CHANGES_A_SECOND = 20
COMMANDS_A_SECOND = 5  # and a /cancel after each booking
BREACHES_A_SECOND = 10
GRACE_S = 1
PAUSE_S = 0.003  # before each timed step, so that the last contender has finished


@dataclass(frozen=True)
class Plan:
    seed: int = 1
    tensorhive: Path | None = None
    fresh_tokens: bool = False
    rounds: int = 150
    tours: int = 10
    breaches: int = 120
    starts: int = 5
    load_s: float = 45
    busy_olvi: Size = field(default=Size(2, 20, 1000))
    olvi: Size = field(default=Size(2, 20, 40, days=365))
    old_olvi: Size = field(default=Size(2, 20, 40, days=5 * 365))
    large: Size = field(default=Size(1000, 2000, 10_000))

    def served(self, size, rules=NO_HEARTBEATS):
        return served(size, self.seed, rules, fresh_tokens=self.fresh_tokens)


class Row(NamedTuple):
    label: str
    figures: dict  # by contender
    at_most: float | None = None
    times_faster: int | None = None  # than TensorHive


def p99(figures):
    return quantiles(figures, n=100, method="inclusive")[98]


async def _take_turns(rig, contenders, action, rounds):
    """Medians. The order is drawn anew for each round, and a further fifth of the rounds come first, to warm up."""
    times = defaultdict(list)
    for _ in range(rounds + rounds // 5):
        person, node = rig.rng.randrange(CAST, rig.size.people), rig.rng.choice(rig.size.node_names)
        for name in rig.rng.sample(list(contenders), len(contenders)):
            await asyncio.sleep(PAUSE_S)
            times[name].append(await getattr(contenders[name], action)(person, node))
    return {name: median(ms[-rounds:]) for name, ms in times.items()}


async def book(plan):
    async with plan.served(plan.busy_olvi) as rig, beside(rig, plan.tensorhive) as contenders:
        label = f"Book 4 GPUs, with {rig.size.reservations:,} reservations on {8 * rig.size.nodes} GPUs: median, ms"
        yield Row(label, await _take_turns(rig, contenders, "book", plan.rounds), times_faster=10)


async def free(plan):
    async with plan.served(plan.busy_olvi) as rig, beside(rig, plan.tensorhive) as contenders:
        medians = await _take_turns(rig, contenders, "ask", plan.rounds)
        yield Row("Ask what is free on a node, likewise: median, ms", medians, times_faster=3)


async def breach(plan):
    size = Size(plan.breaches, plan.breaches + CAST, 5 * plan.breaches)
    async with plan.served(size, f'{NO_HEARTBEATS}limit_grace = "{GRACE_S}s"\n') as rig:

        async def lateness(number, after_s):
            await asyncio.sleep(after_s)
            agent, culprit = rig.agents[number], rig.holder_on(number)
            coming, due = rig.teams.next_in(culprit.dm_id), time.perf_counter() + GRACE_S
            agent.start("three more", culprit, [2, 3, 4])
            await agent.report()
            dm = await coming
            assert "5 GPUs" in dm.text and dm.at > due, dm.text
            return 1000 * (dm.at - due)

        span = size.nodes / BREACHES_A_SECOND
        times = await asyncio.gather(*(lateness(number, rig.rng.uniform(0, span)) for number in range(size.nodes)))
    figures = {GPUDIBS: p99(times)} | ({TENSORHIVE: "checks every 30 s"} if plan.tensorhive else {})
    yield Row(f"A breach falls due, until its DM arrives: p99 of {len(times)}, ms", figures, 1000)


async def memory(plan):
    async with plan.served(plan.olvi, tour.RULES) as rig, beside(rig, plan.tensorhive) as contenders:
        visitor = tour.Tour(rig)
        for _ in range(plan.tours):
            await visitor.commands()
        for action in ("book", "ask"):
            await _take_turns(rig, contenders, action, 2 * plan.tours)
        figures = {name: contender.memory() for name, contender in contenders.items()}
        yield Row("Memory at Olvi's size, after every command: MiB", figures, 100)
        await visitor.pages(3)
        yield Row("The same, after every page of the dashboard too: MiB", {GPUDIBS: contenders[GPUDIBS].memory()}, 100)


async def _at_a_rate(group, rng, per_second, seconds, act):
    """At random moments, and whether or not the last has finished, so that a stall delays all who come during it."""
    loop = asyncio.get_running_loop()
    began = loop.time()
    for offset in sorted(rng.uniform(0, seconds) for _ in range(round(per_second * seconds))):
        await asyncio.sleep(began + offset - loop.time())
        group.create_task(act())


async def load(plan):
    async with plan.served(plan.large, rules="") as rig:
        rng, pid, times, shares = rig.rng, rig.process.pid, [], []
        in_turn = cycle(rig.agents)

        async def change():
            agent = rig.agents[number := rng.randrange(rig.size.nodes)]
            if not agent.cluster.jobs.pop("short", None):
                agent.start("short", rig.members[number], range(2, rng.randint(3, 6)))
            await agent.report()

        async def command():
            member, node = rng.choice(rig.members), rng.choice(rig.agents).name
            text, expected = rng.choice(
                [
                    ("/free", "available"),
                    (f"/free {node}", "available"),
                    ("/mine", "reservations"),
                    (f"/schedule {node}", "Reservations"),
                    (BOOKING, "Scheduled"),
                    (f"/reserve 2 gpus 6h {node}", "Scheduled"),
                ]
            )
            times.append((reply := await rig.say(member, text, expected)).ms)
            if text.startswith("/reserve"):
                times.append((await rig.say(member, f"/cancel {reply.key}", "cancelled")).ms)

        reports = {lambda: next(in_turn).report(): rig.size.nodes / HEARTBEAT_SECONDS, change: CHANGES_A_SECOND}
        for rates, seconds in ((reports, plan.load_s / 3), (reports | {command: COMMANDS_A_SECOND}, plan.load_s)):
            used, began = cpu_seconds(pid), time.perf_counter()
            async with asyncio.TaskGroup() as group:
                for act, rate in rates.items():
                    group.create_task(_at_a_rate(group, Random(rng.random()), rate, seconds, act))
            shares.append(100 * (cpu_seconds(pid) - used) / (time.perf_counter() - began))
        cluster = "{:,} nodes reporting, {:,} people, {:,} reservations".format(*rig.size)
        yield Row(f"{cluster}: % of a core", {GPUDIBS: shares[0]}, 50)
        yield Row(f"The same, with {len(times) / plan.load_s:.0f} commands a second: % of a core", {GPUDIBS: shares[1]})
        yield Row(f"Those commands: p99 of {len(times)}, ms", {GPUDIBS: p99(times)}, 50)
        yield Row("Memory after them: MiB", {GPUDIBS: memory_mib(pid)}, 300)


async def start(plan):
    async with seeded(plan.old_olvi, plan.seed) as rig:
        times = []
        for _ in range(plan.starts):
            began = time.perf_counter()
            async with rig.serving():
                times.append(time.perf_counter() - began)
        megabytes = rig.settings.server.database.stat().st_size / 1e6
    label = f"Start-up with {rig.size.days / 365:.0f} years of Olvi's history ({megabytes:.0f} MB): median, s"
    yield Row(label, {GPUDIBS: median(times)}, 2)


CASES = {case.__name__: case for case in (book, free, breach, memory, load, start)}

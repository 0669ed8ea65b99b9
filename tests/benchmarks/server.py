"""Times the real server, in a process of its own, over HTTP with tokens checked and commits durable.

Run it with: python -m tests.benchmarks.server [SEED]
"""

import asyncio
import gc
import json
import os
import random
import re
import statistics
import sys
import time
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp

from bot.cli.settings import SECRET_VARIABLE, read_settings
from bot.cli.simulation import Cluster, Hardware
from bot.core.model import Lab, Person
from bot.core.reservation import Request, Reservation, Slot, Status
from bot.engine.engine import Engine
from bot.engine.store import Store
from storage.database import Database
from tests.support.fake_teams import FakeTeams
from tests.support.server import address_in_log, write_settings

ROUNDS = 200
SIZES = [(2, 20, 20), (2, 20, 1000), (200, 400, 2000), (1000, 2000, 10_000)]  # nodes, people, reservations
# `gpudibs serve`, but without Teams' rate limits, which would be all that was measured.
SERVE = """
import bot.cli.main, bot.cli.serve, bot.teams.pacing
bot.cli.serve.Pacer = lambda: bot.teams.pacing.Pacer(limited=False)
bot.cli.main.app()
"""


def now():
    return datetime.now(UTC)


async def seed(file, cluster, members, count, rng):
    """Fills each node's coming weeks with reservations, back to back, and returns the nodes' tokens."""
    settings = read_settings(file)
    engine = Engine(Store(Database(settings.server.database, durable=False)), settings.policy, now)
    await engine.set_roster(Person(m.entra_id, m.name, m.id, m.sign_in) for m in members)
    tokens = {name: await engine.add_node(name) for name in cluster.nodes}
    free_from = dict.fromkeys(tokens, now().replace(second=0, microsecond=0) + timedelta(hours=1))

    def fill(desk):
        for number, node in zip(range(1, count + 1), list(tokens) * count, strict=False):
            length, start = timedelta(minutes=rng.randrange(20, 120)), free_from[node]
            free_from[node] += length
            slot = Slot(node, rng.randint(1, 4), start, start + length)
            owner, request = rng.choice(members[:-1]).entra_id, Request(slot.gpus, length)
            desk.turn.state.reservations.put(Reservation(number, owner, request, now(), Status.SCHEDULED, slot))
        desk.turn.state.labs.put(Lab(last_reservation=count))

    await engine.write(fill)
    await engine.close()
    return tokens


async def measure(nodes, people, reservations, rng):
    async with FakeTeams() as teams, aiohttp.ClientSession() as session:
        with TemporaryDirectory() as folder:
            teams.page_size = 500
            members = [teams.add_member(f"user{i}") for i in range(people)]
            rules = 'commands_per_minute = 100000\nstale_after = "1h"\nhorizon = "60d"\nmax_booked = 9999\n'
            file = write_settings(Path(folder), teams, members[0], rules)
            cluster = Cluster({f"node-{i}": Hardware() for i in range(nodes)})
            tokens = await seed(file, cluster, members, reservations, rng)
            began = time.perf_counter()
            server = await asyncio.create_subprocess_exec(
                *(sys.executable, "-c", SERVE, "serve", "--settings", file),
                env=os.environ | {SECRET_VARIABLE: teams.secret},
                stderr=asyncio.subprocess.PIPE,
            )
            url = await address_in_log(server)
            results = {"Start-up, s": f"{time.perf_counter() - began:.1f}"}
            teams.bot_url = f"{url}/api/messages"
            try:
                results |= await exercise(teams, members, Agents(session, url, cluster, tokens), rng)
                status = await asyncio.to_thread(Path(f"/proc/{server.pid}/status").read_text)
                results["Memory, MiB"] = str(int(status.partition("VmRSS:")[2].split()[0]) // 1024)
            finally:
                server.terminate()
                await server.wait()
    return results


class Agents:
    def __init__(self, session, url, cluster, tokens):
        self.session, self.url, self.cluster, self.tokens = session, url, cluster, tokens

    async def report(self, node):
        body = json.dumps(asdict(self.cluster.report(node, now())))
        headers = {"Authorization": f"Bearer {self.tokens[node]}"}
        began = time.perf_counter()
        async with self.session.post(f"{self.url}/api/report", data=body, headers=headers, raise_for_status=True):
            return time.perf_counter() - began


async def exercise(teams, members, agents, rng):
    names = list(agents.tokens)
    for i, name in enumerate(names):
        agents.cluster.start(name, f"user{i % len(members)}", name, [0, 1], now())
        await agents.report(name)

    async def settle():
        """Until the last command's DMs and edits have gone out. Each report waits out a commit."""
        calls = None
        while calls != len(teams.calls):
            calls = len(teams.calls)
            await agents.report(names[0]), await agents.report(names[0])

    async def ask(member, text, expected):
        await settle()
        post, before, began = teams.mention(member, text), len(teams.posted), time.perf_counter()
        await teams.deliver(post)

        def answers():
            return [message for message in teams.posted[before:] if message.conversation == post["conversation"]["id"]]

        await teams.until(answers)
        assert expected in answers()[0].text, answers()[0].text
        return answers()[0].at - began, answers()[0]

    times, (*members, newcomer) = {}, members
    for _ in range(ROUNDS):
        member, node = rng.choice(members), rng.choice(names)
        round_times = {"Report, unchanged": await agents.report(node)}
        agents.cluster.start("job", None, node, [2], now())
        round_times["Report, with a new job"] = await agents.report(node)
        agents.cluster.stop("job")
        await agents.report(node)
        for label, text, expected in (
            ("`/free` on one node", f"/free {node}", node),
            ("`/free`", "/free", "available"),
            ("`/mine`", "/mine", "reservations"),
            ("`/schedule`", "/schedule", "Reservations"),
        ):
            round_times[label], _ = await ask(member, text, expected)
        round_times["`/reserve 4 gpus 6h`"], card = await ask(member, "/reserve 4 gpus 6h", "Scheduled")
        key, where, day, clock = re.search(r"(?s)(R\d+).* on (\S+).*? (\d+ \w+) (\d\d:\d\d)", card.text).groups()
        claim = f"/reserve 4 gpus 1h {where} {day} {clock} by in 50 days"
        round_times["A deadline claim"], claim = await ask(newcomer, claim, "A claim")
        await ask(newcomer, f"/cancel {claim.text.split()[0]}", "cancelled")
        for label, who, text, expected in (
            ("`/object`", newcomer, f"/object {key} why", "objection"),
            ("`/extend`", member, f"/extend {key} 1h", key),
            ("`/watch`", newcomer, "/watch 7 gpus", "Watching"),
            ("`/unwatch`", newcomer, "/unwatch", "stopped"),
            ("`/cancel`", member, f"/cancel {key}", "cancelled"),
        ):
            round_times[label], _ = await ask(who, text, expected)
        await settle()
        for label, seconds in round_times.items():
            times.setdefault(label, []).append(seconds * 1000)
    return {
        label: f"{statistics.median(ms):.1f} / {statistics.quantiles(ms, n=100)[98]:.1f}" for label, ms in times.items()
    }


async def main(seed_number):
    gc.disable()  # or this process's own pauses would be counted as the server's
    columns = [await measure(*size, random.Random(seed_number)) for size in SIZES]
    print("| Nodes, people, reservations |", " | ".join(", ".join(map(str, size)) for size in SIZES), "|")
    print("|---" * (len(SIZES) + 1) + "|")
    for label in columns[0]:
        print(f"| {label} |", " | ".join(column[label] for column in columns), "|")


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if sys.argv[1:] else 1))

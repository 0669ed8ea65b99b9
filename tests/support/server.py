"""The real server on loopback, connected to the fake Teams."""

import asyncio
import json
import re
import sqlite3
from contextlib import AsyncExitStack
from dataclasses import asdict
from datetime import timedelta

import aiohttp

from bot.cli.serve import serving
from bot.cli.settings import read_settings
from bot.cli.simulation import OLVI, Cluster
from bot.teams.pacing import Pacer
from bot.teams.timer import Timer
from tests.support.lab import moment


def write_settings(folder, teams, admin, rules=""):
    table = "".join(f"{key} = {json.dumps(value)}\n" for key, value in teams.settings.model_dump().items())
    file = folder / "gpudibs.toml"
    file.write_text(
        f'port = 0\ntimezone = "America/Chicago"\nadmins = ["{admin.entra_id}"]\nemail_domains = ["lab.example"]\n'
        f"{rules}\n[teams]\n{table}"
    )
    return file


async def address_in_log(process):
    """Reads the log of a `gpudibs serve` process until it says where it listens."""
    log = b""
    async with asyncio.timeout(30):
        while not (found := re.search(rb"Listening on (\S+),", log)):
            log += await process.stderr.readuntil()
    return found[1].decode()


class VirtualTimer(Timer):
    """Sleepers wake only when the test moves time on."""

    grace = 0.2

    def __init__(self):
        self.seconds = 0.0
        self.wake_times = []
        self._moved = asyncio.Event()
        self._slept = asyncio.Event()

    def now(self):
        return self.seconds

    async def sleep(self, seconds):
        self.wake_times.append(wakes := self.seconds + seconds)
        self._slept.set()
        try:
            while self.seconds < wakes:
                await self._moved.wait()
        finally:
            self.wake_times.remove(wakes)

    def advance(self, seconds):
        self.seconds += seconds
        self._moved.set()
        self._moved = asyncio.Event()

    async def next_wait(self):
        """How long the next sleeper has left, once there is one."""
        async with asyncio.timeout(5):
            while not (ahead := [wakes for wakes in self.wake_times if wakes > self.seconds]):
                self._slept.clear()
                await self._slept.wait()
        return min(ahead) - self.seconds

    async def sit_out(self):
        wait = await self.next_wait()
        self.advance(wait + 1e-9)
        return wait


class Server:
    """Olvi, with Alice, Bob, Carol and the admin Ada. Its clock stands at Monday 09:00 until it is moved."""

    def __init__(self, folder, teams, rules='stale_after = "1d"', paced=False, database=None):
        if database:
            rules = f'database = "{database}"\n{rules}'
        self.teams, self._paced = teams, paced
        self.alice, self.bob, self.carol, self.ada = map(teams.add_member, ["Alice", "Bob", "Carol", "Ada"])
        self.settings_file = write_settings(folder, teams, self.ada, rules)
        self.now = moment("09:00")
        self.timer = VirtualTimer()
        self.cluster = Cluster(OLVI)
        self.tokens = {}

    async def start(self, secret=None, metrics_token=""):
        self._running = AsyncExitStack()
        self.http = await self._running.enter_async_context(aiohttp.ClientSession())
        settings, secret = read_settings(self.settings_file), self.teams.secret if secret is None else secret
        self.engine, port = await self._running.enter_async_context(
            serving(settings, secret, lambda: self.now, Pacer(self._paced), self.timer, metrics_token)
        )
        self.url = f"http://127.0.0.1:{port}"
        self.teams.bot_url = f"{self.url}/api/messages"
        if secret:
            await self.until(lambda: self.engine.state.member(self.ada.entra_id))
        for node in self.cluster.nodes:
            self.tokens[node] = self.tokens.get(node) or await self.engine.add_node(node)
            await self.report(node)

    async def stop(self):
        await self._running.aclose()

    async def restart(self):
        await self.stop()
        await self.start()

    async def until(self, predicate):
        """Waits for a commit that makes this true."""
        committed = asyncio.Event()
        self.engine.listeners.append(lambda _: committed.set())
        async with asyncio.timeout(5):
            while not predicate():
                await committed.wait()
                committed.clear()

    async def settle(self):
        """Waits until nothing is left to deliver."""
        await self.until(lambda: not any(m.needs_attention for m in self.engine.mail.messages))

    async def send(self, activity):
        """Delivers an activity, and returns the new messages that it caused."""
        before = len(self.teams.posted)
        status, self.response = await self.teams.deliver(activity)
        assert status == 200, self.response
        await self.settle()
        return self.teams.posted[before:]

    async def report(self, node, body=None, token=None):
        body = json.dumps(asdict(self.cluster.report(node, self.now))) if body is None else body
        headers = {"Authorization": f"Bearer {token or self.tokens[node]}"}
        async with self.http.post(f"{self.url}/api/report", data=body, headers=headers) as response:
            return response.status, await response.text()

    async def run(self, user, node, gpus):
        self.cluster.start(job := f"{user} {node} {gpus}", user, node, list(gpus), self.now)
        await self.report(node)
        return job

    async def wait(self, **length):
        self.now += timedelta(**length)
        await self.engine.catch_up()

    @property
    def reservations(self):
        return sorted(self.engine.state.reservations, key=lambda reservation: reservation.number)

    def fill_the_disk(self, full=True):
        """Every commit fails while it is full."""
        connection = self.engine.store._database._connection.connection.driver_connection
        is_sqlite = isinstance(connection, sqlite3.Connection)
        connection.execute(f"PRAGMA query_only={full}" if is_sqlite else f"SET default_transaction_read_only={full}")

"""One `gpudibs serve` at a time on Olvi, and what it has stored. FAULTS=full makes each run its full size."""

import asyncio
import multiprocessing
import os
import shutil
import signal
import socket
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import aiohttp

from bot.cli.simulation import OLVI, Cluster
from bot.core.reservation import Reservation
from bot.core.state import State
from bot.engine.mail import Mail
from bot.engine.store import Store
from storage.database import Database
from storage.tables import EntryRow
from tests.faults.launch import serve
from tests.support.admin import gpudibs
from tests.support.server import address_in_log, write_settings

FULL = os.environ.get("FAULTS") == "full"
SEED = int(os.environ.get("FAULTS_SEED", "1"))
RULES = """
stale_after = "1d"
commands_per_minute = 9999
limit_grace = "0.2s"
quiet_hours = "00:00-00:00"
answer_within = "2h"
"""
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["pytest", "tests.faults.launch"])


class Stored(NamedTuple):
    state: State
    mail: Mail
    reservations: list[Reservation]  # also those that are over
    audit: list[dict]


class Bot:
    def __init__(self, folder, teams, data=None):
        self.teams, self.cluster, self.tokens, self.process = teams, Cluster(OLVI), {}, None
        self.alice, self.bob, ada = map(teams.add_member, ["Alice", "Bob", "Ada"])
        self.database = (data or folder / "data") / "gpudibs.db"
        self.database.parent.mkdir(exist_ok=True)
        self.settings_file = write_settings(folder, teams, ada, f'database = "{self.database}"\n{RULES}')
        teams.page_size = 500

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        if self.process:
            self.process.kill()
            self.process.join()

    async def begin(self):
        for node in OLVI:
            self.tokens[node] = (await gpudibs(self.settings_file, "node", "add", node)).out
        await self.revive()
        for node in OLVI:
            assert await self.report(node) == 204

    async def start(self):
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = _FORKS.Process(target=serve, args=(self.settings_file, self.teams.secret, theirs))
            self.process.start()
        self.stderr, self._line = await asyncio.open_connection(sock=ours, limit=2**24)

    async def revive(self):
        await self.start()
        self.url = await address_in_log(self)
        self.teams.bot_url = f"{self.url}/api/messages"

    async def kill(self):
        self.process.kill()
        log = await self.stderr.read()
        self._line.close()
        self.process.join()
        assert (self.process.exitcode, b"Traceback" in log) == (-signal.SIGKILL, False), log.decode()

    async def deliver(self, activity):
        """The status, or None if there was no answer."""
        with suppress(aiohttp.ClientConnectionError):
            return (await self.teams.deliver(activity))[0]

    async def health(self):
        async with aiohttp.request("GET", f"{self.url}/healthz") as response:
            return response.status

    async def answer_to(self, person, text):
        before = len(self.teams.posted)
        assert await self.deliver(self.teams.dm(person, text)) == 200
        answers = await self.teams.until(
            lambda: [m for m in self.teams.posted[before:] if m.conversation == person.dm_id], 30
        )
        return answers[0].text

    async def report(self, node):
        report = asdict(self.cluster.report(node, datetime.now(UTC)))
        headers = {"Authorization": f"Bearer {self.tokens[node]}"}
        try:
            async with aiohttp.request("POST", f"{self.url}/api/report", json=report, headers=headers) as response:
                return response.status
        except aiohttp.ClientConnectionError:
            return None

    async def drain(self):
        """Waits until nothing is left to deliver."""
        async with asyncio.timeout(600):
            while any(message.needs_attention for message in self.stored().mail.messages):  # noqa: ASYNC110
                await asyncio.sleep(0.2)

    def stored(self):
        """Read from a copy, so that the next server still finds the files just as the last one left them."""
        with TemporaryDirectory() as folder:
            for file in filter(Path.exists, [self.database, Path(f"{self.database}-wal")]):
                shutil.copy(file, folder)
            store = Store(database := Database(Path(folder) / self.database.name, durable=False))
            try:
                assert database.read(lambda c: c.exec_driver_sql("PRAGMA integrity_check").scalar()) == "ok"
                return Stored(*store.load(), store.every_reservation(), database.load(EntryRow))
            finally:
                store.close()

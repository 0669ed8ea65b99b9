"""`gpudibs serve` in processes of their own, sharing one settings file, database and port."""

import asyncio
import os
from asyncio.subprocess import PIPE
from dataclasses import asdict
from datetime import UTC, datetime

import aiohttp

from bot.cli.settings import SECRET_VARIABLE
from bot.cli.simulation import OLVI, Cluster
from tests.support.admin import gpudibs
from tests.support.proxy import free_port
from tests.support.server import write_settings
from tests.support.tools import GPUDIBS


class Serve:
    def __init__(self, process, port):
        self.process, self.url, self.log = process, f"http://127.0.0.1:{port}", ""

    async def says(self, words):
        async with asyncio.timeout(40):
            while True:
                self.log += (line := (await self.process.stderr.readline()).decode())
                assert line, self.log
                if words in line:
                    return

    async def health(self):
        try:
            async with aiohttp.request("GET", f"{self.url}/healthz") as response:
                return response.status
        except aiohttp.ClientConnectionError:
            return None

    async def stop(self):
        self.process.terminate()
        self.log += (await asyncio.wait_for(self.process.communicate(), 20))[1].decode()
        assert (self.process.returncode, "Traceback" in self.log) == (0, False), self.log


class Servers:
    def __init__(self, folder, teams, database):
        self.teams, self.port, self._started = teams, free_port(), []
        self.alice, self.bob, ada = map(teams.add_member, ["Alice", "Bob", "Ada"])
        rules = f'database = "{database}"\nstale_after = "1d"\ncommands_per_minute = 9999'
        self.settings_file = write_settings(folder, teams, ada, rules)

    async def start(self, port=None):
        file = self.settings_file.with_name(f"{len(self._started)}.toml")
        file.write_text(self.settings_file.read_text().replace("port = 0", f"port = {port or self.port}"))
        env = os.environ | {SECRET_VARIABLE: self.teams.secret}
        process = await asyncio.create_subprocess_exec(GPUDIBS, "serve", "--settings", file, env=env, stderr=PIPE)
        self._started.append(process)
        return Serve(process, port or self.port)

    async def first(self):
        """Live, with one node."""
        server = await self.start()
        await server.says("Listening")
        self.token = (await gpudibs(self.settings_file, "node", "add", "olvi-1")).out
        await self.report(server)
        return server

    async def report(self, server):
        report = asdict(Cluster(OLVI).report("olvi-1", datetime.now(UTC)))
        headers = {"Authorization": f"Bearer {self.token}"}
        async with aiohttp.request("POST", f"{server.url}/api/report", json=report, headers=headers) as response:
            assert response.status == 204

    async def send(self, server, activity):
        self.teams.bot_url = f"{server.url}/api/messages"
        try:
            return (await self.teams.deliver(activity))[0]
        except aiohttp.ClientConnectionError:
            return None

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        for process in self._started:
            if process.returncode is None:
                process.kill()
            await process.communicate()

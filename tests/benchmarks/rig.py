"""The real server in a process of its own, seeded, with the fake Teams and simulated nodes around it."""

import asyncio
import json
import re
import resource
import sys
import time
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from dataclasses import asdict
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

import aiohttp
from pydantic import TypeAdapter

from bot.cli.settings import SECRET_VARIABLE, read_settings
from bot.cli.simulation import Cluster, Hardware
from bot.teams.endpoint import MESSAGES_PATH
from bot.web.health import HEALTH_PATH
from gpudibs_agent.calls import CALL_PATH, Call
from gpudibs_agent.report import REPORT_PATH, Report
from tests.benchmarks.processes import reserved_port, running, timed
from tests.benchmarks.seeding import draw_calendar, now, seed
from tests.support.fake_teams import FakeTeams
from tests.support.server import write_settings

# `gpudibs serve`, but without Teams' rate limits, which would be all that was measured.
SERVE = """
import bot.cli.main, bot.cli.serve, bot.teams.pacing
bot.cli.serve.Pacer = lambda: bot.teams.pacing.Pacer(limited=False)
bot.cli.main.app()
"""
NO_HEARTBEATS = 'stale_after = "1h"\n'
PATIENCE_S = 60
_REPORT = TypeAdapter(Report)


class Reply(NamedTuple):
    ms: float
    text: str
    activity: dict

    @property
    def key(self):
        return re.search(r"\b[RM]\d+\b", self.text)[0]

    @property
    def path(self):
        """Of the link that it gives."""
        return re.search(r"http://[^/]+(/[\w./-]+)", json.dumps(self.activity))[1]


class TimedTeams(FakeTeams):
    """Notes when a message's last byte came, before the fake reads or checks it."""

    def __init__(self, fresh_tokens):
        super().__init__()
        self.page_size, self._fresh_tokens, self._awaited = 500, fresh_tokens, {}

    def next_in(self, conversation):
        self._awaited[conversation] = future = asyncio.get_running_loop().create_future()
        return asyncio.wait_for(future, PATIENCE_S)

    async def _answer(self, request, handler):
        arrived, count = time.perf_counter(), len(self.posted)
        response = await super()._answer(request, handler)
        for posted in self.posted[count:]:
            posted.at = arrived
            if future := self._awaited.pop(posted.conversation, None):
                future.set_result(posted)
        return response

    async def exchange(self, url, activity):
        token = self.token(jti=activity["id"]) if self._fresh_tokens else self._usual_token
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
        body, coming = json.dumps(activity).encode(), self.next_in(activity["conversation"]["id"])
        began = time.perf_counter()
        async with self._session.post(url + MESSAGES_PATH, data=body, headers=headers, raise_for_status=True):
            posted = await coming
        return Reply(1000 * (posted.at - began), posted.text, posted.activity)


class Agent:
    """One node, which reports over a connection of its own."""

    def __init__(self, name, http):
        self.name, self._http, self.cluster = name, http, Cluster({name: Hardware()})

    def start(self, job, member, gpus):
        self.cluster.start(job, member.name, self.name, gpus, now())

    async def report(self):
        return await timed(self._post(_REPORT.dump_json(self.cluster.report(self.name, now()))))

    async def link(self, account, code):
        call = asdict(Call(account, "link", code))
        async with self._http.post(CALL_PATH, json=call, raise_for_status=True) as response:
            await response.read()

    async def _post(self, body):
        async with self._http.post(REPORT_PATH, data=body, raise_for_status=True):
            pass


class Rig:
    def __init__(self, folder, port, teams, size, seed_number, rules):
        self.folder, self.teams, self.size, self.rng = folder, teams, size, Random(seed_number)
        self.members = [teams.add_member(f"user{number}") for number in range(size.people)]
        self.calendar = draw_calendar(size, self.rng)
        self.url = f"http://127.0.0.1:{port}"
        rules = f'url = "{self.url}"\ncommands_per_minute = 100000\nweekly_digest = false\n{rules}'
        self.settings_file = write_settings(folder, teams, self.members[0], rules)
        # A zone in which it is noon, or quiet hours would make the work depend on when it is run.
        text = self.settings_file.read_text().replace("America/Chicago", f"Etc/GMT{now().hour - 12:+d}")
        self.settings_file.write_text(text.replace("port = 0", f"port = {port}"))
        self.settings = read_settings(self.settings_file)

    def serving(self, env=None):
        command = [sys.executable, "-c", SERVE, "serve", "--settings", self.settings_file]
        env = {SECRET_VARIABLE: self.teams.secret} | (env or {})
        return running(command, self.url + HEALTH_PATH, self.folder / "server.log", env)

    def holder_on(self, number):
        """Who has the job on that node's first two GPUs."""
        return self.members[-1 - number]

    async def say(self, member, text, expected, *, privately=False):
        activity = (self.teams.slash if privately else self.teams.mention)(member, text)
        reply = await self.teams.exchange(self.url, activity)
        assert re.search(expected, reply.text), f"{text} was answered with: {reply.text}"
        return reply

    async def settle(self):
        """Until the last command's DMs and edits have gone out. Each report waits out a commit."""
        calls = None
        while calls != len(self.teams.calls):
            calls = len(self.teams.calls)
            await self.agents[0].report(), await self.agents[0].report()

    async def get(self, path, **headers):
        async with self.http.get(path, headers=headers, raise_for_status=True) as response:
            return await response.read()


@asynccontextmanager
async def seeded(size, seed_number, rules=NO_HEARTBEATS, *, fresh_tokens=False):
    """A rig whose server is not started yet."""
    async with TimedTeams(fresh_tokens) as teams:
        with TemporaryDirectory() as folder, ExitStack() as stack:
            rig = Rig(Path(folder), reserved_port(stack), teams, size, seed_number, rules)
            rig.tokens = await seed(rig.settings, size, rig.members, rig.calendar, rig.rng)
            yield rig


@asynccontextmanager
async def served(size, seed_number, rules=NO_HEARTBEATS, *, fresh_tokens=False, env=None):
    """A rig whose server is up, and has heard from every node."""
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # each node takes one at either end
    async with AsyncExitStack() as stack:
        rig = await stack.enter_async_context(seeded(size, seed_number, rules, fresh_tokens=fresh_tokens))
        rig.process = await stack.enter_async_context(rig.serving(env))
        rig.http, rig.agents = await stack.enter_async_context(aiohttp.ClientSession(rig.url)), []
        for number, (name, token) in enumerate(rig.tokens.items()):
            one_connection = aiohttp.TCPConnector(limit=1, keepalive_timeout=3600)
            http = aiohttp.ClientSession(
                rig.url, connector=one_connection, headers={"Authorization": f"Bearer {token}"}
            )
            rig.agents.append(agent := Agent(name, await stack.enter_async_context(http)))
            agent.start("long", rig.holder_on(number), [0, 1])
            await agent.report()
        await rig.say(rig.members[0], "/mine", "reservations")  # by its answer, the keys and the roster are read
        yield rig

"""gpudibs, the floor and TensorHive. Each can `book` and `ask`, and says how many milliseconds that took."""

import asyncio
import json
import secrets
import subprocess
import sys
import time
from configparser import ConfigParser
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import aiohttp

from bot.core.clock import HOUR
from tests.benchmarks.processes import group_of, memory_mib, reserved_port, running
from tests.benchmarks.seeding import now

BOOKING = "/reserve 4 gpus 6h"
GPUDIBS, FLOOR, TENSORHIVE = "gpudibs", "Floor", "TensorHive"


class Gpudibs:
    def __init__(self, rig):
        self.rig = rig

    async def book(self, person, node):
        member = self.rig.members[person]
        reply = await self.rig.say(member, BOOKING, "Scheduled")
        await self.rig.settle()
        await self.rig.say(member, f"/cancel {reply.key}", "cancelled")
        await self.rig.settle()
        return reply.ms

    async def ask(self, person, node):
        reply = await self.rig.say(self.rig.members[person], f"/free {node}", f"{node}.*available")
        await self.rig.settle()
        return reply.ms

    def memory(self):
        return memory_mib(self.rig.process.pid)


class Floor:
    async def start(self, rig, stack):
        self.rig, port, teams = rig, reserved_port(stack), rig.teams
        self.url = f"http://127.0.0.1:{port}"
        teams.bot_tokens.add(token := secrets.token_hex())
        arguments = [str(port), rig.folder / "floor.db", json.dumps(teams.keys[0]), token, teams.app_id]
        command = [sys.executable, "-m", "tests.benchmarks.floor", *arguments]
        self.process = await stack.enter_async_context(running(command, self.url, rig.folder / "floor.log"))
        return self

    async def _say(self, person, text):
        return (await self.rig.teams.exchange(self.url, self.rig.teams.mention(self.rig.members[person], text))).ms

    async def book(self, person, node):
        return await self._say(person, BOOKING)

    async def ask(self, person, node):
        return await self._say(person, f"/free {node}")

    def memory(self):
        return memory_mib(self.process.pid)


def _stamp(moment):
    return f"{moment:%Y-%m-%dT%H:%M:%S}.0Z"


class TensorHive:
    async def start(self, rig, stack, venv):
        home, port = rig.folder / "tensorhive", reserved_port(stack)
        names, password = [member.name for member in rig.members], secrets.token_urlsafe()
        self.gpus = {
            node: [f"GPU-{number:018}{gpu:018}" for gpu in range(8)] for number, node in enumerate(rig.size.node_names)
        }
        # Its reservations are for one GPU each. These keep off the first four, which are left to be booked.
        reservations = [
            {"user_id": owner + 1, "resource_id": self.gpus[slot.node][3 + slot.gpus]}
            | {"start": _stamp(slot.start), "end": _stamp(slot.end)}
            for owner, slot in rig.calendar
        ]
        lab = {"users": names, "password": password, "gpus": self.gpus, "reservations": reservations}
        await asyncio.to_thread(_set_up, venv, home, port, reserved_port(stack), lab)
        url, command = f"http://127.0.0.1:{port}", [venv / "bin/tensorhive"]
        self.process = await stack.enter_async_context(running(command, url, home / "log", {"HOME": str(home)}))
        # On a kept-alive connection each of its answers waits 40 ms for a delayed ACK, which is not its work.
        http = aiohttp.ClientSession(url, connector=aiohttp.TCPConnector(force_close=True))
        self.http, self.headers = await stack.enter_async_context(http), []
        for name in names:
            async with self.http.post("/api/user/login", json={"username": name, "password": password}) as response:
                token = (await response.json())["access_token"]
            self.headers.append({"Authorization": f"Bearer {token}", "Content-Type": "application/json"})
        return self

    async def _call(self, person, method, path="", **how):
        async with self.http.request(
            method, f"/api/reservations{path}", headers=self.headers[person], **how
        ) as response:
            body = await response.read()
        assert response.ok, body
        return body

    async def book(self, person, node):
        start = now() + 3 * HOUR
        form = {"title": "job", "description": "", "userId": person + 1}
        form |= {"start": _stamp(start), "end": _stamp(start + 6 * HOUR)}
        bodies = [json.dumps(form | {"resourceId": gpu}) for gpu in self.gpus[node][:4]]
        began = time.perf_counter()
        answers = [await self._call(person, "POST", data=body) for body in bodies]
        took = 1000 * (time.perf_counter() - began)
        for answer in answers:
            await self._call(person, "DELETE", f"/{json.loads(answer)['reservation']['id']}")
        return took

    async def ask(self, person, node):
        query = {"resources_ids": ",".join(self.gpus[node]), "start": _stamp(now()), "end": _stamp(now() + 6 * HOUR)}
        began = time.perf_counter()
        answer = await self._call(person, "GET", params=query)
        took = 1000 * (time.perf_counter() - began)
        assert json.loads(answer), "the node's next reservations are missing"
        return took

    def memory(self):
        """Proportional, so that what its workers share counts once."""
        return sum(memory_mib(pid, "Pss") for pid in group_of(self.process.pid))


def _set_up(venv, home, port, web_port, lab):
    (folder := home / ".config/TensorHive").mkdir(parents=True)
    config = ConfigParser()
    config.read(next(venv.glob("lib/*/site-packages/tensorhive/main_config.ini")))
    config.read_dict(
        {
            "ssh": {"test_on_startup": "off"},
            "api": {"url_hostname": "127.0.0.1", "url_port": port},
            "api.server": {"host": "127.0.0.1", "port": port},
            "web_app.server": {"host": "127.0.0.1", "port": web_port},
            "protection_service": {"level": 0},
            "auth": {"jwt_access_token_expires_minutes": 60},
        }
        | {f"{name}_service": {"enabled": "no"} for name in ("monitoring", "usage_logging", "job_scheduling")}
    )
    with (folder / "main_config.ini").open("w") as file:
        config.write(file)
    # It will not start without a host, though nothing that is left on connects to one.
    (folder / "hosts_config.ini").write_text(f"[127.0.0.1]\nuser = nobody\nport = {web_port}\n")
    command = [venv / "bin/python", "-I", Path(__file__).with_name("peer_seed.py")]
    done = subprocess.run(command, input=json.dumps(lab), env={"HOME": str(home)}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@asynccontextmanager
async def beside(rig, tensorhive):
    """Yields the contenders by name."""
    async with AsyncExitStack() as stack:
        contenders = {GPUDIBS: Gpudibs(rig), FLOOR: await Floor().start(rig, stack)}
        if tensorhive:
            contenders[TENSORHIVE] = await TensorHive().start(rig, stack, tensorhive)
        yield contenders

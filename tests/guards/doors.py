"""Each route of the real server, with the credential that opens it, and bad bodies to try on them."""

import asyncio
import gzip
import json
from typing import NamedTuple
from urllib.parse import urlsplit

from bot.chat.call import Ask
from bot.engine.engine import Source
from gpudibs_agent.report import MAX_GPUS, MAX_PROCESSES_PER_GPU, GpuReport, ProcessReport, Report
from tests.support.server import Server

RULES = 'stale_after = "1d"\nurl = "https://bot.example"\n[slurm.login1]\n'
METRICS_TOKEN = "metrics-0123456789"


class Door(NamedTuple):
    method: str
    url: str
    token: str = ""

    @property
    def headers(self):
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}

    def head(self, *lines):
        """For requests that no client would send."""
        first = f"{self.method} {urlsplit(self.url).path} HTTP/1.1", "Host: bot", f"Authorization: Bearer {self.token}"
        return "\r\n".join([*first, *lines, "", ""]).encode()

    async def open(self, sent):
        reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(self.url).port)
        writer.write(sent)
        return reader, writer

    async def status_of(self, sent):
        reader, writer = await self.open(sent)
        try:
            return int((await reader.readline()).split()[1])
        finally:
            writer.close()


class Guarded(Server):
    def __init__(self, folder, teams):
        super().__init__(folder, teams, RULES)
        self.routes = []

    async def start(self):
        await super().start(metrics_token=METRICS_TOKEN)
        self.tokens["login1"] = await self.engine.add_node("login1")
        contact = json.loads(self.settings_file.with_name("gpudibs.db.control").read_text())
        tokens = {"/api/messages": self.teams.token(), "/metrics": METRICS_TOKEN, "/healthz": ""}
        tokens |= dict.fromkeys(["/api/report", "/api/call"], self.tokens["olvi-1"])
        tokens |= dict.fromkeys(["/api/slurm", "/api/slurm/questions"], self.tokens["login1"])
        known = {path: (self.url + path, token) for path, token in tokens.items()}
        known["/operations/{name}"] = f"http://127.0.0.1:{contact['port']}/operations/AddNode", contact["secret"]
        for name in "/dashboard", "/calendar":
            known[name + "{rest:.*}"] = (await self.link(self.ada, name), "")
        self.doors = {route.path: Door(route.method, *known[route.path]) for route in self.routes}

    async def link(self, member, command):
        answer = await self.engine.ask(Ask(member.entra_id, command), Source())
        return answer.data["url"].replace("https://bot.example", self.url)

    async def knock(self, door, body=None, **headers):
        async with self.http.request(door.method, door.url, data=body, headers=door.headers | headers) as response:
            return response.status, await response.text()

    async def call(self, account, action, text="", **fields):
        body = json.dumps({"account": account, "action": action, "text": text} | fields)
        status, answer = await self.knock(self.doors["/api/call"], body)
        assert status == 200, answer
        return json.loads(answer)

    async def still_answers(self):
        (answer,) = await self.send(self.teams.dm(self.carol, "/mine"))
        return "reservations" in answer.text


async def _in_chunks(count):
    for _ in range(count):
        yield b" " * 2**16


def bad_bodies():
    """A name, the body, its headers, and the statuses that may answer it."""
    yield "large", b" " * (2**22 + 1), {}, {413}
    yield "large, in chunks", _in_chunks(65), {}, {413}
    yield "compressed", gzip.compress(bytes(2**23), 1), {"Content-Encoding": "gzip"}, {415}
    yield "deep lists", b"[" * 40_000, {}, {400}
    yield "deep objects", b'{"a":' * 20_000, {}, {400}
    yield "many values", b"[" + b"0," * 300_000 + b"0]", {}, {413}
    yield "many lists", b"[" + b"[]," * 60_000 + b"0]", {}, {413}
    yield "a long number", b'{"gpus":' + b"9" * 100_000 + b"}", {}, {400}
    yield "not text", bytes(range(256)), {}, {400}
    for key in "gpus", "nodes", "answers", "membersAdded":
        yield f"faults in {key}", json.dumps({"answers": 0} | {key: [{}] * 30_000}).encode(), {}, {400}


def largest_report(accounts, first=0):
    def process(number):
        return ProcessReport(
            4_000_000 + number, f"account-{first + number % accounts:024}", 9000, 1.5, True, True, False, "uid"
        )

    def gpu(index):
        processes = tuple(process(index * MAX_PROCESSES_PER_GPU + n) for n in range(MAX_PROCESSES_PER_GPU))
        return GpuReport(index, f"GPU-{index}", "NVIDIA A100-SXM4-40GB", 40960, 40000, None, processes)

    return json.dumps(Report(None, "550.54", tuple(map(gpu, range(MAX_GPUS)))), default=vars).encode()

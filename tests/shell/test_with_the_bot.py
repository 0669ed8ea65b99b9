"""The real `dibs`, the real agent and the real server."""

import json
import re
import shlex
import sys
from asyncio import to_thread
from contextlib import asynccontextmanager

import pytest

from tests.shell.node import DIBS, ME, outcome, read_until
from tests.support.server import Server

# Root cannot be linked with a code.
DIBS_NOT_AS_ROOT = [
    sys.executable,
    "-c",
    "import os; from gpudibs_agent.shell import main; os.seteuid(os.getuid() or 65534); main.main()",
]
HELD_JOB = ["--", "sh", "-c", "printenv CUDA_VISIBLE_DEVICES; read line; exit 3"]


class Lab:
    """The server shares the test's event loop, so whatever waits for a process does it on a thread."""

    def __init__(self, server, node):
        self.server, self.node = server, node

    async def dibs(self, *arguments):
        return await to_thread(self.node.dibs, *arguments)

    async def devices_of(self, run):
        return (await to_thread(read_until, run.stdout, "\n")).strip().split(",")

    def uuids(self):
        return [gpu.uuid for gpu in self.server.engine.state.nodes["olvi-1"].gpus]

    def dms(self):
        return [message.text for message in self.server.teams.posted if message.conversation == self.server.alice.dm_id]


@pytest.fixture
def lab_with(tmp_path, teams, bare_node):
    @asynccontextmanager
    async def start(accounts):
        server = Server(tmp_path, teams, f'stale_after = "1d"\n[accounts]\n{accounts}')
        await server.start()
        try:
            drives = ["--shared-disk", tmp_path, "--homes-file", tmp_path / "homes.json"]
            await to_thread(bare_node.start_agent, server.url, server.tokens["olvi-1"], *drives)
            yield Lab(server, bare_node)
        finally:
            await server.stop()

    return start


@pytest.fixture
async def lab(lab_with):
    async with lab_with(f'"{ME}" = "alice@lab.example"') as lab:
        yield lab


async def test_chat_commands_work_from_the_shell(lab, tmp_path):
    status, printed, _ = await lab.dibs("free")
    assert (status, "olvi-1" in printed, "available" in printed) == (0, True, True)
    status, printed, _ = await lab.dibs("reserve", "2", "gpus", "6h", "for", "the rebuttal", "--json")
    [reservation] = lab.server.reservations
    assert (status, json.loads(printed)["kind"]) == (0, "booked")
    assert (reservation.owner, reservation.request.note) == (lab.server.alice.entra_id, "the rebuttal")
    assert "R1" in (await lab.dibs("motd"))[1]
    assert str(tmp_path) in (await lab.dibs("disk"))[1]
    for refused in (["cancel", "R9"], ["frobnicate"], ["reserve", "x" * 5000], ["reserve", "\udcff"]):
        status, printed, told = await lab.dibs(*refused)
        assert (status, printed, bool(told)) == (1, "", True), told


async def test_an_account_is_refused_until_it_is_linked_and_is_never_an_admin(lab_with, teams):
    async with lab_with("") as lab:
        assert await lab.dibs("motd") == (0, "", "")
        status, _, told = await lab.dibs("free")
        assert (status, "/link" in told) == (1, True)
        [offer] = await lab.server.send(teams.dm(lab.server.ada, "/link"))
        code = re.search(r"dibs link ([\w-]+)", offer.text)[1]
        for words, status in (["link"], 1), (["link", code], 0), (["free"], 0), (["pause"], 1):
            assert (await to_thread(outcome, lab.node.start(*DIBS_NOT_AS_ROOT, *words)))[0] == status


async def test_env_points_a_shell_at_its_reservation(lab):
    await lab.dibs("reserve", "2", "gpus", "6h", "olvi-1", "now")
    script = f'eval "$({shlex.join(DIBS)} env)" && printenv CUDA_VISIBLE_DEVICES'
    devices = await lab.devices_of(lab.node.start("sh", "-c", script))
    assert devices == [lab.uuids()[index] for index in lab.server.reservations[0].indices]


async def test_jobs_started_together_share_no_gpu_and_give_them_back(lab):
    runs = [lab.node.start_run("--gpus", "2", "--for", "6h", "--now", *HELD_JOB) for _ in range(2)]
    first, second = [await lab.devices_of(run) for run in runs]
    assert (len(first), len(second), len({*first, *second} & {*lab.uuids()})) == (2, 2, 4)
    assert [(await to_thread(outcome, run, "\n"))[0] for run in runs] == [3, 3]
    await lab.server.settle()
    assert (lab.server.reservations, sum("failed with status 3" in text for text in lab.dms())) == ([], 2)


async def test_jobs_in_one_reservation_take_turns(lab):
    await lab.dibs("reserve", "1", "gpu", "6h", "olvi-1", "now")
    first = lab.node.start_run(*HELD_JOB)
    devices = await lab.devices_of(first)
    second = lab.node.start_run(*HELD_JOB)
    await to_thread(read_until, second.stderr, "Waiting for GPUs")
    await to_thread(outcome, first, "\n")
    await lab.server.wait(minutes=1)
    assert await lab.devices_of(second) == devices
    await to_thread(outcome, second, "\n")
    assert len(lab.server.reservations) == 1


async def test_a_job_waits_for_its_start(lab):
    await lab.dibs("reserve", "2", "gpus", "6h", "olvi-1", "in", "3", "minutes")
    run = lab.node.start_run("--gpus", "2", *HELD_JOB)
    await to_thread(read_until, run.stderr, "Starts in 0:0")
    await lab.server.wait(minutes=3)
    assert len(await lab.devices_of(run)) == 2


async def test_giving_up_cancels_the_booking(lab):
    holder = lab.node.start_run("--gpus", "4", "--for", "6h", "--now", *HELD_JOB)
    await lab.devices_of(holder)
    assert (await lab.dibs("run", "--gpus", "4", "--for", "6h", "--now", "--", "true"))[0] == 125
    waiter = lab.node.start_run("--gpus", "4", "--for", "6h", *HELD_JOB)
    await to_thread(read_until, waiter.stderr, "Starts in ")
    assert len(lab.server.reservations) == 2
    waiter.terminate()
    assert ((await to_thread(outcome, waiter))[:2], len(lab.server.reservations)) == ((143, ""), 1)


async def test_a_job_outlasts_a_restart_of_the_bot_and_the_agent(lab):
    run = lab.node.start_run("--for", "6h", "--now", *HELD_JOB)
    await lab.devices_of(run)
    await to_thread(lab.node.stop_agent)
    await lab.server.restart()
    await to_thread(lab.node.start_agent, lab.server.url, lab.server.tokens["olvi-1"])
    assert ((await to_thread(outcome, run, "\n"))[0], lab.server.reservations) == (3, [])

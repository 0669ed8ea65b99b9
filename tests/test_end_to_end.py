"""The whole loop in real processes: a job, the fake NVML, the agent, `gpudibs serve`, and the fake Teams."""

import asyncio
import os
import zipfile
from asyncio.subprocess import PIPE
from contextlib import asynccontextmanager

from bot.cli.settings import SECRET_VARIABLE
from tests.support.fake_nvml import FakeNvml, human_process, idle_process
from tests.support.schemas import check_card
from tests.support.server import address_in_log, write_settings
from tests.support.tools import GPUDIBS

# Real processes keep real time, so the rules need next to none: just enough that the server's own alarm must ring.
RULES = 'limit_grace = "0.2s"\nshort_job = "0s"\n[accounts]\n"{account}" = "alice@lab.example"\n'


@asynccontextmanager
async def running(*command, cwd=None, **env):
    process = await asyncio.create_subprocess_exec(*command, cwd=cwd, env=os.environ | env, stderr=PIPE)
    try:
        yield process
    finally:
        process.terminate()
        _, log = await process.communicate()
    assert (process.returncode, b"Traceback" in log) == (0, False), log


async def gpudibs(folder, *arguments):
    process = await asyncio.create_subprocess_exec(GPUDIBS, *arguments, cwd=folder, stdout=PIPE, stderr=PIPE)
    out, err = await process.communicate()
    return process.returncode, out.decode().strip(), err.decode()


@asynccontextmanager
async def node(folder, url, name, nvml):
    _, token, _ = await gpudibs(folder, "node", "add", name)
    async with running(
        f"{GPUDIBS}-agent", "--url", url, "--interval", "0.05", GPUDIBS_TOKEN=token, **nvml.env
    ) as agent:
        await asyncio.wait_for(agent.stderr.readuntil(b"the bot is receiving reports"), 20)
        yield


async def test_a_job_on_a_gpu_ends_in_cards_and_dms(tmp_path_factory, tmp_path, teams):
    alice, bob, ada = map(teams.add_member, ["Alice", "Bob", "Ada"])
    small, large = FakeNvml(tmp_path_factory.mktemp("small"), gpus=4), FakeNvml(tmp_path_factory.mktemp("large"))
    with human_process() as (alices, account), idle_process() as unknown:
        large.run(unknown, [0, 1])
        write_settings(tmp_path, teams, ada, RULES.format(account=account))
        async with running(GPUDIBS, "serve", cwd=tmp_path, **{SECRET_VARIABLE: teams.secret}) as server:
            url = await address_in_log(server)
            teams.bot_url = f"{url}/api/messages"
            async with node(tmp_path, url, "olvi-1", small), node(tmp_path, url, "olvi-2", large):
                await teams.deliver(teams.post(bob, "/free olvi-2"))
                free = await teams.next()
                assert ("olvi-2: 5 GPUs available" in free.text, "DEVICES=2,3,4,5" in free.text) == (True, True)

                await teams.deliver(teams.mention(bob, "/reserve 4 gpus 6h"))
                assert "R1 · 4 GPUs on olvi-2" in (await teams.next()).text

                small.run(alices, range(4))
                spare = await teams.next()
                assert (spare.conversation, "took the last spare GPU on olvi-1" in spare.text) == (alice.dm_id, True)

                large.run(alices, [7])
                limit = await teams.next()
                assert (limit.conversation, "using 5 GPUs" in limit.text) == (alice.dm_id, True)
    assert len(teams.posted) == 4
    for message in teams.posted:
        check_card(message.card)


async def test_with_no_settings_a_node_can_be_added_and_one_server_runs(tmp_path):
    code, token, _ = await gpudibs(tmp_path, "node", "add", "olvi-1")
    assert (code, token.startswith("olvi-1:")) == (0, True)
    (tmp_path / "gpudibs.toml").write_text("port = 0")
    async with running(GPUDIBS, "serve", cwd=tmp_path) as server:
        await address_in_log(server)
        assert (tmp_path / "gpudibs.db.control").stat().st_mode & 0o077 == 0
        second, again, replaced = await asyncio.gather(
            gpudibs(tmp_path, "serve"),
            gpudibs(tmp_path, "node", "add", "olvi-1"),
            gpudibs(tmp_path, "node", "add", "olvi-1", "--replace-token"),
        )
    assert (second[0], "in use by another gpudibs" in second[2]) == (1, True)
    assert (again[0], "already a node called olvi-1" in again[2]) == (1, True)
    assert (replaced[0], replaced[1] != token) == (0, True)


async def test_the_manifest_command_writes_the_zip(tmp_path, teams):
    arguments = ["manifest", "--app-id", teams.app_id, "-o", "app.zip", "--url"]
    assert (await gpudibs(tmp_path, *arguments, "http://bot.example"))[0] == 1
    assert not (tmp_path / "app.zip").exists()
    assert (await gpudibs(tmp_path, *arguments, "https://bot.example"))[0] == 0
    with zipfile.ZipFile(tmp_path / "app.zip") as package:
        assert sorted(package.namelist()) == ["color.png", "manifest.json", "outline.png"]

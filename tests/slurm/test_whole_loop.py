"""Real processes throughout: Slurm, the agent, `gpudibs serve`, and a shell that runs the line. Teams is the fake."""

import asyncio
import os
import re
from asyncio.subprocess import PIPE

from bot.cli.settings import SECRET_VARIABLE
from tests.support.schemas import check_card
from tests.support.server import address_in_log, write_settings
from tests.support.slurm import ME
from tests.support.tools import GPUDIBS
from tests.test_end_to_end import gpudibs, running

RULES = f"""
[accounts]
"{ME}" = "alice@lab.example"
[groups.alpha]
nodes = ["gpu01"]
[slurm.login1]
timezone = "UTC"
"""


async def test_the_line_that_reserve_gives_is_taken_by_sbatch(tmp_path, teams, slurm):
    alice, ada = map(teams.add_member, ["Alice", "Ada"])
    write_settings(tmp_path, teams, ada, RULES)
    (tmp_path / "job.sh").write_text("#!/bin/sh\nexec sleep 600\n")

    async def says(text):
        await teams.deliver(teams.mention(alice, text))
        return (await teams.next()).text

    async def submit(words):
        answer = await says(f"/reserve {words}")
        assert "job.sh" in answer, answer
        line, env = re.search(r"sbatch --.* job\.sh", answer)[0], os.environ | {"TZ": "UTC"}
        shell = await asyncio.create_subprocess_shell(line, cwd=tmp_path, env=env, stdout=PIPE, stderr=PIPE)
        out, err = await shell.communicate()
        assert shell.returncode == 0, (line, err)
        return answer, out.decode().split()[-1]

    async def ran(job):
        return await asyncio.to_thread(slurm.wait, lambda: slurm.run("squeue", "-h", "-tR", "-j", job, "-o", "%N %b"))

    async with running(GPUDIBS, "serve", cwd=tmp_path, **{SECRET_VARIABLE: teams.secret}) as server:
        url = await address_in_log(server)
        teams.bot_url = f"{url}/api/messages"
        _, token, _ = await gpudibs(tmp_path, "node", "add", "login1")
        command = f"{GPUDIBS}-agent", "slurm", "--url", url, "--interval", "1"
        async with running(*command, GPUDIBS_TOKEN=token) as agent:
            await asyncio.wait_for(agent.stderr.readuntil(b"the bot is receiving reports"), 20)
            assert "Slurm: 12 GPUs available" in await says("/free")

            answer, wide = await submit("8 gpus 2h 80gb")
            assert "At once, by Slurm's estimate" in answer
            assert re.fullmatch(r"gpu\[01-02\] \S*:4", await ran(wide))
            _, volta = await submit("2 volta 30 min")
            assert re.fullmatch(r"mix01 \S*gpu:v100:2", await ran(volta))
            _, later = await submit("1 gpu 1h alpha in 5 hours by in 9 hours")
            assert "ExcNodeList=gpu02,mix01" in slurm.run("scontrol", "show", "job", later)

            async with asyncio.timeout(20):
                while f"Job {later}" not in (mine := await says("/mine")):  # noqa: ASYNC110
                    await asyncio.sleep(1)
            assert "8 GPUs on gpu[01-02]" in mine
            assert "Watching for" in await says("/watch 2 nodes 4 gpus")
            slurm.run("scancel", wide, later)
            told = await teams.next()
            assert (told.conversation, "Slurm has room" in told.text) == (alice.dm_id, True)
            assert "login1 reports 12 GPUs on 3 nodes" in (await gpudibs(tmp_path, "doctor"))[1]
    for message in teams.posted:
        check_card(message.card)

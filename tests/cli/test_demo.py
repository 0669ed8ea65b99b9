import asyncio
import os
import re
import subprocess
import sys

import aiohttp

from tests.support.fake_nvml import FakeNvml, human_process
from tests.support.tools import GPUDIBS, ROOT

TERMINAL = {"COLUMNS": "100", "TZ": "America/Chicago"}


def demo(typed, command=(GPUDIBS,), cwd=None, **env):
    done = subprocess.run(
        [*command, "demo"], input=typed, env=os.environ | TERMINAL | env, cwd=cwd, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    tour, _, rest = done.stdout.partition("Your turn")
    return tour, rest


def test_the_tour_plays_and_then_piped_lines_are_taken():
    lines = [":as frank", ":run olvi-2 3-7", ":skip 3m", ":stop j6", ":stop j6", ":run olvi-2 9", ":skip soon"]
    tour, rest = demo("\r\n".join([*lines, "", "reserve 2 gpus 1h for [bold]x", ":jobs", ":quit", "/help"]))
    for shown in ("olvi-2: 5 GPUs available", "R1 · 4 GPUs on olvi-2", "DM to Dave", "took the last spare GPU"):
        assert shown in tour
    for shown in ("Erin objects to your R1", "Could your R1 start later?", "Your R2 is booked, in time"):
        assert shown in tour
    for shown in ("DM to Frank", "no job called j6", "from 0 to 7", "must be a length", "For     [bold]x", "j5  Carol"):
        assert shown in rest
    assert "What you can ask me" not in rest


def test_this_machines_gpus_join_as_another_node(tmp_path):
    nvml = FakeNvml(tmp_path, gpus=2)
    with human_process() as (pid, name):
        nvml.run(pid, [1])
        _, rest = demo("/free local\n", **nvml.env)
    assert "local: 1 GPU available" in rest
    assert re.search(rf"(?i){name} +GPU 1 for", rest)


def test_the_wheel_holds_everything_that_the_commands_need(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    site = tmp_path / "site"
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", site]
    subprocess.run([*install, *tmp_path.glob("*.whl")], check=True, capture_output=True)
    assert "took the last spare GPU" in demo("", [site / "bin/gpudibs"], tmp_path, PYTHONPATH=str(site))[0]
    for file in ("manifest/color.png", "storage/migrations/versions/0001_first_tables.py", "bin/gpudibs-agent"):
        assert (site / file).exists()


async def test_the_playground_is_answered_at_its_own_address_and_only_on_this_machine(teams):
    process = await asyncio.create_subprocess_exec(
        GPUDIBS, "demo", "--port", "0", "--no-console", stdout=subprocess.PIPE, env=os.environ | TERMINAL
    )
    try:
        async with asyncio.timeout(30):
            printed = await process.stdout.readuntil(b"/api/messages")
        teams.bot_url, teams.requires_token = printed.split()[-1].decode(), False
        anyone = teams.add_member("Anyone")
        assert await teams.deliver(teams.mention(anyone, "/reserve 4 gpus 6h"), token="") == (200, None)
        card = await teams.next()
        await teams.deliver(teams.click(anyone, card, "Cancel"), token="")
        await teams.until(lambda: "Cancelled by Anyone" in card.text)

        far = teams.dm(anyone, "/free") | {"serviceUrl": "https://elsewhere.invalid/"}
        assert (await teams.deliver(far, token=""))[0] == 401
        async with aiohttp.ClientSession() as http:
            for headers in ({"Content-Type": "text/plain"}, {"Host": "rebound.invalid"}):
                async with http.post(teams.bot_url, json=teams.dm(anyone, "/free"), headers=headers) as response:
                    assert response.status == 401
    finally:
        process.terminate()
        await process.communicate()
    assert process.returncode == 0


def test_an_odd_zone_or_encoding_does_not_stop_the_demo():
    assert "took the last spare GPU" in demo("", TZ="UTC0", PYTHONIOENCODING="ascii")[0]


async def test_the_printed_link_and_ones_own_open_a_dashboard_with_a_past():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = await asyncio.create_subprocess_exec(GPUDIBS, "demo", **pipes, env=os.environ | {"COLUMNS": "60"})
    try:
        process.stdin.write(b"/dashboard\n")
        async with asyncio.timeout(60), aiohttp.ClientSession() as http:
            admins, own = [(await process.stdout.readuntil(b"/now\n")).split()[-1].decode() for _ in range(2)]
            now, history, own_history = [
                await (await http.get(url)).text()
                for url in (admins, admins.replace("/now", "/history"), own.replace("/now", "/history"))
            ]
    finally:
        await process.communicate(b":quit\n")
    assert "<strong>Bob</strong>" in now
    assert "Grace" in history
    assert "You used" in own_history and "Grace" not in own_history

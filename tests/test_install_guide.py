"""Runs the commands in the numbered steps of docs/install.md, and types the answers at a terminal.

Paths are moved into an empty folder, addresses to loopback, and pip gets the built wheels. The few programs that would
change this machine have stand-ins, and the test starts what `systemctl` is asked to, as its unit says.
"""

import asyncio
import os
import re
import shlex
import sys
import sysconfig
import zipfile
from asyncio.subprocess import PIPE, STDOUT
from contextlib import AsyncExitStack
from pathlib import Path
from urllib.parse import quote

import pytest

from gpudibs_agent.procfs import Proc
from tests.support.fake_nvml import FakeNvml, human_process
from tests.support.proxy import authority_in, caddy, free_port
from tests.support.tools import ROOT

STAND_INS = {
    "apt-get": "",
    "chown": 'test -e "$2"',
    "python3": f'exec {shlex.quote(sys.executable)} "$@"',
    "runuser": 'shift 3; exec "$@"',
    "systemctl": 'for unit; do :; done; echo "Starting $unit."',
    "useradd": "",
}
READY = {"gpudibs": b"Listening on", "gpudibs-agent": b"the bot is receiving reports"}


class Machine:
    def __init__(self, root, nvml, running):
        self.root, self.clone, self.running = root, root / "clone", running
        self.port, self.address = free_port(), f"localhost:{free_port()}"
        for folder in ("clone/deploy", "bin", "etc/systemd/system", "etc/caddy", "usr/local/bin", "usr/local/sbin"):
            (root / folder).mkdir(parents=True)
        for file in [ROOT / "constraints.txt", *filter(Path.is_file, (ROOT / "deploy").glob("[!.]*"))]:
            copy = self.clone / file.relative_to(ROOT)
            copy.write_text(self.moved(file.read_text()))
            copy.chmod(file.stat().st_mode)
        for name, script in STAND_INS.items():
            (root / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
            (root / "bin" / name).chmod(0o755)
        Path(os.environ["GPUDIBS_SOCKET"]).parent.chmod(0o755)  # as RuntimeDirectory= makes it
        self.env = nvml.env | {
            "PATH": f"{root}/bin:{root}/usr/local/sbin:{root}/usr/local/bin:{os.defpath}",
            "GPUDIBS_SOCKET": os.environ["GPUDIBS_SOCKET"],
            "SSL_CERT_FILE": str(authority_in(root)),
            # The dependencies, but not the project: a .pth file, which an editable install is, does nothing here.
            "PYTHONPATH": sysconfig.get_path("purelib"),
            **dict.fromkeys(["PIP_NO_INDEX", "PIP_NO_DEPS", "PIP_IGNORE_INSTALLED"], "1"),
        }

    def moved(self, text):
        text = text.replace("3978", str(self.port)).replace("gpudibs.example.edu", self.address)
        return re.sub(r"(?<![\w/])/(opt|etc|var|usr/local)/", lambda place: f"{self.root}{place[0]}", text)

    async def build(self, project):
        command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", self.clone, project]
        built = await asyncio.create_subprocess_exec(*command, stdout=PIPE)
        return re.search(r"Successfully built .*?(gpudibs\S+\.whl)", (await built.communicate())[0].decode())[1]

    async def type(self, commands, answers=()):
        keyboard, terminal = os.openpty()
        os.write(keyboard, "".join(f"{answer}\n" for answer in answers).encode())
        shell = await asyncio.create_subprocess_exec(
            "bash", "-ec", commands, cwd=self.clone, env=self.env, stdin=terminal, stdout=PIPE, stderr=STDOUT
        )
        try:
            shown = (await asyncio.wait_for(shell.communicate(), 180))[0].decode()
        finally:
            os.close(keyboard)
            os.close(terminal)
        for unit in re.findall(r"^Starting (\S+)\.$", shown, re.MULTILINE):
            await self.start(unit)
        return shell.returncode, shown

    async def start(self, name):
        if name == "caddy":
            await self.running.enter_async_context(caddy(self.root / "etc/caddy/Caddyfile", self.root))
            return
        unit = dict(re.findall(r"^(\w+)=(.*)", (self.root / f"etc/systemd/system/{name}.service").read_text(), re.M))
        (self.root / "var/lib" / unit.get("StateDirectory", "")).mkdir(parents=True, exist_ok=True)
        variables = shlex.split(f"{unit.get('Environment', '')}\n{(self.root / unit['EnvironmentFile']).read_text()}")
        service = await asyncio.create_subprocess_exec(
            *("env", *variables, "sh", "-c", f"exec {unit['ExecStart']}"),
            cwd=unit.get("WorkingDirectory", "/"),
            env=self.env,
            stderr=PIPE,
        )
        self.running.push_async_callback(service.communicate)
        self.running.callback(service.terminate)
        await asyncio.wait_for(service.stderr.readuntil(READY[name]), 60)


@pytest.fixture
def nvml(tmp_path_factory):
    return FakeNvml(tmp_path_factory.mktemp("nvml"))


@pytest.fixture
async def machine(tmp_path, nvml, teams):  # so that the services stop before Teams does
    async with AsyncExitStack() as running:
        yield Machine(tmp_path, nvml, running)


def blocks_of_the_guide():
    steps = re.findall(r"^## \d\. .*?(?=^## )", (ROOT / "docs/install.md").read_text(), re.MULTILINE | re.DOTALL)
    return re.findall(r"```sh\n(.*?)```", "".join(steps), re.DOTALL)


def link(kind, conversation, name, teams):
    return f"https://teams.microsoft.com/l/{kind}/{quote(conversation)}/{name}?tenantId={teams.tenant_id}"


async def test_the_guide_leads_from_an_empty_folder_to_a_dm(machine, nvml, teams):
    pid, account = machine.running.enter_context(human_process())
    alice, ada = teams.add_member(account), teams.add_member("Ada")
    bot_wheel, agent_wheel = await asyncio.gather(machine.build(ROOT), machine.build(ROOT / "agents"))
    teams.bot_url = f"http://127.0.0.1:{machine.port}/api/messages"
    blocks = [
        machine.moved(block).replace(" .\n", f" {bot_wheel}\n").replace(" ./agents\n", f" {agent_wheel}\n")
        for block in blocks_of_the_guide()
    ]

    async def next_step(*answers):
        status, shown = await machine.type(blocks.pop(0), answers)
        assert status == 0, shown
        return shown

    await next_step(
        f"https://{machine.address}/api/messages",
        teams.app_id,
        link("team", teams.team_id, "conversations", teams),
        link("channel", teams.channel_id, "GPUs", teams),
        ada.entra_id,
        "lab.example",
        "America/Chicago",
    )
    with zipfile.ZipFile(machine.clone / "gpudibs.zip") as package:
        assert teams.app_id in package.read("manifest.json").decode()
    settings = machine.root / "etc/gpudibs/gpudibs.toml"
    fakes = "".join(f'{key} = "{value}"\n' for key, value in teams.settings if key.endswith("_url"))
    written = settings.read_text().replace("port = 3978", f"port = {machine.port}")
    settings.write_text(f'limit_grace = "0.2s"\n{written}{fakes}')  # real processes keep real time
    await next_step(teams.secret)
    await next_step()  # the service
    await next_step()  # Caddy
    [token] = re.findall(r"^olvi-1:\S+$", await next_step(), re.MULTILINE)
    await next_step(token)
    await next_step()  # the agent's service

    status, shown = await machine.type(blocks.pop(0))
    in_container = Proc(Path("/proc")).in_pid_namespace()
    assert (status, shown.count("FAIL"), "token: is accepted" in shown) == (in_container, in_container, True), shown
    assert "olvi-1" in await next_step()
    assert blocks == []

    nvml.run(pid, range(5))
    told = await teams.until(lambda: [m.text for m in teams.posted if m.conversation == alice.dm_id], timeout=20)
    assert "using 5 GPUs" in told[0]

    for venv, module in [("gpudibs", "bot"), ("gpudibs-agent", "gpudibs_agent")]:
        home = machine.root / "opt" / venv
        assert str(home) in (await machine.type(f"{home}/bin/python -c 'import {module}; print({module})'"))[1]
    assert teams.secret not in settings.read_text()

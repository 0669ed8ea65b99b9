"""The files in deploy/."""

import asyncio
import json
import re
import ssl
import subprocess
import sys

import aiohttp
import pytest
from aiohttp import web

from bot.web.server import listen
from tests.support import tools
from tests.support.proxy import authority_in, caddy, free_port
from tests.support.tools import GPUDIBS, ROOT

DEPLOY = ROOT / "deploy"


def analyze(*arguments):
    done = subprocess.run([tools.program("systemd-analyze"), *arguments], capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


def test_systemd_finds_no_fault_in_the_units(tmp_path):
    units = [*DEPLOY.glob("*.service"), *DEPLOY.glob("*.timer")]
    for unit in units:
        (tmp_path / unit.name).write_text(re.sub(r"/opt/[\w-]+/bin/gpudibs", GPUDIBS, unit.read_text()))
    status, _, complaints = analyze("verify", *(tmp_path / unit.name for unit in units))
    assert (len(units), status, "gpudibs" in complaints) == (5, 0, False), complaints


@pytest.mark.parametrize(("unit", "tenths"), [("gpudibs", 20), ("gpudibs-agent", 30), ("gpudibs-scan-homes", 30)])
def test_the_units_expose_little(unit, tenths):
    status, table, _ = analyze("security", "--offline=true", f"--threshold={tenths}", DEPLOY / f"{unit}.service")
    assert status == 0, table


def test_the_agents_unit_hides_nothing_that_it_must_see():
    _, rows, _ = analyze("security", "--offline=true", "--json=short", DEPLOY / "gpudibs-agent.service")
    closed = {row["json_field"]: row["set"] for row in json.loads(rows)}
    needed = ["PrivateDevices", "DeviceAllow", "ProtectClock", "ProtectProc", "ProcSubset", "PrivateUsers"]
    needed += ["ProtectHome", "PrivateNetwork", "RestrictAddressFamilies_AF_UNIX", "RootDirectoryOrRootImage"]
    assert [name for name in needed if closed[name]] == []


async def test_caddy_streams_at_once_and_logs_no_link(tmp_path):
    seen = asyncio.Event()

    async def stream(request):
        response = web.StreamResponse()
        await response.prepare(request)
        await response.write(b"first\n")
        await seen.wait()
        return response

    port, upstream = free_port(), free_port()
    link = f"https://localhost:{port}/s3cret?key=s3cret"
    places = {"GPUDIBS_ADDRESS": f"localhost:{port}", "GPUDIBS_UPSTREAM": f"127.0.0.1:{upstream}"}
    async with caddy(DEPLOY / "Caddyfile", tmp_path, **places) as proxy, aiohttp.ClientSession() as http:
        options = {"ssl": ssl.create_default_context(cafile=authority_in(tmp_path)), "headers": {"Referer": link}}
        async with listen([web.get("/s3cret", stream)], "127.0.0.1", upstream), http.get(link, **options) as live:
            assert await asyncio.wait_for(live.content.readline(), 5) == b"first\n"
            seen.set()
        async with http.get(link, **options) as with_the_bot_down:
            assert with_the_bot_down.status == 502
    assert ("connection refused" in proxy.log, "s3cret" in proxy.log) == (True, False)


@pytest.mark.parametrize(("answer", "status"), [(200, 0), (503, 1)])
async def test_the_images_health_check_follows_healthz(answer, status):
    async def health(_):
        return web.Response(status=answer)

    _, *arguments = json.loads(re.search(r"HEALTHCHECK[^[]*(.*)", (DEPLOY / "Dockerfile").read_text())[1])
    async with listen([web.get("/healthz", health)], "127.0.0.1", 0) as port:
        check = await asyncio.create_subprocess_exec(sys.executable, *(a.replace("3978", str(port)) for a in arguments))
        assert await check.wait() == status

"""A real Caddy on loopback, with a certificate from an authority of its own."""

import asyncio
import json
import os
import socket
import ssl
from asyncio.subprocess import PIPE
from contextlib import asynccontextmanager, suppress
from types import SimpleNamespace

from tests.support import tools


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


def authority_in(folder):
    return folder / "caddy/pki/authorities/local/root.crt"


@asynccontextmanager
async def caddy(caddyfile, folder, **variables):
    """The site must be localhost:PORT. What is yielded has `log` once Caddy has stopped."""
    program = tools.program("caddy")
    env = os.environ | variables | {"XDG_DATA_HOME": str(folder), "XDG_CONFIG_HOME": str(folder)}
    adapter = await asyncio.create_subprocess_exec(program, "adapt", "--config", caddyfile, env=env, stdout=PIPE)
    config = json.loads((await adapter.communicate())[0])
    # So that it opens no other port, and leaves this machine's trusted certificates alone.
    config["admin"] = {"disabled": True}
    config["apps"]["pki"] = {"certificate_authorities": {"local": {"install_trust": False}}}
    [site] = config["apps"]["http"]["servers"].values()
    site |= {"listen": [f"127.0.0.1{site['listen'][0]}"], "automatic_https": {"disable_redirects": True}}
    (folder / "caddy.json").write_text(json.dumps(config))
    process = await asyncio.create_subprocess_exec(
        program, "run", "--config", folder / "caddy.json", env=env, stderr=PIPE
    )
    stopped = SimpleNamespace()
    try:
        await asyncio.wait_for(process.stderr.readuntil(b"certificate obtained successfully"), 30)
        await _first_handshake(int(site["listen"][0].rpartition(":")[2]), authority_in(folder))
        yield stopped
    finally:
        process.kill()
        stopped.log = (await process.communicate())[1].decode()


async def _first_handshake(port, authority):
    """Caddy logs its certificate a moment before it serves it."""
    context = ssl.create_default_context(cafile=authority)
    async with asyncio.timeout(10):
        while True:
            with suppress(OSError):
                _, writer = await asyncio.open_connection("127.0.0.1", port, ssl=context, server_hostname="localhost")
                writer.transport.abort()
                return

"""Starting a server as a process of its own, and reading what it costs from Linux's /proc."""

import asyncio
import os
import signal
import socket
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiohttp


def reserved_port(stack):
    """Bound but not listening: Linux gives it to nobody else, and yet a server that names it can listen on it."""
    holder = stack.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]


@asynccontextmanager
async def running(command, ready_url, log, env=None):
    """Yields the process once `ready_url` answers. Its children end with it."""
    with log.open("w") as output:
        process = await asyncio.create_subprocess_exec(
            *command, env=os.environ | (env or {}), stdout=output, stderr=output, start_new_session=True
        )
    try:
        async with aiohttp.ClientSession() as http, asyncio.timeout(60):
            while not await _answers(http, ready_url):
                assert process.returncode is None, "the server has stopped"
                await asyncio.sleep(0.01)
        yield process
    except Exception as error:
        error.add_note(f"{log.name} ends: {log.read_text()[-2000:]}")
        raise
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()


async def _answers(http, url):
    with suppress(aiohttp.ClientConnectionError):
        async with http.get(url) as response:
            return response.status < 500
    return False


async def timed(work):
    """In milliseconds."""
    began = time.perf_counter()
    await work
    return 1000 * (time.perf_counter() - began)


def _stat(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def cpu_seconds(pid):
    return sum(map(int, _stat(pid)[11:13])) / os.sysconf("SC_CLK_TCK")


def memory_mib(pid, measure="Rss"):
    return int(Path(f"/proc/{pid}/smaps_rollup").read_text().partition(f"\n{measure}:")[2].split()[0]) / 1024


def group_of(leader):
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(ProcessLookupError):
            if os.getpgid(int(entry.name)) == leader:
                yield int(entry.name)

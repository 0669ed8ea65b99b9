"""Real servers that are killed, frozen, and cut off from their database."""

import asyncio
import signal
from contextlib import asynccontextmanager, suppress
from types import SimpleNamespace

import pytest

from bot.chat.views import view
from bot.cli.serve import serving
from bot.cli.settings import read_settings
from bot.core.notices import CHANNEL
from storage.database import open_database
from tests.support.processes import Servers
from tests.support.proxy import free_port
from tests.support.server import Server


@pytest.fixture
def url(postgres):
    return postgres.new_database()


@pytest.fixture
async def servers(tmp_path, teams, url):
    async with Servers(tmp_path, teams, url) as servers:
        yield servers


async def told(teams, person, words):
    while words not in (message := await teams.next()).text or message.conversation != person.dm_id:
        pass


def booked(postgres, url):
    return [note for (note,) in postgres.sql("SELECT request->>'note' FROM reservations ORDER BY number", url)]


async def book(servers, server, note):
    return await servers.send(server, servers.teams.dm(servers.alice, f"reserve 1 gpu 1h olvi-1 in 5 hours for {note}"))


async def test_a_standby_takes_over_from_a_killed_server_and_outlives_a_restart(servers, teams, postgres, url):
    first = await servers.first()
    second, third = await servers.start(), await servers.start(free_port())
    for standby in (second, third):
        await standby.says("Standing by")
    assert await third.health() is None
    await third.stop()
    assert await book(servers, first, "kept") == 200
    first.process.kill()
    await second.says("Listening")
    assert second.log.count("Standing by") == len(third.log.splitlines()) == 1
    await told(teams, servers.alice, "R1")

    postgres.stop()
    try:
        assert await book(servers, second, "unsaved") in (503, None)
        await second.says("cannot connect")
    finally:
        postgres.start()
    await second.says("Listening")
    await servers.report(second)
    assert await book(servers, second, "sweep") == 200
    await told(teams, servers.alice, "R2")
    await second.stop()
    assert booked(postgres, url) == ["kept", "sweep"]


async def test_a_frozen_server_is_replaced_and_does_nothing_when_it_wakes(servers, teams, postgres, url):
    first, second = await servers.first(), await servers.start(free_port())
    await second.says("Standing by")
    first.process.send_signal(signal.SIGSTOP)
    waiting = asyncio.gather(book(servers, first, "stale"), first.health())
    await second.says("Listening")
    await servers.report(second)
    assert await book(servers, second, "live") == 200
    first.process.send_signal(signal.SIGCONT)
    assert set(await waiting) <= {503, None}
    await first.says("Standing by")
    await first.stop()
    await told(teams, servers.alice, "R1")
    assert (booked(postgres, url), [m for m in teams.posted if "stale" in m.text]) == (["live"], [])


async def test_a_server_without_the_lock_sends_nothing_that_was_waiting(tmp_path, teams, postgres, url):
    from bot.cli.standby import _Fenced

    server, database = Server(tmp_path, teams, database=url), open_database(url)
    settings, timer = read_settings(server.settings_file), server.timer
    running = serving(settings, teams.secret, lambda: server.now, _Fenced(database), timer, database=database)
    async with running as (server.engine, _):
        await server.until(lambda: server.engine.state.member(server.alice.entra_id))
        # Between the commit and the send.
        server.engine.listeners.insert(0, lambda messages: messages and postgres.end_session(url))
        await server.engine.write(lambda desk: desk.send("noted", CHANNEL, view("Hello")))
    assert (teams.posted, postgres.sql("SELECT unsent FROM messages", url)) == ([], [(True,)])


@asynccontextmanager
async def relay(port):
    """Once `cut_after` has passed, the next COMMIT arrives, but its answer does not."""
    line = SimpleNamespace(cut_after=None)

    async def join(from_bot, to_bot):
        from_database, to_database = await asyncio.open_connection("127.0.0.1", port)
        sent = b""

        async def pump(reader, writer):
            nonlocal sent
            with suppress(OSError):
                while data := await reader.read(65536):
                    if reader is from_bot:
                        sent += data
                    elif line.cut_after and b"COMMIT" in sent.partition(line.cut_after)[2]:
                        line.cut_after = None
                        break
                    writer.write(data)
            writer.close()

        await asyncio.gather(pump(from_bot, to_database), pump(from_database, to_bot))

    async with await asyncio.start_server(join, "127.0.0.1", 0) as server:
        line.port = server.sockets[0].getsockname()[1]
        yield line


async def test_a_commit_whose_answer_was_lost_is_neither_denied_nor_repeated(tmp_path, teams, postgres, url):
    async with (
        relay(postgres.port) as line,
        Servers(tmp_path, teams, str(url).replace(f":{postgres.port}/", f":{line.port}/")) as servers,
    ):
        server, line.cut_after = await servers.first(), b"doubtful"
        activity = teams.dm(servers.alice, "reserve 1 gpu 1h olvi-1 in 5 hours for doubtful")
        assert await servers.send(server, activity) == 503
        await server.says("Listening")
        await told(teams, servers.alice, "R1")
        await servers.report(server)
        assert await servers.send(server, activity) == 200
        await server.stop()
    assert (booked(postgres, url), [m for m in teams.posted if "couldn't save" in m.text]) == (["doubtful"], [])

import asyncio
import threading
from datetime import timedelta

import pytest

from bot.chat.views import view
from bot.engine import health, writer
from tests.support.server import Server


async def cause(server):
    """None if it is healthy."""
    async with server.http.get(f"{server.url}/healthz") as response:
        body = await response.json()
    assert (response.status, body["status"]) in ((200, "ok"), (503, "stuck"))
    return body.get("error")


async def test_due_work_that_is_not_done_fails(server):
    await server.run("alice", "olvi-1", range(5))
    server.now += timedelta(minutes=10)
    assert [await cause(server), await cause(server)] == ["work that is due has not been done"] * 2
    await server.wait()
    assert await cause(server) is None


async def test_commits_that_fail_fail_until_one_succeeds(server):
    server.fill_the_disk()
    await server.run("alice", "olvi-1", [0])
    assert await cause(server) == "changes cannot be saved"
    server.fill_the_disk(False)
    await server.report("olvi-1")
    assert await cause(server) is None


async def test_a_commit_that_hangs_fails(server, monkeypatch):
    monkeypatch.setattr(health, "HUNG_AFTER_SECONDS", 0.01)
    disk = threading.Event()
    server.engine.store._thread.submit(disk.wait, 10)
    saving = asyncio.create_task(server.engine.add_node("olvi-3"))
    assert set(await asyncio.gather(cause(server), cause(server))) == {"a change is taking too long to save"}
    disk.set()
    await saving
    monkeypatch.undo()
    assert await cause(server) is None


async def test_a_pass_that_raises_fails(server, monkeypatch):
    await server.run("alice", "olvi-1", range(5))
    with monkeypatch.context() as patch:
        patch.setattr(writer, "reconcile", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            await server.wait(minutes=10)
        assert await cause(server) == "work that is due ends in an error"
    assert await cause(server) is None


async def test_a_long_outage_of_teams_fails_even_if_only_the_edit_of_an_old_card_waits(server, teams):
    await server.send(teams.post(server.alice, "/reserve 4 gpus 6h at 6pm"))
    await server.wait(hours=2)
    teams.fail(503, method="PUT", times=None)
    await teams.deliver(teams.dm(server.alice, "resize R1 2"))
    await server.timer.next_wait()
    await server.wait(minutes=14)
    assert await cause(server) is None
    await server.wait(minutes=2)
    assert await cause(server) == "messages are not being delivered"
    teams.heal()
    await server.timer.sit_out()
    await server.settle()
    assert await cause(server) is None


async def test_a_message_that_is_held_back_is_healthy(server, teams):
    teams.fail(503, conversation=server.alice.dm_id, times=None)
    await server.run("alice", "olvi-1", range(5))
    await server.wait(minutes=3)
    await teams.deliver(teams.dm(server.ada, "pause"))
    await server.wait(hours=1)
    assert ([message.kind for message in server.engine.mail.messages if message.moot], await cause(server)) == (
        ["over_limit"],
        None,
    )


async def test_a_long_queue_that_moves_is_healthy(tmp_path, teams):
    server = Server(tmp_path, teams, rules='stale_after = "1d"', paced=True)
    await server.start()
    await server.engine.write(lambda desk: [desk.send("note", server.ada.entra_id, view("Hi")) for _ in range(80)])
    for _ in range(3):
        await server.wait(minutes=10)
        sent = len(teams.posted)
        while len(teams.posted) <= sent + 1:
            await server.timer.sit_out()
    assert (len(teams.posted) < 80, await cause(server)) == (True, None)
    await server.stop()


async def test_a_lab_without_teams_is_healthy(server, teams):
    server.settings_file.write_text(server.settings_file.read_text().partition("[teams]")[0])
    await server.restart()
    await server.run("alice", "olvi-1", range(5))
    await server.wait(minutes=3)
    await server.wait(hours=1)
    assert (any(message.is_waiting for message in server.engine.mail.messages), await cause(server)) == (True, None)

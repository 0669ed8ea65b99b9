import re
import sqlite3
from contextlib import closing

import pytest
from aiohttp import web

from bot.web.server import listen
from tests.support.admin import gpudibs
from tests.support.fake_teams import KEYS_PATH, TOKEN_PATH
from tests.support.server import Server
from tests.support.tools import ROOT


async def doctor(server, secret=None):
    """The failures by link, each with its fix, and everything that was printed."""
    status, out, _ = await gpudibs(server.settings_file, "doctor", secret=secret)
    failures = dict(re.findall(r"^FAIL +(\w+(?: keys)?) +(.*\n +Fix: .*)", out, re.MULTILINE))
    assert (status, "FAIL" in out, server.teams.secret in out) == (bool(failures), bool(failures), False), out
    return failures, out


def edit(server, old, new):
    server.settings_file.write_text(server.settings_file.read_text().replace(old, new, 1))


def set_url(server, url):
    edit(server, "port = 0", f'url = "{url}"\nport = 0')


async def test_a_sound_lab_passes_without_the_secret_and_hears_nothing(server, teams, tmp_path):
    await server.send(teams.post(server.alice, "/free"))
    await server.run("alice", "olvi-1", [0])
    edit(server, "port = 0", f'url = "{server.url}"\nport = {server.url.rpartition(":")[2]}')
    await server.restart()
    posted, written = list(teams.posted), (tmp_path / "gpudibs.db-wal").read_bytes()
    _, out = await doctor(server)
    assert re.findall(r"^ok +(\w+)", out, re.MULTILINE) == [
        *("settings", "database", "server", "credentials", "roster", "admins", "channel", "signing", "endpoint"),
        *("nodes", "accounts", "outbox", "deliveries", "url"),
    ], out
    assert (teams.posted, (tmp_path / "gpudibs.db-wal").read_bytes()) == (posted, written)


async def test_with_the_server_stopped_teams_is_checked_if_the_shell_has_the_secret(server, teams):
    await server.stop()
    for secret, verdict in ((None, "skip"), (teams.secret, "ok")):
        failures, out = await doctor(server, secret)
        assert (list(failures), f"{verdict:<5} roster" in out) == (["server"], True), out


async def test_no_database_is_created_and_an_old_one_is_not_upgraded(tmp_path, teams):
    server = Server(tmp_path, teams)
    failures, out = await doctor(server, teams.secret)
    assert (list(failures), "ok    channel" in out) == (["database", "server"], True)
    assert list(tmp_path.iterdir()) == [server.settings_file]
    with closing(sqlite3.connect(file := tmp_path / "gpudibs.db")) as connection:
        connection.executescript((ROOT / "tests/storage/formats/0001.sql").read_text())
    before = file.read_bytes()
    assert list((await doctor(server))[0]) == ["server"]
    assert (file.read_bytes(), len(list(tmp_path.iterdir()))) == (before, 2)
    file.write_bytes(before[:5000])
    assert "gpudibs restore" in (await doctor(server))[0]["database"]


async def test_faulty_or_newer_settings_are_named(server):
    edit(server, "port = 0", "max_gpus = 3\nport = 0")
    assert re.search(r"warn +settings.*\n.*Restart", (await doctor(server))[1])
    edit(server, "max_gpus", "max_gpu")
    assert "did you mean max_gpus" in (await doctor(server))[0]["settings"]


@pytest.mark.parametrize(("secret", "fix"), [("", "without GPUDIBS_TEAMS_SECRET"), ("stale", "The secret is wrong")])
async def test_it_is_the_servers_secret_that_counts(server, teams, secret, fix):
    await server.stop()
    await server.start(secret)
    failures, _ = await doctor(server, teams.secret)
    assert (list(failures), fix in failures["credentials"]) == (["credentials"], True)


EXPIRED = {"error": "invalid_client", "error_description": "AADSTS7000222: expired"}


@pytest.mark.parametrize(
    ("spoil", "link", "fix"),
    [
        (lambda teams: teams.fail(401, path=TOKEN_PATH, body=EXPIRED), "credentials", "has expired"),
        (lambda teams: teams.fail(503, path=TOKEN_PATH), "credentials", "firewall"),
        (lambda teams: teams.fail(500, path=KEYS_PATH), "signing keys", "firewall"),
        (lambda teams: teams.fail(403, conversation=teams.team_id), "roster", "Add the app to the team"),
        (lambda teams: teams.fail(429, conversation=teams.team_id), "roster", "try again later"),
        (lambda teams: teams.fail(404, conversation=teams.channel_id), "channel", "channel_id"),
        (lambda teams: teams.members.popitem(), "admins", "Entra object id"),
    ],
)
async def test_each_broken_link_to_teams_has_its_own_fix(server, teams, spoil, link, fix):
    spoil(teams)
    failures, out = await doctor(server)
    assert (list(failures), fix in failures[link]) == ([link], True), out


async def test_the_url_must_reach_this_very_bot(server, teams, tmp_path_factory):
    other, original = Server(tmp_path_factory.mktemp("other"), teams), server.settings_file.read_text()
    await other.start()

    async def welcome(request):
        return web.json_response({"status": "ok"})

    async def fault_with(url):
        server.settings_file.write_text(original)
        set_url(server, url)
        return (await doctor(server))[0]["url"]

    assert "another gpudibs" in await fault_with(other.url)
    assert "no trusted TLS" in await fault_with(teams.url.replace("http", "https"))
    async with listen([web.get("/healthz", welcome)], "127.0.0.1", 0) as port:
        assert "something else (HTTP 200)" in await fault_with(f"http://127.0.0.1:{port}")
    await other.stop()
    assert "cannot be reached" in await fault_with(other.url)


async def test_a_silent_node_fails_and_a_revoked_one_does_not(server):
    await server.wait(days=2)
    await server.report("olvi-2")
    assert re.match(r"olvi-1 silent since .*\n.*gpudibs-agent doctor", (await doctor(server))[0]["nodes"])
    await gpudibs(server.settings_file, "node", "revoke", "olvi-1")
    assert (await doctor(server))[0] == {}


async def test_an_unlinked_account_fails_while_it_holds_a_gpu(server):
    await server.run("alice", "olvi-1", [0])
    await server.run(None, "olvi-1", [1])
    job = await server.run("visitor", "olvi-1", [2])
    assert re.search(
        r"nobody: visitor\n.*/link.*/assign visitor @person.*/exempt", (await doctor(server))[0]["accounts"]
    )
    server.cluster.stop(job)
    await server.report("olvi-1")
    assert (await doctor(server))[0] == {}


async def test_a_message_that_was_given_up_on_fails_for_a_day(server, teams):
    teams.block(server.alice)
    teams.fail(403, conversation=teams.channel_id, method="POST", times=None)
    job = await server.run("alice", "olvi-1", range(5))
    await server.wait(minutes=3)
    await server.settle()
    assert "to: Alice (" in (await doctor(server))[0]["deliveries"]
    server.cluster.stop(job)
    await server.report("olvi-1")
    await server.wait(hours=25)
    await server.settle()
    assert "warn  deliveries" in (await doctor(server))[1]


async def test_messages_to_an_account_that_has_since_been_linked_only_warn(server):
    await server.run("visitor", "olvi-1", range(5))
    await server.wait(minutes=3)
    assert list((await doctor(server))[0]) == ["accounts", "deliveries"]
    edit(server, "[teams]", '[accounts]\nvisitor = "bob@lab.example"\n[teams]')
    await server.restart()
    failures, out = await doctor(server)
    assert (failures, "to: the account visitor" in out) == ({}, True)


async def test_a_server_that_cannot_save_or_deliver_fails(server, teams):
    teams.fail(503, method="POST", times=None)
    await teams.deliver(teams.dm(server.alice, "reserve 4 gpus 6h"))
    await server.wait(minutes=16)
    server.fill_the_disk()
    await server.run("bob", "olvi-2", [0])
    failures, _ = await doctor(server)
    assert ("disk has room" in failures["server"], "stalled for 16 min" in failures["outbox"]) == (True, True)
    server.fill_the_disk(False)


async def test_a_server_that_does_not_answer_fails(server, tmp_path):
    (tmp_path / "gpudibs.db.control").unlink()
    assert "cannot be reached" in (await doctor(server))[0]["server"]

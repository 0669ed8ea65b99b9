"""What a node's token can and cannot do for the people on it."""

import re
import shlex
import sqlite3
from contextlib import closing

import pytest


async def call(server, account, action="say", text="", token=None, **fields):
    body = {"account": account, "action": action, "text": text} | fields
    headers = {"Authorization": f"Bearer {token or server.tokens['olvi-1']}"}
    async with server.http.post(f"{server.url}/api/call", json=body, headers=headers) as response:
        return await response.json() | {"status": response.status}


async def code_for(server, teams, member):
    (answer,) = await server.send(teams.dm(member, "link"))
    return re.search(r"dibs link (\S+)", answer.text)[1]


async def test_a_command_gets_the_same_answer_as_in_chat_and_is_announced(server, teams):
    booked = await call(server, "alice", text="reserve 4 gpus 6h")
    assert booked["text"].startswith("Booked R1: 4 GPUs on olvi-1\n  Mon 11 Jan 12:00–18:00 CST")
    assert booked["data"]["reservations"][0]["start"] == "2027-01-11T12:00:00-06:00"
    await server.settle()
    assert [message.conversation for message in teams.posted] == [teams.channel_id]
    assert (await call(server, "bob", text="free olvi-2"))["data"]["nodes"]["olvi-2"]["available"] == 7
    assert "R1" in (await call(server, "alice", "motd"))["text"]


@pytest.mark.parametrize("action", ["say", "motd", "env", "run"])
async def test_an_unlinked_account_learns_only_how_to_link(server, action):
    reply = await call(server, "visitor", action, "free", run="a" * 32)
    assert (reply["kind"], reply["data"], "olvi" in reply["text"], "/link" in reply["text"]) == (
        "refused",
        {},
        False,
        True,
    )


@pytest.mark.parametrize(
    "command", ["approve R2", "deny R2", "pause", "cancel R1", "resize R1 1", "keep R1", "resize R3 6"]
)
async def test_an_admin_on_a_node_is_no_admin(server, command):
    for account, text in (
        ("alice", "reserve 4 gpus 6h"),
        ("bob", "reserve 6 gpus 1h"),
        ("ada", "reserve 2 gpus 6h olvi-2"),
    ):
        await call(server, account, text=text)
    await call(server, "carol", text="object R1")
    assert (await call(server, "ada", text=command))["kind"] == "refused"


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"token": "olvi-1:wrong"}, 401),
        ({"action": "sudo"}, 400),
        ({"action": "poll"}, 400),
        ({"text": "x" * 4001}, 400),
    ],
)
async def test_a_bad_call_is_refused(server, fields, status):
    assert (await call(server, "alice", **fields))["status"] == status


async def test_an_offer_survives_a_shell_whatever_the_note(server):
    await call(server, "alice", text="reserve 4 gpus 6h olvi-1 at 2pm")
    note = "it's $(id) `x` \\ ; & * !"
    offer = (await call(server, "bob", text=f'reserve 4 gpus 1h olvi-1 at 2pm for "{note}"'))["text"].split("\n")[-2]
    words = shlex.split(offer.partition(" dibs ")[2])
    assert (await call(server, "bob", text=" ".join(words)))["kind"] == "booked"
    assert server.reservations[1].request.note == note


async def test_a_name_cannot_steer_the_terminal(server, teams):
    await server.run("evil\x1b[2J\r", "olvi-1", [0])
    text = (await call(server, "alice", text="free olvi-1"))["text"]
    assert ("evil" in text, text.replace("\n", "").isprintable()) == (True, True)


async def test_a_code_links_an_account_once_and_the_link_lasts(server, teams):
    await server.run("asmith", "olvi-1", [0])
    code = await code_for(server, teams, server.alice)
    assert "now linked to Alice" in (await call(server, "asmith", "link", f" {code.lower()} "))["text"]
    await server.settle()
    assert (teams.posted[-1].conversation, "asmith" in teams.posted[-1].text) == (server.alice.dm_id, True)
    assert (await call(server, "other", "link", code))["kind"] == "refused"
    await server.restart()
    me = await call(server, "asmith", text="whoami")
    assert (me["data"]["accounts"], "GPU 0 as asmith" in me["text"]) == (["alice", "asmith"], True)
    await server.send(teams.dm(server.alice, "unlink asmith"))
    assert (await call(server, "asmith", text="whoami"))["kind"] == "refused"


async def test_a_code_expires_and_takes_nobodys_account(server, teams):
    code = await code_for(server, teams, server.alice)
    assert "someone else" in (await call(server, "bob", "link", code))["text"]
    assert "without sudo" in (await call(server, "root", "link", code))["text"]
    await server.wait(minutes=10)
    assert "out of date" in (await call(server, "asmith", "link", code))["text"]
    assert (await call(server, "alice", text="link"))["kind"] == "refused"


@pytest.mark.parametrize(("command", "secret"), [("/link", "dibs link"), ("/whoami", "Account")])
async def test_what_is_private_is_neither_said_aloud_nor_stored(server, teams, command, secret):
    teams.fail(503, conversation=server.alice.dm_id, times=None)
    await teams.deliver(teams.post(server.alice, command))
    assert "direct message" in (await teams.next()).text
    await server.timer.next_wait()
    with closing(sqlite3.connect(server.settings_file.with_name("gpudibs.db"))) as database:
        assert not [row for row in database.iterdump() if secret in row]
    teams.heal()
    server.timer.advance(60)
    dm = await teams.next()
    assert (dm.conversation, secret in dm.text) == (server.alice.dm_id, True)


async def test_a_link_by_sign_in_name_can_be_undone_and_made_again(server, teams):
    await server.send(teams.dm(server.alice, "unlink"))
    await server.restart()
    assert (await call(server, "alice", text="mine"))["kind"] == "refused"
    await call(server, "alice", "link", await code_for(server, teams, server.alice))
    assert (await call(server, "alice", text="mine"))["kind"] == "mine"


def test_an_admins_link_is_not_ones_own_to_undo(lab):
    assert "An admin decides" in lab.alice.says("/unlink").text

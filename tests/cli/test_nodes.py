import asyncio
import json
from dataclasses import asdict

import pytest

from bot.core.audit import Search
from tests.support.admin import gpudibs
from tests.support.server import Server


@pytest.fixture(params=["running", "stopped"])
async def node_command(request, server):
    async def run(*arguments):
        if request.param == "running":
            return await gpudibs(server.settings_file, "node", *arguments)
        await server.stop()
        ran = await gpudibs(server.settings_file, "node", *arguments)
        await server.start()
        return ran

    return run


async def token_entries(server):
    kinds = ("node_added", "token_rotated", "token_revoked")
    return (await server.engine.history.entries(Search(topic="olvi-1", kinds=kinds)))[::-1]


@pytest.mark.parametrize("words", [("rotate", "Olvi1"), ("add", "olvi-1", "--replace-token")])
async def test_a_new_token_ends_the_old_one(server, node_command, words):
    status, token, _ = await node_command(*words)
    assert (status, (await server.report("olvi-1"))[0]) == (0, 401)
    assert (await server.report("olvi-1", token=token))[0] == 204
    last = (await token_entries(server))[-1]
    assert (last.kind, token.partition(":")[2] in repr(last)) == ("token_rotated", False)


async def test_a_revoked_node_is_unknown_until_it_has_a_new_token(server, teams, node_command):
    for _ in range(2):
        assert (await node_command("revoke", "olvi-1")).status == 0
    for token in (server.tokens["olvi-1"], "olvi-1:", "olvi-1"):
        assert (await server.report("olvi-1", token=token))[0] == 401
    (answer,) = await server.send(teams.dm(server.bob, "free olvi-1"))
    assert ("unknown since" in answer.text, "token was revoked" in answer.text) == (True, True)
    assert "olvi-1   8 GPUs  revoked" in (await node_command("list")).out
    await server.report("olvi-1", token=(await node_command("rotate", "olvi-1")).out)
    assert server.engine.state.nodes["olvi-1"].known
    assert [entry.kind for entry in await token_entries(server)][-2:] == ["token_revoked", "token_rotated"]
    assert sum(entry.kind == "token_revoked" for entry in await token_entries(server)) == 1


@pytest.mark.parametrize("verb", ["rotate", "revoke"])
async def test_a_mistyped_name_adds_no_node(server, node_command, verb):
    status, out, err = await node_command(verb, "olvi-3")
    assert (status, out, "The nodes are: olvi-1, olvi-2" in err) == (1, "", True)
    assert len(list(server.engine.state.nodes)) == 2


async def test_of_a_revoked_node_only_those_who_booked_it_hear(tmp_path, teams):
    server = Server(tmp_path, teams, rules="")
    await server.start()
    await server.send(teams.dm(server.alice, "reserve 1 gpu 2h olvi-1 at 9:30"))
    await gpudibs(server.settings_file, "node", "revoke", "olvi-1")
    before = len(teams.posted)
    await server.wait(minutes=31)
    await server.settle()
    told = {message.conversation: message.text for message in teams.posted[before:]}
    await server.stop()
    assert (len(teams.posted) - before, "olvi-1" in told[server.alice.dm_id]) == (2, True)
    assert "olvi-2 has been unknown" in told[server.ada.dm_id]


async def test_a_report_that_is_on_its_way_does_not_outlive_its_token(server):
    async def slowly():
        yield b" "
        await asyncio.shield(gpudibs(server.settings_file, "node", "revoke", "olvi-1"))
        yield json.dumps(asdict(server.cluster.report("olvi-1", server.now))).encode()

    assert (await server.report("olvi-1", slowly()))[0] == 401


async def test_the_list_says_how_each_node_stands(server):
    await gpudibs(server.settings_file, "node", "add", "olvi-10")
    await server.wait(days=2)
    await server.report("olvi-2")
    first, *rest = (await gpudibs(server.settings_file, "node", "list")).out.splitlines()
    assert (first.startswith("olvi-1    8 GPUs  silent since "), " 09:00 C" in first) == (True, True)
    assert rest == ["olvi-2    8 GPUs  reporting", "olvi-10   0 GPUs  never reported"]
    await server.stop()
    assert "unknown while the server is stopped" in (await gpudibs(server.settings_file, "node", "list")).out


@pytest.mark.parametrize("words", [("list",), ("rotate", "olvi-1"), ("revoke", "olvi-1")])
async def test_only_adding_creates_a_database(tmp_path, words):
    (file := tmp_path / "gpudibs.toml").touch()
    status, _, err = await gpudibs(file, "node", *words)
    assert (status, "there is no database" in err, list(tmp_path.iterdir())) == (1, True, [file])


async def test_the_control_port_needs_its_secret(server, tmp_path):
    port = json.loads((tmp_path / "gpudibs.db.control").read_text())["port"]
    for headers in ({}, {"Authorization": f"Bearer {server.tokens['olvi-1']}"}):
        url = f"http://127.0.0.1:{port}/operations/RevokeToken"
        async with server.http.post(url, json={"name": "olvi-1"}, headers=headers) as response:
            assert response.status == 401

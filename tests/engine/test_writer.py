import asyncio
import json
from dataclasses import asdict, replace

import pytest

from bot.chat.call import Ask
from bot.core.slurm.tracking import set_agents_apart
from bot.core.state import Turn
from bot.engine.engine import Source
from bot.engine.nodes import BadNodeName
from gpudibs_agent.report import DriveReport, HomeReport
from tests.support.clusters import Login, like_the_real_one


async def test_nobody_is_told_booked_for_something_unsaved(server, teams):
    await server.send(teams.dm(server.alice, "mine"))
    server.fill_the_disk()
    for activity in (teams.dm(server.alice, "reserve 4 gpus 6h"), teams.dm(server.bob, "reserve 4 gpus 6h")):
        (answer,) = await server.send(activity)
        assert ("couldn't save" in answer.text, server.reservations) == (True, [])
    server.cluster.start("job", "alice", "olvi-1", [0], server.now)
    assert (await server.report("olvi-1"))[0] == 503
    server.fill_the_disk(False)
    await server.send(teams.dm(server.alice, "reserve 4 gpus 6h"))
    assert [reservation.key for reservation in server.reservations] == ["R1"]


async def test_what_fell_due_while_nothing_could_be_saved_happens_afterwards(server, teams):
    await server.run("alice", "olvi-1", range(5))
    server.fill_the_disk()
    with pytest.raises(Exception, match="cannot save"):
        await server.wait(minutes=3)
    server.fill_the_disk(False)
    await server.wait(seconds=5)
    assert "using 5 GPUs" in (await teams.next()).text


async def test_a_caller_that_goes_away_leaves_disk_and_memory_alike(server):
    asking = asyncio.create_task(server.engine.ask(Ask(server.alice.entra_id, "reserve 4 gpus 6h"), Source({})))
    for _ in range(3):
        await asyncio.sleep(0)
    asking.cancel()
    await server.engine.catch_up()
    await server.settle()
    assert server.reservations == server.engine.store.every_reservation() != []


def test_every_record_comes_back_from_the_database_as_it_was(make_lab):
    lab = make_lab(slurm={"login1": {}}, url="https://gpudibs.example.edu")
    login = Login(lab, like_the_real_one())
    login.slurm.start("bob", gpu01=2, gpu02=1)
    login.report()
    lab.bob.says("/watch 2 nodes 4 a100 80gb preemptible"), lab.bob.says("/calendar")
    for text in ("/assign guest carol", "/exempt backup", '/maintenance olvi-2 gpus 6-7 fri 9am-1pm for "fans"'):
        lab.admin.says(text)
    lab.alice.runs("olvi-1", range(8), busy=False)
    lab.stop(lab.bob.runs("olvi-2", [0]))
    lab.run("visitor", "olvi-2", range(5))
    for text in ("/reserve 1 gpu 3h olvi-2 for né", "/reserve 6 gpus until 6pm", "/reserve 2 gpus 5h after 6pm"):
        lab.carol.says(text)
    lab.dave.says("/reserve 4 gpus 6h olvi-1 tue 9am")
    lab.erin.says("/reserve 4 gpus 6h olvi-1 after tue 6am by tue 2pm")
    for text in ("/object R3 demo", "/watch 4 gpus", "/reserve 2 gpus 5m olvi-2", "/resize R6 1", "/extend R6 1h"):
        lab.bob.says(text)
    lab.call("asmith", "link", lab.alice.says("/link").view.blocks[0].text.split()[-1])
    lab.erin.dibs("run", "1h", node="olvi-2", run="a" * 32)
    drive = DriveReport("/home", True, 95, 5, (HomeReport("bob", 50),))
    lab.report("olvi-1", replace(lab.sandbox.cluster.report("olvi-1", lab.now), doubts=("Slow.",), drives=(drive,)))
    lab.wait("4m")
    login.report()
    state, mail = lab.engine.store.load()
    set_agents_apart(Turn(lab.engine.policy, state, lab.now))  # they share the nodes' table
    state.slurm_agents.put(replace(state.slurm_agents["login1"], unknown_since=None))
    live = lab.engine.state.named() | lab.engine.mail.named()
    for name, table in (state.named() | mail.named()).items():
        if name not in ("links", "codes", "addresses", "clusters"):
            assert {row.key: row for row in table} == {row.key: row for row in live[name]} != {}, name
    lab.ignore_unread()


@pytest.mark.parametrize("name", ["", "2080", "sun", "r1", "a b", "gpu/1", "x" * 64, "OLVI1"])
def test_a_node_name_must_be_new_and_possible_to_type(lab, name):
    with pytest.raises(BadNodeName):
        lab.do(lab.engine.add_node(name))


def test_a_node_that_has_never_reported_is_neither_free_nor_news(lab):
    lab.do(lab.engine.add_node(" Puma.cs "))
    lab.wait("1d")
    assert lab.free("puma.cs") == (None, None)
    assert "no working GPUs" in lab.alice.says("/reserve 1 gpu 1h puma.cs").text


@pytest.mark.parametrize("odd", ["\0", "\ud83c"])
async def test_odd_characters_from_outside_harm_nothing(server, teams, odd):
    report = asdict(server.cluster.report("olvi-2", server.now)) | {"problem": f"a{odd}b", "gpus": []}
    statuses = [
        (await teams.deliver(teams.dm(server.alice, f"reserve 1 gpu 1h olvi-1 for a{odd}b")))[0],
        (await server.report("olvi-2", json.dumps(report)))[0],
    ]
    assert statuses == [200, 204]
    await server.run(f"x{odd}y", "olvi-1", [5])
    await server.settle()
    stored = server.engine.store.load()[0]
    assert [(n.problem, n.holdings) for n in stored.nodes_in_order()] == [
        (n.problem, n.holdings) for n in server.engine.state.nodes_in_order()
    ]
    assert list(stored.reservations) == server.reservations

"""Teams fails for an hour in each way that it can, or passes commands on twice, late or out of order."""

from dataclasses import asdict, replace
from json import dumps

import aiohttp
import pytest

from bot.engine.calls import answer_call
from bot.teams import connector
from gpudibs_agent.calls import Call
from gpudibs_agent.report import DriveReport, HomeReport, ProcessReport
from tests.faults.process import FULL
from tests.support.activities import sent

OUTAGES = [403, 429, 500, 502, 503, 504, None, "hang"] if FULL else [403, 502]


@pytest.mark.parametrize("how", OUTAGES)
async def test_after_an_hour_each_hears_once_what_is_still_true(living, teams, how, monkeypatch):
    alice, bob, carol, ada = living.alice, living.bob, living.carol, living.ada
    (card,) = await living.send(teams.post(carol, "/reserve 2 gpus 6h olvi-2 tomorrow 9am"))
    if how == "hang":
        monkeypatch.setattr(connector, "TIMEOUT", aiohttp.ClientTimeout(total=0.003))
        teams.hang("*")
    else:
        teams.fail(how, times=None, retry_after=90 if how == 429 else None)
    await living.run("alice", "olvi-1", range(5))
    passing = await living.run("bob", "olvi-2", range(5))
    for text in ("reserve 1 gpu 1h tomorrow 3pm", "cancel R2", "move R1 tomorrow 10am", "resize R1 3", "free"):
        assert (await teams.deliver(teams.dm(carol, text)))[0] == 200
    await living.live(10)
    living.cluster.stop(passing)
    await living.live(50)
    assert len(teams.posted) == 1

    monkeypatch.undo()
    teams.heal(drop_held=True)
    await living.live(3)
    await living.settle()
    assert living.titles(alice) == ["You're using 5 GPUs, and your limit is 4"]
    assert living.titles(bob) == living.titles(ada) == []
    late = [message.text for message in teams.posted if message.conversation == carol.dm_id]
    assert [("I couldn't deliver it sooner" in text, "Booked" in text) for text in late] == [(True, False)] * 3
    assert (card.text.startswith("R1 · 3 GPUs"), card.edits, len(teams.posted)) == (True, 1, 5)

    await living.live(26)
    assert len(living.titles(alice)) == 1  # her half hour runs from the delivery
    await living.live(8)
    await living.settle()
    assert (living.titles(alice)[1].startswith("Reminder"), living.titles(ada)) == (True, [])


async def test_a_reminder_counts_from_the_delivery_when_one_conversation_is_held_up(server, teams):
    teams.fail(429, conversation=server.alice.dm_id, retry_after=3 * 3600)
    await server.run("alice", "olvi-1", range(5))
    await server.wait(minutes=2)
    await server.timer.next_wait()
    await server.wait(hours=2)
    await server.wait(hours=2)
    await server.timer.sit_out()
    for length, told in (
        ({}, 1),
        ({"minutes": 119}, 1),
        ({"minutes": 1}, 2),
        ({"minutes": 119}, 2),
        ({"minutes": 1}, 3),
    ):
        await server.wait(**length)
        await server.settle()
        assert len(teams.posted) == told


async def test_an_edit_that_meets_a_server_error_is_made_later(server, teams):
    (card,) = await server.send(teams.post(server.alice, "/reserve 4 gpus 6h"))
    teams.fail(500, method="PUT")
    await teams.deliver(teams.dm(server.alice, "cancel"))
    await server.timer.sit_out()
    await teams.until(lambda: "Cancelled" in card.text)


@pytest.mark.parametrize("lasts", [True, False])
async def test_news_of_faults_leftovers_and_drives_is_sent_late_only_if_it_still_holds(server, teams, lasts):
    well = server.cluster.report("olvi-1", server.now)
    dead = ProcessReport(4242, "bob", 2500, 0, True, False, False, "uid", dead=True)
    gpus = replace(well.gpus[0], problem="GPU is lost"), replace(well.gpus[1], processes=(dead,)), *well.gpus[2:]
    home = DriveReport("/home", True, 95_000, 5_000, (HomeReport("carol", 50_000),))
    teams.fail(503, method="POST", times=None)
    await server.report("olvi-1", dumps(asdict(replace(well, gpus=gpus, drives=(home,)))))
    await server.wait(minutes=60)
    assert {m.kind for m in server.engine.mail.messages} == {"node_trouble", "leftover", "drive_full", "large_home"}
    if not lasts:
        await server.report("olvi-1", dumps(asdict(replace(well, drives=(replace(home, free_mib=95_000),)))))
    teams.heal()
    await server.timer.next_wait()
    while any(message.needs_attention for message in server.engine.mail.messages):
        server.timer.advance(60)
        await server.report("olvi-2")
    assert len(teams.posted) == 4 * lasts


async def test_many_jobs_that_finished_meanwhile_make_one_message(server, teams):
    teams.fail(503, method="POST", times=None)
    for number in range(6):
        await answer_call(server.engine, "olvi-1", Call("alice", "run", "10m", run=f"{number:032}", gpus=1))
        await answer_call(server.engine, "olvi-1", Call("alice", "finish", "", run=f"{number:032}", status=number // 5))
        await server.wait(minutes=10)
    teams.heal()
    while any(message.needs_attention for message in server.engine.mail.messages):
        server.timer.advance(60)
        await server.report("olvi-2")
    (message,) = teams.posted
    assert message.text.startswith("6 of your jobs ended")
    assert "failed with status 1" in message.text.split("\n")[2]


async def test_new_signing_keys_are_taken_up_and_the_old_ones_dropped(server, teams):
    await server.send(teams.dm(server.alice, "mine"))
    old = teams.token()
    server.timer.advance(60)
    teams.rotate_keys()
    teams.bot_tokens.clear()
    assert (await teams.deliver(teams.dm(server.alice, "reserve 1 gpu 1h tomorrow 9am")))[0] == 200
    assert (await teams.deliver(teams.dm(server.alice, "cancel"), old))[0] == 401
    while any(message.needs_attention for message in server.engine.mail.messages):
        server.timer.advance(2)
        await server.report("olvi-2")
    assert (len(server.reservations), len(teams.posted)) == (1, 3)


async def test_a_refusal_stands_when_the_command_comes_again_after_a_restart(server, teams):
    await server.send(teams.dm(server.alice, "reserve 4 gpus 6h olvi-1 tomorrow 9am"))
    await server.send(refused := teams.dm(server.bob, "reserve 4 gpus 6h olvi-1 tomorrow 9am"))
    await server.send(teams.dm(server.alice, "cancel"))
    await server.restart()
    assert (await server.send(refused), server.reservations) == ([], [])


async def test_a_command_that_comes_late_does_nothing_until_it_is_confirmed(server, teams):
    (answer,) = await server.send(late := sent(teams.dm(server.alice, "reserve 4 gpus 6h"), minutes=11))
    assert ("passed that on late" in answer.text, await server.send(late), server.reservations) == (True, [], [])
    await server.send(teams.click(server.alice, answer, "Do it now"))
    assert len(server.reservations) == 1


async def test_a_question_that_comes_late_is_just_answered(server, teams):
    (answer,) = await server.send(sent(teams.dm(server.alice, "free olvi-1"), minutes=11))
    assert "7 GPUs available" in answer.text


async def test_an_earlier_command_does_not_undo_a_later_one(server, teams):
    await server.send(sent(teams.dm(server.alice, "reserve 4 gpus 6h"), minutes=3))
    await server.send(sent(teams.dm(server.alice, "resize 3"), minutes=1))
    (answer,) = await server.send(sent(teams.dm(server.alice, "resize 1"), minutes=2))
    assert ("after a later command" in answer.text, server.reservations[0].gpus) == (True, 3)

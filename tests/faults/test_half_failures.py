"""One thing fails or comes out of order, and the rest must go on."""

import json
from dataclasses import asdict, replace
from datetime import timedelta

from bot.core.audit import Search
from tests.support.activities import sent


async def test_an_unreadable_roster_stops_no_clock_while_messages_arrive(living, teams):
    teams.fail(500, method="GET", times=None)
    await living.run("alice", "olvi-1", range(5))
    await living.live(130)
    assert [title.startswith("Reminder") for title in living.titles(living.alice)] == [False, True]


async def test_questions_are_answered_for_as_long_as_the_disk_is_full(living, teams):
    living.fill_the_disk()
    await living.live(3)
    answers = [(await living.send(teams.dm(living.alice, text)))[0].text for text in ("mine", "reserve 1 gpu 1h")]
    living.fill_the_disk(False)
    assert ("no reservations" in answers[0], "Booked" in answers[1], living.reservations) == (True, False, [])


async def test_a_later_question_does_not_hold_a_booking_back(server, teams):
    await server.send(sent(teams.dm(server.alice, "mine"), seconds=0))
    await server.send(sent(teams.dm(server.alice, "reserve 1 gpu 1h"), seconds=4))
    (entry,) = await server.engine.history.entries(Search(kinds=("command",)))
    assert (len(server.reservations), entry.topic) == (1, "R1")
    (answer,) = await server.send(sent(teams.dm(server.alice, "link"), minutes=11))
    assert "dibs link" in answer.text


async def test_a_straggler_from_before_an_agents_restart_is_left_out(server):
    def report(series, number):
        return json.dumps(asdict(replace(server.cluster.report("olvi-1", server.now), series=series, number=number)))

    job = await server.run("alice", "olvi-1", [0])
    await server.report("olvi-1", report("aa", 6))
    straggler = report("aa", 7)
    server.cluster.stop(job)
    await server.report("olvi-1", report("bb", 1))
    await server.report("olvi-1", straggler)
    assert [holding.left_at for holding in server.engine.state.nodes["olvi-1"].holdings] == [server.now]


async def test_a_clock_put_back_loses_no_waiting_news_of_a_fault(living, teams):
    well = living.cluster.report("olvi-1", living.now)
    faulty = json.dumps(asdict(replace(well, gpus=(replace(well.gpus[0], problem="GPU is lost"), *well.gpus[1:]))))

    async def go_on(steps):
        for _ in range(steps):
            living.now += timedelta(seconds=30)
            await living.report("olvi-1", faulty), await living.report("olvi-2"), await living.engine.note_uptime()
            living.timer.advance(30)
            await living.quiet()

    teams.fail(503, method="POST", times=None)
    await go_on(6)
    living.now -= timedelta(seconds=5)
    await go_on(2)
    teams.heal()
    await go_on(6)
    assert living.titles(living.ada) == ["olvi-1 needs a look"]

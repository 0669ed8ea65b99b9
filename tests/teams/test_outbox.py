"""Delivery, when Teams is slow, says no or is away."""

import pytest

from bot.teams.outbox import RESEND_AFTER
from tests.support.server import Server


async def breach(server, user="alice", node="olvi-1"):
    job = await server.run(user, node, range(5))
    await server.wait(minutes=2)
    return job


async def test_a_dm_opens_its_conversation_once_and_is_edited_when_the_breach_clears(server, teams):
    job = await breach(server)
    dm = await teams.next()
    await server.settle()
    await server.restart()
    server.cluster.stop(job)
    await server.report("olvi-1")
    await server.wait(minutes=1)
    await teams.until(lambda: "within the limit" in dm.text)
    await server.wait(hours=2)
    await breach(server)
    assert [dm.conversation, (await teams.next()).conversation] == [server.alice.dm_id] * 2
    assert sum(call.path.endswith("/conversations") for call in teams.calls) == 1


async def test_a_refused_dm_falls_back_to_a_message_that_only_they_see(server, teams):
    teams.block(server.alice)
    await breach(server)
    fallback = await teams.next()
    assert (fallback.conversation, fallback.targeted_to) == (teams.channel_id, server.alice.id)
    await server.run("alice", "olvi-1", [5])
    await teams.until(lambda: "using 6 GPUs" in fallback.text)


async def test_when_both_are_refused_the_admins_hear_and_the_channel_does_not(server, teams):
    teams.block(server.alice)
    teams.fail(403, conversation=teams.channel_id, times=None)
    await breach(server)
    await teams.next()
    await server.wait(hours=2)
    await server.settle()
    (notice,) = teams.posted
    assert (notice.conversation, "I can't reach Alice" in notice.text) == (server.ada.dm_id, True)


async def test_a_refused_announcement_is_tried_again(server, teams):
    teams.fail(500, conversation=teams.channel_id)
    await teams.deliver(teams.dm(server.alice, "reserve 4 gpus 6h"))
    await server.timer.sit_out()
    await server.settle()
    assert {message.conversation for message in teams.posted} == {server.alice.dm_id, teams.channel_id}


async def test_the_admins_hear_of_an_announcement_that_cannot_be_posted(server, teams):
    teams.fail(403, conversation=teams.channel_id, times=None)
    await teams.deliver(teams.dm(server.alice, "reserve 4 gpus 6h"))
    for _ in RESEND_AFTER:
        await server.timer.sit_out()
    await server.settle()
    assert (teams.posted[-1].conversation, "can't post in the channel" in teams.posted[-1].text) == (
        server.ada.dm_id,
        True,
    )


async def test_a_refused_edit_does_not_freeze_the_card(server, teams):
    (card,) = await server.send(teams.post(server.alice, "/reserve 4 gpus 6h"))
    teams.fail(400, method="PUT")
    await server.send(teams.dm(server.alice, "move 5pm"))
    await server.send(teams.dm(server.alice, "cancel"))
    assert ("Cancelled" in card.text, card.edits) == (True, 1)


async def test_a_refused_private_answer_comes_as_a_dm(server, teams):
    teams.fail(400, conversation=teams.channel_id)
    (answer,) = await server.send(teams.slash(server.alice, "mine"))
    assert answer.conversation == server.alice.dm_id


async def test_retry_after_is_honoured_by_that_conversation_alone(server, teams):
    teams.fail(429, conversation=teams.channel_id, retry_after=37)
    await teams.deliver(teams.post(server.alice, "/reserve 4 gpus 6h"))
    assert await server.timer.next_wait() == 37
    await teams.deliver(teams.slash(server.bob, "reserve 3 gpus 6h"))
    await teams.deliver(teams.dm(server.carol, "mine"))
    assert (await teams.next()).conversation == server.carol.dm_id
    assert sum(teams.channel_id in call.path for call in teams.calls) == 1
    server.timer.advance(37)
    await server.settle()
    assert len(teams.posted) == 4


async def test_a_hung_conversation_holds_up_no_other(server, teams):
    teams.hang(server.alice.dm_id)
    await teams.deliver(teams.dm(server.alice, "mine"))
    await teams.until(lambda: teams.hanging)
    await teams.deliver(teams.dm(server.bob, "mine"))
    assert (await teams.next()).conversation == server.bob.dm_id
    teams.heal()
    assert (await teams.next()).conversation == server.alice.dm_id


async def test_a_card_that_changes_on_its_way_is_brought_up_to_date(server, teams):
    teams.hang(teams.channel_id)
    await teams.deliver(teams.post(server.alice, "/reserve 4 gpus 6h"))
    await teams.until(lambda: teams.hanging)
    await teams.deliver(teams.dm(server.alice, "cancel"))
    teams.heal()
    await server.settle()
    (card,) = (message for message in teams.posted if message.conversation != server.alice.dm_id)
    assert ("Cancelled" in card.text, list(server.engine.mail.messages)) == (True, [])


async def test_a_committed_message_outlives_an_outage_and_a_restart(server, teams):
    teams.fail(503, method="POST", times=None)
    await teams.deliver(teams.post(server.alice, "/reserve 4 gpus 6h"))
    waits = [await server.timer.sit_out() for _ in range(9)]
    assert waits[0] <= 1 < waits[2] < 45 <= waits[-1] <= 60
    await server.stop()
    teams.heal()
    await server.start()
    await server.settle()
    assert [message.text.split("\n")[0] for message in teams.posted] == ["R1 · 4 GPUs on olvi-1"]


async def test_what_stopped_being_true_during_an_outage_is_never_sent(server, teams):
    teams.fail(503, method="POST", times=None)
    await teams.deliver(teams.dm(server.bob, "free"))
    job = await breach(server)
    server.cluster.stop(job)
    await server.report("olvi-1")
    await server.wait(hours=2)
    teams.heal()
    await server.timer.next_wait()
    server.timer.advance(60)
    await server.settle()
    assert (teams.posted, list(server.engine.mail.messages)) == ([], [])


async def test_a_breach_that_outlasts_an_outage_gives_one_message_not_two(server, teams):
    teams.fail(503, method="POST", times=None)
    await breach(server)
    await server.timer.next_wait()
    await server.wait(hours=2)
    teams.heal()
    server.timer.advance(60)
    await server.settle()
    assert [message.conversation for message in teams.posted] == [server.alice.dm_id]


@pytest.mark.parametrize("status", [500, 502, None])
async def test_a_send_that_may_have_arrived_is_repeated_only_so_often(server, teams, status):
    teams.fail(status, conversation=server.alice.dm_id, times=None)
    await breach(server)
    assert [await server.timer.sit_out() for _ in RESEND_AFTER] == pytest.approx(RESEND_AFTER)
    assert "I can't reach Alice" in (await teams.next()).text
    assert sum(server.alice.dm_id in call.path for call in teams.calls) == len(RESEND_AFTER) + 1


async def test_a_burst_keeps_to_the_rate_limit_and_its_order(tmp_path, teams):
    server = Server(tmp_path, teams, paced=True)
    await server.start()
    try:
        for _ in range(9):
            await teams.deliver(teams.post(server.alice, "/reserve 1 gpu 5h"))
        for sent, wait in ((7, 1.1), (8, 1.0)):
            assert await server.timer.next_wait() == pytest.approx(wait)
            assert len(teams.posted) == sent
            await server.timer.sit_out()
        await server.settle()
        assert [message.text.split()[0] for message in teams.posted] == [f"R{number}" for number in range(1, 10)]
    finally:
        await server.stop()


async def recover(server):
    server.teams.heal()
    server.timer.advance(3600)
    await server.settle()


async def test_news_of_nodes_and_reservations_also_lapses_during_an_outage(server, teams):
    teams.fail(503, method="POST", times=None)
    await teams.deliver(teams.dm(server.alice, "reserve 4 gpus 1h olvi-1 now"))
    await teams.deliver(teams.dm(server.carol, "reserve 1 gpu 1h tomorrow 9am"))
    await teams.deliver(teams.dm(server.ada, "move R2 tomorrow 2pm"))
    await teams.deliver(teams.dm(server.carol, "cancel"))
    jobs = [await server.run("bob", "olvi-1", range(4))]
    await server.wait(minutes=1)
    jobs.append(await server.run("alice", "olvi-1", range(4, 8)))
    await server.wait(minutes=10)
    assert "make_room" in {message.kind for message in server.engine.mail.messages}
    for job in jobs:
        server.cluster.stop(job)
    for _ in range(3):
        await server.report("olvi-1"), await server.report("olvi-2")
        await server.wait(days=2)
    await server.report("olvi-1")
    await recover(server)
    assert sorted(message.text.split()[0] for message in teams.posted) == ["R2", "olvi-2"]
    assert "R2 is cancelled." in [message.text.split("\n")[0] for message in teams.posted]


async def test_a_waiting_dm_is_held_after_a_start_until_its_node_reports(server, teams):
    teams.fail(503, method="POST", times=None)
    await breach(server)
    await server.stop()
    teams.heal()
    nodes, server.cluster.nodes = server.cluster.nodes, {}
    await server.start()
    await server.settle()
    assert teams.posted == []
    server.cluster.nodes = nodes
    await server.report("olvi-1")
    assert "using 5 GPUs" in (await teams.next()).text


async def test_a_waiting_dm_is_held_during_a_pause(server, teams):
    teams.fail(429, conversation=server.alice.dm_id, retry_after=30)
    await breach(server)
    await server.timer.next_wait()
    await teams.deliver(teams.dm(server.ada, "pause"))
    await recover(server)
    assert [message.conversation for message in teams.posted] == [server.ada.dm_id]
    assert server.alice.dm_id in {message.conversation for message in await server.send(teams.dm(server.ada, "resume"))}

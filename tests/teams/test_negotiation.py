"""Objections and claims over HTTP: threads, mentions, and what follows when a DM is late or lost."""

from datetime import timedelta

import pytest

CLAIM = "reserve 4 gpus 6h olvi-1 after tue 6am by tue 2pm"


def statuses(server):
    return [reservation.status for reservation in server.reservations]


def to(member, messages):
    (message,) = (message for message in messages if message.conversation == member.dm_id)
    return message


@pytest.mark.parametrize("booked_in", ["post", "dm"])
async def test_an_objection_mentions_the_owner_under_their_card(server, teams, booked_in):
    sent = await server.send(getattr(teams, booked_in)(server.alice, "/reserve 4 gpus 6h"))
    (card,) = (message for message in sent if message.conversation.startswith(teams.channel_id))
    sent = await server.send(teams.dm(server.bob, "object R1 demo"))
    (mention,) = (message for message in sent if message.conversation.startswith(teams.channel_id))
    assert mention.conversation == (
        card.conversation if booked_in == "post" else f"{teams.channel_id};messageid={card.id}"
    )
    assert [entity["mentioned"]["id"] for entity in mention.card["msteams"]["entities"]] == [server.alice.id]
    assert "Alice to answer" in card.text
    answer = to(server.bob, await server.send(teams.click(server.alice, to(server.alice, sent), "Shrink to 2 GPUs")))
    assert ("2 GPUs" in answer.text, "Changed it" in card.text) == (True, True)


async def test_a_claim_is_accepted_from_its_dm(server, teams):
    await server.send(teams.post(server.alice, "/reserve 4 gpus 6h olvi-1 tue 9am"))
    dm = to(server.alice, await server.send(teams.dm(server.bob, CLAIM)))
    accept = teams.click(server.alice, dm, "Accept")
    sent = await server.send(accept)
    assert ("now starts later" in to(server.alice, sent).text, "is booked" in to(server.bob, sent).text) == (True, True)
    again = to(server.alice, await server.send(accept | {"id": "another click"}))
    assert ("has changed" in again.text, "is settled" in again.text) == (True, True)


async def test_silence_counts_from_when_the_dm_arrives(server, teams):
    await server.send(teams.post(server.alice, "/reserve 4 gpus 6h olvi-1 tue 9am"))
    teams.fail(503, conversation=server.alice.dm_id, times=None)
    await teams.deliver(teams.dm(server.bob, CLAIM))
    await server.timer.next_wait()
    await server.wait(hours=5)
    teams.heal()
    server.timer.advance(3600)
    await server.settle()
    assert "by Mon 16:00" in to(server.alice, teams.posted).text
    await server.wait(minutes=119)
    assert statuses(server) == ["scheduled", "pending"]
    await server.wait(minutes=1)
    assert statuses(server) == ["scheduled", "scheduled"]


async def test_someone_who_cannot_be_reached_never_consents(server, teams):
    await server.send(teams.post(server.alice, "/reserve 4 gpus 6h olvi-1 tue 9am"))
    teams.block(server.alice)
    teams.fail(403, conversation=teams.channel_id, times=None)
    await teams.deliver(teams.dm(server.bob, CLAIM))
    await server.until(lambda: server.reservations[1].claim.moves[0].silence.since)
    await server.wait(hours=2)
    await teams.until(lambda: any("Please decide on Bob's R2" in message.text for message in teams.posted))
    assert statuses(server) == ["scheduled", "pending"]


async def test_a_no_show_is_not_released_before_the_warning_has_arrived(server, teams):
    await server.send(teams.post(server.alice, "/reserve 4 gpus 6h now"))
    teams.fail(503, conversation=server.alice.dm_id, times=None)
    await server.wait(minutes=30)
    await server.wait(hours=3)
    assert statuses(server) == ["active"]


async def test_a_watcher_is_not_told_late_of_gpus_that_have_gone_and_keeps_watching(server, teams):
    await server.send(teams.post(server.bob, "/reserve 4 gpus 6h olvi-1 now"))
    await server.send(teams.post(server.alice, "/watch 4 gpus olvi-1"))
    teams.fail(503, conversation=server.alice.dm_id, times=None)
    await teams.deliver(teams.dm(server.bob, "release"))
    await server.timer.next_wait()
    await teams.deliver(teams.dm(server.carol, "reserve 4 gpus 6h olvi-1 now"))
    teams.heal()
    server.timer.advance(3600)
    await server.settle()
    assert not [message for message in teams.posted if message.conversation == server.alice.dm_id]
    assert "are available" in to(server.alice, await server.send(teams.dm(server.carol, "release"))).text


async def test_the_server_records_when_it_was_last_up(server, teams):
    await server.send(teams.post(server.alice, "/reserve 4 gpus 6h olvi-1 tue 9am"))
    await server.send(teams.dm(server.bob, CLAIM))
    await server.wait(hours=1)
    await server.stop()
    server.now += timedelta(hours=6)
    await server.start()
    await server.wait(minutes=59)
    assert statuses(server) == ["scheduled", "pending"]
    await server.wait(minutes=1)
    assert statuses(server) == ["scheduled", "scheduled"]

"""Commands and clicks, over HTTP, from the fake Teams."""

import asyncio
import json

import pytest

from tests.support.lab import moment


@pytest.mark.parametrize(
    ("way", "text"),
    [("post", "/free olvi-2"), ("mention", "free&nbsp;olvi-2"), ("slash", "free olvi-2"), ("dm", "Free olvi2.")],
)
async def test_a_command_is_answered_where_it_was_asked(server, teams, way, text):
    activity = getattr(teams, way)(server.alice, text)
    (answer,) = await server.send(activity)
    assert answer.conversation == activity["conversation"]["id"]
    assert answer.targeted_to == (server.alice.id if way == "slash" else None)
    assert answer.activity["summary"] == "olvi-2: 7 GPUs available"


async def test_chatter_is_neither_answered_nor_stored(server, teams, tmp_path, caplog):
    for text in ("reserve 4 gpus 6h, says nobody", "/data is full, says nobody"):
        assert await server.send(teams.post(server.alice, text)) == []
    assert not any(b"says nobody" in file.read_bytes() for file in await asyncio.to_thread(list, tmp_path.iterdir()))
    assert "says nobody" not in caplog.text


async def test_a_booking_in_the_channel_is_one_card_that_mentions_its_owner(server, teams):
    post = teams.post(server.alice, "/reserve 4 gpus 6h")
    (card,) = await server.send(post)
    assert (card.conversation, card.targeted_to) == (post["conversation"]["id"], None)
    (mention,) = card.card["msteams"]["entities"]
    assert (mention["mentioned"]["id"], mention["text"] in card.text) == (server.alice.id, True)


@pytest.mark.parametrize("way", ["slash", "dm"])
async def test_a_private_booking_is_still_announced(server, teams, way):
    sent = await server.send(getattr(teams, way)(server.alice, "reserve 4 gpus 6h"))
    public = [m for m in sent if m.conversation == teams.channel_id and not m.targeted_to]
    assert (len(sent), [m.text.split("\n")[0] for m in public]) == (2, ["R1 · 4 GPUs on olvi-1"])


async def test_someone_in_another_zone_is_read_and_answered_in_it(server, teams):
    post = teams.post(server.alice, "/reserve 4 gpus 2h at 9pm") | {"localTimezone": "Europe/Oslo"}
    texts = "\n".join(message.text for message in await server.send(post))
    assert server.reservations[0].slot.start == moment("14:00")
    assert ("21:00–23:00 CET" in texts, "14:00–16:00 CST" in texts) == (True, True)


@pytest.mark.parametrize("zone", ["Mars/Olympus", "../../etc/passwd", "America", ""])
async def test_a_zone_that_does_not_exist_gives_way_to_the_clusters(server, teams, zone):
    await server.send(teams.post(server.alice, "/reserve 4 gpus 2h at 2pm") | {"localTimezone": zone})
    assert server.reservations[0].slot.start == moment("14:00")


async def test_a_button_edits_the_card_in_place_for_its_owner_only(server, teams):
    (card,) = await server.send(teams.post(server.alice, "/reserve 4 gpus 6h"))
    (no,) = await server.send(teams.click(server.bob, card, "Cancel"))
    assert (no.targeted_to, "/object R1" in no.text) == (server.bob.id, True)
    assert ("Only they or an admin" in server.response["value"], card.edits) == (True, 0)
    assert await server.send(teams.click(server.alice, card, "Cancel")) == []
    assert (server.response["value"], card.edits) == ("R1 is cancelled.", 1)
    assert "Cancelled by Alice" in card.text


async def test_an_old_client_can_press_buttons_too(server, teams):
    (card,) = await server.send(teams.post(server.alice, "/reserve 4 gpus 6h"))
    (answer,) = await server.send(teams.submit(server.alice, card, "Cancel"))
    assert (answer.text, answer.targeted_to, server.reservations) == ("R1 is cancelled.", server.alice.id, [])


async def test_a_buttons_input_is_part_of_its_command(server, teams):
    sent = await server.send(teams.post(server.alice, "/reserve 6 gpus 6h"))
    (request,) = (message for message in sent if message.conversation == server.ada.dm_id)
    assert '"id": "reply Deny"' in json.dumps(request.card)
    click = teams.click(server.ada, request, "Send")
    click["value"]["action"]["data"]["reply Deny"] = "Too many"
    (dm,) = await server.send(click)
    assert (dm.conversation, "Too many" in dm.text) == (server.alice.dm_id, True)


async def test_a_redelivered_post_books_once_even_across_a_restart(server, teams):
    post = teams.post(server.alice, "/reserve 1 gpu 6h")
    await asyncio.gather(*(teams.deliver(post) for _ in range(5)))
    await server.settle()
    await server.restart()
    assert await server.send(post) == []
    assert (len(server.reservations), len(teams.posted)) == (1, 1)


async def test_an_edited_post_books_nothing_and_says_so_once(server, teams):
    post = teams.post(server.alice, "/reserve 1 gpu 6h")
    await server.send(post)
    (answer,) = await server.send(teams.edit(post, "/reserve 2 gpus 6h"))
    assert await server.send(teams.edit(post, "/reserve 3 gpus 6h")) == []
    assert ("don't read edits" in answer.text, [r.gpus for r in server.reservations]) == (True, [1])


async def test_a_second_click_on_any_offer_of_a_card_books_nothing(server, teams):
    (no,) = await server.send(teams.dm(server.alice, "reserve 1 gpu 6h at 8"))
    await asyncio.gather(*(teams.deliver(teams.click(server.alice, no, "1 gpu 6h at 8pm")) for _ in range(3)))
    await server.settle()
    await server.restart()
    await server.send(teams.click(server.alice, no, "1 gpu 6h at 8am"))
    assert ("already booked R1" in server.response["value"], len(server.reservations)) == (True, 1)


async def test_of_many_who_race_for_the_last_slot_one_gets_it(server, teams):
    racers = [teams.add_member(f"Racer{i}") for i in range(12)]
    await server.send(teams.joined(racers[0]))
    await asyncio.gather(*(teams.deliver(teams.post(r, "/reserve 4 gpus 2h olvi-1 at 2pm")) for r in racers))
    assert len(server.reservations) == 1


async def test_a_mention_is_matched_by_id_and_others_stay_in_the_text(server, teams):
    activity = teams.mention(server.alice, "reserve 4 gpus 6h for <at>Bob</at>")
    del activity["entities"][0]["text"]
    activity["entities"].append({"type": "mention", "mentioned": {"id": server.bob.id, "name": "Bob"}})
    activity["entities"].append({"type": "somethingNew", "with": ["unknown", "fields"]})
    await server.send(activity)
    assert server.reservations[0].request.note == "Bob"


async def test_a_message_that_has_only_html_is_read(server, teams):
    activity = teams.mention(server.alice, "free olvi-1")
    del activity["text"]
    (answer,) = await server.send(activity)
    assert "olvi-1: 7 GPUs" in answer.text


async def test_quoted_and_forwarded_commands_are_not_run(server, teams):
    quote = teams.post(server.alice, "/reserve 4 gpus 6h")
    quote["attachments"][0]["content"] = "<blockquote><p>/reserve 4 gpus 6h</p></blockquote><p></p>"
    forward = teams.dm(server.alice, "/reserve 4 gpus 6h")
    forward["attachments"] = [{"contentType": "forwardedMessageReference", "content": "{}"}]
    assert await server.send(quote) + await server.send(forward) == []
    (answer,) = await server.send(teams.post(server.alice, '<quoted messageId="1"/> /mine'))
    assert "no reservations" in answer.text


@pytest.mark.parametrize("personal", [False, True])
async def test_an_installation_is_greeted_once(server, teams, personal):
    first, second = teams.installed(server.alice, personal)
    (welcome,) = await server.send(first) + await server.send(second)
    (answer,) = await server.send(teams.click(server.alice, welcome, "What's free?"))
    assert "14 GPUs available" in answer.text


async def test_an_unlinked_person_who_reserves_is_told_how_to_link(server, teams):
    guest = teams.add_member("Gus", guest=True)
    await server.send(teams.joined(guest))
    sent = await server.send(teams.post(guest, "/reserve 4 gpus 6h"))
    assert "/link" in sent[-1].text + sent[0].text


async def test_a_flood_gets_one_refusal_and_then_silence_for_a_minute(server, teams):
    for _ in range(30):
        await server.send(teams.dm(server.alice, "mine"))
    (refusal,) = await server.send(teams.dm(server.alice, "reserve 4 gpus 6h"))
    assert "more than 30 commands" in refusal.text
    assert await server.send(teams.dm(server.alice, "mine")) == []
    assert len(await server.send(teams.dm(server.bob, "mine"))) == 1
    await server.wait(minutes=1)
    assert (len(await server.send(teams.dm(server.alice, "mine"))), server.reservations) == (1, [])


async def test_a_command_that_is_too_long_is_refused_and_long_chatter_is_ignored(server, teams):
    (refusal,) = await server.send(teams.post(server.alice, "/reserve 1 gpu 1h for " + "x" * 50_000))
    assert "may have 1,000" in refusal.text
    assert await server.send(teams.post(server.alice, "<at" * 30_000)) == []


async def test_a_post_that_only_looks_like_a_command_gets_no_public_reply(server, teams):
    (answer,) = await server.send(teams.post(server.alice, "/projects is full again"))
    assert answer.targeted_to == server.alice.id


async def test_broken_html_is_just_text(server, teams):
    activity = teams.dm(server.alice, "") | {"attachments": [{"contentType": "text/html", "content": "<![ x"}]}
    assert "I don't know the command" in (await server.send(activity))[0].text

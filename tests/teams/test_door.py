"""Who is served."""

import json

import pytest

from bot.faults import MAX_BODY_BYTES
from bot.teams.roster import PAUSE_BETWEEN_READS, TRUSTED_FOR
from tests.support.server import Server

OTHER = "99999999-9999-9999-9999-999999999999"


async def status_of(server, activity, token=None):
    status, body = await server.teams.deliver(activity, token)
    await server.settle()
    assert (server.reservations, server.teams.posted) == ([], [])
    return status, body and body["error"]


@pytest.fixture
def post(server, teams):
    return teams.post(server.alice, "/reserve 4 gpus 6h")


async def test_a_bad_token_or_reply_address_is_refused(server, teams, post):
    assert (await status_of(server, post, ""))[0] == 401
    assert (await status_of(server, post, teams.token(aud=OTHER)))[0] == 401
    assert (await status_of(server, post | {"serviceUrl": teams.url + "/elsewhere/"}))[0] == 401


@pytest.mark.parametrize(
    "change",
    [
        lambda post: post["conversation"].update(tenantId=OTHER),
        lambda post: post["channelData"].update(tenant={"id": OTHER}),
        lambda post: (post["conversation"].pop("tenantId"), post["channelData"].pop("tenant")),
        lambda post: post.update(channelId="webchat"),
    ],
)
async def test_another_tenant_or_service_is_refused(server, post, change):
    change(post)
    assert (await status_of(server, post))[0] == 403


async def test_the_bot_is_silent_in_other_teams_and_group_chats(server, teams, post):
    post["channelData"]["team"]["id"] = "19:other@thread.tacv2"
    group = teams.dm(server.alice, "/free")
    group["conversation"]["conversationType"] = "groupChat"
    assert [await status_of(server, post), await status_of(server, group)] == [(200, None)] * 2


async def test_an_answer_in_a_shared_channel_is_private(server, teams):
    post = teams.post(server.alice, "/free")
    post["channelData"]["channel"]["type"] = "shared"
    assert (await server.send(post))[0].targeted_to == server.alice.id


async def test_a_stranger_learns_nothing_and_cannot_make_the_bot_reread_the_roster(server, teams):
    stranger = teams.add_member("Sam")
    teams.remove_member(stranger)
    calls = len(teams.calls)
    sent = [message for _ in range(5) for message in await server.send(teams.dm(stranger, "/free"))]
    assert [message.text for message in sent] == ["Sorry, I only work for members of the lab's team."]
    assert not [call for call in teams.calls[calls:] if "pagedMembers" in call.path]


async def test_a_display_name_makes_nobody_an_admin(server, teams):
    activity = teams.dm(server.bob, "/pause")
    activity["from"]["name"] = "Ada"
    (answer,) = await server.send(activity)
    assert ("Only an admin" in answer.text, server.engine.state.lab.paused) == (True, False)


async def test_a_new_member_is_found_on_the_last_page_of_the_roster(server, teams):
    newcomer = teams.add_member("Nina")
    server.timer.advance(PAUSE_BETWEEN_READS)
    (answer,) = await server.send(teams.dm(newcomer, "/mine"))
    assert "Your Unix account: nina" in answer.text


async def test_whoever_leaves_is_out_at_once_even_if_the_roster_cannot_be_read(server, teams):
    (card,) = await server.send(teams.post(server.bob, "/reserve 4 gpus 6h"))
    teams.fail(500, method="GET", times=None)
    await server.send(teams.left(server.bob))
    assert (await teams.deliver(teams.click(server.bob, card, "Cancel")))[0] == 503
    assert len(await server.send(teams.dm(server.alice, "/free"))) == len(server.reservations) == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda post: b"{not json", "line 1 column"),
        (lambda post: b"[]", "should be an object"),
        (lambda post: b'{"value":' + b"[" * 5000, "recursion limit"),
        (lambda post: post | {"from": None}, "from: "),
        (lambda post: post | {"conversation": {}}, "conversation.id: Field required"),
        (lambda post: post | {"channelData": "text"}, "channelData"),
        (lambda post: post | {"entities": 7}, "entities"),
        (lambda post: post | {"from": "alice"}, "from"),
        (lambda post: post | {"text": ["/free"]}, "text"),
    ],
)
async def test_a_malformed_activity_is_refused_with_its_cause(server, post, change, cause):
    status, error = await status_of(server, change(post))
    assert (status, cause in error) == (400, True), error


async def test_an_oversized_activity_is_refused(server, post):
    body = json.dumps(post | {"padding": "x" * MAX_BODY_BYTES}).encode()
    assert (await status_of(server, body))[0] == 413


@pytest.mark.parametrize("kind", ["typing", "messageReaction", "messageDelete", "event", "somethingNew"])
async def test_other_kinds_of_activity_are_accepted_and_ignored(server, post, kind):
    assert await status_of(server, post | {"type": kind}) == (200, None)


async def test_without_credentials_agents_report_and_activities_are_refused(tmp_path, teams, caplog):
    server = Server(tmp_path, teams)
    await server.start(secret="")
    try:
        assert await server.report("olvi-1") == (204, "")
        assert await status_of(server, teams.post(server.alice, "/free")) == (503, "Teams is not connected")
        assert ("Teams is not connected" in caplog.text, teams.calls) == (True, [])
    finally:
        await server.stop()


async def test_the_log_says_why_activities_are_turned_away_but_not_each_time(server, teams, post, caplog):
    post["channelData"]["team"]["id"] = "19:other@thread.tacv2"
    for _ in range(3):
        await teams.deliver(post)
        await teams.deliver(post, teams.token(aud=OTHER))
    assert (caplog.text.count("19:other@thread.tacv2"), caplog.text.count("Audience")) == (1, 1)


async def test_a_roster_that_has_been_unreadable_for_a_day_vouches_for_nobody(server, teams, post):
    teams.fail(403, method="GET", times=None)
    server.timer.advance(TRUSTED_FOR)
    assert (await status_of(server, post))[0] == 503


async def test_the_roster_honours_retry_after(server, teams):
    stranger = teams.add_member("Sam")
    teams.fail(429, method="GET", retry_after=600)
    server.timer.advance(PAUSE_BETWEEN_READS)
    for _ in range(3):
        assert (await teams.deliver(teams.dm(stranger, "mine")))[0] == 503
        await teams.deliver(teams.joined(stranger))
    server.timer.advance(600)
    assert "no reservations" in (await server.send(teams.dm(stranger, "mine")))[0].text

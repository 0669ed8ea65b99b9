import asyncio
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import aiohttp
import pytest

from bot.teams import connector as connector_module
from bot.teams.answers import LONGEST_RETRY_AFTER, Gone, MaybeSent, NotNow, Refused
from bot.teams.connector import BotToken, Connector, Member
from tests.support.fake_teams import CARD, TOKEN_PATH, FakeTeams

HELLO = {"type": "message", "text": "hello"}
GOODBYE = {"type": "message", "text": "goodbye"}


@pytest.fixture
async def session():
    async with aiohttp.ClientSession() as session:
        yield session


@pytest.fixture
def clock():
    return SimpleNamespace(now=0.0)


@pytest.fixture
def connector(teams, session, clock):
    return Connector(session, BotToken(session, teams.settings, teams.secret, lambda: clock.now))


@pytest.fixture
def alice(teams):
    return teams.add_member("Alice")


def say_hello(teams, connector):
    return connector.send(teams.service_url, teams.channel_id, HELLO)


def token_fetches(teams):
    return sum(call.path == TOKEN_PATH for call in teams.calls)


def idempotent_calls(teams, connector, member):
    yield connector.update(teams.service_url, teams.channel_id, "1", HELLO)
    yield connector.open_dm(teams.service_url, teams.bot_id, member.id, teams.tenant_id)
    yield connector.roster(teams.service_url, teams.team_id)


@pytest.mark.parametrize("slash", ["", "/"])
async def test_a_message_is_sent_and_edited(teams, connector, slash):
    service_url, thread = teams.service_url.rstrip("/") + slash, f"{teams.channel_id};messageid=17"
    activity_id = await connector.send(service_url, thread, HELLO)
    posted = await teams.next()
    assert (posted.id, posted.conversation, posted.text, posted.targeted_to) == (activity_id, thread, "hello", None)
    await connector.update(service_url, thread, activity_id, GOODBYE)
    assert (posted.text, posted.edits) == ("goodbye", 1)


async def test_a_targeted_message_is_edited_without_its_recipient(teams, connector, alice):
    recipient = {"recipient": {"id": alice.id}}
    activity_id = await connector.send(teams.service_url, teams.channel_id, HELLO | recipient, targeted=True)
    edit = GOODBYE | recipient
    await connector.update(teams.service_url, teams.channel_id, activity_id, edit, targeted=True)
    posted = await teams.next()
    assert (posted.targeted_to, posted.activity) == (alice.id, GOODBYE)
    assert edit == GOODBYE | recipient


async def test_an_id_cannot_reach_beyond_its_part_of_the_path(teams, connector):
    conversation = "a:1/../x?y=1#z %41+é"
    await connector.send(teams.service_url, conversation, HELLO)
    assert (await teams.next()).conversation == conversation
    assert teams.last_request.raw_path.endswith("/a%3A1%2F..%2Fx%3Fy%3D1%23z%20%2541%2B%C3%A9/activities")


@pytest.mark.parametrize("body", ["", "<html>", [], {}, {"id": 7}, {"id": ""}])
async def test_a_send_that_returns_no_id_still_worked(teams, connector, body):
    teams.fail(202, body=body)
    assert await say_hello(teams, connector) is None


async def test_a_dm_is_opened_for_members_only(teams, connector, alice):
    assert await connector.open_dm(teams.service_url, teams.bot_id, alice.id, teams.tenant_id) == alice.dm_id
    teams.remove_member(alice)
    with pytest.raises(Refused, match="403 BotNotInConversationRoster"):
        await connector.open_dm(teams.service_url, teams.bot_id, alice.id, teams.tenant_id)


async def test_a_dm_with_no_id_is_refused(teams, connector, alice):
    teams.fail(201, body={})
    with pytest.raises(Refused, match="no id"):
        await connector.open_dm(teams.service_url, teams.bot_id, alice.id, teams.tenant_id)


async def test_a_blocked_dm_names_the_nested_code(teams, connector, alice):
    teams.block(alice)
    with pytest.raises(Refused, match=r"^HTTP 403 209 MessageWritesBlocked$"):
        await connector.send(teams.service_url, alice.dm_id, HELLO)
    assert await say_hello(teams, connector)


@pytest.mark.parametrize(
    ("activity", "cause"),
    [
        (HELLO | {"attachments": [{"contentType": CARD, "content": {}}]}, "400 BadArgument"),
        (HELLO | {"text": "x" * 60_000}, "413 MessageSizeTooBig"),
    ],
)
async def test_a_bad_message_is_refused(teams, connector, activity, cause):
    with pytest.raises(Refused, match=cause):
        await connector.send(teams.service_url, teams.channel_id, activity)


@pytest.mark.parametrize(
    ("status", "on_send", "on_other_calls"),
    [
        *((status, NotNow, NotNow) for status in (401, 412, 429, 503)),
        *((status, MaybeSent, NotNow) for status in (502, 504, None)),
        (404, Gone, Gone),
        *((status, Refused, Refused) for status in (400, 403, 413, 501)),
        (500, MaybeSent, MaybeSent),
    ],
)
async def test_each_failure_says_whether_to_try_again(teams, connector, alice, status, on_send, on_other_calls):
    teams.fail(status, times=None)
    cause = f"HTTP {status} Injected" if status else "no answer"
    with pytest.raises(on_send, match=cause):
        await say_hello(teams, connector)
    assert [call.status for call in teams.calls if call.path != TOKEN_PATH] == [status]
    for call in idempotent_calls(teams, connector, alice):
        with pytest.raises(on_other_calls, match=cause):
            await call


@pytest.mark.parametrize(
    "body", ["", "<html>", [], {"error": None}, {"error": {"code": "two\nlines"}}, {"message": "[1]"}, {"message": 5}]
)
async def test_an_odd_error_body_leaves_just_the_status(teams, connector, body):
    teams.fail(403, body=body)
    with pytest.raises(Refused, match=r"^HTTP 403$"):
        await say_hello(teams, connector)


async def test_a_redirect_is_not_followed(teams, connector):
    teams.fail(307, headers={"Location": f"{teams.service_url}v3/conversations/{teams.team_id}/activities"})
    with pytest.raises(Refused, match="307"):
        await say_hello(teams, connector)
    assert teams.posted == []


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("7", 7),
        ("0.5", 0.5),
        ("0", 0),
        ("9" * 400, LONGEST_RETRY_AFTER),
        ("Fri, 01 Jan 2027 12:00:30 GMT", 30),
        ("Fri Jan  1 12:00:30 2027", 30),
        ("Fri, 01 Jan 2027 11:00:00 GMT", 0),
        *((junk, None) for junk in (None, "", "soon", "-3", "nan", "inf", "Fri, 41 Jan 2027 12:00:30 GMT")),
    ],
)
async def test_retry_after(teams, connector, header, seconds):
    teams.fail(429, retry_after=header, headers={"Date": "Fri, 01 Jan 2027 12:00:00 GMT"})
    with pytest.raises(NotNow) as caught:
        await say_hello(teams, connector)
    assert caught.value.retry_after == seconds


async def test_a_retry_date_is_read_on_our_clock_when_the_server_gives_no_time(teams, connector):
    teams.fail(503, retry_after=format_datetime(datetime.now(UTC) + timedelta(hours=1)), headers={"Date": ""})
    with pytest.raises(NotNow) as caught:
        await say_hello(teams, connector)
    assert caught.value.retry_after == pytest.approx(3600, abs=30)


async def test_a_timeout_leaves_only_a_send_in_doubt(teams, connector, monkeypatch):
    activity_id = await say_hello(teams, connector)
    monkeypatch.setattr(connector_module, "TIMEOUT", aiohttp.ClientTimeout(total=0.05))
    teams.hang(teams.channel_id)
    with pytest.raises(MaybeSent, match="Timeout"):
        await say_hello(teams, connector)
    with pytest.raises(NotNow, match="Timeout"):
        await connector.update(teams.service_url, teams.channel_id, activity_id, GOODBYE)


async def test_a_send_that_timed_out_waiting_for_a_connection_was_not_sent(teams, monkeypatch):
    teams.requires_token = False
    teams.hang(teams.channel_id)
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=1)) as session:
        connector = Connector(session, None)
        first = asyncio.create_task(say_hello(teams, connector))
        await teams.until(lambda: teams.hanging)
        monkeypatch.setattr(connector_module, "TIMEOUT", aiohttp.ClientTimeout(total=5, connect=0.01))
        with pytest.raises(NotNow, match="could not connect"):
            await say_hello(teams, connector)
        teams.heal()
        assert [await first] == [posted.id for posted in teams.posted]


async def test_a_send_to_a_server_that_is_down_was_not_sent(session):
    async with FakeTeams() as stopped:
        token = BotToken(session, stopped.settings, stopped.secret)
    with pytest.raises(NotNow, match="could not connect"):
        await say_hello(stopped, Connector(session, None))
    with pytest.raises(NotNow, match="could not get the bot's token"):
        await say_hello(stopped, Connector(session, token))


@pytest.mark.parametrize("service_url", ["", "teams", "http://", "http://[", "ftp://127.0.0.1/", "http://127.0.0.1:x/"])
async def test_a_malformed_service_url_is_refused(teams, connector, service_url):
    with pytest.raises(Refused, match="malformed"):
        await connector.send(service_url, teams.channel_id, HELLO)


async def test_without_a_token_no_authorization_is_sent(teams, session):
    with pytest.raises(NotNow, match="401"):
        await say_hello(teams, Connector(session, None))
    assert "Authorization" not in teams.last_request.headers


async def test_one_token_serves_every_call_until_shortly_before_it_expires(teams, connector, clock):
    await asyncio.gather(*(say_hello(teams, connector) for _ in range(10)))
    clock.now = 3600 - connector_module.RENEW_EARLY - 1
    await say_hello(teams, connector)
    assert token_fetches(teams) == 1
    clock.now += 1
    await say_hello(teams, connector)
    assert token_fetches(teams) == 2


async def test_a_rejected_token_is_replaced_once(teams, connector, alice):
    await say_hello(teams, connector)
    teams.hang(alice.dm_id)
    slow = asyncio.create_task(connector.send(teams.service_url, alice.dm_id, HELLO))
    await teams.until(lambda: teams.hanging)
    teams.bot_tokens.clear()
    with pytest.raises(NotNow, match="401"):
        await say_hello(teams, connector)
    assert await say_hello(teams, connector)
    teams.heal()
    with pytest.raises(NotNow, match="401"):
        await slow
    assert await say_hello(teams, connector)
    assert token_fetches(teams) == 2


@pytest.mark.parametrize(
    ("status", "body"), [(500, None), (None, None), (200, "<html>"), (200, {"access_token": "a\nb", "expires_in": 60})]
)
async def test_concurrent_callers_share_a_failed_token_fetch(teams, connector, status, body):
    teams.fail(status, path=TOKEN_PATH, body=body)
    failures = await asyncio.gather(*(say_hello(teams, connector) for _ in range(5)), return_exceptions=True)
    assert [type(failure) for failure in failures] == [NotNow] * 5
    assert len(teams.calls) == 1
    assert await say_hello(teams, connector)


async def test_a_silent_sign_in_service_leaves_no_send_in_doubt(teams, connector, monkeypatch):
    monkeypatch.setattr(connector_module, "TIMEOUT", aiohttp.ClientTimeout(total=0.02))
    teams.hang(TOKEN_PATH)
    with pytest.raises(NotNow, match="token: Timeout"):
        await say_hello(teams, connector)


async def test_a_wrong_secret_is_named_but_not_quoted(teams, session):
    with pytest.raises(NotNow) as caught:
        await BotToken(session, teams.settings, "hunter2").get()
    assert str(caught.value) == "could not get the bot's token: HTTP 401 invalid_client AADSTS7000215"


async def test_the_roster_is_read_to_its_last_page(teams, connector):
    people = [teams.add_member(name, guest=name == "Eve") for name in ("Alice", "Bob", "Carol", "Dan", "Eve")]
    assert await connector.roster(teams.service_url, teams.team_id) == [
        Member(person.id, person.entra_id, person.name, person.sign_in, person.guest) for person in people
    ]
    assert sum(call.method == "GET" for call in teams.calls) == 3


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"objectId": "AB"}, Member("29:1", "ab", "Al", None, False)),
        ({"aadObjectId": None, "objectId": "ab"}, Member("29:1", "ab", "Al", None, False)),
        ({"aadObjectId": "ab", "email": "al@lab.example"}, Member("29:1", "ab", "Al", None, False)),
        ({"aadObjectId": "ab", "tenantId": FakeTeams.tenant_id.upper()}, Member("29:1", "ab", "Al", None, False)),
        ({"aadObjectId": "ab", "tenantId": "elsewhere"}, Member("29:1", "ab", "Al", None, True)),
        ({"aadObjectId": "ab", "userRole": "Anonymous"}, Member("29:1", "ab", "Al", None, True)),
        ({"aadObjectId": "ab", "userPrincipalName": "al#EXT#@x"}, Member("29:1", "ab", "Al", "al#EXT#@x", True)),
        ({"aadObjectId": "ab", "userPrincipalName": "al@x", "name": None}, Member("29:1", "ab", "al@x", "al@x", False)),
        ({}, None),
    ],
)
async def test_roster_entries(teams, connector, entry, expected):
    teams.fail(200, body={"members": [{"id": "29:1", "name": "Al"} | entry], "continuationToken": None})
    assert await connector.roster(teams.service_url, teams.team_id) == ([expected] if expected else [])


@pytest.mark.parametrize(
    ("status", "body", "failure"),
    [
        (429, None, NotNow),
        (200, "<html>", Refused),
        (200, {"members": None}, Refused),
        (200, {"members": [{}]}, Refused),
    ],
)
async def test_a_bad_second_page_yields_no_roster(teams, connector, alice, status, body, failure):
    teams.fail(200, body={"members": [teams.roster_entry(alice)], "continuationToken": "1"})
    teams.fail(status, body=body)
    with pytest.raises(failure):
        await connector.roster(teams.service_url, teams.team_id)


@pytest.mark.parametrize(("tokens", "pages_read"), [("abababab", 3), ("abcdefgh", 5)])
async def test_endless_roster_pages_are_given_up(teams, connector, monkeypatch, tokens, pages_read):
    monkeypatch.setattr(connector_module, "MOST_ROSTER_PAGES", 5)
    for token in tokens:
        teams.fail(200, body={"members": [], "continuationToken": token})
    with pytest.raises(Refused, match="never end"):
        await connector.roster(teams.service_url, teams.team_id)
    assert sum(call.method == "GET" for call in teams.calls) == pages_read

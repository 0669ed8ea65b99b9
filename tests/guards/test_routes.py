"""Input that is too large, too deep, too slow or too frequent, on every route."""

import asyncio
import json

import pytest

from bot import faults
from bot.web import calls, reports
from bot.web.rates import Gate
from gpudibs_agent import options, relay
from tests.guards.doors import bad_bodies, largest_report


def posts(guarded):
    return [door for door in guarded.doors.values() if door.method == "POST"]


async def test_a_bad_body_is_refused_with_its_cause(guarded):
    for door in posts(guarded):
        for name, body, headers, statuses in bad_bodies():
            status, answer = await guarded.knock(door, body, **headers)
            assert (status in statuses, 10 < len(json.loads(answer)["error"]) < 200) == (True, True), (door.url, name)
    assert await guarded.still_answers()


async def test_no_body_is_waited_for_without_a_credential_or_a_use_for_it(guarded):
    for door in guarded.doors.values():
        strangers = [(door._replace(token="x"), 401)] if door.token else []
        for who, status in strangers + ([(door, 200)] if door.method == "GET" else []):
            assert await who.status_of(who.head("Content-Length: 99999999999")) == status, who.url


async def test_a_body_that_never_ends_is_given_up_and_holds_nobody_up(guarded, monkeypatch):
    monkeypatch.setattr(faults, "BODY_WITHIN_SECONDS", 0.3)
    endings = "Content-Length: 100", "Transfer-Encoding: chunked"
    slow = asyncio.gather(*(door.status_of(door.head(end) + b"1") for door in posts(guarded) for end in endings))
    assert (await guarded.still_answers(), await guarded.report("olvi-1")) == (True, (204, ""))
    assert set(await slow) == {408}


async def test_too_many_or_too_long_headers_are_refused(guarded):
    for door in guarded.doors.values():
        for lines in [f"X-{n}: y" for n in range(70)], ["X: " + "y" * 9000]:
            assert await door.status_of(door.head(*lines)) == 400


async def test_a_node_has_only_a_few_reports_under_way(guarded):
    door = guarded.doors["/api/report"]
    held = [await door.open(door.head("Content-Length: 9", "Expect: 100-continue")) for _ in range(8)]
    for reader, _ in held:
        await reader.readline()
    status, cause = await guarded.report("olvi-1")
    assert (status, "8 at once" in cause, await guarded.report("olvi-2")) == (429, True, (204, ""))
    for _, writer in held:
        writer.close()


async def test_one_persons_pages_are_limited_for_a_minute_whichever_link_they_use(guarded):
    page, feed = (guarded.doors[name + "{rest:.*}"] for name in ("/dashboard", "/calendar"))
    cheap = page._replace(url=page.url + "?page=x")
    tabs = await asyncio.gather(*(guarded.knock(page) for _ in range(30)))
    assert {status for status, _ in tabs} == {200}
    assert {(await guarded.knock(cheap))[0] for _ in range(570)} == {400}
    for door in page, feed:
        status, cause = await guarded.knock(door)
        assert (status, "600 a minute" in cause) == (429, True)
    assert (await guarded.knock(page._replace(url=await guarded.link(guarded.bob, "/dashboard"))))[0] == 200
    await guarded.wait(minutes=1)
    assert (await guarded.knock(page))[0] == 200


async def test_each_of_a_thousand_senders_has_its_own_rate_and_a_clock_set_back_blocks_none(guarded):
    gate = Gate(guarded.engine.clock, "reports", per_minute=2, at_once=1)
    for node in [*range(1000), *range(1000)]:
        with gate.admit(str(node)):
            pass
    with pytest.raises(faults.TurnedAway, match="2 a minute"), gate.admit("7"):
        pass
    await guarded.wait(hours=-1)
    with gate.admit("7"):
        pass


def test_the_limits_leave_room_for_the_fastest_agent():
    assert reports.LIMITS.per_minute >= 2 * 60 / options._SHORTEST_INTERVAL
    assert calls.LIMITS.per_minute >= 10 * relay.MAX_CALLS_A_MINUTE


async def test_link_codes_cannot_be_guessed_at_speed(guarded):
    async def refusals(accounts):
        answers = await asyncio.gather(*(guarded.call(account, "link", "WRONG") for account in accounts))
        return sum("Too many wrong codes" in answer["text"] for answer in answers)

    assert await refusals(["mallory"] * 15) == 5
    assert await refusals(f"guest{number}" for number in range(95)) == 5
    await guarded.wait(minutes=1)
    await guarded.send(guarded.teams.dm(guarded.bob, "/link"))
    (offer,) = guarded.engine.state.codes
    assert (await guarded.call("rsmith", "link", offer.code))["kind"] == "linked"


async def test_a_flood_of_edits_is_answered_only_up_to_the_limit(guarded, teams):
    for _ in range(35):
        await guarded.send(teams.edit(teams.dm(guarded.bob, "/free"), "/mine"))
    assert len(teams.posted) == guarded.engine.policy.commands_per_minute


async def test_the_largest_report_is_taken(guarded):
    assert await guarded.report("olvi-1", largest_report(accounts=4)) == (204, "")
    assert len(guarded.engine.state.nodes["olvi-1"].holdings) == 64 * 4


async def test_holdings_cannot_pile_up(guarded, monkeypatch):
    monkeypatch.setattr(reports, "MAX_HOLDINGS", 4)

    async def report_of(*accounts):
        guarded.cluster.jobs.clear()
        for account in accounts:
            guarded.cluster.start(account, account, "olvi-1", [0], guarded.now)
        return (await guarded.report("olvi-1"))[0]

    assert [await report_of(*accounts) for accounts in ("abcde", "abcd", "efgh", "ijkl", "m")] == [
        400,
        204,
        204,
        204,
        400,
    ]
    await guarded.wait(minutes=1)
    assert await report_of("m") == 204

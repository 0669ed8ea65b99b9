import icalendar

from tests.support.lab import moment


async def events(get, url):
    calendar = icalendar.Calendar.from_ical((await get(url)).words)
    assert calendar.subcomponents
    return {str(event["uid"]): (str(event["summary"]), event.start, event.end) for event in calendar.events}


async def test_the_feed_follows_its_owners_moves_and_cancellations(site, get):
    answer = await site.says("alice", "/calendar")
    url = answer.data["url"]
    assert answer.private and url in answer.view.as_text().split("\n")
    assert await events(get, url) == {}

    await site.says("alice", '/reserve 2 gpus 2h olvi-1 at 3pm for "naïve; a, b END:VEVENT"')
    await site.says("bob", "/reserve 1 gpu 1h")
    ((uid, booked),) = (await events(get, url)).items()
    assert booked == ("R1 · 2 GPUs on olvi-1 · naïve; a, b END:VEVENT", moment("15:00"), moment("17:00"))
    await site.says("alice", "/move R1 4pm")
    assert await events(get, url) == {uid: (booked[0], moment("16:00"), moment("18:00"))}
    await site.says("alice", "/cancel R1")
    assert await events(get, url) == {}


async def test_the_recent_past_stays_for_a_month(site, get):
    url = (await site.says("alice", "/calendar")).data["url"]
    await site.says("alice", "/reserve 1 gpu 20m")
    await site.at("2027-02-09T09:00-06:00")
    assert [event[1:] for event in (await events(get, url)).values()] == [(moment("09:00"), moment("09:20"))]
    await site.at("2027-02-11T09:00-06:00")
    assert await events(get, url) == {}


async def test_the_address_stays_the_same_until_it_is_revoked(site, get):
    old = (await site.says("alice", "/calendar")).data["url"]
    assert (await site.says("alice", "/calendar please")).data["url"] == old
    assert (await site.says("alice", "/calendar revok")).kind == "refused"
    assert "no calendar feed" in (await site.says("bob", "/calendar revoke")).view.title
    await get(old)
    await site.says("alice", "/Calendar REVOKE.")
    await get(old, 403)
    await get((await site.says("alice", "/calendar")).data["url"])
    await get(old, 403)

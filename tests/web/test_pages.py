"""What the pages say. test_browser.py has how they behave."""

import csv
import html
import re
from dataclasses import replace

import pytest

from bot.cli.simulation import Hardware
from bot.core.model import Person
from tests.support.pages import site as open_site


def words(markup):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", markup)).split())


def tiles(page):
    return [words(tile) for tile in re.findall(r'<li class="tile .*?</li>', page.words, re.S)]


def bars(page, kind):
    """Each one's title, and its left and width in percent."""
    found = re.findall(rf'<svg x="(\S+)%" width="(\S+)%"[^>]* class="{kind}[^>]*><title>(.*?)<', page.words)
    return [(title, float(left), float(width)) for left, width, title in found]


async def test_now_names_the_state_of_every_gpu(site, get):
    await site.says("alice", "/reserve 2 gpus 2h olvi-1 now")
    await site.run("alice", "olvi-1", [0], mib=30720)
    await site.run(None, "olvi-1", [2], mib=2048, busy=False)
    await site.run("bob", "olvi-2", [0])
    await site.says("admin", "/maintenance olvi-1 gpu 4 until 1pm")
    report = site.sandbox.cluster.report("olvi-1", site.sandbox.now())
    gpus = tuple(replace(gpu, problem="GPU is lost") if gpu.index == 3 else gpu for gpu in report.gpus)
    await site.engine.report("olvi-1", replace(report, gpus=gpus), steady=True)
    await site.sandbox.set_reporting("olvi-2", False)
    await site.at("09:05")
    page = await get(await site.link("bob"))
    idle = "Memory 0/40 GiB Load 0%"
    assert tiles(page) == [
        f"GPU 0 ● alice for 5m R1 until Mon 11:00 Memory 30/40 GiB Load {gpus[0].load_percent}%",
        f"GPU 1 ◐ Reserved for alice R1 until Mon 11:00 {idle}",
        "GPU 2 ● Owner unknown for 5m not computing Memory 2.0/40 GiB Load 0%",
        "GPU 3 ✕ Faulty GPU is lost",
        "GPU 4 ⊘ Maintenance until Mon 13:00",
        f"GPU 5 ○ Idle {idle}",
        f"GPU 6 ○ Idle {idle}",
        f"GPU 7 ◌ Spare for short jobs {idle}",
        *(f"GPU {index} ? Unknown" for index in range(8)),
    ]
    assert "unknown since Mon 09:00 CST" in page.words


async def test_the_week_names_finished_jobs_only_to_their_owner_and_admins(site, get):
    job = await site.run("bob", "olvi-1", [0, 1])
    await site.run("carol", "olvi-1", [5])
    await site.at("12:00")
    await site.sandbox.stop_job(job)
    await site.at("14:00")
    for viewer, name in (("alice", "In use"), ("bob", "bob"), ("admin", "bob")):
        for view in ("week", "week?day=2027-01-11"):
            page = await get(await site.link(viewer, view))
            assert sorted(title for title, *_ in bars(page, "ran")) == [
                f"{name} · GPUs 0, 1 · Mon 11 Jan 09:00–12:00 CST",
                "carol · GPU 5 · Mon 11 Jan 09:00–14:00 CST",
            ]
            assert ("bob" in page.words) == (viewer != "alice")


async def test_the_week_shows_resizes_maintenance_and_a_deadline_in_the_next_one(site, get):
    await site.says("alice", "/reserve 4 gpus 6h olvi-1 now")
    await site.run("alice", "olvi-1", [0])
    await site.says("bob", "/reserve 1 gpu 2h olvi-2 after fri 9am by 2027-01-19 12:00")
    await site.says("admin", "/maintenance olvi-2 from sun 12:00")
    await site.at("12:00")
    await site.says("alice", "/resize R1 1")
    day = await get(await site.link("carol", "week?day=2027-01-11"))
    assert [place for _, *place in bars(day, "booked")] == [[37.5, 12.5], [50, 12.5]]
    following = await get(await site.link("carol", "week?of=2027-01-20"))
    assert bars(following, "booked") == []
    assert "Deadline of R2: Tue 19 Jan 12:00 CST" in following.words
    assert "Sun 17 Jan 12:00 CST until further notice" in following.words


@pytest.mark.parametrize(("sunday", "hours"), [("2027-03-14", 23), ("2027-11-07", 25)])
async def test_a_clock_change_keeps_bars_and_hours_in_their_places(tmp_path, get, sunday, hours):
    async with open_site(tmp_path, f"{sunday}T00:00-06:00") as site:
        await site.says("alice", f"/reserve 4 gpus 1h olvi-1 {sunday} 12:00")
        await site.sandbox.jump_to(start := site.engine.state.reservations["R1"].slot.start)
        job = await site.run("alice", "olvi-1", range(4))
        await site.sandbox.jump_to(start.replace(hour=start.hour + 1))
        await site.sandbox.stop_job(job)
        week, history = [await get(await site.link("alice", page)) for page in ("week", "history")]
    ((_, left, width),) = bars(week, "booked")
    assert (left, width) == pytest.approx((100 - 1200 / (144 + hours), 100 / (144 + hours)), abs=0.01)
    assert re.search(r"12:00 (– ){6}25 13:00", words(history.words))


async def test_history_and_its_csv_are_ones_own_except_for_admins(site, get):
    await site.sandbox.join([Person("bob", '=cmd|"x";@Zoë', "", "bob@lab.example")])
    await site.says("alice", "/reserve 2 gpus 2h olvi-1 now")
    await site.run("alice", "olvi-1", [0])
    await site.run("bob", "olvi-2", [0, 1])
    await site.at("12:00")
    own, everyones = [words((await get(await site.link(who, "history"))).words) for who in ("alice", "admin")]
    assert "You reserved 4.0 GPU-hours You used 3.0 GPU-hours Reservations used 50%" in own and "Zoë" not in own
    assert "19% across the lab" in everyones and "Zoë 0 6.0 – alice 4.0 3.0 50%" in everyones

    own, everyones = [(await get(await site.link(who, "usage.csv"))).words for who in ("alice", "admin")]
    alices = ["2027-01-11", "alice", "", "4.00", "3.00", "2.00"]
    bobs = ["2027-01-11", "'=cmd|\"x\"; '@Zoë", "bob@lab.example", "0.00", "6.00", "0.00"]
    assert own.startswith("\ufeffdate,person,") and own.endswith("\r\n")
    assert list(csv.reader(own.splitlines()))[1:] == [alices]
    assert list(csv.reader(everyones.splitlines()))[1:] == [bobs, alices]


@pytest.mark.parametrize("query", ["", "?days=1", "?days=90", "?days=365", "?from=2020-01-01&to=2020-02-01"])
async def test_history_says_when_there_is_none(site, get, query):
    assert "No node reported in this period" in (await get(await site.link("alice", f"history{query}"))).words


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        ("week?of=soon", "must be a date"),
        ("week?day=9999-12-31", "must be in the years"),
        ("now?page=-1", "must be a number"),
        ("history?days=²", "must be a number"),
        ("history?from=2027-02-01&to=2027-01-01", "ends before it begins"),
        ("usage.csv?days=9999", "up to 732 days"),
    ],
)
async def test_a_bad_query_is_named(site, get, page, cause):
    assert cause in (await get(await site.link("alice", page), 400)).words


@pytest.mark.parametrize("page", ["now", "week"])
async def test_many_nodes_come_in_pages_and_can_be_searched(tmp_path, get, page):
    async with open_site(tmp_path, hardware={f"gpu-{number}": Hardware(2) for number in range(1, 24)}) as site:

        async def shown(query):
            return re.findall(r"<h2>gpu-(\d+)", (await get(await site.link("alice", page + query))).words)

        assert await shown("") == [str(number) for number in range(1, 11)]
        assert await shown("?page=3") == await shown("?page=99") == ["21", "22", "23"]
        assert await shown("?node=+GPU22") == ["22"]
        assert await shown("?node=tpu") == []


async def test_the_week_does_not_pass_off_unknown_or_forgotten_time_as_idle(site, get):
    await site.at("12:00")
    await site.sandbox.set_reporting("olvi-2", False)
    await site.at("18:00")
    assert bars(await get(await site.link("alice", "week?day=2027-01-11")), "blank") == [("Unknown", 50, 25)]
    assert bars(await get(await site.link("alice", "week?of=2026-11-01")), "blank") == [("Not kept", 0, 100)] * 2

from datetime import date

import pytest

from bot.chat.periods import read_period
from bot.chat.text import Misread

TODAY = date(2027, 3, 10)  # a Wednesday


@pytest.mark.parametrize(
    ("texts", "first", "last"),
    [
        (["", "30d", "30 Days.", "last 30 days", "for the past thirty days", "month", "1mo"], "2027-02-09", None),
        (["7d", "week", "a week", "past week", "1w", "over the last 7 days please", "7-day"], "2027-03-04", None),
        (["today", "1d", "day"], "2027-03-10", None),
        (["yesterday"], "2027-03-09", "2027-03-09"),
        (["this week"], "2027-03-08", None),
        (["last week"], "2027-03-01", "2027-03-07"),
        (["this month", "March", "mar 2027"], "2027-03-01", None),
        (["last month", "previous month", "in Feb"], "2027-02-01", "2027-02-28"),
        (["december"], "2026-12-01", "2026-12-31"),
        (["year", "1y", "365d"], "2026-03-11", None),
        (["this year"], "2027-01-01", None),
        (["last year", "2026"], "2026-01-01", "2026-12-31"),
    ],
)
def test_periods_as_people_type_them(texts, first, last):
    for text in texts:
        assert tuple(map(str, read_period(text, TODAY, "/usage"))) == (first, last or str(TODAY)), text


@pytest.mark.parametrize("text", ["0d", "999999999y", "6h", "3m", "30", "-3d", "1.5d", "next week", "may 2030", "bob"])
def test_any_other_period_is_refused_with_one_that_works(text):
    with pytest.raises(Misread) as refusal:
        read_period(text, TODAY, "/usage")
    assert refusal.value.fixes
    for fix in refusal.value.fixes:
        read_period(fix.removeprefix("/usage"), TODAY, "/usage")


@pytest.fixture
def used(lab):
    lab.alice.says("/reserve 4 gpus 5h olvi-1 now")
    jobs = lab.alice.runs("olvi-1", [0, 1]), lab.alice.runs("olvi-2", [0]), lab.bob.runs("olvi-2", [1, 2, 3, 4])
    lab.wait("5h")
    for job in jobs:
        lab.stop(job)
    lab.wait("1d")
    lab.ignore_unread()
    yield lab
    lab.ignore_unread()


def test_people_see_their_own_use_in_private(used):
    used.alice.says("/usage 7d")
    assert used.alice.reads("usage").text.splitlines() == [
        "Your use, Wed 6 Jan – Tue 12 Jan",
        "Used: 15 GPU-hours, 5 of them unreserved",
        "Reserved: 20 GPU-hours, 10 of them used (50%)",
        "Days are in America/Chicago. Time in which a node was not reporting is left out. "
        "My records begin on Mon 11 Jan.",
    ]
    assert "You reserved and used no GPUs" in used.alice.says("/usage today").text


def test_the_shell_gets_figures(used):
    amounts = {"reserved": 20, "used": 15, "used_reserved": 10}
    days = [{"day": "2027-01-11", **amounts}]
    assert used.alice.dibs("say", "usage week").data == {
        "first": "2027-01-06",
        "last": "2027-01-12",
        "days": days,
        **amounts,
    }


def test_only_an_admin_in_chat_sees_everyones(used):
    everyones = used.admin.presses(used.admin.says("/usage this week"), "Everyone's").text
    assert "bob: used 20\nalice: used 15 · reserved 20, 50% used" in everyones
    for refusal in (used.alice.says("/usage all 7d"), used.admin.dibs("say", "usage everyone 7d")):
        assert (refusal.kind, refusal.commands) == ("refused", ["/usage 7d"])
    assert used.alice.says("/usage @bob").kind == "refused"


def test_the_dashboard_is_offered_if_there_is_one(make_lab):
    for settings, commands in (({}, []), ({"url": "https://gpus.example.edu"}, ["/dashboard"])):
        lab = make_lab(**settings)
        lab.alice.says("/usage")
        assert lab.alice.reads("usage").commands == commands

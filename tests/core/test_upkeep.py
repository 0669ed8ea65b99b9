"""No-shows, half-used reservations, and the last half hour."""

import pytest


@pytest.fixture
def started(lab):
    """Alice has 4 GPUs of olvi-1 from 09:00 to 19:00."""
    lab.alice.says("/reserve 4 gpus 10h olvi-1 now")
    lab.alice.reads("starting")


def test_a_no_show_is_asked_and_then_released(lab, started):
    lab.alice.runs("olvi-2", [0])
    lab.at("09:45")
    assert "release it at Mon 10:00" in lab.alice.reads("unused", at="09:30").text
    lab.restart()
    lab.at("12:00")
    again = lab.alice.reads("released", at="10:00")
    assert (lab.slot("R1"), "Released: unused" in lab.channel[0].text) == ("olvi-1 mon 09:00 to mon 10:00", True)
    assert lab.alice.presses(again, "Reserve again").kind == "booked"


def test_any_use_starts_the_count_afresh(lab, started):
    lab.at("09:50")
    warning = lab.alice.reads("unused")
    job = lab.alice.runs("olvi-1", [7], busy=False)
    assert "in use again" in warning.text
    lab.at("10:10")
    lab.stop(job)
    lab.at("11:00")
    lab.alice.reads("unused", at="10:40")


def test_a_snooze_puts_the_release_off_for_four_hours(lab, started):
    lab.at("09:40")
    assert "13:40" in lab.alice.says("/snooze").text
    assert lab.bob.says("/snooze R1").kind == "refused"
    lab.at("15:00")
    lab.alice.reads("unused"), lab.alice.reads("released", at="13:40")


def test_the_night_does_not_count(make_lab):
    lab = make_lab("21:45")
    lab.alice.says("/reserve 1 gpu 1d now")
    lab.alice.reads("starting")
    lab.at("tue 09:00")
    lab.alice.reads("unused", at="tue 08:15"), lab.alice.reads("released", at="tue 08:45")


@pytest.mark.parametrize("doubt", ["unknown owner", "blocked", "stale", "bot down"])
def test_the_count_stops_while_it_may_not_be_the_owners_doing(lab, started, doubt):
    lab.at("09:09")
    if doubt == "stale":
        lab.reporting("olvi-1", False)
    lab.at("09:10")
    if doubt == "bot down":
        lab.restart(down_for="3h")
    elif doubt == "stale":
        lab.at("12:10")
        lab.reporting("olvi-1", True)
    else:
        job = lab.run(None, "olvi-1", [7]) if doubt == "unknown owner" else lab.bob.runs("olvi-1", range(5))
        lab.at("12:10")
        lab.stop(job)
    lab.at("12:35")
    lab.alice.reads("unused", at="12:30")
    lab.ignore_unread()


def test_an_unlinked_owner_is_never_a_no_show(make_lab):
    lab = make_lab(accounts={"alice": "bob"})
    lab.alice.says("/reserve 1 gpu 4h")
    lab.alice.reads("starting")
    lab.at("12:59")
    assert lab.status("R1") == "active"


@pytest.mark.parametrize(
    ("gpus", "busy", "size"), [([0, 1], True, 2), (range(4), [True, True, True, False], 3), (range(4), False, 1)]
)
def test_a_half_used_reservation_is_asked_about_once(lab, started, gpus, busy, size):
    lab.alice.runs("olvi-1", gpus, busy=busy)
    lab.at("18:00")
    asked = lab.alice.reads("underused", at="11:00")
    assert lab.reservations()["R1"].gpus == 4
    lab.alice.presses(asked, "Shrink")
    assert lab.reservations()["R1"].gpus == size


def test_the_end_is_announced_to_someone_still_at_work_and_again_once_extended(lab, started):
    lab.alice.runs("olvi-1", range(4))
    lab.at("18:40")
    ending = lab.alice.reads("ending", at="18:30")
    lab.alice.presses(ending, "Extend by 1h")
    assert ending.view.title == "R1 now runs until Mon 20:00 CST"
    lab.at("21:00")
    lab.alice.reads("ending", at="19:30")
    assert ending.view.title == "R1 now runs until Mon 20:00 CST"


def test_an_ending_says_who_follows(lab, started):
    lab.alice.runs("olvi-1", range(4))
    lab.bob.says("/reserve 4 gpus 1h olvi-1 at 7pm")
    lab.at("18:40")
    assert "bob: R2" in lab.alice.reads("ending").text


@pytest.mark.parametrize(("length", "works_for"), [("1h", "1h"), ("2h", "85m")])
def test_no_ending_for_a_short_reservation_or_a_finished_job(lab, length, works_for):
    lab.alice.says(f"/reserve 1 gpu {length}")
    lab.alice.reads("starting")
    job = lab.alice.runs("olvi-1", [0])
    lab.wait(works_for)
    lab.stop(job)
    lab.wait("20m")
    assert lab.unread() == []

"""Who hears that their job is in a reservation's way, and what its owner hears."""

import pytest


@pytest.fixture
def crowded(lab):
    """Alice has 4 GPUs of olvi-1 from noon, and since then Bob and Carol have taken 3 each. Returns Carol's job."""
    lab.alice.says("/reserve 4 gpus 6h olvi-1")
    lab.at("10:00")
    lab.bob.runs("olvi-1", range(3))
    lab.at("10:30")
    return lab.carol.runs("olvi-1", [3, 4, 5])


def arrive(lab, *jobs):
    for who, gpus in jobs:
        lab.run(who, "olvi-1", gpus)
        lab.wait("5m")


@pytest.mark.parametrize(("size", "told"), [(1, []), (2, ["dave"]), (3, ["carol", "dave"]), (4, ["carol", "dave"])])
def test_a_booking_over_running_jobs_warns_the_newest_and_no_more(lab, size, told):
    arrive(lab, ("bob", range(3)), ("carol", [3, 4]), ("dave", [5]))
    lab.alice.says(f"/reserve {size} gpus 6h olvi-1")
    assert [(who, kind) for who, kind, _ in lab.unread()] == [(who, "heads_up") for who in told]
    lab.ignore_unread()


def test_a_warning_is_not_repeated_and_is_taken_back(lab):
    arrive(lab, ("bob", range(4)))
    lab.alice.says("/reserve 4 gpus 6h olvi-1")
    warning = lab.bob.reads("heads_up")
    lab.carol.says("/reserve 4 gpus 6h olvi-1")
    lab.alice.says("/move R1 olvi-2")
    assert "no longer needs" in warning.text


def test_one_click_turns_a_running_job_into_a_reservation(lab):
    arrive(lab, ("bob", range(3)), ("carol", [3, 4, 5]))
    lab.bob.presses(lab.bob.says("/mine"), "Reserve olvi-1 for 6h")
    assert "DEVICES=0,1,2" in lab.bob.reads("starting").text
    lab.alice.says("/reserve 4 gpus 6h olvi-1 at 2pm")
    lab.carol.presses(lab.carol.reads("heads_up"), "Reserve mine")
    lab.carol.reads("starting")
    assert [lab.slot("R1"), lab.slot("R3")] == ["olvi-1 mon 09:10 to mon 15:10", "olvi-1 mon 09:10 to mon 14:00"]


def test_the_newest_job_is_asked_once_before_the_start_and_once_after(lab, crowded):
    lab.at("11:45")
    before = lab.carol.reads("make_room", at="11:30")
    assert "free 2 GPUs on olvi-1 by Mon 12:00" in before.text
    lab.restart()
    lab.at("15:00")
    lab.carol.reads("make_room", at="12:00")
    blocked = lab.alice.reads("blocked", at="12:00")
    lab.stop(crowded)
    lab.alice.reads("starting", at="15:00")
    assert ("no longer needs" in before.text, blocked.commands) == (True, [])


def test_the_spare_counts_as_there(lab):
    lab.alice.says("/reserve 4 gpus 6h olvi-1")
    arrive(lab, ("bob", range(4)))
    lab.at("12:00")
    lab.alice.reads("starting", at="12:00")


def test_a_new_job_gets_its_grace_and_nobody_is_asked_in_its_stead(lab):
    lab.alice.says("/reserve 4 gpus 6h olvi-1")
    arrive(lab, ("bob", range(4)))
    lab.at("11:40")
    brief = lab.carol.runs("olvi-1", [4])
    lab.wait("1m")
    lab.stop(brief)
    lab.at("11:50")
    lab.dave.runs("olvi-1", [5])
    lab.at("11:59")
    lab.dave.reads("make_room", at="11:52")


def test_nobody_is_asked_in_the_stead_of_an_unknown_owner(lab):
    lab.alice.says("/reserve 4 gpus 6h olvi-1")
    arrive(lab, ("bob", range(4)), (None, [4]))
    lab.at("14:00")
    assert "can't tell whose jobs" in lab.alice.reads("blocked", at="12:00").text


def test_a_job_that_outlives_its_reservation_is_asked_only_then(lab):
    lab.bob.says("/reserve 4 gpus 1h olvi-1")
    lab.bob.reads("starting")
    lab.alice.says("/reserve 4 gpus 2h olvi-1 at 10am")
    arrive(lab, ("carol", [7]), ("bob", range(4)))
    lab.at("10:05")
    lab.bob.reads("make_room", at="10:00"), lab.alice.reads("blocked")


def test_someone_in_the_way_of_two_reservations_gets_one_dm(lab):
    lab.alice.says("/reserve 4 gpus 6h olvi-1")
    lab.carol.says("/reserve 3 gpus 6h olvi-1")
    arrive(lab, ("bob", range(4)), ("dave", [4, 5]))
    lab.at("11:59")
    lab.bob.reads("make_room", at="11:30"), lab.dave.reads("make_room", at="11:30")


def test_a_blocked_owner_can_start_smaller(lab, crowded):
    lab.at("12:00")
    lab.alice.presses(lab.alice.reads("blocked"), "Start with 2")
    assert "DEVICES=6,7" in lab.alice.reads("starting").text
    lab.ignore_unread()


def test_a_blocked_owner_can_go_elsewhere_and_the_past_stands(lab, crowded):
    lab.at("12:20")
    lab.alice.presses(lab.alice.reads("blocked"), "Move to olvi-2")
    lab.alice.reads("starting")
    assert [lab.slot("R1"), lab.slot("R2")] == ["olvi-1 mon 12:00 to mon 12:20", "olvi-2 mon 12:20 to mon 18:20"]
    assert "already started" in lab.alice.says("/move R2 olvi-1").text
    lab.ignore_unread()


def test_an_owner_whose_node_is_down_at_the_start_is_told(lab):
    lab.alice.says("/reserve 4 gpus 6h olvi-1")
    lab.reporting("olvi-1", False)
    lab.at("14:00")
    assert "not reporting" in lab.alice.reads("blocked", at="12:00").text
    lab.reporting("olvi-1", True)
    lab.alice.reads("starting"), lab.admin.reads("node_down"), lab.admin.reads("node_up")


def test_nobody_is_asked_to_make_room_during_a_pause(lab, crowded):
    lab.admin.says("/pause")
    lab.at("11:45")
    lab.admin.says("/resume")
    lab.carol.reads("make_room", at="11:45")


def test_a_start_that_comes_sooner_is_news_again(lab):
    arrive(lab, ("bob", range(4)))
    lab.alice.says("/reserve 4 gpus 6h olvi-1 fri 9am")
    lab.bob.reads("heads_up")
    lab.alice.says("/move R1 sat 9am")
    assert lab.unread() == []
    lab.alice.says("/move R1 2pm")
    lab.bob.reads("heads_up")


def test_the_cards_stop_warning_once_the_job_has_ended(lab):
    job = lab.bob.runs("olvi-1", range(4))
    lab.alice.says("/reserve 4 gpus 6h olvi-1 tue 9am")
    warning = lab.bob.reads("heads_up")
    lab.stop(job)
    lab.wait("1m")
    assert ("no longer needs" in warning.text, "Depends" in lab.channel[0].text) == (True, False)

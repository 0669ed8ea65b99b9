"""Waiting for GPUs, and asking after idle ones."""

import pytest


@pytest.fixture
def full(lab):
    """Nothing is available. Returns a job that holds 4 GPUs of olvi-1."""
    lab.run("dave", "olvi-2", range(4)), lab.run(None, "olvi-2", [4, 5, 6]), lab.run(None, "olvi-1", [4, 5, 6])
    return lab.erin.runs("olvi-1", range(4))


def test_a_watcher_gets_one_dm_and_can_book_from_it(lab, full):
    lab.alice.presses(lab.alice.says("/free"), "Tell me when", "4 gpus")
    assert "Watching: for 4 GPUs on any node" in lab.alice.says("/mine").text
    lab.restart()
    lab.stop(full)
    lab.wait("5m")
    lab.alice.presses(lab.alice.reads("available", at="09:01"), "Reserve", "20m")
    lab.alice.reads("starting")
    assert lab.slot("R1") == "olvi-1 mon 09:05 to mon 09:25"
    lab.wait("1h")


def test_the_gap_between_two_jobs_is_not_news(lab, full):
    lab.alice.says("/watch 1 gpu")
    lab.stop(full)
    lab.wait("40s")
    lab.erin.runs("olvi-1", range(4))
    lab.wait("1h")
    assert lab.unread() == []


def test_watchers_are_told_in_turn_and_together_if_there_is_enough(lab, full):
    for member, count in (lab.carol, 3), (lab.alice, 4), (lab.bob, 1):
        member.says(f"/watch {count} gpus olvi-1")
    lab.stop(full)
    lab.wait("1h")
    lab.carol.reads("available", at="09:01"), lab.bob.reads("available", at="09:01")
    lab.alice.reads("available", at="09:11")


def test_the_next_watcher_is_not_told_of_gpus_that_the_first_has_taken(lab, full):
    lab.alice.says("/watch 4 gpus"), lab.bob.says("/watch 4 gpus")
    lab.stop(full)
    lab.wait("2m")
    lab.alice.reads("available")
    job = lab.alice.runs("olvi-1", range(4))
    lab.at("12:00")
    lab.stop(job)
    lab.wait("1m")
    lab.bob.reads("available", at="12:01")


def test_gpus_that_a_reservation_is_about_to_need_are_not_news(lab):
    lab.bob.says("/reserve 4 gpus 20m olvi-1 at 9:20")
    assert "Watching" in lab.alice.says("/watch 4 gpus olvi-1").text
    lab.bob.says("/move R1 olvi-2")
    lab.alice.reads("available", at="09:00")


@pytest.mark.parametrize("end", ["expiry", "/unwatch"])
def test_a_watch_ends(lab, full, end):
    assert "up to Tue 09:00" in lab.alice.says("/watch 2 gpus").text
    lab.wait("1d") if end == "expiry" else lab.alice.says(end)
    lab.stop(full)
    lab.wait("5m")
    assert lab.alice.says("/unwatch").kind == "refused"


def test_a_watch_that_is_met_already_or_never_can_be_is_not_kept(lab):
    assert lab.alice.says("/watch 4 gpus olvi-2").commands == ["/reserve 4 gpus olvi-2 now"]
    assert lab.alice.says("/watch 8 gpus").commands == ["/watch 7 gpus"]
    assert lab.alice.says("/unwatch").kind == "refused"


def test_idle_gpus_are_asked_after_once_and_only_when_someone_waits(lab):
    lab.bob.runs("olvi-1", range(4), mib=9000, busy=[True, True, False, False])
    lab.carol.runs("olvi-2", range(4), busy=False)
    lab.at("14:00")
    lab.bob.says("/watch 4 gpus olvi-1")
    assert lab.unread() == []
    lab.alice.says("/watch 4 gpus olvi-1")
    assert "GPUs 2, 3 on olvi-1" in lab.bob.reads("idle", at="14:00").text
    lab.restart()
    lab.dave.says("/watch 5 gpus olvi-1")
    lab.at("tue 12:00")


@pytest.mark.parametrize(("start", "asked_at"), [("09:00", "11:00"), ("21:00", "tue 08:00")])
def test_idle_gpus_get_two_hours_and_a_quiet_night(make_lab, start, asked_at):
    lab = make_lab(start)
    lab.bob.runs("olvi-1", range(4), busy=False)
    lab.alice.says("/watch 4 gpus olvi-1")
    lab.at("tue 08:30")
    lab.bob.reads("idle", at=asked_at)


def test_time_in_which_a_node_was_silent_does_not_count_as_idle(lab):
    lab.bob.runs("olvi-1", range(4), busy=False)
    lab.alice.says("/watch 4 gpus olvi-1")
    lab.reporting("olvi-1", False)
    lab.at("12:00")
    lab.reporting("olvi-1", True)
    lab.at("15:00")
    lab.bob.reads("idle", at="14:00")
    lab.ignore_unread()


def test_a_watcher_is_told_once_their_own_limit_lets_them_book(lab):
    lab.bob.says("/reserve 4 gpus 20m olvi-1")
    lab.bob.reads("starting")
    assert "within your limit" in lab.bob.says("/watch 3 gpus olvi-2").text
    lab.at("09:25")
    lab.bob.reads("available", at="09:20")

"""The limit, and the course of an episode."""

import pytest


def test_the_dm_lists_the_gpus_says_which_are_idle_and_keeps_the_busy_ones(lab):
    lab.alice.runs("olvi-1", range(6), busy=[False, False, True, True, True, True])
    lab.wait("30m")
    text = lab.alice.reads("over_limit", at="09:02").text
    assert ("GPUs 0–5" in text, "Idle: GPUs 0, 1" in text, "DEVICES=2,3,4,5" in text) == (True, True, True)
    assert lab.channel == []


def test_each_gpu_must_outlast_the_grace(lab):
    lab.alice.runs("olvi-1", range(4))
    lab.wait("1h")
    for gpu in (4, 5, 6):
        job = lab.alice.runs("olvi-2", [gpu])
        lab.wait("119s")
        lab.stop(job)
    assert lab.unread() == []


@pytest.mark.parametrize(("gap", "told_at"), [("59s", "09:02"), ("60s", "09:04")])
def test_a_holding_survives_gaps_under_a_minute(lab, gap, told_at):
    job = lab.alice.runs("olvi-1", range(5))
    lab.wait("1m")
    lab.stop(job)
    lab.wait(gap)
    lab.alice.runs("olvi-1", range(5))
    lab.wait("5m")
    lab.alice.reads("over_limit", at=told_at)


def test_one_persons_accounts_add_up_and_a_gpu_counts_once(make_lab):
    lab = make_lab(accounts={"asmith": "alice"})
    lab.alice.runs("olvi-1", range(4))
    lab.run("asmith", "olvi-1", range(4))
    lab.at("10:00")
    lab.run("asmith", "olvi-2", [0])
    lab.wait("5m")
    lab.alice.reads("over_limit", at="10:02")


def test_the_limit_can_be_read_per_node(make_lab):
    lab = make_lab(limit_per="node")
    lab.alice.runs("olvi-1", range(4))
    lab.alice.runs("olvi-2", range(4))
    lab.at("10:00")
    lab.alice.runs("olvi-2", [4])
    lab.wait("5m")
    assert "olvi-1" not in lab.alice.reads("over_limit", at="10:02").text


def test_asking_the_admin_raises_the_allowance_while_the_reservation_lasts(lab):
    lab.alice.runs("olvi-1", range(6))
    lab.wait("5m")
    dm = lab.alice.reads("over_limit")
    lab.alice.presses(dm, "Ask an admin", "3h")
    lab.admin.presses(lab.admin.reads("approval_request"), "Approve")
    lab.alice.reads("decided"), lab.alice.reads("starting")
    lab.at("12:00")
    lab.alice.reads("ending", at="11:35")
    assert "within the limit" in dm.text
    lab.at("12:30")
    lab.alice.reads("over_limit", at="12:05")


def test_an_episode_is_a_dm_a_reminder_and_an_escalation_in_waking_time(make_lab):
    lab = make_lab("19:30")
    lab.alice.runs("olvi-1", range(5))
    for when in ("19:31", "20:00", "23:00", "tue 12:00", "fri 12:00"):
        lab.at(when)
        lab.restart()
    lab.alice.reads("over_limit", at="19:32")
    lab.alice.reads("reminder", at="21:32")
    lab.admin.reads("escalation", at="tue 09:32")


def test_a_reminder_that_was_missed_by_day_waits_for_the_morning(make_lab):
    lab = make_lab("19:30")
    job = lab.alice.runs("olvi-1", range(5))
    lab.at("21:25")
    lab.stop(job)
    lab.at("22:10")
    lab.alice.runs("olvi-1", range(5))
    lab.at("tue 09:00")
    lab.alice.reads("over_limit")
    lab.alice.reads("reminder", at="tue 08:00")


@pytest.mark.parametrize(("back_at", "new_dm"), [("10:27", False), ("10:29", True)])
def test_an_episode_closes_after_an_hours_absence(lab, back_at, new_dm):
    job = lab.alice.runs("olvi-1", range(5))
    lab.at("09:30")
    lab.stop(job)
    lab.at(back_at)
    dm = lab.alice.reads("over_limit")
    assert "within the limit" in dm.text
    lab.alice.runs("olvi-1", range(5))
    lab.at("10:45")
    if new_dm:
        lab.alice.reads("over_limit", at="10:31")
    assert ("within the limit" in dm.text) == new_dm


def test_a_silent_node_neither_accuses_nor_clears(lab):
    lab.alice.runs("olvi-1", range(5))
    lab.at("09:30")
    dm = lab.alice.reads("over_limit")
    lab.reporting("olvi-1", False)
    lab.at("14:00")
    lab.admin.reads("node_down")
    assert ("You're using 5" in dm.text, lab.unread()) == (True, [])
    lab.reporting("olvi-1", True)
    lab.admin.reads("node_up")
    lab.alice.reads("reminder", at="14:00")


def test_snooze_delays_the_reminder_once(lab):
    assert lab.alice.says("/snooze").kind == "refused"
    lab.alice.runs("olvi-1", range(5))
    lab.at("10:00")
    lab.alice.presses(lab.alice.reads("over_limit"), "Snooze")
    lab.at("13:00")
    assert lab.alice.says("/snooze").kind == "refused"
    lab.at("18:00")
    lab.alice.reads("reminder", at="14:00")
    lab.admin.reads("escalation", at="16:00")


def test_this_is_wrong_sends_the_admins_the_evidence_once(lab):
    lab.alice.runs("olvi-1", range(5))
    lab.wait("5m")
    lab.alice.presses(lab.alice.reads("over_limit"), "This is wrong", "That is Bob on my login")
    assert lab.alice.says("/wrong").kind == "refused"
    text = lab.admin.reads("contested").text
    assert ("That is Bob on my login" in text, "account alice, pid 1000" in text) == (True, True)


def test_a_pause_records_breaches_and_tells_nobody_until_it_ends(lab):
    assert lab.alice.says("/pause").kind == "refused"
    lab.admin.says("/pause")
    lab.alice.runs("olvi-1", range(5))
    over_by_then = lab.bob.runs("olvi-2", range(5))
    lab.at("13:00")
    lab.stop(over_by_then)
    lab.restart()
    assert ({episode.holder for episode in lab.engine.state.episodes}, lab.unread()) == ({"alice", "bob"}, [])
    lab.admin.says("/resume")
    lab.at("15:00")
    lab.alice.reads("over_limit", at="13:00")
    lab.alice.reads("reminder", at="15:00")


def test_an_unlinked_account_goes_to_the_admins_at_most_once_a_day(lab):
    for start in ("09:00", "15:00", "tue 10:00"):
        lab.at(start)
        job = lab.run("visitor", "olvi-1", range(5))
        lab.wait("10m")
        lab.stop(job)
        lab.restart()
    assert "Unix account visitor" in lab.admin.reads("unreachable", at="09:02").text
    lab.admin.reads("unreachable", at="tue 10:02")
    assert lab.channel == []


def test_asking_the_admin_works_beside_a_reservation_and_across_nodes(lab):
    assert lab.alice.says("/ask 3h").kind == "refused"
    lab.alice.says("/reserve 4 gpus 8h olvi-1 now")
    lab.alice.runs("olvi-1", range(6))
    lab.alice.runs("olvi-2", [0])
    lab.wait("5m")
    lab.alice.reads("starting")
    dm = lab.alice.reads("over_limit")
    assert lab.alice.presses(dm, "Ask an admin").commands[0] == "/ask 1h"
    assert [lab.alice.presses(dm, "Ask an admin", "3h").kind for _ in range(2)] == ["asked", "refused"]
    for _ in range(2):
        lab.admin.presses(lab.admin.reads("approval_request"), "Approve")
    lab.wait("2h")
    assert [(r.gpus, r.slot.node) for r in lab.reservations().values()] == [(4, "olvi-1"), (2, "olvi-1"), (1, "olvi-2")]
    assert ("within the limit" in dm.text, {kind for _, kind, _ in lab.unread()}) == (True, {"decided", "starting"})
    lab.ignore_unread()


def test_a_new_breach_after_an_outage_starts_with_a_dm_not_an_escalation(lab):
    job = lab.alice.runs("olvi-1", range(5))
    lab.at("11:30")
    lab.reporting("olvi-1", False)
    lab.stop(job)
    lab.at("wed 09:55")
    lab.alice.runs("olvi-1", range(5))
    lab.at("wed 10:00")
    lab.ignore_unread()
    lab.reporting("olvi-1", True)
    lab.admin.reads("node_up")
    lab.alice.reads("over_limit", at="wed 10:00")

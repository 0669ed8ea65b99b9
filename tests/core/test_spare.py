"""The last spare GPU, and who is told."""

from dataclasses import replace

import pytest


@pytest.fixture
def seven_taken(make_lab):
    lab = make_lab("08:00")
    lab.alices_job = lab.alice.runs("olvi-1", range(4))
    lab.at("08:20")
    lab.bob.runs("olvi-1", [4, 5, 6])
    lab.at("09:00")
    return lab


def with_fault(lab, index):
    report = lab.sandbox.cluster.report("olvi-1", lab.now)
    return replace(report, gpus=tuple(replace(g, problem="lost") if g.index == index else g for g in report.gpus))


def test_the_newest_hears_where_there_is_room_and_the_card_clears(seven_taken):
    lab = seven_taken
    lab.carol.runs("olvi-1", [7])
    lab.at("09:30")
    dm = lab.carol.reads("last_spare", at="09:10")
    assert "olvi-2 had 7 GPUs available" in dm.text
    lab.stop(lab.alices_job)
    lab.at("15:00")
    assert "no longer have the last spare" in dm.text


def test_joining_a_gpu_that_is_already_held_takes_no_spare(seven_taken):
    lab = seven_taken
    lab.carol.runs("olvi-1", [7])
    lab.at("09:05")
    lab.dave.runs("olvi-1", [0, 7])
    lab.at("10:00")
    lab.carol.reads("last_spare", at="09:10")


def test_someone_who_has_left_hears_no_more_and_nobody_inherits_the_blame(seven_taken):
    lab = seven_taken
    job = lab.carol.runs("olvi-1", [7])
    lab.at("09:20")
    lab.dave.runs("olvi-1", [7])
    lab.at("09:40")
    lab.stop(job)
    lab.at("18:00")
    lab.carol.reads("last_spare")


def test_a_gap_in_someone_elses_loop_does_not_decide_the_blame_again(seven_taken):
    lab = seven_taken
    lab.run(None, "olvi-1", [7])
    for _ in range(5):
        lab.wait("15m")
        lab.stop(lab.alices_job)
        lab.wait("20s")
        lab.alices_job = lab.alice.runs("olvi-1", range(4))
    lab.admin.reads("no_spare", at="09:10")


def test_the_blame_stands_after_a_reservation_and_a_restart(seven_taken):
    lab = seven_taken
    lab.carol.runs("olvi-1", [7])
    lab.at("09:30")
    lab.carol.says("/reserve 1 gpu 10m olvi-1 now")
    lab.restart()
    lab.at("11:30")
    lab.carol.reads("last_spare"), lab.carol.reads("starting")
    lab.carol.reads("reminder", at="11:10")


def test_a_tie_blames_nobody(lab):
    lab.alice.runs("olvi-1", range(4))
    lab.bob.runs("olvi-1", range(4, 8))
    lab.at("18:00")
    assert "who came last" in lab.admin.reads("no_spare", at="09:10").text


def test_a_job_that_changed_during_an_outage_may_not_be_the_newest(seven_taken):
    lab = seven_taken
    lab.reporting("olvi-1", False)
    lab.at("09:01")
    lab.carol.runs("olvi-1", [7])
    lab.at("09:04")
    lab.stop(lab.alices_job)
    lab.alice.runs("olvi-1", range(4))
    lab.reporting("olvi-1", True)
    lab.at("10:00")
    lab.admin.reads("no_spare", at="09:14")


def test_a_fault_that_takes_the_spare_blames_nobody(seven_taken):
    lab = seven_taken
    lab.report("olvi-1", with_fault(lab, 7))
    lab.at("12:00")
    assert "fault" in lab.admin.reads("no_spare", at="09:00").text


def test_an_old_fault_is_no_excuse(lab):
    lab.alice.runs("olvi-1", range(4))
    lab.report("olvi-1", with_fault(lab, 7))
    lab.at("10:00")
    lab.sandbox.cluster.start("late", "bob", "olvi-1", [4, 5, 6], lab.now)
    lab.report("olvi-1", with_fault(lab, 7))
    lab.at("11:00")
    lab.bob.reads("last_spare", at="10:10"), lab.admin.reads("node_trouble", at="09:01")


def test_using_a_reservation_is_never_blamed(lab):
    lab.alice.says("/reserve 3 gpus olvi-1 10am-6pm")
    lab.bob.runs("olvi-1", range(3))
    lab.at("09:30")
    lab.carol.runs("olvi-1", [3, 4])
    lab.at("10:00")
    lab.alice.reads("starting")
    lab.alice.runs("olvi-1", [5, 6, 7])
    lab.at("17:00")
    lab.carol.reads("make_room", at="10:10")


def test_a_whole_node_with_approval_disturbs_nobody(lab):
    lab.alice.says("/reserve 8 gpus 6h olvi-1 now")
    lab.admin.says("/approve")
    lab.ignore_unread()
    lab.alice.runs("olvi-1", range(8))
    lab.at("14:59")
    lab.alice.reads("ending")
    assert lab.unread() == []


def test_over_the_limit_is_one_dm_that_mentions_the_spare(seven_taken):
    lab = seven_taken
    lab.carol.runs("olvi-1", [7])
    elsewhere = lab.carol.runs("olvi-2", range(4))
    lab.at("09:30")
    assert "no spare GPU left on olvi-1" in lab.carol.reads("over_limit").text
    lab.restart()
    assert lab.unread() == []
    lab.stop(elsewhere)
    lab.at("10:00")
    lab.carol.reads("last_spare", at="09:31")


def test_with_two_spares_the_one_who_tipped_it_is_told(make_lab):
    lab = make_lab(spare_gpus=2)
    for member, gpus in ((lab.alice, range(4)), (lab.bob, [4, 5]), (lab.carol, [6]), (lab.dave, [7])):
        member.runs("olvi-1", gpus)
        lab.wait("5m")
    lab.at("10:00")
    lab.carol.reads("last_spare", at="09:20")


def test_a_pause_holds_back_the_admins_notice_too(seven_taken):
    lab = seven_taken
    lab.admin.says("/pause")
    lab.run(None, "olvi-1", [7])
    lab.at("10:00")
    lab.admin.says("/resume")
    lab.admin.reads("no_spare", at="10:00")


def test_blame_does_not_outlive_an_outage_in_which_the_gpus_changed_hands(seven_taken):
    lab = seven_taken
    lab.carol.runs("olvi-1", [7])
    lab.at("09:20")
    lab.reporting("olvi-1", False)
    for job in list(lab.sandbox.cluster.jobs):
        lab.stop(job)
    for member, gpus in ((lab.carol, [0]), (lab.alice, range(1, 5)), (lab.dave, range(5, 8))):
        lab.wait("2h")
        member.runs("olvi-1", gpus)
    lab.at("16:00")
    lab.ignore_unread()
    lab.reporting("olvi-1", True)
    lab.admin.reads("node_up")
    lab.dave.reads("last_spare", at="16:00")

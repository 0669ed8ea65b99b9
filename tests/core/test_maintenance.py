from dataclasses import replace

import pytest


def out(lab, text):
    answer = lab.admin.says(f"/maintenance {text}")
    assert answer.kind == "maintenance", answer.text
    return answer


def lose_gpu(lab, node, index):
    report = lab.sandbox.cluster.report(node, lab.now)
    gpus = (replace(gpu, problem="GPU is lost", processes=()) if gpu.index == index else gpu for gpu in report.gpus)
    lab.report(node, replace(report, gpus=tuple(gpus)))


def test_every_way_of_booking_is_refused_with_the_window_named(lab):
    lab.alice.says("/reserve 2 gpus olvi-2 wed 6am-9am"), lab.bob.says("/reserve 6 gpus 2h olvi-2 wed 10am")
    out(lab, "olvi-2 wed 9am-1pm")
    for who, text in [
        (lab.carol, "/reserve 1 gpu 5m olvi-2 wed 10am"),
        (lab.carol, "/reserve 1 gpu 2h olvi-2 after wed 8am by wed 2pm"),
        (lab.alice, "/move R1 wed 8am"),
        (lab.alice, "/extend R1 1h"),
        (lab.admin, "/approve R2"),
    ]:
        answer = who.says(text)
        assert (answer.kind, "Maintenance: M1 · olvi-2" in answer.text) == ("refused", True), answer.text
    assert "M1" in lab.admin.reads("approval_request").text
    lab.carol.says("/reserve 1 gpu 2h olvi-2 after wed 8am")
    assert lab.slot("R3") == "olvi-2 wed 13:00 to wed 15:00"


def test_a_gpu_counts_once_however_many_reasons_it_is_out_for(lab):
    lab.admin.runs("olvi-2", [2])
    out(lab, "olvi-2 gpus 2,3 4h now"), out(lab, "olvi-2 gpus 3,4 4h now")
    lose_gpu(lab, "olvi-2", 4)
    assert lab.free("olvi-2") == ([0, 1, 5, 6, 7], 4)
    assert lab.alice.says("/reserve 4 gpus 1h olvi-2 now").kind == "booked"
    assert "VISIBLE_DEVICES" in lab.alice.reads("starting").text
    assert lab.reservations()["R1"].indices == (0, 1, 5, 6)
    assert lab.bob.says("/reserve 1 gpu 1h olvi-2 now").kind == "refused"


def test_only_the_last_booked_are_told_and_each_offer_works(make_lab):
    for offer, slot in [
        ("Move to olvi-1", "olvi-1 wed 08:00 to wed 12:00"),
        ("Move to olvi-2", "olvi-2 wed 13:00 to wed 17:00"),
        ("Shrink to 2", "olvi-2 wed 08:00 to wed 12:00"),
    ]:
        lab = make_lab()
        lab.alice.says("/reserve 3 gpus 6h olvi-2 wed 9am"), lab.bob.says("/reserve 3 gpus 4h olvi-2 wed 8am")
        lab.carol.says("/reserve 1 gpu 6h olvi-2 wed 9am")
        answer = out(lab, "olvi-2 gpus 0,1 wed 9am-1pm")
        assert ("R2" in answer.text, "R1" in answer.text, "R3" in answer.text) == (False, False, True)
        lab.admin.presses(answer, "Undo")
        assert lab.carol.reads("displaced").view.title == "The maintenance is off, so R3 stands"
        lab.carol.says("/cancel")
        out(lab, "olvi-2 gpus 0-2 wed 9am-1pm")
        told = lab.bob.reads("displaced")
        assert (len(lab.channel), "M2" in lab.channel[1].text, "M2" in lab.channel[0].text) == (3, True, False)
        lab.restart()
        assert lab.bob.presses(told, offer).kind == "changed"
        assert (told.view.title, "M2" in lab.channel[1].text) == ("R2 is clear of maintenance", False)
        assert lab.slot("R2") == slot


def test_shrinking_a_displaced_reservation_displaces_nobody_else(lab):
    lab.alice.says("/reserve 4 gpus 6h olvi-2 wed 9am"), lab.bob.says("/reserve 3 gpus 6h olvi-2 wed 9am")
    out(lab, "olvi-2 gpus 0-4 wed 9am-1pm")
    told = lab.alice.reads("displaced")
    assert "M1" in lab.alice.says("/resize R1 3").text
    assert "Depends on running jobs" not in lab.channel[0].text
    lab.bob.says("/cancel")
    assert told.view.title == "R1 is clear of maintenance"


def test_a_running_reservation_can_take_its_remaining_time_elsewhere(lab):
    lab.alice.says("/reserve 2 gpus 8h olvi-2 now"), lab.alice.reads("starting"), lab.alice.runs("olvi-2", [0, 1])
    lab.at("11:00")
    out(lab, "olvi-2 1pm-3pm")
    lab.alice.presses(lab.alice.reads("displaced"), "Move to olvi-1")
    assert (lab.status("R1"), lab.slot("R2")) == ("ended", "olvi-1 mon 11:00 to mon 17:00")
    lab.alice.reads("starting")


def test_a_running_reservation_can_make_up_the_time_afterwards(lab):
    lab.alice.says("/reserve 2 gpus 8h olvi-2 now"), lab.alice.reads("starting"), lab.alice.runs("olvi-2", [0, 1])
    out(lab, "olvi-2 3pm-7pm")
    lab.alice.presses(lab.alice.reads("displaced"), "Add 2h")
    assert (lab.status("R1"), lab.slot("R2")) == ("active", "olvi-2 mon 19:00 to mon 21:00")


def test_dibs_run_does_not_start_a_job_that_maintenance_would_cut_short(lab):
    lab.alice.says("/reserve 2 gpus 8h olvi-1 now"), lab.alice.reads("starting")
    out(lab, "olvi-1 11am-1pm"), lab.alice.reads("displaced")
    assert lab.alice.dibs("run", "1h", gpus=1, run="a" * 32).data["reservation"] == "R1"
    assert lab.alice.dibs("run", "4h", gpus=1, run="b" * 32).data["reservation"] == "R2"
    assert lab.slot("R2") == "olvi-1 mon 13:00 to mon 17:00"


def test_an_admins_stress_test_is_no_breach(lab):
    out(lab, "olvi-2 2h now")
    lab.admin.runs("olvi-2", range(8))
    lab.at("11:01")
    lab.admin.reads("over_limit", at="11:00")


@pytest.mark.parametrize("goes_down", [False, True])
def test_one_that_cannot_run_waits_and_is_not_released(lab, goes_down):
    lab.alice.says("/reserve 4 gpus olvi-2 10am-6pm")
    out(lab, "olvi-2 9:30am-2pm")
    lab.alice.reads("displaced")
    lab.at("09:31")
    lab.reporting("olvi-2", not goes_down)
    lab.at("13:55")
    assert "Maintenance is in the way" in lab.alice.reads("blocked", at="10:00").text
    lab.reporting("olvi-2", True)
    lab.at("14:10")
    lab.alice.reads("starting", at="14:00")


def test_a_job_hears_once_a_day_ahead_and_in_waking_hours(lab):
    lab.alice.runs("olvi-2", [3]), lab.bob.runs("olvi-2", [4])
    over_by_then = lab.carol.runs("olvi-2", [2])
    assert "a day ahead" in out(lab, "olvi-2 gpus 2,3 fri 6am-1pm").text
    lab.at("wed 12:00")
    lab.stop(over_by_then)
    lab.at("thu 12:00")
    told = lab.alice.reads("maintenance_ahead", at="thu 08:00")
    quick = lab.dave.runs("olvi-2", [2])
    lab.wait("5m"), lab.stop(quick), lab.restart()
    lab.at("fri 05:30")
    lab.erin.runs("olvi-2", [2])
    lab.wait("10m")
    lab.erin.reads("maintenance_ahead", at="fri 05:32")
    out(lab, "cancel M1")
    assert told.view.title == "The maintenance of GPUs 2, 3 of olvi-2 is called off"
    assert lab.channel == []


def test_picks_and_the_line_to_paste_avoid_gpus_that_are_about_to_go(lab):
    out(lab, "olvi-1 gpus 0,1 1pm-3pm")
    free = lab.alice.says("/free olvi-1").text
    assert "DEVICES=2,3,4,5" in free
    assert "Available until Mon 13:00 CST, when maintenance starts." in free
    lab.alice.says("/reserve 1 gpu 1h olvi-1 now"), lab.bob.says("/reserve 2 gpus 8h olvi-1 now")
    assert [r.indices for r in lab.reservations().values()] == [(0,), (2, 3)]
    lab.alice.reads("starting"), lab.bob.reads("starting")


def test_the_shell_and_watches_wait_for_the_end(lab):
    out(lab, "olvi-1 2h now")
    assert "M1" in lab.alice.dibs("env").text
    assert "M1" in lab.alice.dibs("run", "1h", gpus=1, at_once=True, run="a" * 32).text
    assert lab.free("olvi-1") == ([], 0)
    lab.bob.says("/watch 4 gpus olvi-1")
    lab.at("11:05")
    lab.bob.reads("available", at="11:00")


def test_an_open_claim_is_planned_again(lab):
    lab.alice.says("/reserve 4 gpus 6h olvi-1 tue 9am")
    lab.bob.says("/reserve 4 gpus 6h olvi-1 after tue 8am by tue 2pm")
    lab.alice.reads("deadline_conflict")
    out(lab, "olvi-1 tue 4pm-6pm")
    assert "18:00" in lab.alice.reads("deadline_conflict").text
    lab.alice.says("/accept")
    assert lab.slot("R1") == "olvi-1 tue 18:00 to wed 00:00"
    lab.alice.reads("moved"), lab.bob.reads("granted")


def test_nobody_is_blamed_for_the_spare_or_told_of_faults_until_it_is_over(lab):
    lab.alice.runs("olvi-2", range(4))
    out(lab, "olvi-2 gpu 7 2h now")
    lab.wait("5m")
    lab.bob.runs("olvi-2", [4, 5, 6])
    lose_gpu(lab, "olvi-2", 7)
    lab.at("10:59")
    assert (lab.unread(), "Faulty" in lab.erin.says("/free olvi-2").text) == ([], False)
    lab.at("11:10")
    assert "GPU is lost" in lab.admin.reads("no_spare", at="11:05").text


def test_a_retired_gpu_makes_the_node_smaller_for_those_who_come_later(lab):
    lab.alice.runs("olvi-2", range(4))
    job = lab.bob.runs("olvi-2", [4, 5, 6])
    lab.wait("5m")
    out(lab, "olvi-2 gpu 7 retire")
    lab.at("10:00")
    lab.stop(job), lab.wait("5m"), lab.carol.runs("olvi-2", [4, 5, 6]), lab.wait("15m")
    lab.carol.reads("last_spare")


def test_a_node_is_only_missed_once_it_should_be_back(lab):
    out(lab, "olvi-2 2h now")
    lab.reporting("olvi-2", False)
    lab.wait("1h"), lab.restart()
    assert "olvi-2: out of service until Mon 11:00" in lab.erin.says("/free").text
    lab.at("12:00")
    lab.admin.reads("node_down")


def test_a_retired_node_drops_out_until_it_is_brought_back(lab):
    out(lab, "olvi-2 retire")
    lab.reporting("olvi-2", False)
    lab.wait("3d")
    assert "olvi-2" not in lab.erin.says("/free").text
    assert "until further notice" in lab.erin.says("/free olvi-2").text
    refusal = lab.alice.says("/reserve 2 gpus 6h olvi-2")
    assert ("M1" in refusal.text, "olvi-1" in refusal.commands[0]) == (True, True)
    lab.reporting("olvi-2", True)
    out(lab, "end M1")
    assert lab.free("olvi-2") == (list(range(8)), 7)

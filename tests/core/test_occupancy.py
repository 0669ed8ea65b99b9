"""Who holds a GPU, as /free shows it."""

from dataclasses import replace

import pytest

from bot.core import occupancy
from bot.core.reading import UNEXPLAINED_ABOVE_MIB
from gpudibs_agent import thresholds
from gpudibs_agent.report import ProcessReport, Report

ALL = list(range(8))


def with_gpu(lab, index, **changes):
    report = lab.sandbox.cluster.report("olvi-1", lab.now)
    gpus = (replace(gpu, **changes) if gpu.index == index else gpu for gpu in report.gpus)
    return replace(report, gpus=tuple(gpus))


def test_free_says_who_holds_what_and_gives_a_line_to_paste(lab):
    lab.bob.runs("olvi-2", [0, 1, 2])
    lab.wait("90m")
    text = lab.alice.says("/free olvi-2").text
    assert lab.free("olvi-2") == ([3, 4, 5, 6, 7], 4)
    assert "bob: GPUs 0–2 for 1h 30m" in text
    assert "export CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=3,4,5,6\n" in text + "\n"


def test_the_line_to_paste_keeps_the_asker_within_the_limit(lab):
    lab.alice.runs("olvi-1", range(3))
    assert lab.alice.says("/free olvi-2").text.endswith("DEVICES=0")
    lab.alice.runs("olvi-1", [3])
    assert "at your limit" in lab.alice.says("/free olvi-2").text


def test_available_leaves_out_what_a_reservation_is_not_yet_using(lab):
    lab.alice.says("/reserve 3 gpus 1h olvi-1")
    lab.alice.reads("starting")
    lab.alice.runs("olvi-1", [0])
    assert lab.free("olvi-1") == (ALL[1:], 4)
    assert lab.alice.says("/free olvi-1").text.endswith("DEVICES=1,2")


def test_free_says_until_when_and_when_next(lab):
    lab.alice.says("/reserve 4 gpus olvi-1 2pm-6pm")
    lab.bob.says("/reserve 3 gpus olvi-1 2pm-5pm")
    assert "until Mon 14:00 CST" in lab.carol.says("/free olvi-1").text
    lab.at("14:00")
    lab.ignore_unread()
    assert "Next available Mon 17:00 CST" in lab.carol.says("/free olvi-1").text


def test_nothing_available_is_never_followed_by_next_available_now(lab):
    lab.bob.runs("olvi-1", range(4))
    lab.erin.runs("olvi-1", [4, 5, 6])
    lab.bob.says("/reserve 1 gpu 10m olvi-1")
    lab.bob.reads("starting")
    assert "Next available Mon 09:10 CST" in lab.carol.says("/free olvi-1").text


@pytest.mark.parametrize(
    ("mib", "busy", "idle"),
    [
        ([30000, 1535], [True, False], ALL[1:]),
        ([30000, 1536], [True, False], ALL[2:]),
        ([30000, 500], [True, True], ALL[2:]),
        ([500, 500], [False, False], ALL),
        ([10], [False], ALL[1:]),
    ],
)
def test_stray_contexts_leave_a_gpu_idle(lab, mib, busy, idle):
    lab.alice.runs("olvi-1", range(len(mib)), mib=mib, busy=busy)
    assert lab.free("olvi-1")[0] == idle


def test_a_stray_context_that_wakes_is_a_new_holding(lab):
    job = lab.alice.runs("olvi-1", range(6), mib=500, busy=False)
    lab.wait("1h")
    jobs = lab.sandbox.cluster.jobs
    jobs[job] = replace(jobs[job], use=dict.fromkeys(range(6), (9000, True)))
    lab.reporting("olvi-1", True)
    lab.wait("5m")
    lab.alice.reads("over_limit", at="10:02")


def test_display_servers_and_ignored_users_never_count(make_lab):
    lab = make_lab(ignore_users=["bob"])
    lab.bob.runs("olvi-1", range(1, 8))
    xorg = ProcessReport(7, None, 2000, 0, False, False, display=True)
    lab.report("olvi-1", with_gpu(lab, 0, used_mib=2000, processes=(xorg,)))
    lab.wait("1h")
    assert lab.free("olvi-1") == (ALL, 7)


@pytest.mark.parametrize(("used_mib", "idle"), [(1024, ALL), (1025, ALL[1:])])
def test_memory_that_no_process_explains_makes_a_gpu_busy(lab, used_mib, idle):
    lab.report("olvi-1", with_gpu(lab, 0, used_mib=used_mib))
    assert lab.free("olvi-1")[0] == idle


def test_the_agent_reports_a_change_wherever_the_rules_turn():
    stray, unexplained = occupancy.STRAY_BELOW_MIB, UNEXPLAINED_ABOVE_MIB
    assert [thresholds.is_context_sized(mib) for mib in (stray - 1, stray)] == [True, False]
    assert [thresholds.has_unexplained_memory(mib, []) for mib in (unexplained, unexplained + 1)] == [False, True]


def test_a_faulty_gpu_is_not_free_and_the_paste_line_turns_to_uuids(lab):
    report = with_gpu(lab, 0, problem="GPU is lost")
    lab.report("olvi-1", replace(report, gpus=tuple(replace(gpu, uuid=f"GPU-{gpu.index}") for gpu in report.gpus)))
    assert lab.free("olvi-1") == (ALL[1:], 6)
    assert "DEVICES=GPU-1,GPU-2" in lab.alice.says("/free olvi-1").text


def test_a_node_whose_driver_fails_is_unknown_at_once_and_the_admin_hears_why(lab):
    lab.report("olvi-1", Report("driver/library version mismatch", None, ()))
    assert lab.free("olvi-1") == (None, None)
    lab.wait("1h")
    assert "version mismatch" in lab.admin.reads("node_down", at="09:06").text


def test_a_silent_node_gives_one_down_and_one_up_across_restarts(lab):
    lab.reporting("olvi-2", False)
    lab.at("09:00:59")
    assert lab.free("olvi-2") == (ALL, 7)
    lab.at("09:03")
    lab.restart()
    assert "unknown since Mon 09:00 CST" in lab.alice.says("/free olvi-2").text
    lab.at("10:00")
    lab.restart()
    lab.at("11:00")
    lab.reporting("olvi-2", True)
    lab.admin.reads("node_down", at="09:06")
    lab.admin.reads("node_up", at="11:00")


def test_a_brief_silence_is_no_news(lab):
    lab.reporting("olvi-2", False)
    lab.at("09:05:59")
    lab.reporting("olvi-2", True)
    lab.wait("1h")
    assert lab.unread() == []

"""Ages, `computed`, `computing` and load."""

import ctypes

import pynvml
import pytest

from gpudibs_agent.reporter import Reporter
from tests.support.fake_nvml import idle_process


@pytest.fixture
def activity(observe):
    def at(now):
        process = observe(now).gpus[0].processes[0]
        return process.computed, process.computing

    return at


def test_age_counts_from_first_sight_on_each_gpu(nvml, observe, pid):
    with idle_process() as other:
        nvml.run(pid, [0, 1])
        nvml.run(other, [2])
        observe(100.123456)
        nvml.run(pid, [3])
        observe(130.123456)
        assert [gpu.processes[0].age_s for gpu in observe(160.123456).gpus[:4]] == [60, 60, 60, 30]


def test_a_process_that_leaves_and_returns_starts_afresh(nvml, observe, pid):
    nvml.run(pid, [0])
    observe(0)
    nvml.stop(pid)
    observe(1)
    nvml.run(pid, [0], busy=False)
    process = observe(2).gpus[0].processes[0]
    assert (process.age_s, process.computed, process.computing) == (0, False, None)


def test_computing_lapses_after_a_minute_and_computed_never_does(nvml, activity, pid):
    nvml.run(pid, [0])
    assert activity(0) == (True, True)
    nvml.run(pid, [0], busy=False)
    assert activity(60) == (True, True)
    assert activity(61) == (True, False)


def test_the_blip_of_a_new_context_is_not_work(nvml, activity, pid):
    nvml.run(pid, [0], mib=518, percent=1)
    assert activity(0) == (False, None)
    assert activity(10) == (False, None)
    nvml.run(pid, [0], mib=518, busy=False)
    assert activity(20) == (False, False)


@pytest.mark.parametrize("percent", [0, 1])
def test_a_small_job_is_never_called_idle(nvml, activity, pid, percent):
    nvml.run(pid, [0], mib=710, percent=percent)
    assert [activity(now)[1] for now in range(0, 100, 10)] == [None, None] + [True] * 8


def test_work_on_one_gpu_says_nothing_of_another(nvml, observe, pid):
    nvml.run(pid, [0])
    nvml.run(pid, [1], mib=400, busy=False)
    assert [gpu.processes[0].computed for gpu in observe(0).gpus[:2]] == [True, False]


def test_a_gpu_that_cannot_measure_is_healthy_with_computing_unknown(nvml, activity, pid):
    nvml.run(pid, [0], busy=False)
    assert activity(0) == (False, False)
    nvml.fail(pynvml.NVML_ERROR_NOT_SUPPORTED, call="ProcessUtilization")
    assert activity(10) == (False, None)


def test_an_impossible_percentage_is_not_believed(nvml, activity, pid):
    nvml.run(pid, [0], percent=70000)
    assert activity(0) == (False, None)


def test_utilisation_is_polled_every_ten_seconds_and_only_where_there_are_processes(nvml, observe, library, pid):
    nvml.run(pid, [0, 1], busy=False)
    for now in range(30):
        observe(now)
    assert ctypes.c_int.in_dll(library, "fake_utilisation_polls").value == 2 * 3


def test_a_gpu_where_everyone_works_is_polled_less_often_until_someone_joins(nvml, observe, library, pid):
    polls = ctypes.c_int.in_dll(library, "fake_utilisation_polls")
    nvml.run(pid, [0])
    assert {observe(now).gpus[0].processes[0].computing for now in range(75)} == {True}
    assert polls.value == 3
    with idle_process() as other:
        nvml.run(other, [0])
        assert [process.computed for process in observe(75).gpus[0].processes] == [True, True]


def test_a_blip_that_a_busy_neighbour_inflates_is_not_work(nvml, activity, pid):
    nvml.run(pid, [0], mib=518, percent=18)
    assert [activity(0), activity(10)] == [(False, None)] * 2
    nvml.run(pid, [0], mib=518, busy=False)
    assert activity(20) == (False, False)


def test_a_modest_load_that_outlasts_the_making_of_a_context_is_work(nvml, activity, pid):
    nvml.run(pid, [0], mib=710, percent=18)
    assert [activity(now)[0] for now in (0, 10, 20)] == [False, False, True]


def test_load_is_read_every_ten_seconds_and_causes_no_report(nvml, observe, library, pid):
    sent = []
    reporter = Reporter(sent.append, interval_s=1)
    for now in range(31):
        nvml.run(pid, [0], percent=60 + now)
        reporter.offer(observe(now), now)
    assert [[gpu.load_percent for gpu in report.gpus[:2]] for report in sent] == [[60, 0], [70, 0], [90, 0]]
    assert library.fake_calls(b"UtilizationRates") == 8 * 5  # once more at the start, while the memory settles


def test_a_load_that_cannot_be_read_is_unknown_and_no_fault(nvml, observe, pid):
    nvml.run(pid, [0, 1])
    nvml.fail(pynvml.NVML_ERROR_UNKNOWN, gpu=0, call="UtilizationRates")
    nvml.run(pid, [2], percent=70000)
    nvml.partition(3, 2)
    gpus = observe(0).gpus[:4]
    assert [gpu.load_percent for gpu in gpus] == [None, 90, None, None]
    assert [gpu.problem for gpu in gpus] == [None] * 4

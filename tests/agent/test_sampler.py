import ctypes
import time

import pytest

from gpudibs_agent.sampler import Sampler


def first_report(sampler, wanted):
    deadline = time.monotonic() + 20
    while not wanted(report := sampler.next_report()):
        assert time.monotonic() < deadline
    return report


def test_a_hang_is_reported_and_what_was_read_before_it_is_dropped(nvml, observe, library, pid):
    hung_calls = ctypes.c_int.in_dll(library, "fake_hung_calls")
    nvml.run(pid, [0])
    nvml.hang(gpu=7, call="MemoryInfo")
    with Sampler(observe, interval_s=0.05, patience_s=0.2) as sampler:
        first_report(sampler, lambda report: hung_calls.value)
        for _ in range(5):
            report = sampler.next_report()
            assert "may be hung" in report.problem
            assert "reboot" in report.problem
            assert report.gpus == ()
        assert hung_calls.value == 1
        nvml.stop(pid)
        nvml.recover()
        assert first_report(sampler, lambda report: report.gpus).gpus[0].processes == ()


def test_a_hang_after_good_samples_replaces_them_and_does_not_block_stopping(nvml, observe):
    with Sampler(observe, interval_s=0.01, patience_s=0.2) as sampler:
        first_report(sampler, lambda report: report.gpus)
        nvml.hang()
        assert first_report(sampler, lambda report: report.problem).gpus == ()
    nvml.recover()
    sampler.__exit__()  # now the thread can end, before the library is taken from it


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_bug_while_sampling_ends_the_agent_rather_than_passing_for_a_hang():
    with Sampler(lambda now: now / 0, 0.01, 0.01) as sampler, pytest.raises(RuntimeError, match="has died"):
        first_report(sampler, lambda report: False)

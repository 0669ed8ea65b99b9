"""Pids that the driver still lists after their process has died."""

import os
import signal

import pynvml
import pytest

from tests.agent.written_node import ALICE, BOB, PID
from tests.support.fake_nvml import ACCOUNTS, human_process, idle_process


def state(process):
    return process.user, process.dead


def test_a_real_process_stays_its_owners_as_a_zombie_and_once_reaped(nvml, observe, directory):
    directory.names[os.getuid() or ACCOUNTS["alice"]] = "dana"
    with human_process() as (pid, _):
        nvml.run(pid, [0])
        assert state(observe(0).gpus[0].processes[0]) == ("dana", False)
        os.kill(pid, signal.SIGKILL)
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        assert state(observe(1).gpus[0].processes[0]) == ("dana", True)
    process = observe(7).gpus[0].processes[0]
    assert (process.user, process.known_by, process.dead, process.mib, process.age_s) == ("dana", "uid", True, 20000, 7)


def test_a_pid_that_was_dead_at_first_sight_is_nobodys_and_no_doubt(nvml, observe):
    with idle_process() as pid:
        nvml.run(pid, [0], mib=10000)
    report = observe(0)
    assert (state(report.gpus[0].processes[0]), report.gpus[0].unlisted, report.doubts) == ((None, True), False, ())


def test_a_job_that_ends_cleanly_is_never_shown_as_dead(nvml, observe):
    with idle_process() as pid:
        nvml.run(pid, [0])
        observe(0), observe(1)
    nvml.stop(pid)
    assert observe(2).gpus[0].processes == ()


def test_a_zombie_is_not_judged_by_the_cgroup_that_it_ends_up_in(node):
    node.spawn(ALICE, "0::/", state="Z")
    assert state(node.process()) == (None, True)


def test_a_process_whose_main_thread_alone_has_ended_is_alive(node):
    node.spawn(ALICE, state="Z", threads=5)
    assert state(node.process()) == ("alice", False)


def test_a_pid_that_has_passed_to_someones_thread_is_not_theirs(node):
    node.spawn(BOB, thread_of=77)
    assert node.process().user is None


def test_whoever_inherits_a_dead_pid_answers_only_for_their_own_gpus(nvml, node):
    node.spawn(ALICE)
    node.observe(0)
    node.spawn(BOB, started=900, gpus=[1])
    for now in (1, 2, 50):
        assert [state(node.process(now, gpu)) for gpu in (0, 1)] == [("alice", True), ("bob@lab", False)]
    nvml.stop(PID)
    node.observe(51)
    nvml.run(PID, [0])
    assert state(node.process(52)) == ("bob@lab", False)


def test_a_dead_pid_that_was_nobodys_does_not_pass_to_its_heir(nvml, node):
    nvml.run(PID, [0])
    node.observe(0)
    node.write(PID, BOB)
    assert state(node.process(50)) == (None, True)


def test_a_row_that_could_be_the_dead_owners_or_the_heirs_is_neithers(node):
    node.spawn(ALICE)
    node.observe(0)
    node.spawn(BOB, started=900, mib=700)
    assert [state(node.process(now)) for now in (1, 50)] == [(None, False)] * 2


@pytest.mark.parametrize("call", ["nvml", "ComputeRunning"])
def test_the_last_owner_outlasts_a_spell_in_which_the_gpu_cannot_be_read(nvml, node, call):
    node.spawn(ALICE)
    node.observe(0)
    nvml.fail(pynvml.NVML_ERROR_NO_PERMISSION, gpu=0, call=call)
    assert node.observe(10).gpus[0].unlisted
    node.write(PID, BOB, started=900)
    nvml.recover()
    assert state(node.process(20)) == ("alice", True)

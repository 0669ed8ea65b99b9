"""What is reported about GPUs, whatever the driver does."""

import json
from dataclasses import asdict

import pynvml
import pytest
from pydantic import TypeAdapter

from gpudibs_agent.driver import FULL_READ_EVERY, READS_BETWEEN_STARTS
from gpudibs_agent.report import MAX_PROCESSES_PER_GPU, Report
from tests.agent.written_node import ALICE
from tests.support.fake_nvml import FakeNvml, idle_process

ABSENT = pynvml.NVML_ERROR_FUNCTION_NOT_FOUND
LOST = pynvml.NVML_ERROR_GPU_IS_LOST


def sizes(gpu):
    return {process.pid: process.mib for process in gpu.processes}


def meets_the_contract(report):
    return TypeAdapter(Report).validate_json(json.dumps(asdict(report))) == report


def after_a_restart(observe):
    return [observe(0) for _ in range(READS_BETWEEN_STARTS + 1)][-1]


def test_the_cuda_version_and_compute_capability_are_reported(observe):
    report = observe(0)
    assert (report.cuda, {gpu.capability for gpu in report.gpus}) == ("12.8", {"8.0"})


def test_an_old_driver_lacks_them(nvml, observe):
    nvml.fail(ABSENT, call="Cuda")
    report = observe(0)
    assert (report.cuda, {(gpu.capability, gpu.problem) for gpu in report.gpus}) == (None, {(None, None)})


def test_idle_gpus_show_no_reserved_memory(observe):
    report = observe(0)
    assert (report.problem, report.driver) == (None, "570.86.15")
    assert [(gpu.index, gpu.total_mib, gpu.used_mib, gpu.problem, gpu.processes) for gpu in report.gpus] == [
        (index, 40960, 0, None, ()) for index in range(8)
    ]
    assert len({gpu.uuid for gpu in report.gpus}) == 8
    assert meets_the_contract(report)


def test_an_old_driver_is_read_with_the_first_memory_call(nvml, observe):
    nvml.fail(ABSENT, call="MemoryInfo_v2")
    assert (observe(0).gpus[0].used_mib, observe(0).gpus[0].problem) == (518, None)


@pytest.mark.parametrize("missing", ["Processes_v2", "Processes_v3"])
def test_either_list_symbol_is_enough(nvml, observe, pid, missing):
    nvml.run(pid, [0])
    nvml.fail(ABSENT, call=missing)
    assert sizes(observe(0).gpus[0]) == {pid: 20000}


def test_a_process_in_both_lists_counts_once(nvml, observe, pid):
    nvml.run(pid, [0], mib=3000, lists="both")
    assert [process.mib for process in observe(0).gpus[0].processes] == [3000]


def test_a_size_that_the_driver_withholds_is_unknown(nvml, observe, pid):
    nvml.run(pid, [0], mib=None)
    assert sizes(observe(0).gpus[0]) == {pid: None}


def test_only_a_display_server_that_only_draws_is_display(nvml, observe, pid, tmp_path):
    xorg = tmp_path / "Xorg"
    xorg.symlink_to("/bin/sh")
    with idle_process(shell=xorg) as server:
        nvml.run(server, [0], lists="graphics")
        nvml.run(server, [1], lists="both")
        nvml.run(pid, [2], lists="graphics")
        assert [gpu.processes[0].display for gpu in observe(0).gpus[:3]] == [True, False, False]


def test_a_card_with_no_graphics_list_or_name_is_still_read(nvml, observe, pid):
    nvml.run(pid, [0])
    nvml.fail(pynvml.NVML_ERROR_NOT_SUPPORTED, call="GraphicsRunning")
    nvml.fail(pynvml.NVML_ERROR_NOT_SUPPORTED, call="GetName")
    assert sizes(observe(0).gpus[0]) == {pid: 20000}


def test_a_lost_gpu_keeps_its_identity_and_its_processes_keep_their_age(nvml, observe, pid):
    nvml.run(pid, [5])
    before = observe(0).gpus[5]
    nvml.fail(LOST, gpu=5)
    for now in (1, 2):
        lost = observe(now).gpus[5]
        assert (lost.uuid, lost.model, lost.total_mib, lost.problem) == (
            before.uuid,
            before.model,
            40960,
            "GPU is lost",
        )
    nvml.recover()
    assert observe(3).gpus[5].processes[0].age_s == 3


def test_a_gpu_lost_before_it_was_seen_has_no_uuid(nvml, observe):
    nvml.fail(pynvml.NVML_ERROR_UNKNOWN, gpu=1)
    report = observe(0)
    assert [(gpu.index, gpu.uuid) for gpu in report.gpus if gpu.problem] == [(1, None)]
    assert meets_the_contract(report)


def test_a_gpu_that_a_restarted_driver_leaves_out_is_still_reported(nvml, observe):
    uuids = [gpu.uuid for gpu in observe(0).gpus]
    nvml.fail(pynvml.NVML_ERROR_DRIVER_NOT_LOADED)
    assert observe(1).gpus == ()
    nvml.unplug(2)
    nvml.recover()
    gpus = after_a_restart(observe).gpus
    assert [gpu.uuid for gpu in gpus] == uuids[:2] + uuids[3:] + uuids[2:3]
    assert [gpu.problem for gpu in gpus] == [None] * 7 + ["the driver no longer lists this GPU"]


def test_a_driver_that_cannot_start_is_tried_again_but_not_at_once(nvml, observe):
    nvml.fail(pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH, call="Init")
    report = observe(0)
    assert "version mismatch" in report.problem
    assert report.gpus == ()
    nvml.recover()
    assert observe(1) == report
    assert len(after_a_restart(observe).gpus) == 8


@pytest.mark.parametrize("count", [0, 65])
def test_a_number_of_gpus_that_no_report_can_hold_is_a_problem(observe, tmp_path, monkeypatch, count):
    monkeypatch.setenv("FAKE_NVML_STATE", FakeNvml(tmp_path / "other", gpus=count).env["FAKE_NVML_STATE"])
    assert f"lists {count} GPUs" in observe(0).problem


def test_memory_without_a_process_is_reported(nvml, observe):
    nvml.leak(0, 4096)
    gpu = observe(0).gpus[0]
    assert (gpu.used_mib, gpu.processes) == (4096, ())


def test_a_process_that_exits_between_two_queries_leaves_no_memory_behind(nvml, observe, pid):
    nvml.run(pid, [0], exiting=True)
    gpu = observe(0).gpus[0]
    assert (gpu.used_mib, gpu.processes) == (0, ())


def test_a_crowded_gpu_is_cut_to_the_limit_and_keeps_every_owner(nvml, node):
    for unknown in range(4_000_000, 4_000_300):
        nvml.run(unknown, [0], mib=100)
    node.spawn(ALICE, pid=4_000_300, mib=1, busy=False)
    processes = node.observe(0).gpus[0].processes
    assert len(processes) == MAX_PROCESSES_PER_GPU
    assert {process.user for process in processes} == {"alice", None}


def test_a_steady_gpu_costs_one_memory_call_a_sample(nvml, observe, library, pid):
    nvml.run(pid, [0])
    observe(0), observe(1)
    before = library.fake_calls(b"nvml"), library.fake_calls(b"MemoryInfo")
    for now in range(2, 10):
        observe(now)
    assert (library.fake_calls(b"nvml") - before[0], library.fake_calls(b"MemoryInfo") - before[1]) == (64, 64)


def test_a_job_that_replaces_one_of_the_same_size_shows_in_the_next_sample(nvml, observe, pid):
    with idle_process() as earlier:
        nvml.run(earlier, [0])
        observe(0), observe(1)
    nvml.stop(earlier)
    nvml.run(pid, [0])
    assert sizes(observe(2).gpus[0]) == {pid: 20000}


def test_a_change_that_moves_no_memory_shows_at_the_next_full_read(nvml, observe, pid):
    observe(0), observe(1)
    nvml.run(pid, [0], mib=0)
    assert sizes(observe(FULL_READ_EVERY).gpus[0]) == {pid: 0}

"""Driver faults: only the part affected is unknown or faulty, and the cause is given once."""

import pynvml
import pytest

from gpudibs_agent import doubts
from gpudibs_agent.thresholds import is_context_sized
from tests.agent.written_node import ALICE, BOB, PID

ABSENT = pynvml.NVML_ERROR_FUNCTION_NOT_FOUND


def users(gpu):
    return [process.user for process in gpu.processes]


def unlisted(report):
    return [gpu.index for gpu in report.gpus if gpu.unlisted]


def faulty(report):
    return [gpu.index for gpu in report.gpus if gpu.problem]


@pytest.fixture
def shared(node):
    """Alice and Bob on GPU 0, and Alice alone on GPU 1."""
    node.spawn(ALICE, pid=PID - 1, gpus=[0, 1], mib=1026)
    node.spawn(BOB, mib=4098)
    return node


@pytest.mark.parametrize(
    ("version", "rows"),
    [
        ("450.36.06", {"v2": 0, "v3": 0}),
        ("535.54.03", {"v3": 32}),
        ("535.54.03", {"v2": 32, "v3": 32}),
        ("535.98", {"v3": 0}),
        ("470.57.02", {"v2": 16, "v3": 0}),
    ],
)
def test_every_process_is_read_if_any_symbol_has_the_layout_that_it_should(nvml, shared, version, rows):
    nvml.install(version, **rows)
    report = shared.observe(0)
    assert [(process.user, process.mib) for process in report.gpus[0].processes] == [("alice", 1026), ("bob@lab", 4098)]
    assert (unlisted(report), report.doubts) == ([], ())


def test_the_oldest_list_can_withhold_a_size_too(nvml, node):
    nvml.install("440.33.01", v2=0, v3=0)
    node.spawn(ALICE, mib=None)
    assert node.process().mib is None


@pytest.mark.parametrize("width", [16, 32])
def test_a_mismatched_layout_names_nobody_and_is_one_lasting_doubt(nvml, shared, width):
    nvml.install("535.54.03", unsuffixed=0, v2=width, v3=width)
    report = shared.observe(0)
    assert (users(report.gpus[0]), users(report.gpus[1])) == ([], ["alice"])
    assert (unlisted(report), faulty(report), report.doubts) == ([0], [], (doubts.GARBLED_LIST,))
    nvml.stop(PID)
    report = shared.observe(1)
    assert (users(report.gpus[0]), unlisted(report), report.doubts) == (["alice"], [], (doubts.GARBLED_LIST,))


@pytest.mark.parametrize(("bad_pid", "mib"), [(0, 100), (2**32 - 1, 100), (4_000_000, 50000)])
def test_one_impossible_row_spoils_its_whole_list(nvml, shared, bad_pid, mib):
    nvml.run(bad_pid, [0], mib=mib)
    report = shared.observe(0)
    assert (users(report.gpus[0]), unlisted(report), report.doubts) == ([], [0], (doubts.GARBLED_LIST,))


@pytest.mark.parametrize("code", [ABSENT, pynvml.NVML_ERROR_NO_PERMISSION, pynvml.NVML_ERROR_UNKNOWN, 12345])
def test_without_a_process_list_memory_tells_busy_from_idle(nvml, shared, code):
    shared.spawn(ALICE, pid=PID - 2, gpus=[2], mib=137)
    nvml.fail(code, call="RunningProcesses")
    report = shared.observe(0)
    assert (unlisted(report), faulty(report), users(report.gpus[0])) == ([0, 1, 2], [], [])
    (doubt,) = report.doubts
    assert str(pynvml.NVMLError(code)) in doubt
    nvml.stop(PID - 2)
    assert shared.observe(1).doubts == report.doubts


def test_a_failed_graphics_list_leaves_the_compute_processes_named(nvml, shared):
    shared.spawn(BOB, pid=PID - 2, gpus=[1], lists="graphics")
    nvml.fail(pynvml.NVML_ERROR_NO_PERMISSION, call="GraphicsRunning")
    report = shared.observe(0)
    assert (users(report.gpus[0]), users(report.gpus[1]), unlisted(report)) == (["alice", "bob@lab"], ["alice"], [1])


@pytest.mark.parametrize("call", ["GetHandle", "MemoryInfo"])
def test_a_gpu_that_the_agent_may_not_read_is_neither_idle_nor_faulty(nvml, shared, call):
    nvml.fail(pynvml.NVML_ERROR_NO_PERMISSION, gpu=3, call=call)
    report = shared.observe(0)
    assert (unlisted(report), faulty(report), report.gpus[3].used_mib) == ([3], [], None)
    assert ["Insufficient Permissions" in doubt for doubt in report.doubts] == [True]
    nvml.recover()
    assert (unlisted(shared.observe(1)), shared.observe(1).doubts) == ([], ())


@pytest.mark.parametrize(
    ("code", "call"),
    [
        (pynvml.NVML_ERROR_GPU_IS_LOST, "nvml"),
        (pynvml.NVML_ERROR_GPU_IS_LOST, "ComputeRunning"),
        (pynvml.NVML_ERROR_RESET_REQUIRED, "MemoryInfo"),
        (pynvml.NVML_ERROR_UNKNOWN, "nvml"),
    ],
)
def test_one_lost_gpu_leaves_the_other_seven_as_they_were(nvml, shared, code, call):
    shared.observe(0)
    nvml.fail(code, gpu=3, call=call)
    reports = [shared.observe(now) for now in range(1, 30)]
    assert {report.gpus[3].problem for report in reports} == {str(pynvml.NVMLError(code))}
    report = reports[-1]
    assert (faulty(report), unlisted(report), report.doubts) == ([3], [], ())
    assert users(report.gpus[0]) == ["alice", "bob@lab"]


@pytest.mark.parametrize("call", ["nvml", "MemoryInfo"])
def test_a_library_upgraded_under_a_running_driver_is_one_problem_for_the_node(nvml, shared, call):
    shared.observe(0)
    nvml.fail(pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH, call=call)
    (report,) = {shared.observe(now) for now in range(1, 30)}
    assert ("version mismatch" in report.problem, "Reboot" in report.problem, report.gpus) == (True, True, ())
    nvml.recover()
    process = [shared.observe(now) for now in range(30, 40)][-1].gpus[1].processes[0]
    assert (process.user, process.age_s) == ("alice", 39)


def test_mig_slices_make_one_gpu_whose_processes_are_never_called_idle(nvml, node):
    nvml.partition(0, slices=3)
    nvml.partition(1, slices=7)
    node.spawn(ALICE, pid=PID - 1, mib=1000)
    node.write(PID, BOB)
    nvml.run(PID, [0], mib=2000, mig_slice=2)
    report = [node.observe(now) for now in range(0, 100, 10)][-1]
    assert [(p.user, p.mib, p.computing) for p in report.gpus[0].processes] == [
        ("alice", 1000, None),
        ("bob@lab", 2000, None),
    ]
    assert (len(report.gpus), unlisted(report), faulty(report), report.doubts) == (8, [], [], (doubts.MIG,))
    nvml.stop(PID)
    assert users(node.observe(91).gpus[0]) == ["alice"]


def test_a_mig_gpu_with_no_slices_in_sight_is_not_offered(nvml, node):
    nvml.partition(5, slices=0)
    report = node.observe(0)
    assert (unlisted(report), report.doubts) == ([5], (doubts.MIG_WITHOUT_SLICES,))


def test_a_driver_from_before_mig_is_read_as_usual(nvml, shared):
    nvml.fail(ABSENT, call="Mig")
    assert users(shared.observe(0).gpus[1]) == ["alice"]


@pytest.fixture
def mps(nvml, node):
    """A server that Alice's connection started, and Bob's client, whose work is credited to it."""
    node.spawn(ALICE, pid=PID - 1, mib=30, program="nvidia-cuda-mps-server"[:15])
    node.spawn(BOB, mib=3000, busy=False, lists="mps")
    return node


def test_mps_clients_are_named_and_never_called_idle_and_the_server_is_nobodys(mps):
    report = [mps.observe(now) for now in range(0, 100, 10)][-1]
    assert [(p.user, p.computing) for p in report.gpus[0].processes] == [(None, True), ("bob@lab", None)]
    assert (unlisted(report), report.doubts) == ([], ())


def test_mps_clients_that_cannot_be_listed_are_unlisted(nvml, mps):
    mps.spawn(ALICE, pid=PID - 2, gpus=[1])
    nvml.fail(pynvml.NVML_ERROR_NOT_SUPPORTED, call="MPS")
    report = mps.observe(0)
    assert (users(report.gpus[0]), unlisted(report), report.doubts) == ([None], [0], (doubts.MPS_CLIENTS,))


@pytest.mark.parametrize(("mib", "gpus_held"), [(137, [0]), (30000, list(range(8)))])
def test_a_framework_on_every_gpu_has_computed_only_where_it_works(nvml, node, mib, gpus_held):
    node.write(PID, ALICE)
    nvml.run(PID, range(8), mib=mib, percent=1)
    node.observe(0)
    nvml.run(PID, range(8), mib=mib, busy=False)
    nvml.run(PID, [0], mib=30000)
    processes = [gpu.processes[0] for gpu in node.observe(10).gpus]
    assert [process.computed for process in processes] == [True] + [False] * 7
    assert [gpu for gpu, process in enumerate(processes) if not is_context_sized(process.mib)] == gpus_held

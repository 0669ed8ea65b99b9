"""The agent as a process of its own."""

import signal

import pynvml
import pytest

from tests.support.fake_nvml import human_process, idle_process

TOKEN = "s3cret-token"


def users(report, gpu):
    return [process["user"] for process in report["gpus"][gpu]["processes"]]


def test_once_prints_who_is_on_which_gpu_and_sends_nothing(nvml, once, bot):
    with human_process() as (pid, name):
        nvml.run(pid, [2])
        report = once("--url", bot.url, GPUDIBS_TOKEN=TOKEN)
    assert [gpu["used_mib"] for gpu in report["gpus"]] == [0, 0, 20000, 0, 0, 0, 0, 0]
    [process] = report["gpus"][2]["processes"]
    expected = {"pid": pid, "user": name, "mib": 20000, "age_s": 0, "computed": True, "computing": True}
    assert process.items() >= expected.items()
    assert bot.requests.empty()


def test_people_are_told_apart_from_each_other_from_root_and_from_a_nameless_uid(nvml, once):
    with (
        human_process("bob") as (bobs, _),
        human_process("carol") as (carols, _),
        idle_process(uid=0) as roots,
        idle_process(uid=54999) as nameless,
    ):
        for gpu, pid in enumerate([bobs, carols, roots, nameless]):
            nvml.run(pid, [gpu])
        report = once()
    assert [users(report, gpu) for gpu in range(4)] == [["bob"], ["carol"], [None], [None]]


def test_a_node_without_the_library_says_so(nvml, once):
    nvml.library.write_bytes(b"")  # unloadable, and it hides a real one if this machine has one
    assert once(LD_PRELOAD="") == {
        "problem": "cannot use the NVIDIA driver: NVML Shared Library Not Found",
        "driver": None,
        "gpus": [],
        "doubts": [],
        "drives": [],
        "cuda": None,
        "series": None,
        "number": 0,
    }


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_job_is_reported_from_start_to_end(nvml, bot, start_agent, stop):
    agent = start_agent("--interval", "0.02", GPUDIBS_URL=bot.url, GPUDIBS_TOKEN=TOKEN)
    first = bot.hears()
    assert (first.path, first.headers["Authorization"]) == ("/api/report", f"Bearer {TOKEN}")
    with human_process() as (pid, name):
        nvml.run(pid, [0])
        assert users(bot.hears().report, 0) == [name]
        nvml.stop(pid)
    last = bot.hears(lambda report: not users(report, 0))
    assert last.report["number"] > first.report["number"]
    assert (last.report | {"number": 0}, last.client_port) == (first.report | {"number": 0}, first.client_port)
    agent.send_signal(stop)
    _, logged = agent.communicate(timeout=20)
    assert agent.returncode == 0
    assert [line.split(" ", 2)[2] for line in logged.splitlines()] == ["INFO the bot is receiving reports"]


def test_a_driver_that_arrives_late_is_picked_up(nvml, bot, start_agent):
    nvml.fail(pynvml.NVML_ERROR_DRIVER_NOT_LOADED)
    start_agent("--interval", "0.02", "--url", bot.url, GPUDIBS_TOKEN=TOKEN)
    assert "Driver Not Loaded" in bot.hears().report["problem"]
    nvml.recover()
    assert len(bot.hears().report["gpus"]) == 8


def test_bad_input_exits_with_its_cause(start_agent):
    agent = start_agent()
    _, logged = agent.communicate(timeout=20)
    assert agent.returncode == 2
    assert "error: no URL" in logged


@pytest.mark.parametrize(("name", "cause"), [("absent/agent.sock", "No such file"), ("a-file", "already in use")])
def test_a_socket_that_cannot_be_made_is_logged_with_its_fix_and_reports_go_on(bot, start_agent, tmp_path, name, cause):
    (tmp_path / "a-file").write_text("kept")
    agent = start_agent("--url", bot.url, "--socket", str(tmp_path / name), GPUDIBS_TOKEN=TOKEN)
    assert len(bot.hears().report["gpus"]) == 8
    warning = agent.stderr.readline()
    assert (cause in warning, "RuntimeDirectory=gpudibs" in warning) == (True, True)
    assert (tmp_path / "a-file").read_text() == "kept"

"""Real namespaces and a real `hidepid` mount, all private to the test. Each is skipped without the privilege."""

import json
import os
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from gpudibs_agent import doubts
from gpudibs_agent.observer import Observer
from tests.support.fake_nvml import ACCOUNTS, idle_process
from tests.support.tools import ROOT

ALICE = ACCOUNTS["alice"]
OWN_PIDS = ["unshare", "--pid", "--fork", "--kill-child"]
OWN_PROC = [*OWN_PIDS, "--mount-proc"]
AS_ALICE = ["setpriv", f"--reuid={ALICE}"]
AGENT = shlex.join([sys.executable, "-m", "gpudibs_agent", "--once"])
# The first process that a new PID namespace's init starts is number 2. It has changed its uid once it has spoken.
ALICE_AS_PID_2 = f"{' '.join(AS_ALICE)} sh -c 'echo; exec sleep 60' | {{ read _; {AGENT}; kill 2; }}"


def needs(*command):
    try:
        subprocess.run([*command, "true"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip(f"needs the privilege to run: {' '.join(command)}")


def report_of(nvml, wrapper, script=f"exec {AGENT}"):
    needs(*wrapper)
    done = subprocess.run([*wrapper, "sh", "-c", script], env=os.environ | nvml.env, capture_output=True, timeout=30)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def summary(report):
    """By GPU that is not idle: its processes' users, and whether it has unlisted use."""
    gpus = {gpu["index"]: ([each["user"] for each in gpu["processes"]], gpu["unlisted"]) for gpu in report["gpus"]}
    return {index: gpu for index, gpu in gpus.items() if gpu != ([], False)}, report["doubts"]


def test_an_agent_in_a_pid_namespace_shows_memory_without_a_process_as_unlisted(nvml):
    nvml.leak(0, 4096)
    nvml.leak(1, 518)
    assert summary(report_of(nvml, OWN_PROC)) == ({0: ([], True), 1: ([], True)}, [doubts.PID_NAMESPACE])


def test_an_agent_in_a_pid_namespace_names_what_a_recent_driver_lists_there(nvml):
    needs(*AS_ALICE)
    nvml.run(2, [0])
    assert summary(report_of(nvml, OWN_PROC, ALICE_AS_PID_2)) == ({0: (["alice"], False)}, [])


def test_a_host_pid_from_an_older_driver_is_not_pinned_on_its_namesake(nvml):
    needs(*AS_ALICE)
    nvml.install("535.104.05")
    nvml.run(2, [0])
    assert summary(report_of(nvml, OWN_PROC, ALICE_AS_PID_2)) == ({0: ([], True)}, [doubts.PID_NAMESPACE])


def test_one_pid_from_outside_discredits_the_rest_whatever_the_driver(nvml):
    needs(*AS_ALICE)
    nvml.run(2, [0])
    nvml.run(4_000_000, [1])
    report = report_of(nvml, OWN_PROC, ALICE_AS_PID_2)
    assert summary(report) == ({0: ([], True), 1: ([], True)}, [doubts.PID_NAMESPACE])


def test_utilisation_under_the_hosts_pids_is_not_believed(nvml):
    needs(*AS_ALICE)
    nvml.run(2, [0], sampled_as=4_000_000)
    (process,) = report_of(nvml, OWN_PROC, ALICE_AS_PID_2)["gpus"][0]["processes"]
    assert (process["user"], process["computed"], process["computing"]) == ("alice", False, None)


def test_a_proc_from_outside_the_agents_namespace_is_not_believed(nvml):
    nvml.run(1, [0])
    assert summary(report_of(nvml, OWN_PIDS)) == ({0: ([], True)}, [doubts.PID_NAMESPACE])


@pytest.mark.parametrize("level", [1, 2])
def test_a_process_that_hidepid_hides_is_unknown_but_not_dead(nvml, level):
    # The agent keeps the right to read files, since Python and the checkout may be in root's home.
    caps = "+dac_read_search"
    as_agent = ["setpriv", "--reuid=54900", "--regid=54900", "--clear-groups", f"--inh-caps={caps}"]
    as_agent.append(f"--ambient-caps={caps}")
    hiding = ["unshare", "--mount", "sh", "-c", f'mount -t proc -o hidepid={level} proc /proc && exec "$@"', "sh"]
    if tuple(map(int, os.uname().release.split(".")[:2])) < (5, 8):
        pytest.skip("on this kernel, all mounts of /proc share their options")
    needs(*hiding, *as_agent)
    with idle_process(ALICE) as pid:
        nvml.run(pid, [0])
        report = report_of(nvml, [*hiding, *as_agent])
    assert summary(report) == ({0: ([None], False)}, [doubts.HIDDEN_PROCESSES])
    assert report["gpus"][0]["processes"][0]["dead"] is False


@contextmanager
def rootless_process(inner_uid):
    """In a user namespace of Alice's, mapped as newuidmap would."""
    wrapper = [*AS_ALICE, "unshare", "--user", "--keep-caps"]
    needs(*wrapper)
    script = f"echo; read _; exec setpriv --reuid={inner_uid} sh -c 'echo; read _'"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([*wrapper, "sh", "-c", script], cwd="/", **pipes) as process:
        process.stdout.readline()
        try:
            Path(f"/proc/{process.pid}/uid_map").write_text(f"0 {ALICE} 1\n1 165536 65536\n")
        except PermissionError:
            pytest.skip("needs the privilege to map uids")
        process.stdin.write(b"\n")
        assert process.stdout.readline()
        yield process.pid


@pytest.mark.parametrize(("inner_uid", "known_by"), [(0, "rootless container"), (1000, "subordinate uid")])
def test_a_real_user_namespace_belongs_to_its_maker(nvml, library, directory, tmp_path, inner_uid, known_by):
    directory.names = {ALICE: "alice", 1000: "bystander"}
    (tmp_path / "subuid").write_text("alice:165536:65536\n")
    with rootless_process(inner_uid) as pid:
        nvml.run(pid, [0])
        (process,) = Observer(subuid=tmp_path / "subuid").observe(0).gpus[0].processes
    assert (process.user, process.known_by) == ("alice", known_by)


REUSE_PID_100 = """
import json, pathlib
from gpudibs_agent.observer import Observer
from tests.support.fake_nvml import ACCOUNTS, idle_process

def tick():
    return pathlib.Path("/proc/uptime").read_text().split()[0]

observe, seen = Observer().observe, []
for now, account in enumerate(["alice", "bob"]):
    pathlib.Path("/proc/sys/kernel/ns_last_pid").write_text("99")
    with idle_process(ACCOUNTS[account]) as pid:
        seen += [[pid, each.user, each.dead] for each in observe(now).gpus[0].processes]
    ended = tick()
    while tick() == ended:  # start times are in clock ticks, and no real pid comes round within one
        pass
print(json.dumps(seen))
"""


def test_a_real_reuse_of_a_pid_leaves_it_with_its_dead_owner(nvml):
    needs(*AS_ALICE)
    needs(*OWN_PROC, "sh", "-c", "echo 99 > /proc/sys/kernel/ns_last_pid")
    nvml.run(100, [0])
    script = f"cd {shlex.quote(str(ROOT))} && exec {shlex.join([sys.executable, '-c', REUSE_PID_100])}"
    assert report_of(nvml, OWN_PROC, script) == [[100, "alice", False], [100, "alice", True]]

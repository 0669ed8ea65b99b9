"""Owners. Containers need a runtime to make, so their /proc entries are written out here."""

import pwd

import pytest

from gpudibs_agent.owners import Owners
from tests.support.fake_nvml import idle_process

PID = 4242
ID = "c0ffee00" * 8
ALICE, BOB, SUBUID = 1000, 2101171, 166535
ALICES = "/user.slice/user-1000.slice"
ALICES_RUNTIME = f"{ALICES}/user@1000.service/user.slice"
LOGIN = f"0::{ALICES}/session-3.scope"


@pytest.fixture
def directory(monkeypatch):
    names = {0: "root", 120: "gdm", ALICE: "alice", BOB: "bob@lab", 65534: "nobody", 64030: "slurm", 1001: "bad\udcff"}

    def getpwuid(uid):
        shell = "/usr/sbin/nologin" if names[uid] == "slurm" else "/bin/bash"
        return pwd.struct_passwd((names[uid], "x", uid, uid, "", "/", shell))

    monkeypatch.setattr(pwd, "getpwuid", getpwuid)
    return names


class Node:
    def __init__(self, proc):
        self.proc = proc
        self.owners = Owners(proc)
        self.spawn(120, "0::/system.slice/gpudibs-agent.service", pid="self")

    def spawn(self, uid, cgroup=LOGIN, pid=PID, program="python", state="S", started=500, nested=False):
        folder = self.proc / str(pid)
        folder.mkdir(exist_ok=True)
        (folder / "stat").write_text(f"{pid} ({program}) {state} {'0 ' * 18}{started} 0 0\n")
        (folder / "status").write_text(f"Name:\t{program}\nUid:\t{uid}\t0\t0\t0\nNSpid:\t{pid}{' 1' * nested}\n")
        (folder / "cgroup").write_text(f"{cgroup}\n")

    def owner(self, now=0):
        return self.owners.identify([PID], now)[PID].user


@pytest.fixture
def node(tmp_path, directory):
    return Node(tmp_path)


@pytest.mark.parametrize(
    ("uid", "cgroup", "owner"),
    [
        (ALICE, LOGIN, "alice"),
        (BOB, LOGIN, "bob@lab"),
        (BOB, "0::/system.slice/slurmstepd.scope/job_17/step_0/user/task_0", "bob@lab"),
        (ALICE, "0::/system.slice/cron.service", "alice"),
        (0, LOGIN, None),
        (120, LOGIN, None),
        (64030, LOGIN, None),
        (65534, LOGIN, None),
        (SUBUID, LOGIN, None),
        (1001, LOGIN, None),
    ],
)
def test_a_plain_process_belongs_to_its_account_if_that_is_a_person(node, uid, cgroup, owner):
    node.spawn(uid, cgroup)
    assert node.owner() == owner


@pytest.mark.parametrize("uid", [ALICE, SUBUID])
@pytest.mark.parametrize(
    "cgroup",
    [
        f"0::{ALICES_RUNTIME}/docker-{ID}.scope",
        f"0::{ALICES_RUNTIME}/libpod-{ID}.scope/container",
        f"0::{ALICES_RUNTIME}/podman-812.scope",
        f"4:memory:/user.slice\n1:name=systemd:{ALICES}/user@1000.service/docker.service",
    ],
)
def test_a_rootless_container_belongs_to_whoever_runs_it(node, uid, cgroup):
    node.spawn(uid, cgroup, nested=True)
    assert node.owner() == "alice"


@pytest.mark.parametrize(
    "cgroup",
    [
        f"0::/system.slice/docker-{ID}.scope",
        f"9:memory:/docker/{ID}\n0::/system.slice/containerd.service",
        f"9:memory:/docker/{ID}\n{LOGIN}",
        f"0::/custom-parent/{ID}",
        f"0::/machine.slice/libpod-{ID}.scope",
        f"0::/machine.slice/machine-box.scope/payload{ALICES}/session-1.scope",
        f"0::/lxc.payload.box{ALICES_RUNTIME}/docker-{ID}.scope",
        "0::/kubepods.slice/kubepods-burstable.slice",
        f"0::/user.slice/user-0.slice/user@0.service/user.slice/libpod-{ID}.scope",
    ],
)
def test_any_other_container_is_unknown_even_with_a_host_users_uid(node, cgroup):
    node.spawn(ALICE, cgroup)
    assert node.owner() is None


@pytest.mark.parametrize(("cgroup", "owner"), [(LOGIN, "alice"), ("0::/system.slice/new-runtime.service", None)])
def test_a_pid_namespace_is_trusted_only_under_its_own_users_slice(node, cgroup, owner):
    node.spawn(ALICE, cgroup, nested=True)
    assert node.owner() == owner


@pytest.mark.parametrize(
    ("path", "owner"),
    [(f"/docker/{ID}", "alice"), (f"/docker/{ID}/job", "alice"), (f"/docker/{ID[::-1]}", None)],
)
def test_the_agents_own_container_does_not_count_as_one(node, path, owner):
    node.spawn(0, f"4:memory:/docker/{ID}/agent\n0::/system.slice/containerd.service", pid="self")
    node.spawn(ALICE, f"4:memory:{path}\n0::/system.slice/containerd.service")
    assert node.owner() == owner


def test_the_mps_server_is_nobodys(node):
    node.spawn(ALICE, program="nvidia-cuda-mps-server"[:15])
    assert node.owner() is None


def test_a_zombie_is_not_judged_by_the_cgroup_that_it_ends_up_in(node):
    node.spawn(ALICE, "0::/", state="Z")
    assert node.owner() is None


def test_brackets_in_a_programs_name_do_no_harm(node):
    node.spawn(ALICE, program="a) Z (b")
    assert node.owner() == "alice"


@pytest.mark.parametrize("name", ["stat", "status", "cgroup"])
def test_a_process_that_exits_while_it_is_read_is_unknown(node, name):
    node.spawn(ALICE)
    (node.proc / str(PID) / name).unlink()
    assert node.owner() is None


def test_whoever_inherits_a_dead_pid_is_not_blamed_for_its_memory(node):
    node.spawn(ALICE)
    assert node.owner() == "alice"
    node.spawn(BOB, started=900)
    assert [node.owner(), node.owner()] == [None, None]
    node.owners.identify([], 0)
    assert node.owner() == "bob@lab"


def test_a_name_is_remembered_and_a_miss_is_soon_tried_again(node, directory):
    node.spawn(5000)
    assert node.owner(now=0) is None
    directory[5000] = "dana"
    assert [node.owner(now=59), node.owner(now=60)] == [None, "dana"]
    del directory[5000]
    assert node.owner(now=600) == "dana"


def test_a_dead_pid_that_the_driver_still_lists_keeps_its_row_and_age(nvml, observe):
    with idle_process() as pid:
        nvml.run(pid, [0])
        observe(0)
    process = observe(7).gpus[0].processes[0]
    assert (process.pid, process.user, process.mib, process.age_s) == (pid, None, 20000, 7)

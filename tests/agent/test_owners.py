"""Who is named, and how, for each way of starting a job."""

import pytest

from gpudibs_agent import doubts
from tests.agent.written_node import ALICE, ALICES, BOB, HOST_MAP, ID, LOGIN, PID, SUBUID, UNSET

ALICES_RUNTIME = f"{ALICES}/user@1000.service/user.slice"
ROOTLESS_MAP = f"0 {ALICE} 1\n1 165536 65536"
KEEP_ID_MAP = f"0 165536 1000\n1000 {ALICE} 1\n1001 166536 64536"
SERVICE = "0::/system.slice/cron.service"
SLURM_V1 = f"13:freezer:/slurm/uid_{BOB}/job_748468/step_0\n4:memory:/system.slice/slurmd.service\n0::/"
SLURM_V2 = "0::/system.slice/slurmstepd.scope/job_17/step_0/user/task_0"
HUB = "0::/system.slice/jupyter-alice-singleuser.service"


@pytest.mark.parametrize(
    ("uid", "cgroup", "owner"),
    [
        (ALICE, LOGIN, ("alice", "uid")),
        (BOB, SERVICE, ("bob@lab", "uid")),
        (ALICE, f"0::{ALICES_RUNTIME}/machine-learning.service", ("alice", "uid")),
        *[(uid, LOGIN, None) for uid in (0, 120, 64030, 65534, SUBUID, 1001)],
    ],
)
def test_a_plain_process_belongs_to_its_account_if_that_is_a_person(node, uid, cgroup, owner):
    node.spawn(uid, cgroup)
    assert node.owner() == owner


@pytest.mark.parametrize(
    ("uid", "login", "cgroup", "nested", "owner"),
    [
        (0, ALICE, LOGIN, False, ("alice", "sudo")),
        (0, ALICE, SERVICE, False, None),
        (0, BOB, LOGIN, False, None),
        (0, UNSET, LOGIN, False, None),
        (0, 0, "0::/user.slice/user-0.slice/session-1.scope", False, None),
        (0, ALICE, LOGIN, True, None),
        (0, ALICE, f"0::/machine.slice/libpod-{ID}.scope", False, None),
        (120, ALICE, LOGIN, False, None),
    ],
)
def test_root_is_a_person_only_in_that_persons_own_login(node, uid, login, cgroup, nested, owner):
    node.spawn(uid, cgroup, login=login, nested=nested)
    assert node.owner() == owner


def test_a_persons_own_uid_outranks_whoever_started_the_daemon(node):
    node.spawn(BOB, LOGIN, login=ALICE)
    assert node.owner() == ("bob@lab", "uid")


@pytest.mark.parametrize("uid_map", [ROOTLESS_MAP, KEEP_ID_MAP])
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
def test_a_rootless_container_belongs_to_whoever_runs_it(node, uid, cgroup, uid_map):
    node.subuid.unlink()
    node.spawn(uid, cgroup, nested=True, uid_map=uid_map)
    assert node.owner() == ("alice", "rootless container")


@pytest.mark.parametrize(
    ("uid", "uid_map", "owner"),
    [(SUBUID, "0 165536 1024", ("alice", "subordinate uid")), (ALICE, HOST_MAP, None), (BOB, HOST_MAP, None)],
)
def test_a_container_in_a_persons_slice_needs_a_namespace_of_theirs_too(node, uid, uid_map, owner):
    node.spawn(uid, f"0::{ALICES}/docker-{ID}.scope", nested=True, uid_map=uid_map)
    assert node.owner() == owner


@pytest.mark.parametrize("uid_map", [ROOTLESS_MAP, KEEP_ID_MAP])
@pytest.mark.parametrize("cgroup", ["4:memory:/\n1:name=systemd:/", f"0::/user.slice/user-{BOB}.slice/s.scope"])
@pytest.mark.parametrize(("uid", "known_by"), [(ALICE, "rootless container"), (SUBUID, "subordinate uid")])
def test_a_rootless_container_with_no_cgroup_is_known_by_its_uids(node, uid, known_by, cgroup, uid_map):
    node.spawn(uid, cgroup, nested=True, uid_map=uid_map)
    assert node.owner() == ("alice", known_by)


@pytest.mark.parametrize(
    ("subuid", "cgroup", "user"),
    [
        (f"# by uid\n{ALICE}:100:10\n{ALICE}:165536:65536\nbroken line", SERVICE, "alice"),
        ("", LOGIN, "alice"),
        ("", SERVICE, None),
        ("alice:165536:65536\nbob@lab:166000:1000", LOGIN, None),
        ("bob@lab:165536:65536", LOGIN, None),
        ("dockremap:165536:65536", LOGIN, None),
    ],
)
def test_a_subordinate_uid_needs_one_holder_whom_nothing_contradicts(node, subuid, cgroup, user):
    node.subuid.write_text(subuid)
    node.spawn(SUBUID, cgroup, nested=True, uid_map=ROOTLESS_MAP)
    assert node.process().user == user


@pytest.mark.parametrize(("uid_map", "owner"), [(ROOTLESS_MAP, None), (HOST_MAP, ("dana", "uid"))])
def test_a_directory_user_inside_someones_range_is_not_mixed_up_with_them(node, directory, uid_map, owner):
    directory.names[SUBUID] = "dana"
    node.spawn(SUBUID, SERVICE, uid_map=uid_map)
    assert node.owner() == owner


@pytest.mark.parametrize(("uid", "uid_map"), [(0, HOST_MAP), (ALICE, HOST_MAP), (SUBUID, "0 165536 65536")])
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
        f"0::/lxc.payload.box/slurm/uid_{ALICE}/job_1/step_0",
        "0::/kubepods.slice/kubepods-burstable.slice",
        f"0::/user.slice/user-0.slice/user@0.service/user.slice/libpod-{ID}.scope",
    ],
)
def test_any_other_container_is_unknown_even_with_a_host_users_uid(node, cgroup, uid, uid_map):
    node.spawn(uid, cgroup, uid_map=uid_map, login=ALICE)
    assert node.owner() is None


@pytest.mark.parametrize(
    ("cgroup", "entry", "user"),
    [
        (LOGIN, {}, "alice"),
        (SERVICE, {"login": ALICE}, "alice"),
        (SERVICE, {"uid_map": f"{ALICE} {ALICE} 1"}, "alice"),
        (SERVICE, {"uid_map": f"0 {ALICE} 1"}, "alice"),
        ("5:memory:/singularity/812", {}, "alice"),
        ("0::/system.slice/apptainer-812.scope", {}, "alice"),
        ("0::/system.slice/new-runtime.service", {}, None),
        (LOGIN.replace("1000", str(BOB)), {"login": BOB}, None),
    ],
)
def test_apptainer_runs_as_its_caller_but_any_other_pid_namespace_is_unknown(node, cgroup, entry, user):
    node.spawn(ALICE, cgroup, nested=True, **entry)
    assert node.process().user == user


@pytest.mark.parametrize(
    ("uid", "cgroup", "owner"),
    [
        (BOB, SLURM_V1, ("bob@lab", "slurm job")),
        (SUBUID, SLURM_V1.replace("/slurm/", "/slurm_olvi-1/"), ("bob@lab", "slurm job")),
        (BOB, SLURM_V2, ("bob@lab", "slurm job")),
        (BOB, "0::/system.slice/olvi_slurmstepd.scope/sEKNKTV3WPV500/step_batch/user/task_0", ("bob@lab", "slurm job")),
        (0, SLURM_V2, None),
        (BOB, f"{SLURM_V2}/docker-{ID}.scope", None),
        (ALICE, f"0::{ALICES}/user@1000.service/slurm/uid_{BOB}/job_1/step_0", ("alice", "uid")),
    ],
)
def test_a_slurm_job_belongs_to_its_user(node, uid, cgroup, owner):
    node.spawn(uid, cgroup, nested=True)
    assert node.owner() == owner


@pytest.mark.parametrize(
    ("uid", "cgroup", "owner"),
    [
        (ALICE, HUB, ("alice", "jupyterhub")),
        (61200, HUB, ("alice", "jupyterhub")),
        (61200, HUB.replace("alice", "stranger"), None),
        (1002, HUB, None),
        (0, HUB, None),
        (BOB, f"0::/user.slice/user-{BOB}.slice/app.slice/jupyter-alice-singleuser.service", ("bob@lab", "uid")),
    ],
)
def test_a_jupyterhub_unit_belongs_to_the_account_that_it_is_named_after(node, uid, cgroup, owner):
    node.spawn(uid, cgroup)
    assert node.owner() == owner


@pytest.mark.parametrize(
    ("path", "user"),
    [(f"/docker/{ID}", "alice"), (f"/docker/{ID}/job", "alice"), (f"/docker/{ID[::-1]}", None)],
)
def test_the_agents_own_container_does_not_count_as_one(node, path, user):
    node.write("self", 0, f"4:memory:/docker/{ID}/agent\n0::/system.slice/containerd.service")
    node.spawn(ALICE, f"4:memory:{path}\n0::/system.slice/containerd.service")
    assert node.process().user == user


def test_brackets_in_a_programs_name_do_no_harm(node):
    node.spawn(ALICE, program="a) Z (b")
    assert (node.owner(), node.process().dead) == (("alice", "uid"), False)


@pytest.mark.parametrize(
    ("name", "user"), [("stat", None), ("status", None), ("cgroup", None), ("loginuid", "alice"), ("uid_map", "alice")]
)
def test_only_the_files_that_some_kernels_lack_may_be_missing(node, name, user):
    node.spawn(ALICE)
    (node.proc / str(PID) / name).unlink()
    assert node.process().user == user


def test_a_nameless_uid_is_a_doubt_and_is_soon_tried_again(node, directory):
    node.spawn(5000)
    assert (node.owner(), node.observe(0).doubts) == (None, (doubts.NAMELESS_UID,))
    directory.names[5000] = "dana"
    assert (node.owner(59), directory.questions) == (None, 1)
    node.observe(60)
    directory.answer()
    assert (node.owner(61), node.observe(61).doubts) == (("dana", "uid"), ())


def test_a_stalled_directory_holds_up_no_sample_and_is_asked_once(node, directory):
    directory.stall()
    node.spawn(BOB)
    assert [node.owner(now) for now in range(0, 200, 10)] == [None] * 20
    assert (directory.questions, node.observe(200).doubts) == (1, (doubts.NAMELESS_UID,))
    directory.answer()
    assert node.owner(201) == ("bob@lab", "uid")


@pytest.mark.parametrize("stalls", [False, True])
def test_a_directory_outage_unnames_nobody(node, directory, stalls):
    node.spawn(ALICE)
    node.observe(0)
    directory.away = True
    if stalls:
        directory.stall()
    for now in range(3600, 90000, 3600):
        assert node.owner(now) == ("alice", "uid")
        if not stalls:
            directory.answer()
    assert directory.questions > 1


def test_a_known_persons_first_container_is_named_during_an_outage(node, directory):
    node.spawn(ALICE, pid=PID - 1)
    node.observe(0)
    directory.away = True
    node.spawn(SUBUID, SERVICE, uid_map=ROOTLESS_MAP)
    assert node.owner(1) == ("alice", "subordinate uid")


def test_a_renamed_account_is_picked_up(node, directory):
    node.spawn(ALICE)
    node.observe(0)
    directory.names[ALICE] = "alicia"
    node.observe(3600)
    directory.answer()
    assert node.owner(3601) == ("alicia", "uid")

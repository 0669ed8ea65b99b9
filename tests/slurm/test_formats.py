"""The forms that Slurm's output takes, from release to release and from site to site."""

import json
from dataclasses import asdict

import pytest

from bot.faults import MAX_BODY_BYTES
from gpudibs_agent.slurm.commands import Unreadable
from gpudibs_agent.slurm.notation import hosts
from gpudibs_agent.slurm.reader import Reader
from gpudibs_agent.slurm.readings import Readings
from gpudibs_agent.slurm.report import GpuSet, RunningJob, Share, SlurmReport
from tests.slurm.written import RELEASES, WrittenSlurm, large_cluster


@pytest.fixture
def commands():
    return WrittenSlurm()


@pytest.mark.parametrize(
    ("written", "names"),
    [
        ("(null)", ""),
        ("olvi-1,olvi-2", "olvi-1 olvi-2"),
        ("gpu[008-010,099],n[9-10]", "gpu008 gpu009 gpu010 gpu099 n9 n10"),
        ("r[1-2]n[01,03]-ib", "r1n01-ib r1n03-ib r2n01-ib r2n03-ib"),
    ],
)
def test_lists_of_hosts(written, names):
    assert hosts(written) == names.split()


@pytest.mark.parametrize(
    ("gres", "used", "sets"),
    [
        ("gpu:8(S:0-3)", "gpu:0", [(None, 8, 0, ())]),
        ("gpu:4", "gpu:(null):4(IDX:0-3)", [(None, 4, 4, (0, 1, 2, 3))]),
        ("gpu:4", "gpu:2", [(None, 4, 2, ())]),
        ("gpu:4", "gpu:a100:1(IDX:3)", [(None, 4, 1, (3,))]),
        ("tmp:844G,gpu:a100:8(S:0,2)", "gpu:a100:3(IDX:0,4-5),tmp:0", [("a100", 8, 3, (0, 4, 5))]),
        ("gpu:3090:2", "gpu:3090:0(IDX:N/A)", [("3090", 2, 0, ())]),
        ("gpu:t4:2(S:0),gpu:t4:2(S:1)", "gpu:t4:1(IDX:2)", [("t4", 4, 1, (2,))]),
        (
            "gpu:a100:1,gpu:1g.5gb:7",
            "gpu:a100:0(IDX:N/A),gpu:1g.5gb:1(IDX:4)",
            [("a100", 1, 0, ()), ("1g.5gb", 7, 1, (4,))],
        ),
        ("gpu:t4:2,mps:200", "gpu:t4:0(IDX:N/A),mps:t4:50(IDX:1)", [("t4", 2, 1, (1,))]),
        ("gpu:t4:3,shard:12", "gpu:t4:1(IDX:0),shard:t4:3(0/4,0/4,3/4)", [("t4", 3, 2, (0, 2))]),
        ("gpu:t4:2,mps:200", "gpu:t4:0(IDX:N/A),mps:50", [("t4", 2, 2, ())]),
        ("gpu:2,gpumem:no_consume:16G", "gpu:0,gpumem:0", [(None, 2, 0, ())]),
        ("(null)", "gpu:0", []),
        ("gpu:0", "N/A", []),
        ("", "", []),
    ],
)
def test_a_nodes_gpus(commands, read, gres, used, sets):
    commands.node("n1", gres, used)
    found = [(each.type, each.count, each.allocated, each.indices) for node in read().nodes for each in node.gpus]
    assert found == sets


def test_drained_gpus_and_memory_kept_for_the_system(commands, read):
    commands.node("n1", "gpu:t4:4", "gpu:t4:1(IDX:0)", drained="gpu:t4:2", more="   MemSpecLimit=4000\n")
    [node] = read().nodes
    assert (node.gpus, node.mib_left) == ((GpuSet("t4", 4, 1, 2, (0,)),), 0)


@pytest.mark.parametrize(
    ("written", "state"),
    [
        ("MIXED+PLANNED", "usable"),
        ("IDLE+CLOUD+POWERED_DOWN", "usable"),
        ("ALLOCATED+COMPLETING", "usable"),
        ("MIXED+DRAIN", "draining"),
        ("MIXED+REBOOT_REQUESTED", "draining"),
        ("IDLE+RESERVED", "reserved"),
        ("IDLE+MAINTENANCE+RESERVED", "maintenance"),
        ("IDLE+NOT_RESPONDING", "down"),
        ("IDLE*", "down"),
        ("DOWN+DRAIN+INVALID_REG", "down"),
        ("FUTURE", "down"),
    ],
)
def test_a_nodes_state(commands, read, written, state):
    commands.node("n1", state=written)
    assert [(node.state, node.planned) for node in read().nodes] == [(state, "PLANNED" in written)]


def test_an_admins_comment_cannot_free_a_node(commands, read):
    commands.node("n1", state="IDLE")
    commands.node("n1", state="DOWN", last=f"   Comment=State=IDLE\n{commands.nodes.pop()}")
    assert [node.state for node in read().nodes] == ["down"]


@pytest.mark.parametrize("release", RELEASES)
def test_each_release(release):
    slurm = WrittenSlurm(release)
    for name in hosts("n[1-3]"):
        slurm.node(name)
    spread = [("n[1-2]", "gpu:a100:2(IDX:0,3)"), ("n3", "tmp:1G,gpu(IDX:5)")]
    slurm.job("1", "n[1-3]", spread, per_job=f"{slurm.gpu}:5", nodes="3", left="UNLIMITED")
    slurm.job("2", per_node=f"{slurm.gpu}:a100:2", nodes="2", tres="gres/gpu=4,gres/gpu:a100=4")
    slurm.job("3", per_node=slurm.gpu, reason="ReqNodeNotAvail, UnavailableNodes:n1")
    slurm.job("4", per_task=f"cpu=4,{slurm.gpu}:t4=1", tasks="3", reason="Hook: /home/alice\nfailed")
    slurm.job("5", per_node="gres/shard:2", tres="gres/gpumem=4G")
    report = Reader(slurm, 30).read()
    shares = Share("n1", 2, (0, 3)), Share("n2", 2, (0, 3)), Share("n3", 1, (5,))
    assert report.running == (RunningJob("1", "alice", "gpu", shares, 93784, None),)
    assert [(job.gpus, job.gpu_type, job.reason) for job in report.pending] == [
        (4, "a100", None),
        (1, None, "ReqNodeNotAvail"),
        (3, "t4", "Hook"),
    ]
    assert report.nodes[0].cpus_left == (62 if release == "21.08" else 60)


def test_without_its_details_a_job_has_what_it_asked_for(commands, read):
    commands.node("n1")
    commands.node("n2")
    commands.job("1", "n[1-2]", per_node="gres/gpu:2", nodes="2")
    commands.job("2", "n[1-2]", per_job="gres/gpu:3", nodes="2")
    assert [[share.gpus for share in job.shares] for job in read().running] == [[2, 2], [None, None]]


def test_preemption_by_qos_is_not_the_partitions_to_say(commands, read):
    commands.node("n1")
    commands.config = "PreemptType = preempt/qos\nPrivateData = accounts,jobs\n"
    report = read()
    assert (report.partitions[0].preemptible, report.private_jobs) == (None, True)


def test_output_in_an_unknown_form_is_a_problem(commands, read):
    commands.rows.append("JOBID PARTITION\n")
    with pytest.raises(Unreadable, match="not in a known form"):
        read()


def test_a_large_cluster_fits_the_servers_limit_and_keeps_every_allocation():
    report = Reader(large_cluster(1000, 8000, 2000), 30).read()
    assert len(json.dumps(asdict(report), separators=(",", ":"))) <= MAX_BODY_BYTES
    assert sum(node.gpus[0].allocated for node in report.nodes) == report.running_total == 8000
    assert (len(report.running) > 5000, len(report.pending) >= 100, report.pending_total) == (True, True, 2000)


def test_a_slow_or_absent_controller_is_asked_less_often():
    now, outcomes = [0], [Unreadable("down"), 1, 12, *[Unreadable("down")] * 3, 1]

    def read():
        if isinstance(outcome := outcomes.pop(0), Unreadable):
            raise outcome
        now[0] += outcome
        return SlurmReport(None, 0, 30)

    readings = Readings(read, 30, lambda: now[0])
    seen = [(readings.refresh(), readings.latest().age_s, readings.latest().problem) for _ in range(7)]
    down = [(pause, 12, "down") for pause in (240, 300, 300)]
    assert seen == [(60, None, "down"), (30, 1, None), (120, 12, None), *down, (30, 1, None)]

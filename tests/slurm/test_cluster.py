"""Readings of a real Slurm."""

import os
import subprocess
import time
from functools import partial

import pytest

from gpudibs_agent.slurm.commands import Unreadable
from gpudibs_agent.slurm.readings import Readings
from gpudibs_agent.slurm.report import GpuSet, Partition, Share, SlurmNode
from tests.support.slurm import ME


def node(report, name):
    return next(each for each in report.nodes if each.name == name)


def shares(report):
    return {job.id: job.shares for job in report.running}


def test_an_idle_cluster(slurm, read):
    report = read()
    assert [each.name for each in report.nodes] == ["gpu01", "gpu02", "mix01"]
    gpus = GpuSet("a100", 2, 0, 0, ()), GpuSet("v100", 2, 0, 0, ())
    assert report.nodes[2] == SlurmNode(
        "mix01", ("gpu", "short"), ("ampere", "volta"), gpus, "usable", None, False, 8, 8000
    )
    assert report.partitions == (
        Partition("gpu", default=True, up=True, restricted=False, limit_s=2 * 86400, preemptible=False),
        Partition("scavenge", default=False, up=True, restricted=False, limit_s=None, preemptible=True),
        Partition("short", default=False, up=True, restricted=False, limit_s=3600, preemptible=False),
    )
    assert (report.running, report.pending, report.private_jobs) == ((), (), False)


def test_each_way_of_asking_for_gpus_is_found_on_its_devices(slurm, read):
    typed = slurm.start_job("--gres=gpu:v100:1", "--time=90")
    wide = slurm.start_job("--gpus=7", "--nodes=2", "--nodelist=gpu01,mix01")
    slurm.start_job("--nodelist=gpu02")
    report = read()
    assert shares(report) == {
        typed: (Share("mix01", 1, (2,)),),
        wide: (Share("gpu01", 4, (0, 1, 2, 3)), Share("mix01", 3, (0, 1, 3))),
    }
    assert node(report, "mix01").gpus == (GpuSet("a100", 2, 2, 0, (0, 1)), GpuSet("v100", 2, 2, 0, (2, 3)))
    job = next(job for job in report.running if job.id == typed)
    assert (job.user, job.partition, job.age_s + job.left_s) == (ME, "gpu", pytest.approx(5400, abs=2))


def test_an_exclusive_job_holds_every_gpu(slurm, read):
    job = slurm.start_job("--exclusive", "--gres=gpu:1", "--nodelist=gpu01")
    assert shares(read()) == {job: (Share("gpu01", 4, (0, 1, 2, 3)),)}


def test_a_node_can_run_out_of_cpus_or_memory_first(slurm, read):
    slurm.start_job("--nodelist=gpu01", "--cpus-per-task=8")
    slurm.start_job("--nodelist=gpu02", "--mem=8000")
    report = read()
    assert [(each.cpus_left, each.mib_left) for each in report.nodes] == [(0, 7200), (7, 0), (8, 8000)]
    assert report.running == ()


def test_a_gpu_with_a_shard_in_use_is_not_free(slurm, read):
    slurm.start_job("--gres=shard:1")
    report = read()
    assert (node(report, "gpu02").gpus[0].allocated, report.running) == (1, ())


def test_the_queue(slurm, read):
    array = slurm.start_job("--array=1-3,10-200:2", "--gpus-per-node=v100:2")
    waiting = slurm.submit("--gpus-per-task=2", "--ntasks=2", "--nodelist=mix01", "--partition=gpu,short")
    held = slurm.submit("--hold", "--nodes=2", "--gres=gpu:a100:3")
    later = slurm.submit("--begin=now+2hours", "--gpus=1")
    slurm.submit("--hold")
    report = read()
    pending = {job.id: job for job in report.pending}
    assert list(shares(report)) == [f"{array}_1"]
    assert {job.id: (job.gpus, job.gpu_type, job.tasks) for job in report.pending} == {
        array: (2, "v100", 98),
        waiting: (4, None, 1),
        held: (6, "a100", 1),
        later: (1, None, 1),
    }
    assert (report.pending_total, report.pending[-1].id, pending[waiting].partitions) == (4, held, ("gpu", "short"))
    assert (pending[held].reason[:7], pending[held].starts_in_s) == ("JobHeld", None)
    assert pending[later].starts_in_s == pytest.approx(7200, abs=30)


def test_nodes_out_of_service(slurm, read):
    slurm.drain("gpu01", "fan [2] State=IDLE\rNodeName=x\nNodeName=gpu02 Gres=gpu:9 Partitions=gpu")
    slurm.run("scontrol", "update", "NodeName=gpu02", "State=DOWN", "Reason=no power")
    booking = "StartTime=now", "Duration=10", f"Users={ME}", "Nodes=mix01", "Flags=MAINT", "Reservation=works"
    slurm.run("scontrol", "create", "reservation", *booking)
    try:
        slurm.wait(lambda: node(read(), "mix01").state != "usable")
        assert [(each.name, each.state, each.reason) for each in read().nodes] == [
            ("gpu01", "draining", "fan [2] State=IDLE NodeName=x"),
            ("gpu02", "down", "no power"),
            ("mix01", "maintenance", None),
        ]
    finally:
        slurm.run("scontrol", "delete", "Reservation=works")


@pytest.mark.parametrize("bystanders", [1, 3], ids=["asked for alone", "asked for together"])
def test_what_people_type_forges_nothing_and_is_never_sent(slurm, read, bystanders):
    others = [slurm.submit("--gres=gpu:1", "--nodelist=gpu01") for _ in range(bystanders)]
    forgery = (
        f"secret|\n\nJobId={others[0]} JobName=x\n   SubmitTime=1_0 EligibleTime=1\n"
        "     Nodes=gpu01 CPU_IDs=0 Mem=100 GRES=gpu:a100:4(IDX:0-3)\n   MinCPUsNode=1\n"
    )
    slurm.wait(lambda: not slurm.run("squeue", "-h", "-t", "pending"))
    forger = slurm.start_job("--gres=gpu:1", "--nodelist=gpu01", f"--job-name={forgery}", f"--comment={forgery}")
    report = read()
    assert shares(report) == {job: (Share("gpu01", 1, (index,)),) for index, job in enumerate([*others, forger])}
    assert "secret" not in repr(report)


def test_a_job_is_looked_up_once_and_the_environment_changes_nothing(slurm, read, commands, monkeypatch):
    for name, value in {
        "SQUEUE_USERS": "nobody",
        "SQUEUE_FORMAT": "%j",
        "SQUEUE_PARTITION": "cpu",
        "SLURM_TIME_FORMAT": "relative",
        "SLURM_CLUSTERS": "other",
    }.items():
        monkeypatch.setenv(name, value)
    job = slurm.start_job("--gpus=v100:2")
    read()
    commands.ran.clear()
    assert shares(read()) == {job: (Share("mix01", 2, (2, 3)),)}
    assert len(commands.ran) == 3


@pytest.mark.skipif(os.getuid() != 0, reason="only root can read as another account")
def test_a_hidden_job_leaves_its_gpus_allocated(slurm, read, monkeypatch):
    slurm.start_job("--gres=gpu:v100:1")
    with slurm.setting("PrivateData=jobs"), monkeypatch.context() as patch:
        patch.setattr("subprocess.Popen", partial(subprocess.Popen, user="nobody"))
        report = read()
    assert (report.running, report.private_jobs) == ((), True)
    assert node(report, "mix01").gpus[1] == GpuSet("v100", 2, 1, 0, (2,))


def test_the_last_reading_outlives_the_controller(slurm, read):
    readings = Readings(read, 30, time.monotonic)
    readings.refresh()
    with slurm.controller_down():
        assert readings.refresh() == 60
    assert "Unable to contact slurm controller" in readings.latest().problem
    assert (len(readings.latest().nodes), readings.latest().age_s > 0) == (3, True)
    readings.refresh()
    assert readings.latest().problem is None


def test_a_command_that_hangs_is_given_up(commands):
    with pytest.raises(Unreadable, match=r"sleep gave no answer within 0\.01 s"):
        commands.run("sleep", "60", timeout_s=0.01)

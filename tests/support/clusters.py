"""A Slurm cluster of any shape, which gives the reports that the agent on its login node would."""

from dataclasses import replace
from datetime import timedelta
from itertools import count

from bot.engine.slurm import SlurmReports
from gpudibs_agent.slurm.report import GpuSet, Partition, PendingJob, RunningJob, Share, SlurmNode, SlurmReport


class PretendSlurm:
    def __init__(self):
        self.nodes, self.partitions, self.running, self.pending = {}, [], {}, []
        self._ids = count(101)

    def partition(self, name, hours=None, *, default=False, preemptible=False, restricted=False, up=True):
        self.partitions.append(Partition(name, default, up, restricted, hours and hours * 3600, preemptible))

    def add(self, names, gpus, partitions, features=""):
        """`gpus` has a count for each GRES type."""
        sets = tuple(GpuSet(kind, number, 0, 0, ()) for kind, number in gpus.items())
        for name in names:
            lists = tuple(partitions.split()), tuple(features.split())
            self.nodes[name] = SlurmNode(name, *lists, sets, "usable", None, False, 32, 100_000)

    def change(self, name, **fields):
        self.nodes[name] = replace(self.nodes[name], **fields)

    def start(self, user, **gpus_by_node):
        """On each node's first type."""
        shares = []
        for name, number in gpus_by_node.items():
            first = self.nodes[name].gpus[0]
            taken = tuple(index for index in range(first.count) if index not in first.indices)[:number]
            assert len(taken) == number
            self._allocate(name, first.indices + taken)
            shares.append(Share(name, number, taken))
        job = str(next(self._ids))
        self.running[job] = RunningJob(job, user, self.nodes[name].partitions[0], tuple(shares), 600, 7200)
        return job

    def end(self, job):
        for share in self.running.pop(job).shares:
            self._allocate(share.node, tuple(set(self.nodes[share.node].gpus[0].indices) - set(share.indices)))

    def queue(self, user, gpus, partition, reason="Priority", kind=None, starts_in_s=None):
        self.pending.append(PendingJob(str(next(self._ids)), user, (partition,), gpus, kind, 1, reason, starts_in_s))

    def report(self, **changes):
        running, pending = tuple(self.running.values()), tuple(self.pending)
        lists = tuple(self.nodes.values()), tuple(self.partitions), running, len(running), pending, len(pending)
        return replace(SlurmReport(None, 0.0, 30.0, *lists), **changes)

    def _allocate(self, name, indices):
        first, *rest = self.nodes[name].gpus
        self.change(name, gpus=(replace(first, allocated=len(indices), indices=indices), *rest))


def like_the_real_one():
    """As in slurm.py."""
    slurm = PretendSlurm()
    slurm.partition("gpu", 48, default=True)
    slurm.partition("scavenge", preemptible=True)
    slurm.partition("short", 1)
    slurm.add(["gpu01", "gpu02"], {"a100": 4}, "gpu scavenge", "ampere 80gb")
    slurm.add(["mix01"], {"a100": 2, "v100": 2}, "gpu short", "ampere volta")
    return slurm


class Login:
    """Connects one to a `Lab`."""

    def __init__(self, lab, slurm, name="login1"):
        self.lab, self.slurm, self.name, self._reports = lab, slurm, name, {}
        lab.do(lab.engine.add_node(name))
        self.report()

    def report(self, **changes):
        engine = self.lab.engine
        reports = self._reports.setdefault(engine, SlurmReports(engine))
        self.lab.do(reports.take(self.name, self.slurm.report(**changes)))
        self.lab.do(self.lab.sandbox.deliver())

    def keep_reporting(self, minutes):
        for _ in range(minutes * 60 // 50):
            self.lab.wait(timedelta(seconds=50))
            self.report()

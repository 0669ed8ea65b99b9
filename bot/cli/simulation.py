"""Simulated GPU nodes, which give the reports that a real agent would."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from math import sin

from bot.core.hardware import spec_of
from gpudibs_agent.report import MAX_GPUS, VERSION, GpuReport, ProcessReport, Report


class Impossible(Exception):
    """Something that cannot happen on this cluster."""


@dataclass(frozen=True)
class Cards:
    gpus: int = field(metadata={"ge": 1, "le": MAX_GPUS})
    model: str
    mib: int | None = field(default=None, metadata={"ge": 1})


@dataclass(frozen=True)
class Hardware:
    gpus: int = field(default=8, metadata={"ge": 1, "le": MAX_GPUS})
    model: str = "NVIDIA A100-SXM4-40GB"
    mib: int | None = field(default=None, metadata={"ge": 1})  # None: as the model is sold
    cuda: str | None = field(default="12.4", metadata={"pattern": f"^(?:{VERSION}|[0-9]{{1,2}})$"})
    also: tuple[Cards, ...] = ()  # other models, at the indices that follow

    def __post_init__(self) -> None:
        if len(self.cards) > MAX_GPUS:
            raise ValueError(f"a node has {MAX_GPUS} GPUs at most")

    @property
    def cards(self) -> list[Cards]:
        """One for each index."""
        return [each for each in (Cards(self.gpus, self.model, self.mib), *self.also) for _ in range(each.gpus)]


OLVI = {"olvi-1": Hardware(), "olvi-2": Hardware()}


@dataclass(frozen=True)
class Job:
    """One process."""

    user: str | None
    node: str
    pid: int
    started: datetime
    use: Mapping[int, tuple[int, bool]]  # by GPU: memory in MiB, and whether it computes


class Cluster:
    def __init__(self, nodes: Mapping[str, Hardware]) -> None:
        self.nodes = nodes
        self.jobs: dict[str, Job] = {}
        self.silent: set[str] = set()
        self._pids = count(1000)

    def hardware(self, node: str) -> Hardware:
        if node not in self.nodes:
            raise Impossible(f"there is no node called {node}; there are {', '.join(self.nodes)}")
        return self.nodes[node]

    def check(self, node: str, gpus: Sequence[int]) -> None:
        installed = len(self.hardware(node).cards)
        if not gpus or len(set(gpus)) < len(gpus) or not all(0 <= gpu < installed for gpu in gpus):
            raise Impossible(f"a job needs different GPUs from 0 to {installed - 1}, which is what {node} has")

    def start(
        self,
        name: str,
        user: str | None,
        node: str,
        gpus: Sequence[int],
        now: datetime,
        mib: int | Sequence[int] = 20000,
        busy: bool | Sequence[bool] = True,
    ) -> Job:
        self.check(node, gpus)
        mibs = [mib] * len(gpus) if isinstance(mib, int) else mib
        busies = [busy] * len(gpus) if isinstance(busy, bool) else busy
        if name in self.jobs:
            raise Impossible(f"job {name} is already running")
        if not len(gpus) == len(mibs) == len(busies):
            raise Impossible("mib and busy need one value for each GPU")
        self.jobs[name] = Job(
            user, node, next(self._pids), now, dict(zip(gpus, zip(mibs, busies, strict=True), strict=True))
        )
        return self.jobs[name]

    def stop(self, name: str) -> Job:
        if name not in self.jobs:
            raise Impossible(f"no job called {name} is running")
        return self.jobs.pop(name)

    def report(self, node: str, now: datetime) -> Report:
        cards = self.nodes[node].cards
        processes: list[list[ProcessReport]] = [[] for _ in cards]
        for job in self.jobs.values():
            for gpu, (mib, busy) in job.use.items() if job.node == node else ():
                age = (now - job.started).total_seconds()
                processes[gpu].append(ProcessReport(job.pid, job.user, mib, age, busy, busy, display=False))
        gpus = (_gpu_report(cards[index], index, running, now) for index, running in enumerate(processes))
        return Report(problem=None, driver=None, gpus=tuple(gpus), cuda=self.nodes[node].cuda)


def _gpu_report(card: Cards, index: int, running: list[ProcessReport], now: datetime) -> GpuReport:
    # Each job has a level of its own, about which it wavers.
    loads = (74 + p.pid * 7 % 20 + round(5 * sin(now.timestamp() / 7 + index)) for p in running if p.computing)
    used_mib, load = sum(p.mib or 0 for p in running), max(loads, default=0)
    mib = card.mib or 1024 * min(spec_of(card.model).sizes, default=40)
    return GpuReport(index, None, card.model, mib, used_mib, None, tuple(running), load_percent=load)

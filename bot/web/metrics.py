"""GET /metrics, for Prometheus. Its only labels are nodes and states, so it names nobody."""

import asyncio
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from aiohttp import web
from prometheus_client import PROCESS_COLLECTOR, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily

from bot.core.node import Node
from bot.core.reservation import Status
from bot.core.slurm.records import Cluster, SlurmNode
from bot.core.slurm.tracking import is_known
from bot.engine.courtesy import giving_way
from bot.engine.engine import Engine, Gauge
from bot.engine.health import Ailment, Health
from bot.faults import refusal
from bot.web.rates import Gate
from bot.web.server import bears

_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_PER_NODE = {
    "up": "Whether the node is reporting",
    "gpus": "GPUs installed",
    "gpus_reserved": "GPUs in active reservations",
    "gpus_busy": "GPUs that are held",
    "gpus_idle": "Healthy GPUs that are not held",
    "gpus_faulty": "GPUs with a fault",
    "memory_used_bytes": "GPU memory in use",
    "memory_total_bytes": "GPU memory installed",
    "load_ratio": "The mean load of the GPUs",
}


def metrics_route(engine: Engine, health: Health, token: str) -> web.RouteDef:
    gate = Gate(engine.clock, "scrapes", per_minute=600, at_once=8)

    async def scrape(request: web.Request) -> web.Response:
        if not bears(request, token):
            return refusal(401, "the token is not the one for metrics")
        with gate.admit("") as turn:
            async with turn:
                return await figures()

    async def figures() -> web.Response:
        lab = list(_of_the_lab(engine, health, await health.ailments()))
        reserved: Counter[str] = Counter()
        for reservation in engine.state.reservations:
            if reservation.status is Status.ACTIVE:
                reserved[reservation.placed.node] += reservation.gpus
        clusters = [(cluster, is_known(engine.state, cluster.login)) for cluster in engine.state.clusters]
        snapshot = _Snapshot(lab, list(engine.state.nodes), dict(engine.gauges), reserved, clusters)
        # The records are frozen, so the work that grows with the cluster can be done off the loop.
        body = await asyncio.to_thread(snapshot.text)
        return web.Response(body=body, headers={"Content-Type": _CONTENT_TYPE})

    return web.get("/metrics", scrape)


@dataclass(frozen=True)
class _Snapshot:
    lab: list[Metric]
    nodes: list[Node]
    gauges: Mapping[str, Mapping[int, Gauge]]
    reserved: Counter[str]
    clusters: list[tuple[Cluster, bool]]  # and whether each is known

    def text(self) -> bytes:
        """The nodes' lines are written here, since the library takes five times as long over them."""
        lines = {
            name: [f"# HELP gpudibs_node_{name} {meaning}\n# TYPE gpudibs_node_{name} gauge\n"]
            for name, meaning in _PER_NODE.items()
        }
        for node, figures in giving_way(self._by_node(), 50):
            label = json.dumps(node, ensure_ascii=False)  # for printable text, the escapes are the same
            for name, value in figures:
                lines[name].append(f"gpudibs_node_{name}{{node={label}}} {float(value)}\n")
        return generate_latest(self) + "".join(map("".join, lines.values())).encode()

    def collect(self) -> list[Metric]:
        return [*self.lab, *PROCESS_COLLECTOR.collect()]

    def _by_node(self) -> Iterator[tuple[str, Iterator[tuple[str, float]]]]:
        yield from ((node.name, self._figures(node)) for node in self.nodes)
        for cluster, known in self.clusters:
            yield from ((node.name, _of_slurms(node, known=known)) for node in cluster.nodes.values())

    def _figures(self, node: Node) -> Iterator[tuple[str, float]]:
        """What is unknown is left out, as a zero would read as idle."""
        yield "up", node.known
        yield "gpus", len(node.gpus)
        yield "gpus_reserved", self.reserved[node.name]
        if not node.known:
            return
        sound = {gpu.index for gpu in node.gpus if gpu.fault is None}
        busy = {holding.gpu for holding in node.holdings if holding.left_at is None} & sound
        yield "gpus_busy", len(busy)
        yield "gpus_idle", len(sound - busy)
        yield "gpus_faulty", len(node.gpus) - len(sound)
        gauges = self.gauges.get(node.name, {}).values()
        if used := [gauge.used_mib for gauge in gauges if gauge.used_mib is not None]:
            yield "memory_used_bytes", sum(used) * 2**20
        if total := [gauge.total_mib for gauge in gauges if gauge.total_mib is not None]:
            yield "memory_total_bytes", sum(total) * 2**20
        if loads := [gauge.load_percent for gauge in gauges if gauge.load_percent is not None]:
            yield "load_ratio", sum(loads) / len(loads) / 100


def _of_slurms(node: SlurmNode, *, known: bool) -> Iterator[tuple[str, float]]:
    yield "up", known
    yield "gpus", len(node.seats)
    if known:
        yield "gpus_busy", sum(seat.allocated for seat in node.seats)
        yield "gpus_idle", 0 if node.out else sum(node.unallocated.values())


def _of_the_lab(engine: Engine, health: Health, ailments: list[Ailment]) -> Iterator[Metric]:
    state = engine.state
    waiting = sum(message.is_waiting for message in engine.mail.messages)
    for name, meaning, value in (
        ("healthy", "Whether /healthz answers 200", not ailments),
        ("paused", "Whether the bot is in observe-only mode", state.lab.paused),
        ("breaches", "Breaches that have not cleared", sum(not episode.cleared for episode in state.episodes)),
        ("loop_lag_seconds", "How overdue the most overdue work is", health.lateness.total_seconds()),
        ("outbox_waiting", "Messages and edits that wait to be sent", waiting),
        ("outbox_stalled_seconds", "The longest wait of a reader's next message", health.standstill.total_seconds()),
    ):
        yield GaugeMetricFamily(f"gpudibs_{name}", meaning, value)
    counts = Counter(reservation.status for reservation in state.reservations)
    reservations = GaugeMetricFamily("gpudibs_reservations", "Reservations that are not over", labels=["state"])
    for status in (Status.PENDING, Status.SCHEDULED, Status.ACTIVE):
        reservations.add_metric([status.value], counts[status])
    yield reservations

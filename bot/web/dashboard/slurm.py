"""Slurm's clusters and nodes on the page of GPUs."""

from bot.chat.slurm import free as words
from bot.chat.slurm.voice import why_unknown
from bot.chat.views import Fact
from bot.core.node import Gpu, Node
from bot.core.slurm.records import Seat, SlurmNode, Wish
from bot.core.slurm.room import clusters_for, rooms
from bot.web.dashboard.panels import Panel, Tile, until
from bot.web.dashboard.visit import Visit


def summaries(visit: Visit) -> list[tuple[str, list[tuple[str, str]]]]:
    """A headline for each cluster, and lines that may have a label."""
    found = []
    for cluster in clusters_for(visit.turn, None):
        every = rooms(visit.turn, cluster, Wish())
        blocks = filter(None, words.details(visit.voice, cluster, every))
        lines = [(block.label, block.value) if isinstance(block, Fact) else ("", block.text) for block in blocks]
        found.append((words.headline(visit.voice, cluster, every), lines))
    return found


def panel(visit: Visit, shown: Node) -> Panel:
    turn, name = visit.turn, shown.name.lower()
    cluster = clusters_for(turn, name)[0]
    node, found = cluster.nodes[name], rooms(turn, cluster, Wish(place=name))
    agent = turn.state.slurm_agents.get(name)
    notes = ["Slurm", f"partitions: {', '.join(node.partitions) or 'none'}", node.out]
    return Panel(
        shown,
        words.node_headline(visit.voice, cluster, found[0]) if found else "no GPUs",
        sum(room.free for room in found),
        [words.models(visit.voice, node)],
        [
            _tile(visit, node, seat) if shown.known else Tile(seat.number, "unknown", "Unknown", [])
            for seat in node.seats
        ],
        [],
        0,
        [],
        tuple(filter(None, notes)) if shown.known else (why_unknown(visit.voice, cluster.login).text,),
        tuple(_measured(visit, agent, gpu) for gpu in agent.gpus) if agent and agent.known else (),
    )


def _tile(visit: Visit, node: SlurmNode, seat: Seat) -> Tile:
    voice, job = visit.voice, seat.job
    kind = [words.label(voice, node, seat.type)] * (len(node.installed) > 1)
    if seat.allocated:
        details = [f"job {job.id}", f"for {voice.age(job.since)}"] if job else ["allocated"]
        details += [until(voice, job.until)] if job and job.until else []
        is_own = job is not None and visit.turn.state.holder_of(job.account) == visit.viewer.person.id
        return Tile(seat.number, "held", words.owner(voice, job), kind + details, None, is_own)
    if seat.drained or node.out:
        return Tile(seat.number, "maintenance", "Out of service", kind)
    if cause := words.hindrance(node):
        return Tile(seat.number, "reserved", "Not on offer", [*kind, cause])
    return Tile(seat.number, "idle", "Idle", kind)


def _measured(visit: Visit, agent: Node, gpu: Gpu) -> Tile:
    if gpu.fault:
        return Tile(gpu.index, "faulty", "Faulty", [gpu.fault])
    gauge = visit.engine.gauges.get(agent.name, {}).get(gpu.index)
    held = [each for each in agent.holdings if each.gpu == gpu.index and each.left_at is None]
    if not held:
        return Tile(gpu.index, "spare", "No process", [], gauge)
    names = (visit.voice.name(each.account and visit.turn.state.holder_of(each.account)) for each in held)
    return Tile(gpu.index, "held", ", ".join(names), ["not computing"] * all(h.idle_since for h in held), gauge)

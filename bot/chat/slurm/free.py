"""What /free says of Slurm's nodes."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from bot.chat.lengths import show_length
from bot.chat.slurm.voice import (
    MOST_NAMED,
    counted,
    driver_unseen,
    name_of,
    queue,
    roomiest,
    typed,
    unknown,
    why_unknown,
)
from bot.chat.views import Block, Button, Fact, Line, View, view
from bot.chat.wording.hardware import in_brackets
from bot.chat.wording.voice import MOST_ROWS, Voice, and_more, faults, gpus
from bot.core.slurm.hardware import is_slice, spec_on
from bot.core.slurm.records import Cluster, Job, Partition, SlurmNode, Wish
from bot.core.slurm.room import Room, narrowed, open_partitions
from bot.core.slurm.tracking import is_known

_MOST_KINDS = 8
Found = list[tuple[Cluster, list[Room]]]


def total(found: Found) -> int:
    return sum(room.free for _, rooms in found for room in rooms)


def free(voice: Voice, wish: Wish, found: Found) -> View:
    (cluster, rooms), count = found[0], total(found)
    if wish.place in cluster.nodes:
        title, blocks = (
            f"{rooms[0].node.name}: {node_headline(voice, cluster, rooms[0])}",
            _node(voice, cluster, rooms[0]),
        )
    elif len(found) == 1:
        title, blocks = headline(voice, cluster, rooms), details(voice, cluster, rooms)
    else:
        title, blocks = f"{gpus(count)} available" if count else "No GPUs known to be available", sections(voice, found)
    unseen = driver_unseen(voice, wish, [room for _, rooms in found for room in rooms])
    return view(
        title + in_brackets(wish.hardware),
        *blocks,
        unseen,
        *buttons(voice, wish, found),
        tone="good" if count else "plain",
    )


def sections(voice: Voice, found: Found) -> list[Block | None]:
    blocks: list[Block | None] = []
    for cluster, rooms in found[:MOST_NAMED]:
        blocks += Line(headline(voice, cluster, rooms), "heading"), *details(voice, cluster, rooms)
    return [*blocks, and_more(len(found), MOST_NAMED)]


def buttons(voice: Voice, wish: Wish, found: Found) -> list[Button]:
    words = typed(voice, wish, with_count=False)
    if not any(rooms for _, rooms in found):
        return []
    line = Button("Get an sbatch line", f"/reserve {words}".strip(), asks="How many, how long? Such as 2 gpus 6h")
    watch = Button("Tell me when", f"/watch {words}".strip(), asks="How many? Such as 4 gpus")
    return [line] if total(found) else [line, watch]


def headline(voice: Voice, cluster: Cluster, rooms: list[Room]) -> str:
    count = sum(room.free for room in rooms)
    news = unknown(voice, cluster.login) or f"{counted(count, 'GPU') if count else 'nothing'} available"
    return f"{name_of(voice, cluster.login)}: {news}"


def node_headline(voice: Voice, cluster: Cluster, room: Room) -> str:
    return unknown(voice, cluster.login) or f"{gpus(room.free) if room.free else 'nothing'} available"


def details(voice: Voice, cluster: Cluster, rooms: list[Room]) -> list[Block | None]:
    if not is_known(voice.turn.state, cluster.login):
        return [why_unknown(voice, cluster.login)]
    partitions = open_partitions(voice.turn, cluster)
    caveats = {names: caveat_of(partitions, names) for names in {room.node.partitions for room in rooms}}
    kinds: dict[tuple[str, str], list[Room]] = defaultdict(list)
    for room in rooms:
        for kind in room.types:
            kinds[label(voice, room.node, kind), caveats[room.node.partitions]].append(narrowed(voice.turn, room, kind))
    shown = sorted(kinds.items(), key=lambda item: -sum(room.free for room in item[1]))[:_MOST_KINDS]
    waiting = queue(cluster, rooms)
    return [
        *(Fact(kind, _row(same, caveat)) for (kind, caveat), same in shown),
        and_more(len(kinds), _MOST_KINDS),
        Line(waiting) if waiting else None,
        _not_counted(rooms),
    ]


def _row(rooms: list[Room], caveat: str) -> str:
    count = f"{sum(room.free for room in rooms):,} of {sum(room.gpus for room in rooms):,}"
    return " · ".join(filter(None, [count, caveat, roomiest([room for room in rooms if room.free])]))


def caveat_of(partitions: dict[str, Partition], names: tuple[str, ...]) -> str:
    """What sets a node apart from those that take the cluster's ordinary jobs."""
    own = [partitions[name] for name in names if name in partitions]
    if not own:
        return "in no open partition"
    if all(each.preemptible for each in own):
        return "preemptible only"
    limits = [each.limit for each in own if not each.preemptible]
    longest = None if None in limits else max(filter(None, limits), default=None)
    is_less = longest and any(not p.preemptible and (p.limit is None or p.limit > longest) for p in partitions.values())
    return f"up to {show_length(longest)}" if longest and is_less else ""


def hindrance(node: SlurmNode) -> str | None:
    """Why a node's unallocated GPUs are not available."""
    if node.out:
        return node.out.partition(":")[0]
    return "out of CPUs or memory" if node.is_starved else "kept for a queued job" if node.is_planned else None


def _not_counted(rooms: list[Room]) -> Line | None:
    causes = Counter(
        cause for room in rooms if (cause := hindrance(room.node)) and any(map(room.node.unallocated.get, room.types))
    )
    parts = [f"{counted(count, 'node')} {cause}" for cause, count in causes.items()]
    return Line(f"Not counted: {', '.join(parts)}.", "quiet") if parts else None


def _node(voice: Voice, cluster: Cluster, room: Room) -> list[Block | None]:
    node = room.node
    if not is_known(voice.turn.state, cluster.login):
        return [why_unknown(voice, cluster.login)]
    jobs = list(_jobs(voice, node))
    cause = node.out or hindrance(node) or caveat_of(open_partitions(voice.turn, cluster), node.partitions)
    waiting = queue(cluster, [room])
    return [
        Fact("Has", models(voice, node)),
        Fact("Partitions", ", ".join(node.partitions[:MOST_ROWS]) or "none"),
        Fact("State", cause) if cause else None,
        *jobs[:MOST_ROWS],
        and_more(len(jobs)),
        *_measured(voice, node),
        Line(waiting) if waiting else None,
        Line("Slurm schedules this node. An allocated GPU is not free, even while it is idle.", "quiet"),
    ]


def label(voice: Voice, node: SlurmNode, kind: str | None) -> str:
    spec = spec_on(voice.turn, node, kind)
    name = spec.label if spec.model else replace(spec, name=spec.generation or kind or "GPU").label
    if is_slice(kind):
        return f"{name if spec.model or spec.generation else kind} MIG slice"
    return name


def models(voice: Voice, node: SlurmNode) -> str:
    return ", ".join(f"{count} × {label(voice, node, kind)}" for kind, count in node.installed.items())


def _jobs(voice: Voice, node: SlurmNode) -> Iterator[Fact]:
    for job, count in Counter(seat.job for seat in node.seats if seat.allocated).items():
        yield Fact(owner(voice, job), f"{gpus(count)} · job {job.id}{until(voice, job)}" if job else gpus(count))
    if drained := sum(seat.drained for seat in node.seats):
        yield Fact("Drained", gpus(drained))


def owner(voice: Voice, job: Job | None) -> str:
    return voice.name(job and voice.turn.state.holder_of(job.account))


def until(voice: Voice, job: Job) -> str:
    return f" · until {voice.at(job.until)} at most" if job.until else ""


def _measured(voice: Voice, node: SlurmNode) -> list[Fact]:
    agent = voice.turn.state.slurm_agents.get(node.name.lower())
    if agent is None or not agent.known:
        return []
    at_work = {held.gpu for held in agent.holdings if not (held.left_at or held.idle_since)}
    return [Fact("At work", f"{len(at_work)} of {gpus(len(agent.gpus))}"), *faults(agent)]

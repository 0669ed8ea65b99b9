"""How Slurm's clusters, nodes and queues are written."""

from collections.abc import Collection, Sequence

from bot.chat.views import Line
from bot.chat.wording.hardware import in_brackets
from bot.chat.wording.voice import Voice, gpus
from bot.core.slurm.hardware import spec_on
from bot.core.slurm.records import Cluster, Wish
from bot.core.slurm.room import Room, queued_for
from bot.core.slurm.tracking import is_known, is_unread

MOST_NAMED = 4


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def name_of(voice: Voice, login: str) -> str:
    return "Slurm" if len(voice.turn.policy.slurm) == 1 else f"Slurm on {login}"


def shape(nodes: int, each: int) -> str:
    return f"{gpus(each)} on each of {nodes} nodes" if nodes > 1 else gpus(each)


def wanted(wish: Wish) -> str:
    place = f" {'at' if wish.nodes else 'on'} {wish.place}" if wish.place else ""
    return shape(wish.nodes or 1, wish.gpus) + in_brackets(wish.hardware) + place


def driver_unseen(voice: Voice, wish: Wish, found: Collection[Room]) -> Line | None:
    if wish.hardware.cuda and not all(spec_on(voice.turn, room.node, room.types[0]).cuda for room in found):
        return Line("Slurm doesn't say which drivers its nodes have, so I went by the cards alone.", "quiet")
    return None


def typed(voice: Voice, wish: Wish, *, with_count: bool = True) -> str:
    """Words that mean this wish, also in a lab that has nodes of its own."""
    parts = [
        counted(wish.nodes, "node") if wish.nodes and with_count else None,
        gpus(wish.gpus).lower() if with_count else None,
        wish.hardware.typed,
        wish.place or ("slurm" if any(voice.turn.state.nodes) else None),
        "preemptible" if wish.preemptible else None,
    ]
    return " ".join(filter(None, parts))


def first_few(items: Sequence[str], total: int | None = None) -> str:
    more = (len(items) if total is None else total) - MOST_NAMED
    return ", ".join(items[:MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def roomiest(found: Collection[Room]) -> str:
    best = sorted(found, key=lambda room: -room.free)[:MOST_NAMED]
    return first_few([f"{room.node.name} ({room.free})" for room in best], len(found))


def queue(cluster: Cluster, found: Collection[Room]) -> str | None:
    if not (jobs := queued_for(cluster, found)):
        return None
    count, asked = sum(job.tasks for job in jobs), sum(job.tasks * job.gpus for job in jobs)
    lead = "At least " if cluster.is_cut_short or cluster.has_private_jobs else ""
    verb = "is" if count == 1 else "are"
    return f"{lead}{counted(count, 'job')} {verb} already queued there, for {counted(asked, 'GPU')}."


def unknown(voice: Voice, login: str) -> str | None:
    agent = voice.turn.state.slurm_agents.get(login)
    if is_known(voice.turn.state, login):
        return None
    if agent and agent.unknown_since and (agent.problem or _has_gone_silent(voice, login)):
        return f"unknown since {voice.at(agent.unknown_since)}"
    return "has not reported yet"


def why_unknown(voice: Voice, login: str) -> Line:
    agent = voice.turn.state.slurm_agents.get(login)
    if agent and agent.problem:
        return Line(f"Slurm can't be read: {agent.problem}", "quiet")
    is_silent = _has_gone_silent(voice, login)
    return Line(f"The agent on {login} is silent." if is_silent else f"I'm waiting for the agent on {login}.", "quiet")


def _has_gone_silent(voice: Voice, login: str) -> bool:
    """Rather than not having had its turn since the bot started."""
    agent = voice.turn.state.slurm_agents.get(login)
    return bool(agent and agent.heard_at and (agent.reported_down or not is_unread(voice.turn.state, login)))

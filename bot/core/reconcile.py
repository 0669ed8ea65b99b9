"""The one pass that decides what follows from the state and the time.

It looks only at *subjects* that changed or fell due, so its work does not grow with the cluster.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from bot.core import breaches, life
from bot.core.clock import FOREVER
from bot.core.liveness import check_liveness
from bot.core.occupancy import forget_departed
from bot.core.spare import check_spare
from bot.core.state import State, Turn

Kind = Literal["reservation", "node", "holder"]
Subject = tuple[Kind, str]


def everything(state: State) -> set[Subject]:
    subjects: set[Subject] = {("reservation", reservation.key) for reservation in state.reservations}
    subjects.update(("node", node.name) for node in state.nodes)
    subjects.update(("holder", episode.holder) for episode in state.episodes)
    return subjects


def reconcile(turn: Turn, due: Iterable[Subject], started_at: datetime) -> dict[Subject, datetime]:
    """Returns when each subject that was looked at next needs a look."""
    state = turn.state
    keys: dict[Kind, set[str]] = {
        "reservation": set(state.reservations.changes),
        "node": set(state.nodes.changes),
        "holder": {episode.holder for episode in state.episodes.changes.values() if episode},
    }
    for kind, key in due:
        keys[kind].add(key)
    next_look: dict[Subject, datetime] = {}

    for key in sorted(keys["reservation"]):
        reservation = state.reservations.get(key)
        next_look["reservation", key] = life.advance(turn, reservation) if reservation else FOREVER
    for changed in state.reservations.changes.values():
        if changed and changed.slot:
            keys["node"].add(changed.slot.node)
            keys["holder"].add(changed.owner)

    for name in sorted(keys["node"]):
        node = state.nodes[name]
        keys["holder"].update(map(state.holder_of, node.tags))
        node, falls_silent = check_liveness(turn, node, started_at)
        node, lapses = forget_departed(turn, node)
        ripens = FOREVER
        if node.known:
            node, ripens = check_spare(turn, node)
            life.pick_gpus(turn, node)
        state.nodes.put(node)
        next_look["node", name] = min(falls_silent, lapses, ripens)

    for holder in sorted(keys["holder"]):
        next_look["holder", holder] = breaches.judge(turn, holder)
    return next_look

"""The one pass that decides what follows from the state and the time.

It looks only at *subjects* that changed or fell due, so its work does not grow with the cluster.
"""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import Literal

from bot.core import breaches, claims, drives, life, maintenance, objections, room, runs, troubles, upkeep, watches
from bot.core.availability import availability
from bot.core.clock import FOREVER
from bot.core.hearing import is_interrupted, note_uptime
from bot.core.liveness import check_liveness
from bot.core.model import UNLINKED, Lab
from bot.core.node import Node
from bot.core.occupancy import forget_departed
from bot.core.placing import after_jobs_end, settle_models
from bot.core.prospects import FEW_NODES, sketch_of
from bot.core.reservation import Reservation, Slot, Status
from bot.core.slurm import tracking
from bot.core.spare import check_spare
from bot.core.state import State, Turn

Kind = Literal["watch", "reservation", "node", "holder", "slurm"]
Subject = tuple[Kind, str]


def everything(state: State) -> set[Subject]:
    subjects = _judged(state, state.nodes, (episode.holder for episode in state.episodes))
    subjects.update(("reservation", reservation.key) for reservation in state.reservations)
    subjects.update(("watch", watch.key) for watch in state.watches)
    return subjects


def judged_anew(state: State) -> set[Subject]:
    """What needs a look because this draft has paused or resumed the bot, or linked or exempted an account."""
    if state.lab.paused != (state.labs.before(state.lab.key) or Lab()).paused:
        return _judged(state, state.nodes, (episode.holder for episode in state.episodes))
    if not (accounts := {*state.links.changes, *state.rulings.changes}):
        return set()
    links = (link for account in accounts for link in (state.links.before(account), state.links.get(account)) if link)
    holders = {UNLINKED + account for account in accounts}.union(link.person for link in links)
    nodes = [node for node in state.nodes if not accounts.isdisjoint(_accounts_on(node))]
    for holder in holders:
        nodes += state.nodes_held_by(holder)
        nodes += (state.nodes[r.slot.node] for r in state.reservations_of(holder) if r.slot)
    return _judged(state, nodes, holders)


def _accounts_on(node: Node) -> list[str | None]:
    homes = (account for drive in node.drives for account, _ in drive.homes)
    return [*node.tags, *homes, *(each.account for each in (*node.troubles, node.shortage) if each)]


def _judged(state: State, nodes: Iterable[Node], holders: Iterable[str]) -> set[Subject]:
    subjects: set[Subject] = {("node", node.name) for node in nodes}
    subjects.update(("holder", holder) for holder in holders)
    subjects.update(("reservation", reservation.key) for reservation in state.pending())
    subjects.update(("slurm", agent.name) for agent in state.slurm_agents)
    subjects.update(("slurm", allocation.login) for allocation in state.allocations)
    return subjects


def reconcile(turn: Turn, due: Iterable[Subject], started_at: datetime) -> dict[Subject, datetime]:
    """Returns when each subject that was looked at next needs a look."""
    if is_interrupted(turn, started_at):
        note_uptime(turn, started_at)
    next_look = _Pass(turn, due, started_at).run()
    if turn.state.nodes.count() > FEW_NODES:
        # Worked out now, as each node changes, or else the first command after a lull would pay for them all.
        for node in (turn.state.nodes[key] for kind, key in next_look if kind == "node"):
            availability(turn, node)
            sketch_of(turn, node)
    return next_look


class _Pass:
    def __init__(self, turn: Turn, due: Iterable[Subject], started_at: datetime) -> None:
        self._turn, self._state, self._started_at = turn, turn.state, started_at
        self._waiting: dict[Kind, set[str]] = {
            "watch": set(turn.state.watches.changes),
            "reservation": set(turn.state.reservations.changes),
            "node": set(turn.state.nodes.changes) | {run.node for run in turn.state.runs.changes.values() if run},
            "holder": {episode.holder for episode in turn.state.episodes.changes.values() if episode},
            "slurm": set(turn.state.slurm_agents.changes),
        }
        for kind, key in due:
            self._waiting[kind].add(key)
        self._next_look: dict[Subject, datetime] = {}
        self._places: dict[str, set[Slot]] = {}
        self._to_replan: set[str] = set()
        self._follow_maintenance()

    def run(self) -> dict[Subject, datetime]:
        looks = {"watch": self._watch, "reservation": self._reservation, "node": self._node, "holder": self._holder}
        looks["slurm"] = lambda name: tracking.look(self._turn, name, self._started_at)
        # A kind is looked at only once those before it have settled, since a look can set earlier ones going again.
        self._follow_the_calendar()
        while kind := next((kind for kind, keys in self._waiting.items() if keys), None):
            keys, self._waiting[kind] = self._waiting[kind], set()
            for key in sorted(keys, key=lambda key: (len(key), key) if kind == "reservation" else (0, key)):
                self._next_look[kind, key] = looks[kind](key)
            self._follow_the_calendar()
        return self._next_look

    def _follow_maintenance(self) -> None:
        """A window that is set or called off changes what fits, on its node and so for any plan."""
        if nodes := {window.node for window in self._state.maintenance.changes.values() if window}:
            self._waiting["node"] |= nodes
            self._to_replan.update(reservation.key for reservation, _ in self._state.open_claims())
            self._waiting["reservation"].update(
                self._to_replan, (r.key for r in self._state.reservations.tagged("request"))
            )

    def _follow_the_calendar(self) -> None:
        """Look again at whatever a change of someone's places bears on."""
        table, freed, nodes = self._state.reservations, set(), set[str]()
        for key, changed in table.changes.items():
            before = self._places[key] if key in self._places else _places(table.before(key))
            self._places[key] = places = _places(changed)
            if changed and places != before:
                self._waiting["reservation"].add(key)
                nodes.update(slot.node for slot in places | before)
                if before - places:
                    freed.add(key)
        self._waiting["node"] |= nodes
        # The admins' card for a request says where it would fit.
        requests = table.tagged("request") if nodes else ()
        self._waiting["reservation"].update(r.key for r in requests if r.request.node in (None, *nodes))
        for reservation, _ in self._state.open_claims() if freed else ():
            if freed - {reservation.key}:
                self._waiting["reservation"].add(reservation.key)
                self._to_replan.add(reservation.key)

    def _watch(self, key: str) -> datetime:
        table = self._state.watches
        watch = table.changes.get(key) or table.get(key)
        if watch is None:
            return FOREVER
        if self._turn.now >= watches.ends_at(watch):
            watch = table.put(replace(watch, over=True))
        self._waiting["node"].update(watches.bears_on(self._turn, watch))
        if (earlier := table.before(key)) and earlier.found_on:  # its head start may be over
            self._waiting["node"].add(earlier.found_on)
        return watches.ends_at(watch) if watch.live else FOREVER

    def _reservation(self, key: str) -> datetime:
        table, due = self._state.reservations, FOREVER
        reservation = table.get(key)
        if reservation and reservation.open_claim:
            replan = key in self._to_replan
            self._to_replan.discard(key)
            due = claims.follow(self._turn, reservation, reservation.open_claim, calendar_changed=replan)
        elif reservation:
            due = life.advance(self._turn, reservation)
        if (latest := table.changes.get(key) or reservation) and latest.slot:
            self._waiting["node"].add(latest.slot.node)
            self._waiting["holder"].add(latest.owner)
            self._waiting["watch"].update(watch.key for watch in self._state.watches.tagged(f"of {latest.owner}"))
        if latest and latest.live and latest.objections:
            due = min(due, objections.follow(self._turn, latest))
        return due

    def _node(self, name: str) -> datetime:
        turn, node = self._turn, self._state.nodes[name]
        self._waiting["holder"].update(map(self._state.holder_of, node.tags))
        settle_models(turn, node)
        changes_at = maintenance.follow(turn, node)
        node, falls_silent = check_liveness(turn, node, maintenance.expected_back(turn, node, self._started_at))
        holdings = node.holdings
        node, lapses = forget_departed(turn, node)
        if node.known and len(node.holdings) < len(holdings):
            after_jobs_end(turn, self._state.nodes.put(node))
        due = [changes_at, falls_silent, lapses]
        if node.known:
            node, ripens = check_spare(turn, node)
            room.pick_gpus(turn, node)
            due += ripens, room.ask_for_room(turn, node)
        else:
            room.tell_of_outage(turn, node)
        node = self._state.nodes.put(node)
        due += runs.follow(turn, node), upkeep.check(turn, node)
        self._waiting["watch"].update(watches.take_back(turn, node))
        watches.serve(turn, node)
        if node.known:
            node, grows_idle = watches.nudge(turn, node)
            node, lasts = troubles.tell(turn, node)
            due += grows_idle, lasts, drives.check(turn, node)
        self._state.nodes.put(node)
        return min(due)

    def _holder(self, holder: str) -> datetime:
        return breaches.judge(self._turn, holder)


def _places(reservation: Reservation | None) -> set[Slot]:
    """What it has booked, or holds for a claim."""
    if reservation is None or reservation.status is Status.CANCELLED:
        return set()
    if claim := reservation.open_claim:
        return {slot for _, slot in claim.bookings(reservation.owner)}
    return {reservation.slot} if reservation.slot else set()

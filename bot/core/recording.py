"""From each turn's changes to the record of what ran.

A *spell* is a time in which a node was reporting with the same number of usable GPUs. Stints lie within spells, so
time in which a node was unknown is neither idle nor held.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime

from bot.core.clock import FOREVER
from bot.core.node import Holding, Node
from bot.core.slurm.records import Allocation
from bot.core.state import State, Turn
from bot.core.table import Record, Table
from bot.core.tally import NOBODY, Held, Spell, instant, seconds


@dataclass(frozen=True, slots=True)
class OpenSpell(Record):
    node: str
    gpus: int
    start: int

    @property
    def key(self) -> str:
        return self.node

    def until(self, end: int) -> Spell:
        return Spell(self.node, self.gpus, self.start, end)

    def stints(self, holdings: Iterable[Holding], end: int, holder_of: Callable[[str], str]) -> Iterator[Held]:
        for holding in holdings:
            since = max(seconds(holding.since), self.start)
            until = min(seconds(holding.left_at), end) if holding.left_at else end
            if since < until:
                holder = holder_of(holding.account) if holding.account else NOBODY
                yield Held(self.node, holding.gpu, holder, since, until)


@dataclass
class Recording:
    """What one commit adds to history."""

    open_spells: Table[OpenSpell]  # a draft
    stints: list[Held] = field(default_factory=list)
    spells: list[Spell] = field(default_factory=list)

    def close(self, spell: OpenSpell, end: datetime, state: State) -> None:
        self.open_spells.remove(spell.key)
        if spell.start < seconds(end):
            self.spells.append(spell.until(seconds(end)))
            self.stints += spell.stints(state.nodes[spell.node].holdings, seconds(end), state.holder_of)

    def reallocate(self, earlier: Allocation, later: Allocation | None, end: int, state: State) -> None:
        spell, ended = spell_of(earlier), earlier
        if later and later.start == earlier.start:
            ended = replace(earlier, held=tuple(each for each in earlier.held if each not in later.held))
        elif spell.start < end:
            self.spells.append(spell.until(end))
        self.stints += spell.stints(ended.holdings, end, state.holder_of)


def spell_of(allocation: Allocation) -> OpenSpell:
    return OpenSpell(allocation.node, allocation.gpus, allocation.start)


def _last_known(turn: Turn, before: State, login: str) -> int:
    agent = turn.state.slurm_agents.get(login)
    return seconds(min(turn.now, (agent.unknown_since if agent else before.lab.up_at) or turn.now))


class Recorder:
    def __init__(self, state: State, left_open: Iterable[OpenSpell]) -> None:
        """Takes the state as it was stored. What was open then ends when the bot was last known to be running."""
        self.open_spells: Table[OpenSpell] = Table()
        for spell in left_open:
            self.open_spells.put(spell)
        self.unsaved = Recording(Table(self.open_spells))  # goes with the first commit
        for spell in self.open_spells:
            signs = (state.lab.up_at, state.nodes[spell.node].heard_at)
            last_sign = max((sign for sign in signs if sign and sign < FOREVER), default=None)
            self.unsaved.close(spell, last_sign or instant(spell.start), state)

    def record(self, turn: Turn, before: State, looked_at: Iterable[str]) -> Recording:
        recording = Recording(Table(self.open_spells), [*self.unsaved.stints], [*self.unsaved.spells])
        recording.open_spells.adopt(self.unsaved.open_spells)
        # A stint has one holder, so it ends when its account changes hands.
        relinked = {node.name for account in turn.state.links.changes for node in before.nodes.tagged(account)}
        windows = turn.state.maintenance
        serviced = {name for name in looked_at if windows.changes or windows.tagged(name)}
        for name in sorted(relinked | serviced | turn.state.nodes.changes.keys()):
            node, spell = turn.state.nodes.get(name), recording.open_spells.get(name)
            edge = min(turn.now, node.unknown_since or node.heard_at or turn.now) if node else turn.now
            gpus = _usable(turn, node) if node and node.known else 0
            if spell and node and spell.gpus == gpus and name not in relinked:
                forgotten = _forgotten(before.nodes[name], node)
                recording.stints += spell.stints(forgotten, seconds(turn.now), before.holder_of)
                continue
            if spell:
                recording.close(spell, edge, before)
            if gpus:
                recording.open_spells.put(OpenSpell(name, gpus, seconds(edge)))
        for name, allocation in turn.state.allocations.changes.items():
            if earlier := before.allocations.get(name):
                recording.reallocate(earlier, allocation, _last_known(turn, before, earlier.login), before)
        return recording

    def adopt(self, recording: Recording) -> None:
        self.open_spells.adopt(recording.open_spells)
        self.unsaved = Recording(Table(self.open_spells))


def _usable(turn: Turn, node: Node) -> int:
    """GPUs that are out of service are not idle, though they may be held."""
    out = turn.out_of_service(node).difference(holding.gpu for holding in node.holdings)
    return len(set(node.healthy) - out)


def _forgotten(before: Node, after: Node) -> list[Holding]:
    kept = {(holding.gpu, holding.account, holding.since) for holding in after.holdings}
    return [holding for holding in before.holdings if (holding.gpu, holding.account, holding.since) not in kept]

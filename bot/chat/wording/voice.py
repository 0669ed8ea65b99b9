"""How times, people, GPUs and commands are written."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from zoneinfo import ZoneInfo

from bot.chat.lengths import show_length
from bot.chat.moments import show_instant
from bot.chat.views import Fact, Line
from bot.core.clock import DAY, MINUTE
from bot.core.filters import Filter
from bot.core.model import UNLINKED
from bot.core.node import Node
from bot.core.reservation import Request, Slot
from bot.core.state import Turn

MOST_ROWS = 20
MOST_BUTTONS = 5


def gpus(count: int) -> str:
    return f"{count} GPU" + ("" if count == 1 else "s")


def indices(numbers: Iterable[int]) -> str:
    """0–3, 6"""
    runs: list[list[int]] = []
    for number in sorted(numbers):
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    return ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs)


def named_gpus(numbers: Sequence[int]) -> str:
    return f"{'GPU' if len(numbers) == 1 else 'GPUs'} {indices(numbers)}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def and_more(total: int, shown: int = MOST_ROWS) -> Line | None:
    return Line(f"… and {total - shown} more.", "quiet") if total > shown else None


def faults(node: Node) -> list[Fact]:
    return [Fact("Faulty", f"GPU {gpu.index}: {gpu.fault}") for gpu in node.gpus if gpu.fault][:MOST_ROWS]


def devices(node: Node, numbers: Iterable[int]) -> list[str]:
    uuids = {gpu.index: gpu.uuid for gpu in node.gpus}
    return [uuids.get(number) or str(number) for number in sorted(numbers)]


def paste_line(node: Node, numbers: Iterable[int]) -> Line:
    # CUDA may skip a lost GPU when it numbers the rest, so indices are only safe on a healthy node.
    names = devices(node, numbers) if len(node.healthy) < len(node.gpus) else map(str, sorted(numbers))
    return Line(f"export CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES={','.join(names)}", "code")


@dataclass(frozen=True)
class Voice:
    turn: Turn
    zone: ZoneInfo

    def name(self, holder: str | None) -> str:
        if holder is None:
            return "Owner unknown"
        person = self.turn.state.people.get(holder)
        return person.name if person else holder.removeprefix(UNLINKED)

    def handle(self, holder: str) -> str:
        """What to type for this holder and nobody else."""
        person = self.turn.state.people.get(holder)
        return person.sign_in or person.id if person else holder.removeprefix(UNLINKED)

    def admins(self) -> str:
        return " or ".join(self.name(admin) for admin in self.turn.admins[:3]) or "an admin"

    def at(self, moment: datetime) -> str:
        """Mon 14:00 CST, with the date if the weekday alone could mislead."""
        local = moment.astimezone(self.zone)
        return f"{local:%a %H:%M %Z}" if abs(moment - self.turn.now) < 6 * DAY else self.dated(moment)

    def dated(self, moment: datetime) -> str:
        local = moment.astimezone(self.zone)
        year = f" {local.year}" if abs(moment - self.turn.now) > 180 * DAY else ""
        return f"{local:%a} {local.day} {local:%b}{year} {local:%H:%M %Z}"

    def span(self, start: datetime, end: datetime) -> str:
        begins, ends = start.astimezone(self.zone), end.astimezone(self.zone)
        opening = self.dated(start)
        if begins.tzname() == ends.tzname():
            opening = opening.rpartition(" ")[0]
        return f"{opening}–{ends:%H:%M %Z}" if begins.date() == ends.date() else f"{opening} – {self.dated(end)}"

    def age(self, since: datetime) -> str:
        age = self.turn.now - since
        return " ".join(show_length(age - age % MINUTE).split()[:2]) if age >= MINUTE else "under a minute"

    def typed_start(self, start: datetime) -> str:
        """A start that means the same whenever, and in whichever zone, it is typed."""
        return "now" if start <= self.turn.now else show_instant(start, self.zone)

    def typed_slot(self, slot: Slot) -> str:
        return f"{slot.node} {self.typed_start(slot.start)}"

    def to_get(self, wanted: Filter, node: str | None, model: str | None) -> Filter:
        """The filter, narrowed to one model of a mixed node."""
        spec = self.turn.state.nodes[node].spec(model) if node and model else None
        if spec is None or spec.model is None:
            return wanted
        return replace(wanted, kinds=(spec.model,), gb=min(spec.sizes, default=wanted.gb))

    def typed_request(self, request: Request) -> str:
        start = self.turn.now if request.at_once else request.start
        parts = [
            f"/reserve {gpus(request.gpus).lower()} {show_length(request.length)}",
            request.node,
            self.to_get(request.wanted, request.node, request.model).typed,
            self.typed_start(start) if start else None,
            f"after {self.typed_start(request.after)}" if request.after else None,
            f"by {self.typed_start(request.deadline)}" if request.deadline else None,
            f'for "{request.note}"' if request.note else None,
        ]
        return " ".join(filter(None, parts))

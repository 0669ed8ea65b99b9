"""A message before any channel draws it. All strings in a view are plain text, never markup."""

from dataclasses import dataclass
from typing import Literal

Tone = Literal["plain", "good", "warning"]
GpuState = Literal["idle", "reserved", "held", "faulty", "maintenance"]
GPU_MARKS: dict[GpuState, str] = {"idle": "○", "reserved": "◐", "held": "●", "faulty": "✕", "maintenance": "⊘"}


@dataclass(frozen=True)
class Line:
    text: str
    style: Literal["plain", "quiet", "heading", "code"] = "plain"


@dataclass(frozen=True)
class Fact:
    label: str
    value: str
    mention: str | None = None  # the id of the person whom `value` names


@dataclass(frozen=True)
class GpuStrip:
    gpus: tuple[tuple[int, GpuState], ...]

    @property
    def text(self) -> str:
        return " ".join(f"{GPU_MARKS[state]}{index}" for index, state in self.gpus)


@dataclass(frozen=True)
class Timeline:
    """Each row has a name and, under each tick, a string of marks whose shapes carry their meaning."""

    ticks: tuple[str, ...]
    rows: tuple[tuple[str, tuple[str, ...]], ...]

    @property
    def text(self) -> str:
        rows = ("", self.ticks), *self.rows
        margin, width = max(len(name) for name, _ in rows), max(len(cell) for _, cells in rows for cell in cells)
        lines = (" ".join([f"{name:{margin}} ", *(f"{cell:{width}}" for cell in cells)]) for name, cells in rows)
        return "\n".join(line.rstrip() for line in lines)


@dataclass(frozen=True)
class WebLink:
    """To one of the bot's own pages."""

    title: str
    url: str

    @property
    def text(self) -> str:
        return f"{self.title}: {self.url}"


Block = Line | Fact | GpuStrip | Timeline | WebLink


@dataclass(frozen=True)
class Button:
    """Pressing it is the same as typing `command`, followed by the answer to `asks` if there is one."""

    title: str
    command: str
    asks: str | None = None

    @property
    def typed(self) -> str:
        return f"{self.command} …" if self.asks else self.command

    def sends(self, text: str) -> bool:
        return f"{text} ".startswith(f"{self.command} ") if self.asks else text.strip() == self.command


@dataclass(frozen=True)
class View:
    title: str
    blocks: tuple[Block, ...] = ()
    buttons: tuple[Button, ...] = ()
    tone: Tone = "plain"

    @property
    def mentions(self) -> list[str]:
        return [block.mention for block in self.blocks if isinstance(block, Fact) and block.mention]

    def as_text(self) -> str:
        lines = [self.title]
        for block in self.blocks:
            lines.append(f"{block.label}: {block.value}" if isinstance(block, Fact) else block.text)
        return "\n".join([*lines, *(f"[{button.title}] {button.typed}" for button in self.buttons)])


_MOST_WEIGHT = 39_000  # Teams refuses a message of over 80 KB
_CUT = Line("There is more than one message can hold.", "quiet")


def view(title: str, *parts: Block | Button | str | None, tone: Tone = "plain") -> View:
    """Strings become lines, and parts that are None are left out."""
    blocks = (Line(part) if isinstance(part, str) else part for part in parts if part and not isinstance(part, Button))
    buttons = tuple(part for part in parts if isinstance(part, Button))
    room = _MOST_WEIGHT - 4 * len(title) - sum(800 + 6 * len(button.command) for button in buttons)
    return View(title, _within(list(blocks), room), buttons, tone)


def _within(blocks: list[Block], room: int) -> tuple[Block, ...]:
    """The last rows of a list give way, so that the lines which say what to do next stay."""
    excess = sum(map(_weight, blocks)) - room
    if excess <= 0:
        return tuple(blocks)
    for at in sorted(range(len(blocks)), key=lambda at: (isinstance(blocks[at], Fact), at), reverse=True):
        excess, blocks[at] = excess - _weight(blocks[at]), _CUT
        if excess <= 0:
            break
    return (*(block for block in blocks if block is not _CUT), _CUT)


def _weight(block: Block) -> int:
    """At least the UTF-16 units that it takes on a card, where a character may take two."""
    match block:
        case Fact():
            return 420 + 2 * len(block.label + block.value) + (300 + 4 * len(block.value) if block.mention else 0)
        case GpuStrip():
            return 480 * len(block.gpus)
        case Timeline():
            return 280 * (len(block.ticks) + 1) * (len(block.rows) + 1)
    return 240 * (block.text.count("\n") + 1) + 2 * len(block.text)

"""The demo's chat, drawn in the terminal."""

from collections.abc import Callable, Iterator
from datetime import datetime

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from bot.chat.views import GPU_MARKS, Fact, GpuStrip, Line, Timeline, View, WebLink
from bot.core.notices import CHANNEL
from bot.engine.mail import Message

_WIDTH = 96
_TONES = {"plain": "cyan", "good": "green", "warning": "yellow"}
_LINES = {"plain": "", "quiet": "dim", "heading": "bold underline", "code": "magenta"}
_GPUS = {"idle": "green", "reserved": "blue", "held": "", "faulty": "red", "maintenance": "yellow"}


class Screen:
    def __init__(self, now: Callable[[], datetime], name_of: Callable[[str], str]) -> None:
        self._now, self._name_of = now, name_of
        self._console = Console(highlight=False, markup=False, emoji=False)
        self._console.width = min(self._console.width, _WIDTH)
        self._shown: dict[str, View] = {}

    @property
    def is_terminal(self) -> bool:
        return self._console.is_terminal

    def heading(self, text: str) -> None:
        self._console.print()
        self._console.rule(Text(text, "bold"), align="left", style="dim")

    def narrate(self, text: str) -> None:
        self._console.print(Text.assemble((f"{self._now():%a %H:%M}  ", "dim"), (text, "italic")))

    def complain(self, text: str) -> None:
        self._console.print(Text(text, "red"))

    def said(self, person: str, text: str) -> None:
        self._console.print(
            Text.assemble((f"{self._now():%a %H:%M}  ", "dim"), (self._name_of(person), "bold"), f": {text}")
        )

    def table(self, rows: list[tuple[str, str]]) -> None:
        self._console.print(Padding(_facts([Fact(*row) for row in rows]), (0, 2)))

    def show(self, messages: list[Message]) -> None:
        for message in messages:
            earlier = self._shown.get(message.id)
            self._shown[message.id] = message.view
            if earlier is None:
                self._card(message)
            elif earlier != message.view:
                self._edit(message, earlier)

    def _card(self, message: Message) -> None:
        view = message.view
        body = Group(Text(view.title, f"bold {_TONES[view.tone]}"), *_drawn(view))
        title = Text(f"gpudibs {self._audience(message)}")
        border = "blue" if message.to == CHANNEL or message.origin else "magenta"
        self._console.print(Padding(Panel(body, title=title, title_align="left", border_style=border), (0, 0, 0, 4)))

    def _edit(self, message: Message, earlier: View) -> None:
        old = earlier.as_text().split("\n")
        title, *lines = View(message.view.title, message.view.blocks).as_text().split("\n")
        news = [line for line in lines if line not in old][:1]
        if news or title != earlier.title:
            self._console.print(
                Text(f"    ✎ card {self._audience(message)} edited: {' — '.join([title, *news])}", "dim")
            )

    def _audience(self, message: Message) -> str:
        if message.to == CHANNEL:
            return "in the channel"
        return f"{'answering' if message.origin else 'in a DM to'} {self._name_of(message.to)}"


def _drawn(view: View) -> Iterator[RenderableType]:
    facts: list[Fact] = []
    for block in (*view.blocks, None):
        if isinstance(block, Fact):
            facts.append(block)
            continue
        if facts:
            yield _facts(facts)
            facts = []
        if isinstance(block, Line):
            yield Text(block.text, _LINES[block.style])
        elif isinstance(block, GpuStrip):
            yield Text("  ").join(Text(f"{GPU_MARKS[state]} {index}", _GPUS[state]) for index, state in block.gpus)
        elif isinstance(block, Timeline):
            yield Text(block.text, no_wrap=True)
        elif isinstance(block, WebLink):
            yield Text(block.text, overflow="fold")
    for button in view.buttons:
        yield Text.assemble((f"[{button.title}]", "bold"), (f" {button.typed}", "dim"))


def _facts(facts: list[Fact]) -> Table:
    table = Table.grid(padding=(0, 2))
    for fact in facts:
        table.add_row(Text(fact.label, "bold"), Text("@" * bool(fact.mention) + fact.value))
    return table

"""Views as text for a terminal, with each button as a line that is safe to paste into a shell."""

import shlex

from bot.chat.commands import COMMANDS
from bot.chat.views import Fact, GpuStrip, Line, Timeline, View, WebLink

_WIDEST_LABEL = 24


def for_a_terminal(view: View) -> str:
    labels = [_as_typed(block.label) for block in view.blocks if isinstance(block, Fact)]
    width = min(max(map(len, labels), default=0), _WIDEST_LABEL)
    lines = [view.title]
    for block in view.blocks:
        match block:
            case Line(style="heading"):
                lines += "", block.text
            case Line(style="code"):
                lines += (f"    {_as_typed(row)}" for row in block.text.split("\n"))
            case Line() | GpuStrip() | WebLink():
                lines.append(f"  {block.text}")
            case Timeline():
                lines += (f"  {row}" for row in block.text.split("\n"))
            case Fact():
                lines.append(f"  {_as_typed(block.label):{width}}  {block.value}")
    # A corrected command is its own title.
    titles = ["Try" if button.title.split(" + ")[0] in button.command else button.title for button in view.buttons]
    width = max(map(len, titles), default=0) + 1
    for title, button in zip(titles, view.buttons, strict=True):
        command = shlex.join(button.command.removeprefix("/").split(" "))
        lines.append(f"  {title + ':':{width}} dibs {command}" + (" ..." if button.asks else ""))
    # Names come from Teams and causes from agents, and either could hold an escape sequence.
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)


def _as_typed(text: str) -> str:
    return f"dibs {text[1:]}" if text.split(" ")[0][1:] in COMMANDS and text.startswith("/") else text

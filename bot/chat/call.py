"""What a command's action is given, and what it gives back."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from bot.chat.arguments import Arguments
from bot.chat.views import View
from bot.chat.wording.voice import Voice
from bot.core.history import Past
from bot.core.state import Turn


@dataclass(frozen=True)
class Ask:
    """Something that a person typed, or a button that they pressed on `card`."""

    person: str
    text: str
    zone: ZoneInfo | None = None
    card: str | None = None
    node: str | None = None  # if it was typed there, with dibs
    mentions: tuple[str, ...] = ()  # the chat service's addresses of the people whom it mentions


@dataclass(frozen=True)
class Answer:
    kind: str
    view: View
    data: dict[str, object] | None = None  # the same answer, for programs
    topic: str | None = None
    private: bool = False  # never said aloud, and never stored


# An answer that needs history. It changes nothing, and is worked out after the turn, so that it holds nobody up.
Inquiry = Callable[[Past], Awaitable[Answer]]


@dataclass(frozen=True)
class Call:
    turn: Turn
    ask: Ask
    args: Arguments
    voice: Voice

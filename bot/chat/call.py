"""What a command's action is given, and what it gives back."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple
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


Sbatch = Mapping[str, Any]  # the fields of the agent's JobRequest


class Quote(NamedTuple):
    line: str | None  # None if it cannot be written, and `refusal` says why
    starts_at: datetime | None = None
    refusal: str | None = None


@dataclass(frozen=True)
class Consultation:
    """An answer that needs an sbatch line, and Slurm's word on it."""

    login: str
    job: Sbatch
    answer: Callable[[Quote], Answer]


# An answer that needs history or Slurm. It changes nothing, and is worked out after the turn, so it holds nobody up.
Inquiry = Callable[[Past], Awaitable[Answer]] | Consultation


@dataclass(frozen=True)
class Call:
    turn: Turn
    ask: Ask
    args: Arguments
    voice: Voice

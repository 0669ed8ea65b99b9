"""Reads typed text as the bot would. Unless told otherwise, it is Monday 11 January 2027, 09:00 in Chicago."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from bot.chat.arguments import Arguments
from bot.chat.text import Misread, tidy
from bot.core.model import Person
from bot.core.node import Gpu, Node
from bot.core.policy import Policy
from bot.core.state import State, Turn

CHICAGO = ZoneInfo("America/Chicago")
MONDAY = datetime(2027, 1, 11, 15, tzinfo=UTC)
READERS = {
    "reserve": Arguments.request,
    "move": lambda arguments: arguments.change(with_count=False),
    "approve": lambda arguments: arguments.change(with_count=True),
    "resize": Arguments.size,
    "extend": Arguments.extension,
    "watch": Arguments.wanted,
    "object": Arguments.key_and_words,
    "cancel": Arguments.key,
    "ask": Arguments.length,
    "free": Arguments.node,
    "mine": Arguments.nothing,
}


def turn(now=MONDAY):
    state = State.empty()
    for name in ("olvi-1", "olvi-2"):
        state.nodes.put(Node(name, "", None, gpus=tuple(Gpu(index, None, None) for index in range(8))))
    state.people.put(Person("alice", "Alice", ""))
    return Turn(Policy(CHICAGO), state, now)


def typed(command, now=MONDAY, zone=CHICAGO):
    verb, _, text = tidy(command).removeprefix("/").partition(" ")
    return READERS[verb](Arguments(turn(now), zone, verb, text))


def refusal(command, now=MONDAY, zone=CHICAGO):
    try:
        value = typed(command, now, zone)
    except Misread as misread:
        return misread
    raise AssertionError(f"{command} was read as {value}")


def check_any_text(command, now=MONDAY, zone=CHICAGO):
    """Fails unless the command gives a value or a `Misread`, and so does each of that one's fixes."""
    try:
        typed(command, now, zone)
    except Misread as misread:
        assert misread.cause
        for fix in misread.fixes:
            assert fix != tidy(command), "a fix repeats what was refused"
            try:
                typed(fix, now, zone)
            except Misread as again:
                assert again.cause

"""The one table of commands. Help, the app's menu and the docs all follow it."""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from zoneinfo import ZoneInfo

from bot.chat.arguments import Arguments
from bot.chat.grammar import normal
from bot.chat.text import MAX_COMMAND_CHARS, Misread, quoted, tidy
from bot.chat.views import View
from bot.chat.wording import breaches as breach_words
from bot.chat.wording import free, guide, lists, reservations
from bot.chat.wording.voice import Voice
from bot.core import booking, breaches, episodes
from bot.core.availability import availability
from bot.core.model import Reservation
from bot.core.state import Turn


@dataclass(frozen=True)
class Ask:
    """Something that a person typed, or a button that they pressed on `card`."""

    person: str
    text: str
    zone: ZoneInfo | None = None
    card: str | None = None


@dataclass(frozen=True)
class Answer:
    kind: str
    view: View
    data: dict[str, object] | None = None  # the same answer, for programs
    topic: str | None = None


@dataclass(frozen=True)
class Call:
    turn: Turn
    ask: Ask
    args: Arguments
    voice: Voice


def _free(call: Call) -> Answer:
    state, name = call.turn.state, call.args.node()
    found = [availability(call.turn, node) for node in ([state.nodes[name]] if name else state.nodes_in_order())]
    nodes = {
        f.node.name: {"idle": f.idle if f.node.known else None, "available": f.available if f.node.known else None}
        for f in found
    }
    return Answer("free", free.free(call.voice, found, call.ask.person), {"nodes": nodes})


def _reserve(call: Call) -> Answer:
    made = booking.reserve(call.turn, call.ask.person, call.args.request(), call.ask.card)
    return Answer("booked", reservations.booked(call.voice, made), topic=made.key)


def _ask(call: Call) -> Answer:
    made = booking.ask_for_more(call.turn, call.ask.person, call.args.length())
    return Answer("asked", reservations.asked(call.voice, made))


def _move(call: Call) -> Answer:
    key, change = call.args.change(with_count=False)
    if change == booking.Change():
        raise Misread("To when, or to which node? For example: /move R1 4pm, or /move R1 now.")
    return _changed(call, booking.move(call.turn, call.ask.person, key, change))


def _cancel(call: Call) -> Answer:
    return _changed(call, booking.close(call.turn, "cancel", call.ask.person, call.args.key()))


def _release(call: Call) -> Answer:
    return _changed(call, booking.close(call.turn, "release", call.ask.person, call.args.key()))


def _approve(call: Call) -> Answer:
    return _changed(call, booking.approve(call.turn, call.ask.person, *call.args.change(with_count=True)))


def _deny(call: Call) -> Answer:
    return _changed(call, booking.deny(call.turn, call.ask.person, *call.args.key_and_words()))


def _changed(call: Call, reservation: Reservation) -> Answer:
    return Answer("changed", reservations.changed(call.voice, reservation), topic=reservation.key)


def _mine(call: Call) -> Answer:
    call.args.nothing()
    return Answer("mine", lists.mine(call.voice, call.ask.person))


def _schedule(call: Call) -> Answer:
    return Answer("schedule", lists.schedule(call.voice, call.args.node()))


def _rules(call: Call) -> Answer:
    call.args.nothing()
    return Answer("rules", guide.rules(call.voice))


def _help(call: Call) -> Answer:
    is_admin = call.ask.person in call.turn.policy.admins
    rows = [(command.example, command.summary) for command in COMMANDS.values() if is_admin or not command.for_admins]
    return Answer("help", guide.help_page(rows))


def _snooze(call: Call) -> Answer:
    call.args.nothing()
    return Answer("snoozed", breach_words.snoozed(call.voice, episodes.snooze(call.turn, call.ask.person)))


def _wrong(call: Call) -> Answer:
    episodes.contest(call.turn, call.ask.person, call.args.words())
    return Answer("noted", breach_words.passed_on(call.voice))


def _pause(call: Call) -> Answer:
    call.args.nothing()
    breaches.set_paused(call.turn, call.ask.person, paused=call.args.verb == "pause")
    return Answer("mode", breach_words.mode(call.voice))


@dataclass(frozen=True)
class Command:
    example: str
    summary: str
    run: Callable[[Call], Answer]
    for_admins: bool = False


COMMANDS = {
    command.example.split()[0].removeprefix("/"): command
    for command in (
        Command("/free [node]", "See which GPUs you can use now", _free),
        Command("/reserve 4 gpus 6h", "Book GPUs; add a node, a start or a note if you like", _reserve),
        Command("/move R1 4pm", "Move a reservation to another start or node", _move),
        Command("/cancel R1", "Cancel a reservation", _cancel),
        Command("/release R1", "Give your GPUs back early", _release),
        Command("/mine", "List your reservations and GPUs", _mine),
        Command("/schedule [node]", "List everyone's reservations", _schedule),
        Command("/ask 6h", "When over the limit, ask an admin to allow it", _ask),
        Command("/snooze", "Put off a reminder about a rule", _snooze),
        Command("/wrong [why]", "Tell the admins that a message about a rule is mistaken", _wrong),
        Command("/rules", "Read the lab's rules", _rules),
        Command("/help", "List the commands", _help),
        Command("/approve R1", "Approve a request; add a count, node or start to change it", _approve, for_admins=True),
        Command("/deny R1 [why]", "Turn down a request", _deny, for_admins=True),
        Command("/pause", "Record breaches, but tell nobody", _pause, for_admins=True),
        Command("/resume", "Tell people about breaches again", _pause, for_admins=True),
    )
}
_GREETINGS = ("", "hi", "hello", "hey")


def names_a_command(text: str) -> bool:
    return _verb_and_rest(text)[0] in COMMANDS


def perform(turn: Turn, ask: Ask) -> Answer:
    """Raises Misread or Refusal, after which the turn's draft must be thrown away."""
    if len(ask.text) > MAX_COMMAND_CHARS:
        raise Misread(f"That has {len(ask.text):,} characters, and a command may have {MAX_COMMAND_CHARS:,}.")
    verb, rest = _verb_and_rest(ask.text)
    if verb not in COMMANDS:
        guesses = [f"/{guess} {rest}".strip() for guess in get_close_matches(verb, COMMANDS, n=1, cutoff=0.75)]
        raise Misread(f"I don't know the command {quoted(verb)}.", guesses or ["/help"])
    zone = ask.zone or turn.policy.timezone
    return COMMANDS[verb].run(Call(turn, ask, Arguments(turn, zone, verb, rest), Voice(turn, zone)))


def _verb_and_rest(text: str) -> tuple[str, str]:
    word, _, rest = tidy(text[:MAX_COMMAND_CHARS]).lstrip("/ ").partition(" ")
    verb = normal(word).rstrip(":,")
    return "help" if verb in _GREETINGS and not rest else verb, rest

"""What each of the shell's own requests does. `ask.node` is where it was made."""

import re

from bot.chat.arguments import Arguments
from bot.chat.call import Answer, Ask
from bot.chat.text import Misread, quoted, tidy, within_note_limit
from bot.chat.views import view
from bot.chat.wording import accounts, shell
from bot.chat.wording.voice import Voice, devices
from bot.core import people, runs
from bot.core.node import Node
from bot.core.refusals import CannotLink
from bot.core.reservation import Run
from bot.core.state import Turn


def link(account: str, turn: Turn, ask: Ask) -> Answer:
    code = re.sub(r"[\W_]", "", tidy(ask.text)).upper()
    if not code:
        raise CannotLink("code from chat")
    return Answer("linked", accounts.now_linked(_voice(turn), account, people.link(turn, account, code)))


def not_linked(account: str, turn: Turn, ask: Ask) -> Answer:
    raise CannotLink("not linked", account)


def motd(turn: Turn, ask: Ask) -> Answer:
    return Answer("motd", shell.banner(_voice(turn), _node(turn, ask), ask.person))


def env(gpus: int | None, turn: Turn, ask: Ask) -> Answer:
    numbers, is_reserved = runs.for_a_shell(turn, ask.person, _node(turn, ask), gpus)
    return Answer("env", shell.shell_gpus(numbers, is_reserved), {"devices": devices(_node(turn, ask), numbers)})


def run(run_id: str, gpus: int | None, at_once: bool, note: str, turn: Turn, ask: Ask) -> Answer:
    """The caller polls next, since GPUs are given out once this is reconciled."""
    try:
        length = Arguments(turn, turn.policy.timezone, "run", tidy(ask.text)).length() if ask.text else None
    except Misread:
        raise Misread(f"--for takes a length, such as 6h or 90m, and I can't read {quoted(ask.text)} as one.") from None
    wanted = Run(run_id, ask.person, _node(turn, ask).name, "", False, gpus or 1, turn.now, turn.now)
    return Answer("begun", view(runs.begin(turn, wanted, length, at_once, within_note_limit(tidy(note))).reservation))


def poll(run_id: str, turn: Turn, ask: Ask) -> Answer:
    node, voice = _node(turn, ask), _voice(turn)
    found = runs.heard_from(turn, runs.find(turn, run_id, ask.person, node.name))
    data: dict[str, object] = {"reservation": found.reservation}
    if found.began_at:
        return Answer("ready", shell.ready(voice, found), data | {"devices": devices(node, found.indices)})
    reservation = turn.state.reservations[found.reservation]
    why = runs.waits_for(turn, found, reservation) or "gpus"
    starts_in = (reservation.placed.start - turn.now).total_seconds() if why == "start" else None
    return Answer("waiting", shell.waiting(voice, reservation, why), data | {"starts_in_s": starts_in})


def finish(run_id: str, status: int | None, turn: Turn, ask: Ask) -> Answer:
    ended = runs.finish(turn, runs.find(turn, run_id, ask.person, _node(turn, ask).name), status)
    return Answer("finished", shell.let_go(_voice(turn), ended))


def _node(turn: Turn, ask: Ask) -> Node:
    return turn.state.nodes[ask.node or ""]


def _voice(turn: Turn) -> Voice:
    return Voice(turn, turn.policy.timezone)

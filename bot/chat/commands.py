"""The one table of commands. Help, the app's menu and the docs all follow it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches

from bot.chat import actions, maintenance, oversight, pages, usage
from bot.chat.arguments import Arguments
from bot.chat.call import Answer, Ask, Call, Inquiry
from bot.chat.grammar import normal
from bot.chat.text import MAX_COMMAND_CHARS, Misread, quoted, tidy
from bot.chat.wording import guide
from bot.chat.wording.voice import Voice
from bot.core.state import Turn

FOR_ADMINS = "For admins"


@dataclass(frozen=True)
class Command:
    example: str
    summary: str
    run: Callable[[Call], Answer | Inquiry]
    in_menu: bool = False  # Teams' menu holds twelve; the rest are on the cards that call for them


def _help(call: Call) -> Answer:
    is_admin = call.turn.is_admin(call.ask.person)
    shown = {name: commands for name, commands in GROUPS.items() if is_admin or name != FOR_ADMINS}
    rows = {name: [(command.example, command.summary) for command in commands] for name, commands in shown.items()}
    return Answer("help", guide.help_page(rows, in_a_shell=call.ask.node is not None))


GROUPS = {
    "Finding and booking GPUs": [
        Command("/free [node]", "See which GPUs you can use now", actions.free, in_menu=True),
        Command(
            "/reserve 4 gpus 6h", "Book GPUs; add a node, a start, a deadline or a note", actions.reserve, in_menu=True
        ),
        Command("/watch 4 gpus [node]", "Get one message when that many are available", actions.watch, in_menu=True),
        Command("/unwatch", "Stop watching", actions.unwatch),
        Command("/mine", "List your reservations and GPUs", actions.mine, in_menu=True),
        Command("/schedule [node]", "See everyone's reservations on a timeline", actions.schedule, in_menu=True),
    ],
    "Changing a reservation": [
        Command("/move R1 4pm", "Move a reservation to another start or node", actions.move, in_menu=True),
        Command("/resize R1 2", "Change how many GPUs it has", actions.resize),
        Command("/extend R1 2h", "Make a reservation last longer", actions.extend, in_menu=True),
        Command("/cancel R1", "Cancel a reservation", actions.cancel, in_menu=True),
        Command("/release R1", "Give your GPUs back early", actions.release, in_menu=True),
    ],
    "Settling a clash": [
        Command("/object R1 [why]", "Object to someone's reservation", actions.object_to, in_menu=True),
        Command("/keep R1 [why]", "Answer an objection without changing anything", actions.keep),
        Command("/withdraw R1", "Take your objection back", actions.withdraw),
        Command("/escalate R1", "Take your objection to the admins", actions.escalate),
        Command("/accept R2", "Agree to start later for someone's deadline", actions.accept),
        Command("/decline R2 [why]", "Refuse to, which takes it to the admins", actions.decline),
    ],
    "The rules": [
        Command("/ask 6h", "When over the limit, ask an admin to allow it", actions.ask),
        Command("/snooze [R1]", "Put off a reminder, or the release of an unused reservation", actions.snooze),
        Command("/wrong [why]", "Tell the admins that a message about a rule is mistaken", actions.wrong),
        Command("/rules", "Read the lab's rules", actions.rules, in_menu=True),
        Command("/help", "List the commands", _help, in_menu=True),
    ],
    "The wider view": [
        Command("/dashboard", "Get a private link to the GPUs now, the week and the history", pages.dashboard),
        Command("/usage [30d]", "See the GPU-hours that you reserved and used", usage.usage),
        Command("/calendar [revoke]", "Get, or revoke, a feed of your reservations for Outlook", pages.calendar),
    ],
    "Your account and files": [
        Command("/link", "In Teams, get a code that links your Unix account to you", actions.link),
        Command("/unlink [account]", "Undo such a link", actions.unlink),
        Command("/whoami", "See your accounts, and what is stored about you", actions.whoami),
        Command("/disk", "See how full the drives are", actions.disk),
    ],
    FOR_ADMINS: [
        Command(
            "/approve R1",
            "Approve a claim or a request; add a count, length, node or start to trim it",
            actions.approve,
        ),
        Command("/deny R1 [why]", "Turn down a claim or a request", actions.deny),
        Command(
            "/maintenance [node] [when]",
            "Take a node or some GPUs out of service",
            maintenance.maintenance,
        ),
        Command("/assign account @person", "Say whose a Unix account is", oversight.assign),
        Command("/exempt account [off]", "Stop counting a Unix account's jobs", oversight.exempt),
        Command("/why @person", "See the evidence and delivery record behind their messages", oversight.why),
        Command("/audit [R1, node or @person]", "See the latest decisions", oversight.audit),
        Command("/digest", "Sum up the last seven days", usage.digest),
        Command("/pause", "Record breaches, but tell nobody", actions.pause),
        Command("/resume", "Tell people about breaches again", actions.pause),
    ],
}
COMMANDS = {command.example.split()[0].removeprefix("/"): command for group in GROUPS.values() for command in group}
_UNDOING = {
    "exempt": "/exempt {} off",
    "assign": "/assign {} nobody",
    "reserve": "/cancel {}",
    "object": "/withdraw {}",
    "approve": "/deny {}",
    "pause": "/resume",
}
_GREETINGS = ("", "hi", "hello", "hey")


def names_a_command(text: str) -> bool:
    return _verb_and_rest(text)[0] in COMMANDS


def perform(turn: Turn, ask: Ask) -> Answer | Inquiry:
    """Raises Misread or Refusal, after which the turn's draft must be thrown away."""
    if len(ask.text) > MAX_COMMAND_CHARS:
        raise Misread(f"That has {len(ask.text):,} characters, and a command may have {MAX_COMMAND_CHARS:,}.")
    verb, rest = _verb_and_rest(ask.text)
    if verb not in COMMANDS:
        raise Misread(f"I don't know the command {quoted(verb)}.", [_nearest(verb, rest)])
    zone = ask.zone or turn.policy.timezone
    call, run = Call(turn, ask, Arguments(turn, zone, verb, rest), Voice(turn, zone)), COMMANDS[verb].run
    if turn.policy.slurm:
        from bot.chat.slurm import commands as slurm  # only now, as most labs can do without it

        return slurm.perform(call, run)
    return run(call)


def _nearest(verb: str, rest: str) -> str:
    """The closest spelling to "unexempt" is its opposite."""
    guess = next(iter(get_close_matches(verb, COMMANDS, n=1, cutoff=0.75)), None)
    if undone := re.fullmatch(r"(?:un|de|dis|non)-?(.+)", verb):
        opposite = next(iter(get_close_matches(undone[1], COMMANDS, n=1, cutoff=0.75)), "")
        if opposite in _UNDOING:
            return " ".join(_UNDOING[opposite].format(rest).split())
        if guess == opposite and not guess.startswith(verb[:2]):
            guess = None
    return f"/{guess} {rest}".strip() if guess else "/help"


def _verb_and_rest(text: str) -> tuple[str, str]:
    word, _, rest = tidy(text[:MAX_COMMAND_CHARS]).lstrip("/ ").partition(" ")
    verb = normal(word).rstrip(":,")
    return "help" if verb in _GREETINGS and not rest else verb, rest

"""The one place where a "no" becomes a reply, with the nearest "yes"."""

from dataclasses import replace
from datetime import timedelta

from bot.chat.lengths import show_length
from bot.chat.text import Misread
from bot.chat.views import Button, Fact, Line, View, view
from bot.chat.wording import accounts, claims, hardware, maintenance, no_room, shell
from bot.chat.wording.approvals import is_disputed
from bot.chat.wording.late import came_late
from bot.chat.wording.objections import keep_button
from bot.chat.wording.summary import give_up_button, in_brief, is_over, object_button, purpose, status
from bot.chat.wording.voice import MOST_BUTTONS, Voice, gpus
from bot.core import refusals as no
from bot.core.planner import named_or_all
from bot.core.reservation import Request, Reservation, Status

_WHY: dict[no.Why, str] = {
    "not placed": "{key} is not booked yet.",
    "not pending": "{key} is not waiting for approval.",
    "started": "{key} has already started.",
    "not near": "{key} doesn't start for hours yet, so there is nothing to put off.",
    "same place": "{key} is there already.",
    "same size": "{key} is that size already.",
    "not later": "{key} already lasts until then.",
    "too long": "A reservation may last {max_length} at most.",
    "past deadline": "{key} would miss its deadline that way.",
    "needs approval": "That much needs an admin. Please ask {admins}, who can resize {key} for you.",
    "own reservation": "{key} is your own, so you can change it yourself.",
    "objected already": "You've already objected to {key}.",
    "objected enough": "You've objected to {key} several times now. Please talk to {owner} or {admins}.",
    "no objection": "You have no open objection to {key}.",
    "nothing to answer": "No objection to {key} is waiting for your answer.",
    "escalated already": "Your objection to {key} has already gone to the admins.",
    "no claim": "{key} is not an open claim, so there is nothing to answer.",
    "not asked": "{key} moves nothing of yours, so it isn't yours to answer.",
    "answered already": "I already have that answer from you.",
    "plan changed": "{key}'s plan has changed since then. Please look again.",
    "plan is whole": "A claim is approved or denied as a whole.",
}
_TOO_MANY = {
    "reservations": ("You have {} reservations, the most I keep. Cancel one first.", Button("See mine", "/mine")),
    "requests": ("You have {} requests waiting for an admin. Cancel one first.", Button("See mine", "/mine")),
    "runs": ("You have {} jobs under way here, the most I keep. Try again when one has ended.", None),
    "watches": ("You have {} watches, the most I keep.", Button("Stop them all", "/unwatch")),
}


def refused(voice: Voice, error: no.Refusal | Misread) -> View:
    why = _explained(voice, error)
    if isinstance(error, no.Refusal) and error.elsewhere:
        why = replace(why, buttons=(*why.buttons[: MOST_BUTTONS - 1], Button(*error.elsewhere)))
    return replace(why, tone="warning")


def too_late(voice: Voice, reservation: Reservation) -> View:
    """For a command about a reservation that is over."""
    return replace(is_over(voice, reservation), title=f"{reservation.key} is already over", tone="warning")


def outdated(current: View) -> View:
    """For a button that its card no longer has."""
    title = "That card has changed, so I've done nothing"
    return view(title, Line(current.title, "heading"), *current.blocks, *current.buttons, tone="warning")


def too_fast(most: int) -> View:
    return view(f"That is more than {most} commands in a minute, so I'm ignoring yours for a moment.", tone="warning")


def not_saved() -> View:
    return view("I couldn't save that, so nothing has changed. Please try again in a minute.", tone="warning")


def members_only() -> View:
    return view("Sorry, I only work for members of the lab's team.")


def edit_not_read() -> View:
    return view("I don't read edits, so nothing has changed. Please send the command as a new message.")


def _explained(voice: Voice, error: no.Refusal | Misread) -> View:
    match error:
        case Misread():
            buttons = [Button(_label(fix), fix) for fix in error.fixes[:MOST_BUTTONS]] or [Button("Help", "/help")]
            return view(error.cause, Line("Nothing has changed.", "quiet"), *buttons)
        case no.NoRoom():
            return no_room.no_room(voice, error)
        case no.CannotExtend():
            return no_room.cannot_extend(voice, error)
        case no.DeadlineMissed():
            return claims.deadline_missed(voice, error)
        case no.NeverAvailable(node, most, wanted):
            command = " ".join(filter(None, ["/watch", gpus(most).lower(), node, wanted.typed]))
            fewer = Button(f"Watch for {most}", command) if most else None
            return view(
                f"A long job can have {gpus(most)}{hardware.in_brackets(wanted)} at most on {node or 'any one node'}.",
                *(maintenance.rows(voice, node, within=timedelta()) if node else ()),
                fewer,
            )
        case no.NoMatch():
            return hardware.no_match(voice, error)
        case no.CannotLink():
            return accounts.cannot_link(voice, error)
        case no.WhichAccount(own):
            return accounts.which_account(own)
        case no.CannotRun():
            return shell.cannot_run(voice, error)
        case no.CameLate(command, overtaken):
            return came_late(command, overtaken=overtaken)
        case no.NoWatch():
            return view("I'm not watching anything for you.")
        case no.NoSuchGpus(request, most):
            return _no_such_gpus(voice, request, most)
        case no.TooLong(request):
            longest = voice.turn.policy.max_length
            command = (
                f"/ask {show_length(longest)}"
                if request.extra
                else voice.typed_request(replace(request, length=longest))
            )
            shorter = Button(f"Make it {show_length(longest)}", command)
            return view(f"A reservation may last {show_length(longest)} at most.", shorter)
        case no.TooMany(what, most):
            title, way_out = _TOO_MANY[what]
            return view(title.format(f"{most:,}"), way_out)
        case no.AlreadyBooked(earlier):
            return view(f"You've already booked {earlier.key} from this card.")
        case no.NoSuchReservation(key):
            return view(f"There is no {key}.", Button("See mine", "/mine"))
        case no.NoSuchMaintenance(key, is_over=was_there):
            title = f"{key} is already over, or called off." if was_there else f"There is no {key}."
            return view(title, Button("See the list", "/maintenance"))
        case no.NotYours(other):
            cause = f"{other.key} is {voice.name(other.owner)}'s. Only they or an admin can change it."
            return view(cause, object_button(other))
        case no.WhichOne(verb, choices):
            return _which_one(voice, verb, choices)
        case no.DoesNotApply(why, reservation):
            return _does_not_apply(voice, why, reservation)
        case no.NoBreach(verb, any_open):
            if not any_open:
                return view(
                    "You're not over the limit." if verb == "ask" else "I have no open message to you about a rule."
                )
            already = (
                "The reminder has already been sent or snoozed." if verb == "snooze" else "The admins have been told."
            )
            return view(already)
    assert isinstance(error, no.AdminsOnly)
    if voice.turn.typed_on:
        return view("Only an admin can do that, and only in Teams.")
    return view(f"Only an admin can do that. Please ask {voice.admins()}.")


def _label(command: str) -> str:
    return command.removeprefix("/reserve ").partition(' for "')[0][:60] + (" + note" if ' for "' in command else "")


def _no_such_gpus(voice: Voice, request: Request, most: int) -> View:
    if not most:
        cause = f"I know of no working GPUs on {request.node or 'any node'} yet."
        return view(cause, Button("See the nodes", "/free"))
    fewer = Button(f"Ask for {gpus(most)}", voice.typed_request(replace(request, gpus=most)))
    if any(node.is_mixed for node in named_or_all(voice.turn, request.node)) or request.wanted:
        cause = f"A reservation is for one model on one node, so {gpus(most)}{hardware.in_brackets(request.wanted)}"
        return view(f"{cause} is the most{f' on {request.node}' if request.node else ''}.", fewer)
    return view(f"{request.node or 'The largest node'} has {gpus(most)}, and a reservation is on one node.", fewer)


def _which_one(voice: Voice, verb: no.Verb, choices: list[Reservation]) -> View:
    if not choices:
        return view(f"There is nothing for you to {'object to' if verb == 'object' else verb}.")
    rows = [in_brief(voice, reservation) for reservation in choices[:MOST_BUTTONS]]
    if verb in ("move", "resize", "extend"):
        return view(f"Which one? Put its id after /{verb}.", *rows)
    asks = "Why?" if verb in ("object", "keep", "decline", "deny") else None
    buttons = [Button(f"{verb.title()} {r.key}", f"/{verb} {r.key}", asks) for r in choices[:MOST_BUTTONS]]
    return view("Which one?" if len(choices) > 1 else f"Do you mean the claim {choices[0].key}?", *rows, *buttons)


def _does_not_apply(voice: Voice, why: no.Why, reservation: Reservation) -> View:
    """With how it stands now, since the command often comes from an old card."""
    key, owner, longest = reservation.key, voice.name(reservation.owner), show_length(voice.turn.policy.max_length)
    buttons = {
        "not placed": [give_up_button(reservation)],
        "started": [give_up_button(reservation)],
        "past deadline": [give_up_button(reservation)],
        "objected already": [Button("Escalate", f"/escalate {key}"), Button("Withdraw", f"/withdraw {key}")],
        "not pending": [keep_button(reservation)] if is_disputed(reservation) else [],
        "plan changed": claims.answer_buttons(reservation),
        "plan is whole": [Button("Approve the claim", f"/approve {key}")],
    }
    is_overruled = why == "objected already" and all(not o.is_open or o.escalated for o in reservation.objections)
    return view(
        _WHY[why].format(key=key, owner=owner, admins=voice.admins(), max_length=longest),
        in_brief(voice, reservation),
        *purpose(voice, reservation),
        Fact("Status", status(voice, reservation)),
        *(claims.plan(voice, reservation) if reservation.status is Status.PENDING else ()),
        *([] if is_overruled else buttons.get(why, [])),
    )

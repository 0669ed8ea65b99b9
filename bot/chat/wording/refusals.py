"""The one place where a "no" becomes a reply, with the nearest "yes"."""

from dataclasses import replace

from bot.chat.lengths import show_length
from bot.chat.text import Misread
from bot.chat.views import Button, Fact, Line, View, view
from bot.chat.wording.reservations import in_the_way, what, when
from bot.chat.wording.voice import MOST_BUTTONS, Voice, gpus
from bot.core import refusals as no
from bot.core.clock import floor_minute
from bot.core.model import Request, Slot, Status
from bot.core.planner import given_start

_SCHEDULE = Button("See the schedule", "/schedule")


def refused(voice: Voice, error: no.Refusal | Misread) -> View:
    return replace(_explained(voice, error), tone="warning")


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
            return _no_room(voice, error)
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
        case no.AlreadyBooked(earlier):
            return view(f"You've already booked {earlier.key} from this card.")
        case no.NoSuchReservation(key, over):
            return view(
                f"{key} is already over or cancelled." if over else f"There is no {key}.", Button("See mine", "/mine")
            )
        case no.NotYours(other):
            return view(f"{other.key} is {voice.name(other.owner)}'s. Only they or an admin can change it.")
        case no.WhichOne(verb, choices):
            rows = (Fact(r.key, f"{what(r)} · {when(voice, r)}") for r in choices[:MOST_BUTTONS])
            if verb == "move" and choices:
                return view("Which one? Put its id after /move.", *rows)
            buttons = [Button(f"{verb.title()} {r.key}", f"/{verb} {r.key}") for r in choices[:MOST_BUTTONS]]
            return view("Which one?" if choices else f"There is nothing for you to {verb}.", *rows, *buttons)
        case no.WrongStatus(verb, reservation):
            if verb != "move":
                return view(f"{reservation.key} is not waiting for approval: it is {reservation.status}.")
            if reservation.status is Status.ACTIVE:
                return view(f"{reservation.key} has already started.", Button("Release", f"/release {reservation.key}"))
            return view(
                f"{reservation.key} is still waiting for approval.", Button("Cancel", f"/cancel {reservation.key}")
            )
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
    return view(f"Only an admin can do that. Please ask {voice.admins()}.")


def _label(command: str) -> str:
    return command.removeprefix("/reserve ").partition(' for "')[0][:60] + (" + note" if ' for "' in command else "")


def _no_such_gpus(voice: Voice, request: Request, most: int) -> View:
    if not most:
        cause = f"I know of no working GPUs on {request.node or 'any node'} yet."
        return view(cause, Button("See the nodes", "/free"))
    fewer = Button(f"Ask for {gpus(most)}", voice.typed_request(replace(request, gpus=most)))
    return view(f"{request.node or 'The largest node'} has {gpus(most)}, and a reservation is on one node.", fewer)


def _no_room(voice: Voice, error: no.NoRoom) -> View:
    request = error.request
    start = given_start(voice.turn, request)
    asked = voice.span(start, floor_minute(start) + request.length) if start else show_length(request.length)
    reasons = in_the_way(voice, error.obstacles)
    by_limits_alone = error.obstacles.too_far or error.obstacles.own_limit or error.obstacles.stale
    keeps_spare = any(voice.turn.spare_on(node) for node in voice.turn.state.nodes if request.node in (None, node.name))
    short_job = voice.turn.policy.short_job
    return view(
        f"No room for {gpus(request.gpus)}" + (f" on {request.node}" if request.node else ""),
        f"{asked}. " + (f"{error.subject.key} stays as it was." if error.subject else "Nothing is booked."),
        *reasons,
        Line(f"A job longer than {show_length(short_job)} also leaves the spare idle.", "quiet")
        if keeps_spare and request.length > short_job and not by_limits_alone
        else None,
        *([_offer(voice, error, slot) for slot in error.offers] or [_SCHEDULE]),
    )


def _offer(voice: Voice, error: no.NoRoom, slot: Slot) -> Button:
    count = gpus(slot.gpus)
    title = f"{slot.node}, {'now' if slot.start <= voice.turn.now else voice.at(slot.start)}"
    title = title if slot.gpus == error.request.gpus else f"{count} on {title}"
    if error.subject is None:
        length = slot.end - floor_minute(slot.start)
        return Button(
            title, voice.typed_request(Request(slot.gpus, length, slot.node, slot.start, note=error.request.note))
        )
    resized = f" {count.lower()}" if error.verb == "approve" else ""
    return Button(title, f"/{error.verb} {error.subject.key}{resized} {voice.typed_slot(slot)}")

"""What only `dibs` asks: a job's wait and end, a shell's GPUs, and the login banner."""

from datetime import timedelta
from signal import Signals

from bot.chat.lengths import show_length
from bot.chat.views import Button, Fact, Line, View, view
from bot.chat.wording.free import headline
from bot.chat.wording.maintenance import rows
from bot.chat.wording.summary import give_up_button, in_brief
from bot.chat.wording.voice import Voice, named_gpus
from bot.core.availability import availability
from bot.core.changes import could_start_now
from bot.core.clock import FOREVER
from bot.core.node import Node
from bot.core.refusals import CannotRun
from bot.core.reservation import Reservation, Run
from bot.core.runs import Wait

_MOST_IN_A_BANNER = 3
_WAITS: dict[Wait, str] = {
    "approval": "{key} is waiting for an admin's approval.",
    "start": "{key} starts {start}.",
    "maintenance": "{key} has started, but maintenance has its GPUs. To see until when: dibs maintenance",
    "node": "{key} has started, but I can't read this node's GPUs just now.",
    "gpus": "{key} has started, and is waiting for other jobs to make room.",
    "own jobs": "{key} has started, and is waiting for your other jobs to make room.",
}
_CANNOT = {
    "no length": "You have no reservation here for that many GPUs, so say how long to book: --for 6h",
    "own jobs": "With your running jobs, this would pass your limit or take the spare. Nothing is booked.",
    "unknown run": "I have no record of that job.",
    "reservation gone": "This job cannot start: {key} has ended, or was cancelled, denied or changed.",
    "node unknown": "I can't read this node's GPUs just now.",
    "none available": "Not that many GPUs are available here.",
    "at the limit": "That would take you past your limit of GPUs.",
}


def waiting(voice: Voice, reservation: Reservation, why: Wait) -> View:
    start = voice.at(reservation.slot.start) if reservation.slot else ""
    can_hurry = why == "start" and could_start_now(voice.turn, reservation)
    hurry = f" To start at short notice, in another shell: dibs move {reservation.key} now" if can_hurry else ""
    return view(_WAITS[why].format(key=reservation.key, start=start) + hurry)


def ready(voice: Voice, run: Run) -> View:
    reservation = voice.turn.state.reservations.get(run.reservation)
    until = f"until {voice.at(reservation.placed.end)}" if reservation else "which is over"
    return view(f"Running on {named_gpus(run.indices)} under {run.reservation}, {until}.")


def let_go(voice: Voice, run: Run) -> View:
    return view(
        f"{run.reservation} is {'still yours' if voice.turn.state.reservations.get(run.reservation) else 'over'}."
    )


def finished(voice: Voice, run: Run, released: bool) -> View:
    kept = voice.turn.state.reservations.get(run.reservation)
    release = give_up_button(kept) if kept else None
    if not (run.began_at and run.ended_at) or run.status is None:
        cause = f"{run.reservation} {'was changed, and is still yours' if kept else 'ended or was cancelled first'}."
        return view(f"Your job on {run.node} never started", cause, release, tone="warning")
    names = {-number: number.name for number in Signals}
    if run.status < 0:
        outcome = f"was stopped by {names.get(run.status, f'signal {-run.status}')}"
    else:
        outcome = f"failed with status {run.status}" if run.status else "has finished"
    fate = "Released" if released else f"Still yours until {voice.at(kept.placed.end)}" if kept else "Over"
    return view(
        f"Your job on {run.node} {outcome}",
        Fact("Ran", f"{show_length(run.ended_at - run.began_at)} on {named_gpus(run.indices)}"),
        Fact(run.reservation, fate),
        release,
        tone="warning" if run.status else "good",
    )


def shell_gpus(numbers: list[int], is_reserved: bool) -> View:
    return view(
        f"This shell uses {named_gpus(numbers)}"
        + (", reserved for you." if is_reserved else ". Nothing is held for you.")
    )


def cannot_run(voice: Voice, error: CannotRun) -> View:
    others = Button("See what is free", "/free") if error.why in ("none available", "at the limit") else None
    is_short = error.why in ("none available", "node unknown") and voice.turn.typed_on
    windows = rows(voice, voice.turn.typed_on, within=timedelta()) if is_short else []
    return view(_CANNOT[error.why].format(key=error.reservation), *windows, others)


def banner(voice: Voice, node: Node, person: str) -> View:
    own = sorted(voice.turn.state.reservations_of(person), key=lambda r: r.place.start if r.place else FOREVER)
    return view(
        headline(voice, availability(voice.turn, node)),
        *rows(voice, node.name)[:_MOST_IN_A_BANNER],
        *(in_brief(voice, reservation) for reservation in own[:_MOST_IN_A_BANNER]),
        Line("More: dibs free, dibs mine, dibs run", "quiet"),
    )

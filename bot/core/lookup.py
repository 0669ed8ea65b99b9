"""Which reservation a command is about."""

from collections.abc import Iterable

from bot.core.refusals import DoesNotApply, NoSuchReservation, NotYours, Over, Verb, WhichOne
from bot.core.reservation import Reservation, Status
from bot.core.state import Turn


def find(turn: Turn, verb: Verb, key: str | None, could_be_meant: Iterable[Reservation]) -> Reservation:
    if key is None:
        choices = sorted(could_be_meant, key=lambda r: r.number)
        if len(choices) != 1:
            raise WhichOne(verb, choices)
        return choices[0]
    reservation = turn.state.reservations.get(key)
    if reservation is None:
        number = int(key[1:])
        raise Over(number) if 0 < number <= turn.state.lab.last_reservation else NoSuchReservation(key)
    return reservation


def find_own(
    turn: Turn, verb: Verb, person: str, key: str | None, could_be_meant: Iterable[Reservation]
) -> Reservation:
    """An admin may name anyone's."""
    reservation = find(turn, verb, key, could_be_meant)
    if person != reservation.owner and not turn.is_admin(person):
        raise NotYours(reservation)
    return reservation


def find_placed(
    turn: Turn, verb: Verb, person: str, key: str | None, could_be_meant: Iterable[Reservation]
) -> Reservation:
    reservation = find_own(turn, verb, person, key, (r for r in could_be_meant if r.slot))
    if reservation.status is Status.PENDING:
        raise DoesNotApply("not placed", reservation)
    return reservation

"""A reservation as programs read it, from replay or from `dibs --json`."""

from datetime import datetime, tzinfo

from bot.core.reservation import Reservation


def for_programs(reservation: Reservation, zone: tzinfo) -> dict[str, object]:
    def time(moment: datetime | None) -> str | None:
        return moment.astimezone(zone).isoformat() if moment else None

    slot = reservation.slot
    return {
        "id": reservation.key,
        "owner": reservation.owner,
        "node": slot.node if slot else None,
        "gpus": reservation.gpus,
        "start": time(slot.start if slot else None),
        "end": time(slot.end if slot else None),
        "deadline": time(reservation.request.deadline),
        "state": reservation.status,
    }

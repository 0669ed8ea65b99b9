"""Space on the nodes' drives, and who hears when one fills up."""

import math
from datetime import datetime

from bot.core.clock import DAY, FOREVER
from bot.core.node import Drive, DriveMark, Node
from bot.core.notices import DriveNotice
from bot.core.reading import Reading
from bot.core.state import Turn

FULL_ABOVE = 90
FILLING_ABOVE = 85
ASK_EVERY = 7 * DAY
MOST_ASKED = 3
LEAST_SHARE = 0.02  # of what is used. Moving less than this would not help


def seen(node: Node, reading: Reading) -> tuple[Drive, ...]:
    """A change of under a thousandth is passed over, so that a busy drive does not keep the database busy too."""
    before, found = {drive.path: drive for drive in node.drives}, []
    for read in reading.drives:
        homes = tuple(sorted(((home.user, home.mib) for home in read.homes), key=lambda home: -home[1]))
        new, old = Drive(read.path, read.shared, read.used_mib, read.free_mib, homes), before.get(read.path)
        found.append(old if old and _gist(old) == _gist(new) else new)
    return tuple(found)


def drive_key(node: Node, drive: Drive) -> str:
    return drive.path if drive.shared else f"{node.name}:{drive.path}"


def check(turn: Turn, node: Node) -> datetime:
    """Says when someone is next due to be asked."""
    marks, due = turn.state.drive_marks, FOREVER
    for drive in node.drives:
        key = drive_key(node, drive)
        if drive.percent > FULL_ABOVE and not marks.get(key):
            marks.put(DriveMark(key, turn.now))
            turn.notices.append(DriveNotice("drive_full", turn.admins, node, drive))
        if drive.percent <= FILLING_ABOVE:
            marks.remove(key)
        elif not turn.state.lab.paused:
            large = (account for account, mib in drive.homes[:MOST_ASKED] if mib >= LEAST_SHARE * drive.used_mib)
            due = min([due, *(_ask(turn, node, drive, name) for name in large if name not in turn.policy.ignore_users)])
    return due


def _ask(turn: Turn, node: Node, drive: Drive, account: str) -> datetime:
    """At most weekly for a person, whichever drive and account it is about."""
    holder = turn.state.holder_of(account)
    mark = turn.state.drive_marks.get(f"home of {holder}")
    due = turn.policy.after_waking(max(turn.now, mark.told_at + ASK_EVERY) if mark else turn.now)
    if due > turn.now:
        return due
    turn.state.drive_marks.put(DriveMark(f"home of {holder}", turn.now))
    turn.notices.append(DriveNotice("large_home", (holder,), node, drive, account))
    return turn.now + ASK_EVERY


def _gist(drive: Drive) -> object:
    return drive.shared, drive.homes, math.ceil(drive.percent * 10)

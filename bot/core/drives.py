"""Space on the nodes' drives, and who hears when one fills up."""

import math
from dataclasses import replace
from datetime import datetime

from bot.core.clock import DAY, FOREVER
from bot.core.model import Drive, DriveAlert, Node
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
    due = FOREVER
    for drive in node.drives:
        stored = turn.state.drive_alerts.get(drive_key(node, drive))
        alert = stored or DriveAlert(drive_key(node, drive))
        if drive.percent > FULL_ABOVE and not alert.admins_told:
            alert = replace(alert, admins_told=True)
            turn.notices.append(DriveNotice("drive_full", turn.admins, node, drive))
        if drive.percent <= FILLING_ABOVE:
            alert = replace(alert, admins_told=False)
        elif not turn.state.lab.paused:
            alert, next_ask = _ask_the_largest(turn, node, drive, alert)
            due = min(due, next_ask)
        if stored or alert != DriveAlert(alert.drive):
            turn.state.drive_alerts.put(alert)
    return due


def _ask_the_largest(turn: Turn, node: Node, drive: Drive, alert: DriveAlert) -> tuple[DriveAlert, datetime]:
    asked, due = {account: at for account, at in alert.asked if turn.now < at + ASK_EVERY}, FOREVER
    for account, mib in drive.homes[:MOST_ASKED]:
        if mib < LEAST_SHARE * drive.used_mib or account in turn.policy.ignore_users:
            continue
        if account not in asked and turn.policy.after_waking(turn.now) == turn.now:
            asked[account] = turn.now
            turn.notices.append(DriveNotice("large_home", (turn.state.holder_of(account),), node, drive, account))
        due = min(due, turn.policy.after_waking(asked[account] + ASK_EVERY if account in asked else turn.now))
    return replace(alert, asked=tuple(asked.items())), due


def _gist(drive: Drive) -> object:
    return drive.shared, drive.homes, math.ceil(drive.percent * 10)

"""The course of a breach: one DM, one reminder, one escalation, and the answers that a person can give."""

from dataclasses import replace
from datetime import datetime
from typing import Literal

from bot.core.clock import FOREVER, HOUR
from bot.core.model import Episode, Evidence, Rule
from bot.core.notices import BreachNotice
from bot.core.occupancy import HOLDING_GAP
from bot.core.refusals import NoBreach
from bot.core.state import Turn

CLOSES_AFTER = HOUR
SNOOZE = 4 * HOUR
ON_ITS_WAY = FOREVER  # stands for when someone was told or reminded, until the message is delivered

Finding = Evidence | Literal["absent", "unknown"]


def open_episode(turn: Turn, rule: Rule, holder: str, node: str | None) -> Episode | None:
    return next((e for e in turn.state.episodes.tagged(holder) if e.rule == rule and e.node == node), None)


def follow(turn: Turn, rule: Rule, holder: str, node: str | None, finding: Finding) -> datetime:
    """Carry the episode on in the light of `finding`, and say when it next needs a look."""
    episode = open_episode(turn, rule, holder, node)
    if isinstance(finding, Evidence):
        if episode and _ended_unseen(turn, episode, finding):
            turn.state.episodes.put(replace(episode, absent_since=turn.now, cleared=True, closed_at=turn.now))
            episode = None
        key = f"{rule} {holder} {node or '-'} {turn.now.isoformat()}"
        episode = episode or Episode(key, rule, holder, node, turn.now, finding)
        present = replace(episode, evidence=finding, on_hold=turn.state.lab.paused, absent_since=None, cleared=False)
        episode, due = _while_present(turn, present)
    elif episode is None:
        return FOREVER
    elif finding == "unknown" and episode.absent_since is None:
        episode, due = replace(episode, on_hold=True), FOREVER
    else:
        episode, due = _while_absent(turn, episode)
    turn.state.episodes.put(episode)
    return due


def _ended_unseen(turn: Turn, episode: Episode, finding: Evidence) -> bool:
    """After an outage, a breach made wholly of other holdings is a new one, and gets its own first DM."""
    before = {(held.node, held.gpu, held.since) for held in episode.evidence.held}
    all_new = before.isdisjoint((held.node, held.gpu, held.since) for held in finding.held)
    return all_new and episode.absent_since is None and turn.now >= episode.opened_at + CLOSES_AFTER


def _while_present(turn: Turn, episode: Episode) -> tuple[Episode, datetime]:
    now, policy = turn.now, turn.policy
    if episode.on_hold or episode.escalated_at or ON_ITS_WAY in (episode.told_at, episode.reminded_at):
        return episode, FOREVER
    arrives_at = ON_ITS_WAY if turn.state.member(episode.holder) else now
    if episode.told_at is None:
        episode = replace(episode, told_at=arrives_at)
        turn.notices.append(BreachNotice(episode.rule, (episode.holder,), episode))
    else:
        due = policy.after_waking(episode.reminded_at or episode.told_at, policy.answer_within)
        due = policy.after_waking(max(due, episode.snoozed_until or due, now))
        if now < due:
            return episode, due
        if episode.reminded_at is None:
            episode = replace(episode, reminded_at=arrives_at)
            turn.notices.append(BreachNotice("reminder", (episode.holder,), episode))
        else:
            episode = replace(episode, escalated_at=now)
            turn.notices.append(BreachNotice("escalation", turn.admins, episode))
    return _while_present(turn, episode)


def _while_absent(turn: Turn, episode: Episode) -> tuple[Episode, datetime]:
    since = episode.absent_since or turn.now
    episode = replace(episode, absent_since=since, cleared=turn.now >= since + HOLDING_GAP)
    if turn.now >= since + CLOSES_AFTER:
        return replace(episode, closed_at=turn.now), FOREVER
    return episode, since + (CLOSES_AFTER if episode.cleared else HOLDING_GAP)


def holder_told(turn: Turn, episode: Episode, kind: str) -> None:
    if kind == episode.rule and episode.told_at == ON_ITS_WAY:
        turn.state.episodes.put(replace(episode, told_at=turn.now))
    elif kind == "reminder" and episode.reminded_at == ON_ITS_WAY:
        turn.state.episodes.put(replace(episode, reminded_at=turn.now))


def snoozable(turn: Turn, person: str) -> list[Episode]:
    return [e for e in _told(turn, person) if not (e.cleared or e.reminded_at or e.snoozed_until)]


def snooze(turn: Turn, person: str) -> datetime:
    """Put off this person's reminders, once each, so that snoozing cannot keep the admins out for good."""
    waiting = snoozable(turn, person)
    if not waiting:
        raise NoBreach("snooze", any_open=any(not episode.cleared for episode in _told(turn, person)))
    for episode in waiting:
        turn.state.episodes.put(replace(episode, snoozed_until=turn.now + SNOOZE))
    return turn.policy.after_waking(turn.now + SNOOZE)


def contest(turn: Turn, person: str, words: str) -> None:
    told = _told(turn, person)
    fresh = [episode for episode in told if not episode.contested]
    if not fresh:
        raise NoBreach("wrong", any_open=bool(told))
    for episode in fresh:
        contested = turn.state.episodes.put(replace(episode, contested=True))
        turn.notices.append(BreachNotice("contested", turn.admins, contested, words))


def _told(turn: Turn, person: str) -> list[Episode]:
    return [episode for episode in turn.state.episodes.tagged(person) if episode.told_at]

"""`kill -9` at random moments under a mixed load."""

import asyncio
import random
import re
from collections import Counter, defaultdict
from datetime import UTC, date, datetime, timedelta
from itertools import count

from bot.cli.simulation import OLVI
from bot.core.audit import DELIVERIES
from bot.core.episodes import ON_ITS_WAY
from tests.faults.process import FULL, SEED

KILLS = 200 if FULL else 6
# These tell of something that has happened, which cannot stop being true.
NEVER_WITHDRAWN = {"moved", "claim_failed", "released"}
# These hold for as long as their reservation does.
WITHDRAWN_ONLY_WHEN_OVER = {"announced", "booked", "changed", "granted"}


class Load:
    """People who act on the calendar as it was at the last kill. Like Teams, it delivers again what got no answer."""

    def __init__(self, bot, chance):
        self.bot, self.chance, self.live, self.unanswered = bot, chance, [], []
        self.people = {p.entra_id: p for p in (bot.teams.add_member(f"P{number}") for number in range(40))}
        self.sent, self._numbers = Counter(), count()
        self._day = datetime.now(UTC).date() + timedelta(days=3)

    async def run(self):
        while True:
            if self.chance.random() < 0.25:
                status = await self._report()
            else:
                activity = self.unanswered.pop() if self.unanswered else self._command()
                if (status := await self.bot.deliver(activity)) is None:
                    self.unanswered.append(activity)
                    self.sent["delivered again"] += 1
            if status is None:
                return
            assert status in (200, 204)
            await asyncio.sleep(self.chance.uniform(0, 0.04))

    async def _report(self):
        cluster, node, chance = self.bot.cluster, self.chance.choice(list(OLVI)), self.chance
        if chance.random() < 0.3:
            cluster.jobs.pop(node, None)
            user, began = chance.choice(list(self.people.values())).name.lower(), datetime.now(UTC)
            cluster.start(node, user, node, range(chance.choice([2, 5, 6])), began)
        self.sent["reports"] += 1
        return await self.bot.report(node)

    def _command(self):
        chance, teams = self.chance, self.bot.teams
        person, hour, node = (
            chance.choice(list(self.people.values())),
            chance.randrange(8, 16),
            chance.choice(list(OLVI)),
        )
        day, note = date.isoformat(self._day), f"for job{next(self._numbers)}x"
        options = [(person, f"/reserve {chance.choice([2, 3, 4])} gpus 3h {node} {day} {hour:02}:00 {note}")] * 3
        options.append((person, f"/reserve 4 gpus 2h {node} after {day} {hour:02}:00 by {day} {hour + 3}:00 {note}"))
        if self.live:
            other = chance.choice(self.live)
            owner, key = self.people[other.owner], other.key
            changes = [f"/move {key} {day} {hour:02}:30", f"/resize {key} 1", f"/extend {key} 1h", f"/keep {key}"]
            options += [(owner, chance.choice(changes)), (owner, f"/cancel {key}"), (person, f"/object {key} demo")]
            for move in other.open_claim.moves if other.open_claim else ():
                options += [(self.people[move.owner], f"/{verb} {key}") for verb in ("accept", "accept", "decline")]
        sender, text = chance.choice(options)
        self.sent["commands"] += 1
        return chance.choice([teams.dm, teams.dm, teams.dm, teams.post])(sender, text)


def check_calendar(stored, posted):
    """Whatever anyone has been shown is stored, once, and everything fits."""
    notes = {reservation.key: reservation.request.note for reservation in stored.reservations}
    assert len(set(notes.values())) == len(notes)
    for text in posted:
        if found := re.match(r"R\d+", text):
            assert found[0] in notes, text
            if text.startswith(f"{found[0]} · ") and (note := re.search(r"job\d+x", text)):
                assert notes[found[0]] == note[0], text
    placed = [reservation for reservation in stored.state.reservations if reservation.slot]
    for reservation in placed:
        meanwhile = [other for other in placed if other.slot.start <= reservation.slot.start < other.slot.end]
        assert sum(other.gpus for other in meanwhile if other.slot.node == reservation.slot.node) <= 7
        assert sum(other.gpus for other in meanwhile if other.owner == reservation.owner) <= 4


async def test_nothing_is_lost_and_a_repeat_falls_only_between_a_send_and_its_record(bot, teams):
    chance = random.Random(SEED)
    load = Load(bot, random.Random(SEED))
    committed, between, shown, lives = {}, Counter(), [], defaultdict(list)
    for life in range(KILLS + 1):
        if life < KILLS and life % 10 == 3:  # while it starts
            await bot.start()
            await asyncio.sleep(chance.uniform(0, 0.4))
            await bot.kill()
        elif life < KILLS:
            await (bot.revive() if life else bot.begin())
            working = asyncio.gather(load.run(), load.run())
            await asyncio.sleep(chance.uniform(0.02, 0.8))
            await bot.kill()
            await working
        else:
            await bot.revive()
            for node in OLVI:
                await bot.report(node)
            await asyncio.sleep(0.3)  # the grace of the last job
            await bot.drain()
            await bot.kill()
        await asyncio.sleep(0.05)  # what it had already sent arrives
        stored, fresh = bot.stored(), teams.posted[len(shown) :]
        shown += [message.text for message in fresh]
        check_calendar(stored, shown)
        load.live = sorted(stored.state.reservations, key=lambda reservation: reservation.number)
        for message in fresh:
            lives[message.trace].append(life)
            between[message.trace] += (kept := stored.mail.messages.get(message.trace)) is not None and not kept.posted
        # An answer that was overtaken has lost its topic, which its command's entry still has.
        asked_of = {(entry["at"], entry["by"]): entry["topic"] for entry in stored.audit if entry["kind"] == "command"}
        for message in stored.mail.messages:
            topic = asked_of.get((message.created_at, message.to)) if message.moot else None
            committed.setdefault(message.id, (message.kind, message.topic or topic))

    entries = [entry for entry in stored.audit if entry["message"]]
    committed |= {e["message"]: (e["kind"], e["topic"]) for e in entries if e["kind"] not in DELIVERIES}
    outcomes = {e["message"]: e["kind"] for e in entries if e["kind"] in DELIVERIES}
    assert {id for id, outcome in outcomes.items() if outcome != "withdrawn"} <= lives.keys()
    unsent = {id: committed[id] for id in committed.keys() - lives.keys()}
    for id, (kind, topic) in unsent.items():
        assert kind not in NEVER_WITHDRAWN
        if episode := stored.state.episodes.get(topic or ""):
            assert episode.absent_since, kind  # held, in case the breach comes back
        elif kind in WITHDRAWN_ONLY_WHEN_OVER:
            assert not stored.state.reservations.get(topic or ""), (kind, topic)
        else:
            assert outcomes.get(id) == "withdrawn" or (topic and not stored.state.reservations.get(topic)), (
                kind,
                topic,
            )

    # Nothing that is still true has gone untold.
    cards = {message.id: message.text for message in teams.posted}
    for reservation in stored.state.reservations:
        (card,) = (m for m in stored.mail.messages.tagged(reservation.key) if m.kind == "announced")
        assert cards[card.posted["activity"]].startswith(card.view.title)
        assert all(o.silence.since for o in reservation.objections if o.stage == "asked")
        assert all(m.silence.since for m in getattr(reservation.open_claim, "moves", ()) if m.answer == "awaited")
    assert all(episode.absent_since or episode.told_at != ON_ITS_WAY for episode in stored.state.episodes)

    for id, sent_in in lives.items():
        assert len(set(sent_in)) == len(sent_in)
        assert len(sent_in) - 1 <= between[id]
    assert stored.reservations
    print(f"\n{KILLS} kills under {dict(load.sent)}")
    print(f"{len(stored.reservations)} reservations, {sum(bool(r.claim) for r in stored.reservations)} of them claims")
    print(f"{len(committed)} stored messages followed: {dict(Counter(kind for kind, _ in committed.values()))}")
    print(f"{len(unsent)} withdrawn or held: {dict(Counter(kind for kind, _ in unsent.values()))}")
    print(f"{len(teams.posted)} posts, {len(teams.posted) - len(lives)} of them duplicates")
    print(f"{between.total()} sends had no record at a kill")

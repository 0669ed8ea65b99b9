"""Every chat command and every page, each in a state in which it has its real work to do."""

import re
from collections import defaultdict

from bot.chat.commands import COMMANDS
from bot.core.clock import DAY
from tests.benchmarks.processes import timed
from tests.benchmarks.rig import NO_HEARTBEATS
from tests.benchmarks.seeding import CAST, now

RULES = NO_HEARTBEATS + 'limit_grace = "0s"\n'


class Tour:
    """`times` has the milliseconds of each label. A round leaves the calendar as it found it."""

    def __init__(self, rig):
        self.rig, self.times, self._verbs = rig, defaultdict(list), set()
        self.admin, self.alice, self.bob = rig.members[:CAST]
        self._yet_to_breach = iter(rig.members[CAST:])  # each can snooze and contest only once

    async def say(self, member, text, expected, label=None, *, privately=False):
        verb = text.split()[0]
        reply = await self.rig.say(member, text, expected, privately=privately)
        await self.rig.settle()
        self._verbs.add(verb.removeprefix("/"))
        self.times[label or f"`{verb}`"].append(reply.ms)
        return reply

    async def commands(self):
        agent = self.rig.rng.choice(self.rig.agents)
        for part in (self._questions, self._changes, self._claims, self._breach, self._oversight):
            await part(agent)
        assert self._verbs >= COMMANDS.keys(), f"not timed: {COMMANDS.keys() - self._verbs}"

    async def _questions(self, agent):
        say, node, anyone = self.say, agent.name, self.rig.rng.choice(self.rig.members[CAST:])
        await say(anyone, "/free", "available")
        await say(anyone, f"/free {node}", "available", "`/free` on one node")
        await say(anyone, "/schedule", "Reservations")
        await say(anyone, f"/schedule {node}", "Reservations", "`/schedule` on one node")
        await say(anyone, "/watch 7 gpus", "Watching")
        await say(anyone, "/unwatch", "stopped")
        for text, expected in {
            "/mine": "reservations",
            "/rules": "GPUs",
            "/help": "/reserve",
            "/dashboard": "(?i)dashboard",
            "/usage": "GPU-hours",
            "/calendar": "Outlook",
            "/whoami": anyone.name,
            "/disk": "(?i)drive",
        }.items():
            await say(anyone, text, expected, privately=True)

    async def _changes(self, agent):
        say, alice, bob = self.say, self.alice, self.bob
        key = (await say(alice, "/reserve 4 gpus 6h", "Scheduled")).key
        await say(bob, f"/object {key} why", "objection")
        await say(alice, f"/keep {key} because", "stays")
        await say(bob, f"/escalate {key}", self.admin.name)
        await say(bob, f"/withdraw {key}", "(?i)withdr")
        await say(alice, f"/resize {key} 2", "2 GPUs")
        await say(alice, f"/extend {key} 1h", rf"^{key}")
        await say(alice, f"/move {key} in 5 days", rf"^{key}")
        await say(alice, f"/cancel {key}", "cancelled")
        key = (await say(bob, f"/reserve 1 gpu 20m {agent.name} now", "Active", "`/reserve`, now, on one node")).key
        await say(bob, f"/release {key}", "(?i)ended|released")
        key = (await say(bob, "/reserve 5 gpus 6h", "(?i)admin", "`/reserve`, over the limit")).key
        await say(self.admin, f"/approve {key}", rf"^{key}")
        await say(bob, f"/cancel {key}", "cancelled")

    async def _claims(self, agent):
        say, alice, bob = self.say, self.alice, self.bob
        for answer, expected in (("accept", "(?i)thank|agree"), ("decline", self.admin.name)):
            card = await say(alice, f"/reserve 4 gpus 6h {agent.name}", "Scheduled", "`/reserve` on one node")
            start = re.search(r"\d+ \w+ \d\d:\d\d", card.text)[0]
            text = f"/reserve 4 gpus 1h {agent.name} {start} by in 29 days"
            claim = await say(bob, text, "A claim", "`/reserve`, a deadline claim")
            await say(alice, f"/{answer} {claim.key}", expected)
            await say(bob, f"/cancel {claim.key}", "cancelled")
            await say(alice, f"/cancel {card.key}", "cancelled")

    async def _breach(self, agent):
        say, culprit = self.say, next(self._yet_to_breach)
        self.times["Report, unchanged"].append(await agent.report())
        agent.start("short", self.alice, [2])
        self.times["Report, with a new job"].append(await agent.report())
        agent.cluster.stop("short")
        agent.start("large", culprit, range(2, 7))
        await agent.report()
        await self.rig.settle()
        await say(culprit, "/snooze", "(?i)remind")
        await say(culprit, "/wrong why", "admin")
        asked = await say(culprit, "/ask 30m", self.admin.name)
        for key in sorted(set(re.findall(r"\bR\d+", asked.text))):
            await say(self.admin, f"/deny {key} sorry", rf"^{key}")
        await say(self.admin, f"/why {culprit.sign_in}", "GPUs", privately=True)
        agent.cluster.stop("large")
        await agent.report()

    async def _oversight(self, agent):
        say, admin = self.say, self.admin
        key = (await say(admin, f"/maintenance {agent.name} in 28 days for 2h", r"\bM\d")).key
        await say(admin, f"/maintenance end {key}", "(?i)called off", "`/maintenance end`")
        await say(admin, f"/assign spare {self.alice.sign_in}", self.alice.name)
        await say(admin, "/assign spare off", "spare")
        code = re.search(r"dibs link (\S+)", (await say(self.alice, "/link", "dibs link", privately=True)).text)[1]
        self.times["The call of `dibs link`"].append(await timed(agent.link("second", code)))
        await self.rig.settle()
        await say(self.alice, "/unlink second", "(?i)no longer|unlinked")
        await say(admin, "/exempt backup", "backup")
        await say(admin, "/exempt backup off", "backup")
        await say(admin, "/audit", "/exempt", privately=True)
        await say(admin, "/digest", "(?i)week|days", privately=True)
        await say(admin, "/pause", "(?i)pause")
        await say(admin, "/resume", "(?i)breach")

    async def pages(self, rounds):
        async def link(member, command):
            return (await self.rig.say(member, command, "", privately=True)).path

        admins, own = [(await link(who, "/dashboard")).removesuffix("now") for who in (self.admin, self.alice)]
        for label, path in {
            "now": f"{admins}now",
            "a full week": f"{admins}week?of={(now() - 7 * DAY).date()}",
            "history, 30 days": f"{admins}history",
            "history, a year": f"{admins}history?days=365",
            "history, a year, one's own": f"{own}history?days=365",
            "CSV, a year": f"{admins}usage.csv?days=365",
            "calendar feed": await link(self.alice, "/calendar"),
        }.items():
            self.times[f"Page: {label}"] += [await timed(self.rig.get(path)) for _ in range(rounds)]

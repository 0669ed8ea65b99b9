"""A simulated Olvi in which tests read as conversations. A test fails if it leaves a DM unread."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from bot.chat.call import Ask
from bot.chat.lengths import read_length
from bot.chat.views import View
from bot.cli.sandbox import OLVI_ZONE, Sandbox
from bot.cli.settings import read_policy
from bot.cli.simulation import OLVI, Cluster
from bot.core.notices import CHANNEL
from bot.engine.calls import answer_call
from gpudibs_agent.calls import Call

PEOPLE = ("alice", "bob", "carol", "dave", "erin")
_DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


def moment(text):
    """'09:00', '09:00:30' and 'tue 09:00' fall in the week of Monday 11 January 2027, in Chicago."""
    if text[:4].isdigit():
        return datetime.fromisoformat(text).astimezone(UTC)
    day, _, clock = text.rpartition(" ")
    local = datetime(2027, 1, 11 + _DAYS.index(day or "mon"), *map(int, clock.split(":")), tzinfo=OLVI_ZONE)
    return local.astimezone(UTC)


@dataclass
class Heard:
    """A message as it stands, after any edits."""

    kind: str
    view: View
    at: datetime
    id: str | None = None
    data: dict | None = None

    @property
    def text(self):
        return self.view.as_text()

    @property
    def commands(self):
        return [button.command for button in self.view.buttons]


class Member:
    def __init__(self, lab, name):
        self.lab, self.name, self.unread = lab, name, []

    def says(self, text, zone=None, card=None):
        ask = Ask(self.name, text, zone and ZoneInfo(zone), card)
        answer = self.lab.do(self.lab.sandbox.ask(ask))
        return answer and Heard(answer.kind, answer.view, self.lab.now, data=answer.data)

    def presses(self, heard, title, reply=""):
        (button,) = (button for button in heard.view.buttons if button.title.startswith(title))
        return self.says(f"{button.command} {reply}", card=heard.id or str(id(heard)))

    def dibs(self, action, text="", node="olvi-1", **fields):
        return self.lab.call(self.name, action, text, node, **fields)

    def runs(self, node, gpus, **how):
        return self.lab.run(self.name, node, gpus, **how)

    def reads(self, kind, at=None):
        assert self.unread, f"{self.name} has no {kind} to read"
        heard = self.unread.pop(0)
        assert (heard.kind, heard.at) == (kind, moment(at) if at else heard.at), heard.text
        return heard


class Lab:
    def __init__(self, folder, start="09:00", hardware=OLVI, people=PEOPLE, database=None, **settings):
        self._runner = asyncio.Runner()
        self.do = self._runner.run
        self.members = {name: Member(self, name) for name in (*people, "admin")}
        vars(self).update(self.members)
        self.channel = []
        self.heard = {}
        self.every_version = []
        self._jobs = 0
        policy, begins = read_policy({"weekly_digest": False} | settings, OLVI_ZONE), moment(start)
        self.sandbox = Sandbox(folder, policy, Cluster(hardware), lambda: begins, self._show, database)
        self.do(self.sandbox.begin(people))

    def _show(self, message):
        self.every_version.append(Heard(message.kind, message.view, self.now))
        if message.id in self.heard:
            self.heard[message.id].view = message.view
            return
        self.heard[message.id] = heard = Heard(message.kind, message.view, message.created_at, message.id)
        if message.to == CHANNEL:
            self.channel.append(heard)
        elif message.origin is None:
            self.members[message.to].unread.append(heard)

    @property
    def now(self):
        return self.sandbox.now()

    @property
    def engine(self):
        return self.sandbox.engine

    def at(self, when):
        assert moment(when) >= self.now
        self.do(self.sandbox.jump_to(moment(when)))

    def wait(self, length):
        self.do(self.sandbox.jump_to(self.now + (length if isinstance(length, timedelta) else read_length(length))))

    def run(self, account, node, gpus, **how):
        self._jobs += 1
        self.do(self.sandbox.start_job(job := f"j{self._jobs}", account, node, list(gpus), **how))
        return job

    def call(self, account, action, text="", node="olvi-1", **fields):
        answer = self.do(answer_call(self.engine, node, Call(account, action, text, **fields)))
        self.do(self.sandbox.deliver())
        return Heard(answer.kind, answer.view, self.now, data=answer.data)

    def stop(self, job):
        self.do(self.sandbox.stop_job(job))

    def reporting(self, node, reporting):
        self.do(self.sandbox.set_reporting(node, reporting))

    def report(self, node, report):
        self.do(self.engine.report(node, report, steady=True))
        self.do(self.sandbox.deliver())

    def restart(self, down_for="0m"):
        self.do(self.sandbox.restart(read_length(down_for)))

    def reservations(self):
        return {reservation.key: reservation for reservation in self.engine.store.every_reservation()}

    def slot(self, key):
        """Such as 'olvi-1 mon 12:00 to mon 18:00'."""
        slot = self.reservations()[key].slot
        start, end = (f"{when.astimezone(OLVI_ZONE):%a %H:%M}".lower() for when in (slot.start, slot.end))
        return f"{slot.node} {start} to {end}"

    def status(self, key):
        return self.reservations()[key].status

    def free(self, node):
        found = self.erin.says(f"/free {node}").data["nodes"][node]
        return found["idle"], found["available"]

    def unread(self):
        return [(name, heard.kind, heard.at) for name, member in self.members.items() for heard in member.unread]

    def ignore_unread(self):
        for member in self.members.values():
            member.unread.clear()

    def close(self):
        self.do(self.engine.close())
        self._runner.close()

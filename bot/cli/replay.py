"""`gpudibs replay`: a story through the real engine, on a fresh database and a virtual clock."""

import json
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import indent

from bot.chat.call import Answer
from bot.chat.programs import for_programs
from bot.chat.wording.voice import gpus
from bot.cli.sandbox import Sandbox
from bot.cli.simulation import Cluster, Impossible
from bot.cli.story import BadStory, Event, Reporting, Restart, Say, Start, Stop, Story
from bot.core.notices import CHANNEL
from bot.core.reservation import Reservation
from bot.engine.mail import Message
from bot.engine.nodes import BadNodeName


async def replay(file: str, story: Story, *, as_json: bool) -> list[str]:
    """The lines to print."""
    output = JsonLines(file, story) if as_json else Transcript(file, story)
    first = next((event.at for event in story.events.values()), datetime.now(UTC)).astimezone(UTC)
    sent: list[Message] = []
    with TemporaryDirectory(prefix="gpudibs-") as folder:
        sandbox = Sandbox(Path(folder), story.policy, Cluster(story.nodes), lambda: first, sent.append)
        number = 1
        try:
            await sandbox.begin(story.people.values())
            for number in story.events:
                event = story.events[number]
                await sandbox.jump_to(event.at.astimezone(UTC))
                output.messages(sent, None)
                output.event(event)
                output.messages(sent, await _play(sandbox, event))
            output.reservations(sandbox.engine.store.every_reservation())
        except (Impossible, BadNodeName) as error:
            raise BadStory(f"{file}, line {number}: {error}") from None
        finally:
            await sandbox.engine.close()
    return output.lines


async def _play(sandbox: Sandbox, event: Event) -> Answer | None:
    match event:
        case Say():
            return await sandbox.post(event.by, event.say)
        case Start():
            await sandbox.start_job(event.start, event.user, event.node.lower(), event.gpus, event.mib, event.busy)
        case Stop():
            await sandbox.stop_job(event.stop)
        case Reporting():
            await sandbox.set_reporting(event.node.lower(), event.reporting)
        case Restart(restart=True):
            await sandbox.restart()
    return None


class Transcript:
    def __init__(self, file: str, story: Story) -> None:
        self.file, self.zone = file, story.policy.timezone
        self.lines = [f"== {file}"]

    def messages(self, sent: list[Message], answer: Answer | None) -> None:
        for message in sent:
            if message.posted is None:
                self.message(message, answer.data if answer and answer.kind == message.kind else None)
        sent.clear()

    def message(self, message: Message, data: dict[str, object] | None) -> None:
        self.lines.append(f"{self.time(message.created_at)}  gpudibs to {_recipient(message)} ({message.kind})")
        self.lines.append(indent(message.view.as_text(), "    "))

    def event(self, event: Event) -> None:
        match event:
            case Say():
                what = f"{event.by}: {json.dumps(event.say, ensure_ascii=False)[1:-1]}"
            case Start():
                what = (
                    f"job {event.start} of {event.user or 'an unknown owner'} starts on {event.node}, GPUs {event.gpus}"
                )
            case Stop():
                what = f"job {event.stop} stops"
            case Reporting():
                what = f"{event.node} {'reports again' if event.reporting else 'falls silent'}"
            case Restart(restart=True):
                what = "the bot restarts"
            case _:
                return
        self.lines.append(f"{self.time(event.at)}  {what}")

    def reservations(self, reservations: list[Reservation]) -> None:
        self.lines.append("Reservations at the end:" if reservations else "No reservations at the end.")
        for r in reservations:
            where = f" on {r.slot.node}, {self.time(r.slot.start)} to {self.time(r.slot.end)}" if r.slot else ""
            self.lines.append(f"    {r.key} {r.status}: {r.owner}, {gpus(r.gpus)}{where}")

    def time(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.zone):%a %d %b %H:%M:%S}"


class JsonLines(Transcript):
    def __init__(self, file: str, story: Story) -> None:
        super().__init__(file, story)
        self.lines = []

    def message(self, message: Message, data: dict[str, object] | None) -> None:
        view = message.view
        fields = {"at": self.time(message.created_at), "to": _recipient(message), "text": view.as_text()}
        self._line(message.kind, fields | {"mentions": view.mentions} | (data or {}))

    def event(self, event: Event) -> None:
        """Events are the input, so they are not printed."""

    def reservations(self, reservations: list[Reservation]) -> None:
        self._line("state", {"reservations": [for_programs(r, self.zone) for r in reservations]})

    def time(self, moment: datetime) -> str:
        return moment.astimezone(self.zone).isoformat()

    def _line(self, kind: str, fields: dict[str, object]) -> None:
        self.lines.append(json.dumps({"file": self.file, "kind": kind} | fields))


def _recipient(message: Message) -> str:
    return "channel" if message.to == CHANNEL else message.to

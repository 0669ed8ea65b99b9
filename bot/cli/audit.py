"""`gpudibs audit`"""

import asyncio
from datetime import datetime

from bot.chat.text import printable
from bot.chat.wording.voice import Voice
from bot.cli.admin import Host, Operation
from bot.core.audit import Entry, Search
from bot.core.state import Turn
from bot.spreadsheet import as_csv, as_text

_COLUMNS = ("number", "at", "kind", "by", "about", "topic", "message", "text")


class ExportAudit(Operation[str]):
    access = "read"
    since: datetime | None  # in the lab's zone

    async def run(self, host: Host) -> str:
        engine, zone = host.engine, host.settings.policy.timezone
        entries = await engine.history.entries(Search(since=self.since and self.since.replace(tzinfo=zone)))
        voice = Voice(Turn(engine.policy, engine.state, engine.clock()), zone)
        return (await asyncio.to_thread(as_csv, _COLUMNS, (_row(voice, e) for e in reversed(entries)))).decode()


def _row(voice: Voice, entry: Entry) -> list[object]:
    words = [entry.by and voice.name(entry.by), entry.about and voice.name(entry.about), entry.topic, entry.message]
    lines = entry.text.replace("|", "¦").replace("\n", " | ")  # so that a note cannot pose as a line of its own
    words.append(printable(lines))
    at = entry.at.astimezone(voice.zone).isoformat(timespec="seconds")
    return [entry.number, at, entry.kind, *(as_text(cell or "") for cell in words)]

"""The admins' card for the day, which gathers what needs no prompt action."""

from typing import TypeGuard

from bot.chat.views import Block, Line, View
from bot.chat.wording.voice import Voice

_MOST_BLOCKS = 60
_FOOT = Line("I add to this card rather than send more today. /audit has everything.", "quiet")


def with_note(voice: Voice, card: View | None, note: View) -> View:
    """Newest first. Each note has its time, and so stays true."""
    now = voice.turn.now.astimezone(voice.zone)
    blocks: list[Block] = [Line(f"{now:%H:%M %Z} · {note.title}", "heading")]
    blocks += (Line(block.text) if _is_heading(block) else block for block in note.blocks)
    blocks += card.blocks[:-1] if card else ()
    starts = [at for at, block in enumerate(blocks) if _is_heading(block)]
    kept = max(end for end in [*starts[1:], len(blocks)] if end <= max(_MOST_BLOCKS, 1 + len(note.blocks)))
    return View(f"Notes for admins, {now:%a} {now.day} {now:%b}", (*blocks[:kept], _FOOT))


def _is_heading(block: Block) -> TypeGuard[Line]:
    return isinstance(block, Line) and block.style == "heading"

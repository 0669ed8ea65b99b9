"""Views as Adaptive Cards.

Text goes in TextRuns, which unlike TextBlocks and FactSets do not read Markdown, so what people typed stays text.
"""

import re
from typing import Any

from bot.chat.views import GPU_MARKS, Button, Fact, GpuStrip, Line, Timeline, View, WebLink

Json = dict[str, Any]

_GPU_COLOURS = {
    "idle": "Accent",
    "reserved": "Default",
    "held": "Default",
    "faulty": "Attention",
    "maintenance": "Warning",
}
_GPUS_PER_ROW = 8
_SHORT_ROW = 48
_TIMELINE_PX = 256  # what a phone has room for


def activity_for(view: View, message_id: str, addresses: dict[str, str]) -> Json:
    """`addresses` has the Teams id of each person who is to be mentioned."""
    mentions: list[Json] = []
    longest_label = max((len(block.label) for block in view.blocks if isinstance(block, Fact)), default=0)
    label_width = f"{min(8 * longest_label + 12, 136)}px"
    body = [
        _text(view.title, weight="Bolder", size="Medium", color="Attention" if view.tone == "warning" else "Default")
    ]
    for previous, block in zip((None, *view.blocks), view.blocks, strict=False):
        match block:
            case Line():
                body.append(_line(block))
            case GpuStrip():
                body += [_gpu_row(block, first) for first in range(0, len(block.gpus), _GPUS_PER_ROW)]
            case Timeline():
                body += _timeline(block)
            case WebLink():
                opens = {"type": "Action.OpenUrl", "title": block.title, "url": block.url}
                body.append({"type": "ActionSet", "actions": [opens]})
            case Fact():
                address = addresses.get(block.mention or "")
                value = _mention(block.value, address, mentions) if address else _text(block.value)
                columns = [_column(label_width, _text(block.label, weight="Bolder")), _column("stretch", value)]
                spacing = "Small" if isinstance(previous, Fact) else "Default"
                body.append({"type": "ColumnSet", "columns": columns, "spacing": spacing})
    if view.buttons:
        body.append({"type": "ActionSet", "actions": [_action(button, message_id) for button in view.buttons]})
        body += _typed_forms([button.typed for button in view.buttons])
    card = {"type": "AdaptiveCard", "version": "1.5", "body": body, "msteams": {"entities": mentions}}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "summary": as_plain(view.title), "attachments": [attachment]}


def as_plain(text: str) -> str:
    """For the few places where Teams may read markup and offers no way to escape it: markup's characters go."""
    return re.sub(r"[<>&*_`~\[\]{}\\]|://", " ", text).strip()


def _text(text: str, **style: object) -> Json:
    return {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": _literal(text), **style}]}


def _literal(text: str) -> str:
    """Even where it reads no Markdown, a card expands {{DATE()}} and {{TIME()}}."""
    return re.sub(r"\{(?=\{)", "{\u200b", text) if "{{" in text else text


def _line(line: Line) -> Json:
    match line.style:
        case "code" if line.text.startswith(("https://", "http://")):
            # One long word would be cut off on a phone, where a box can still be copied whole.
            return {"type": "Input.Text", "id": "address", "value": line.text, "isMultiline": True}
        case "code":
            rows = [
                _text(row, fontType="Monospace", size="Small") | {"spacing": "None"} for row in line.text.split("\n")
            ]
            return {"type": "Container", "style": "emphasis", "items": rows, "spacing": "Small"}
        case "heading":
            return _text(line.text, weight="Bolder") | {"separator": True, "spacing": "Medium"}
        case "quiet":
            return _text(line.text, isSubtle=True)
    return _text(line.text)


def _typed_forms(commands: list[str]) -> list[Json]:
    rows = [" · ".join(commands)] if sum(map(len, commands)) <= _SHORT_ROW else commands
    first, *rest = (_text(row, isSubtle=True, size="Small") for row in [f"Or type: {rows[0]}", *rows[1:]])
    return [first | {"spacing": "Small"}, *(row | {"spacing": "None"} for row in rest)]


def _column(width: str, *items: Json) -> Json:
    return {"type": "Column", "width": width, "spacing": "Small", "items": list(items)}


def _gpu_row(strip: GpuStrip, first: int) -> Json:
    centred = {"horizontalAlignment": "Center", "spacing": "None"}
    columns = [
        _column(
            "26px",
            _text(GPU_MARKS[state], size="ExtraLarge", weight="Bolder", color=_GPU_COLOURS[state]) | centred,
            _text(str(index), size="Small", isSubtle=True) | centred,
        )
        for index, state in strip.gpus[first : first + _GPUS_PER_ROW]
    ]
    return {"type": "ColumnSet", "columns": columns, "spacing": "Small"}


def _timeline(timeline: Timeline) -> list[Json]:
    """A column for each tick keeps the rows in step, whatever font a client finds for the marks."""
    width = f"{_TIMELINE_PX // len(timeline.ticks)}px"

    def row(cells: tuple[str, ...], **style: object) -> Json:
        columns = [_column(width, _text(cell, **style)) | {"spacing": "None"} for cell in cells]
        return {"type": "ColumnSet", "columns": columns, "spacing": "None"}

    size = "Default" if sum(map(len, timeline.rows[0][1])) <= 24 else "Small"
    drawn = [row(timeline.ticks, size="Small", isSubtle=True) | {"spacing": "Default"}]
    for name, cells in timeline.rows:
        drawn.append(_text(name, size="Small", weight="Bolder") | {"spacing": "Small"})
        drawn.append(row(cells, fontType="Monospace", size=size, weight="Bolder", color="Accent"))
    return drawn


def _mention(name: str, address: str, mentions: list[Json]) -> Json:
    name = as_plain(name) or "someone"
    tag = f"<at>{name}</at>"
    mentions.append({"type": "mention", "text": tag, "mentioned": {"id": address, "name": name}})
    return {"type": "TextBlock", "text": tag, "wrap": True}


def _action(button: Button, message_id: str) -> Json:
    submit = {
        "type": "Action.Submit",
        "title": "Send" if button.asks else _literal(button.title),
        "data": {"command": button.command, "card": message_id},
        "associatedInputs": "auto" if button.asks else "none",
    }
    execute = submit | {"type": "Action.Execute", "verb": "command", "fallback": submit}
    if button.asks is None:
        return execute
    # Input ids must differ within a card.
    field = {"type": "Input.Text", "id": f"reply {button.title}", "placeholder": button.asks, "maxLength": 200}
    return {
        "type": "Action.ShowCard",
        "title": _literal(button.title),
        "card": {"type": "AdaptiveCard", "body": [field], "actions": [execute]},
    }

"""What a person said in an activity: their own words, without the bot's mention, quotes or forwarded text."""

import re
from dataclasses import dataclass
from html.parser import HTMLParser
from xml.sax.saxutils import unescape

from bot.chat.text import MAX_COMMAND_CHARS
from bot.teams.incoming import Incoming

_MENTION = re.compile(r"<at(?: [^<>]*)?>([^<>]*)</at>")
_QUOTE_MARKER = re.compile(r"<quoted [^<>]*>")
_ENTITIES = {"&nbsp;": " ", "&quot;": '"', "&#39;": "'"}
_HTML_WORTH_READING = 32 * MAX_COMMAND_CHARS


@dataclass(frozen=True)
class Said:
    text: str
    mentions_bot: bool = False
    card: str | None = None  # set if a button was pressed
    mentions: tuple[str, ...] = ()  # everyone else's addresses


def said_in(incoming: Incoming) -> Said:
    if pressed := _button(incoming):
        return pressed
    text = _own_words(incoming)
    mentioned = [entity.get("mentioned") for entity in incoming.entities_of("mention")]
    is_bot = [isinstance(who, dict) and who.get("id") == incoming.recipient.id for who in mentioned]
    # Tags and entities come in the same order. Going by that rather than by name survives a missing `text` field.
    tags = zip(_MENTION.findall(text), mentioned, is_bot, strict=False)
    others = tuple(str(who.get("id")) for name, who, bot in tags if name and isinstance(who, dict) and not bot)
    order = iter(is_bot)
    text = _MENTION.sub(lambda tag: " " if next(order, False) else tag[1], text)
    return Said(unescape(_QUOTE_MARKER.sub(" ", text), _ENTITIES).strip(), any(is_bot), mentions=others)


def _button(incoming: Incoming) -> Said | None:
    data = incoming.value
    for key in ("action", "data") if incoming.type == "invoke" else ():
        data = data.get(key) if isinstance(data, dict) else None
    if not isinstance(data, dict) or not isinstance(data.get("command"), str):
        return None
    replies = [value for key, value in data.items() if key.startswith("reply ") and isinstance(value, str)]
    return Said(" ".join([data["command"], *replies]), card=str(data.get("card"))[:64])


def _own_words(incoming: Incoming) -> str:
    attachments = {attachment.content_type: attachment.content for attachment in incoming.attachments or ()}
    html = attachments.get("text/html")
    # `text` runs quoted and forwarded words together with the sender's. Only the HTML copy tells them apart.
    if isinstance(html, str) and (not incoming.text or "<blockquote" in html):
        reader = _OutsideQuotes()
        reader.feed(html[:_HTML_WORTH_READING].replace("<!", "&lt;!"))  # the parser raises on a bad declaration
        return "".join(reader.parts)
    return "" if "forwardedMessageReference" in attachments else incoming.text or ""


class _OutsideQuotes(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._quote_depth = 0
        self._in_mention = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._quote_depth += tag == "blockquote"
        self._in_mention = tag == "at" or ("itemtype", "http://schema.skype.com/Mention") in attrs
        if tag in ("p", "br", "div"):
            self.parts.append(" ")

    def handle_endtag(self, tag: str) -> None:
        self._quote_depth = max(0, self._quote_depth - (tag == "blockquote"))
        self._in_mention = False

    def handle_data(self, data: str) -> None:
        words = "" if self._quote_depth else data
        # A quoted mention leaves an empty tag, which keeps the tags in step with the entities.
        self.parts.append(f"<at>{words}</at>" if self._in_mention else words)

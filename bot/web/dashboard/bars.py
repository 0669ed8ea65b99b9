"""A box of the timeline as it is drawn: its place, its tooltip, and whatever label fits."""

from typing import NamedTuple

from bot.web.dashboard.timeline import Box

# Roughly, in pixels, as style.css draws them.
_WIDTHS = {"large": 1050, "small": 320}
_HEIGHT, _LETTER, _LINE = 104, 6, 12


class Label(NamedTuple):
    classes: str
    text: str
    second_line: str = ""


class Bar(NamedTuple):
    place: tuple[float, float, float, float]  # x, width, y and height, in percent
    classes: str
    title: str
    labels: list[Label]


def bar(box: Box, rows: int, classes: str, title: str, text: str = "", second_line: str = "") -> Bar:
    high, length, labels = _HEIGHT * box.rows / rows, _LETTER * len(text), []
    for screen, width in _WIDTHS.items() if text and high >= _LINE else ():
        wide = width * box.width
        if wide >= length:
            has_room = high >= 2.5 * _LINE and wide >= _LETTER * len(second_line)
            labels.append(Label(screen, text, second_line if has_room else ""))
        elif wide >= _LINE and high >= length:
            labels.append(Label(f"{screen} upright", text))
    return Bar((100 * box.left, 100 * box.width, 100 * box.row / rows, 100 * box.rows / rows), classes, title, labels)

"""Looks for text that makes the parser raise anything but a `Misread`, or offer a fix that does.

atheris is not one of the project's dependencies. From the project's root:

    python -m venv /tmp/fuzz && /tmp/fuzz/bin/pip install atheris lark tzdata
    /tmp/fuzz/bin/python -m tests.fuzz.arguments -max_total_time=300 -max_len=48 -timeout=2
"""

import sys
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import atheris

with atheris.instrument_imports(include=["bot.chat"]):
    from tests.chat.typist import CHICAGO, MONDAY, READERS, check_any_text
from tests.chat.vocabulary import WORDS

VERBS = [*READERS, *["reserve"] * len(READERS)]
# An ordinary morning, the eve of each clock change, and the last minute of a year.
NOWS = [
    MONDAY,
    *(datetime(*when, tzinfo=UTC) for when in ((2027, 3, 14, 3), (2027, 11, 7, 6, 30), (2028, 1, 1, 5, 59, 30))),
]
ZONES = [CHICAGO, ZoneInfo("Europe/London"), ZoneInfo("Asia/Kolkata"), ZoneInfo("Pacific/Kiritimati")]
PRINTABLE = [chr(code) for code in range(32, 127)]
# Most bytes stand for whole words, since random letters would seldom get past the first check.
PIECES = [*(f"{word} " for word in WORDS), *PRINTABLE]


def one_input(data):
    if len(data) >= 2:
        verb, setting = VERBS[data[0] % len(VERBS)], data[1]
        text = "".join(PIECES[byte % len(PIECES)] for byte in data[2:])
        check_any_text(f"/{verb} {text}", NOWS[setting % len(NOWS)], ZONES[setting // len(NOWS) % len(ZONES)])


if __name__ == "__main__":
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()

"""What holds for any text, and for any command that the bot writes."""

from datetime import timedelta
from zoneinfo import ZoneInfo

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from bot.chat.call import Ask
from bot.chat.commands import COMMANDS, perform
from bot.chat.lengths import read_length, show_length
from bot.chat.moments import show_instant
from bot.chat.text import Misread, tidy
from bot.chat.wording.refusals import refused
from bot.chat.wording.voice import Voice
from bot.core.clock import MINUTE
from bot.core.refusals import Refusal
from bot.core.reservation import Request
from tests.chat.typist import CHICAGO, MONDAY, READERS, check_any_text, turn, typed
from tests.chat.vocabulary import WORDS

WORD_SALAD = st.lists(st.sampled_from(WORDS), max_size=7).map(" ".join)
TEXT = WORD_SALAD | st.text(max_size=40)
ZONES = st.sampled_from(["America/Chicago", "UTC", "Europe/London", "Asia/Kathmandu", "America/St_Johns"]).map(ZoneInfo)
LENGTHS = st.integers(1, 10**6).map(lambda minutes: timedelta(minutes=minutes))
INSTANTS = LENGTHS.map(lambda length: MONDAY + length)


@settings(max_examples=700)
@given(st.sampled_from([*COMMANDS, *["reserve"] * 20]), TEXT)
def test_any_text_gives_an_answer_or_a_refusal(verb, text):
    this_turn = turn()
    try:
        answer = perform(this_turn, Ask("alice", f"/{verb} {text}"))
        assert callable(answer) or answer.view.title  # an inquiry is worked out later
    except (Misread, Refusal) as error:
        assert refused(Voice(this_turn, CHICAGO), error).title


@settings(max_examples=700)
@given(st.sampled_from([*READERS, *["reserve"] * 10]), TEXT, ZONES)
def test_every_fix_is_read_or_cleanly_refused(verb, text, zone):
    check_any_text(f"/{verb} {text}", zone=zone)


@given(LENGTHS)
def test_a_length_reads_back_as_written(length):
    assert read_length(show_length(length)) == length
    assert typed(f"/extend R1 {show_length(length)}") == ("R1", length)


@given(st.integers(1, 64), LENGTHS, INSTANTS, LENGTHS, st.sampled_from(["start", "after"]), TEXT, ZONES, ZONES)
def test_a_booking_reads_back_in_any_zone(gpus, length, when, slack, bound, note, writer, reader):
    assume(note == tidy(note) and '" by ' not in note)
    words = f"{'after' * (bound == 'after')} {show_instant(when, writer)} by {show_instant(when + slack, writer)}"
    command = f'/reserve {gpus} gpus {show_length(length)} olvi-1 {words} for "{note}"'
    expected = Request(gpus, length, "olvi-1", deadline=when + slack, note=note, **{bound: when})
    assert typed(command, zone=reader) == expected


@given(INSTANTS, ZONES, ZONES)
def test_an_end_reads_back_in_any_zone(end, writer, reader):
    assert typed(f"/reserve 3 gpus olvi-1 until {show_instant(end, writer)}", zone=reader).until == end
    assert typed(f"/extend R1 until {show_instant(end, writer)}", zone=reader) == ("R1", end)


@given(st.permutations(["4 gpus", "for 90 min", "on olvi-2", "from tue 9am", "by fri 5pm", 'for "the 6h run"']))
def test_the_parts_may_come_in_any_order(parts):
    start, deadline = MONDAY + timedelta(days=1), MONDAY + timedelta(days=4, hours=8)
    expected = Request(4, 90 * MINUTE, "olvi-2", start, deadline=deadline, note="the 6h run")
    assert typed(f"/reserve {' '.join(parts)}") == expected

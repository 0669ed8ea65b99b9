from datetime import time, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.cli.sandbox import OLVI_ZONE
from bot.core.clock import HOUR, MINUTE, QuietHours, round_up
from tests.support.lab import moment

NIGHT = QuietHours(time(22), time(8))


@pytest.mark.parametrize(
    ("start", "hours", "end"),
    [
        ("09:00", 3, "12:00"),
        ("19:00", 3, "22:00"),
        ("21:00", 3, "tue 10:00"),
        ("23:00", 2, "tue 10:00"),
        ("03:00", 0, "08:00"),
        ("09:00", 30, "wed 11:00"),
        ("2027-03-13T21:00-06:00", 2, "2027-03-14T09:00-05:00"),
    ],
)
def test_waking_time_leaves_out_the_night(start, hours, end):
    assert NIGHT.after_waking(moment(start), hours * HOUR, OLVI_ZONE) == moment(end)


def test_quiet_hours_need_not_cross_midnight():
    assert QuietHours(time(1), time(6)).after_waking(moment("00:00"), 2 * HOUR, OLVI_ZONE) == moment("07:00")


def test_equal_ends_mean_no_quiet_hours():
    assert QuietHours(time(), time()).after_waking(moment("23:00"), 2 * HOUR, OLVI_ZONE) == moment("tue 01:00")


@given(st.integers(0, 3000), st.integers(1, 2000))
def test_waking_time_agrees_with_counting_minutes(offset, minutes):
    start = now = moment("2027-11-06T00:00-05:00") + offset * MINUTE
    left = minutes
    while left:
        left -= 8 <= now.astimezone(OLVI_ZONE).hour < 22
        now += MINUTE
    assert NIGHT.after_waking(start, minutes * MINUTE, OLVI_ZONE) == now


def test_rounding_up_leaves_a_whole_step_alone():
    assert round_up(moment("09:05"), 5 * MINUTE) == moment("09:05")
    assert round_up(moment("09:05") + timedelta.resolution, 5 * MINUTE) == moment("09:10")

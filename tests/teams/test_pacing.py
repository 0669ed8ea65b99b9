import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.teams.pacing import MARGIN, Pacer

CHANNEL = "19:lab@thread.tacv2"


def hurry(pacer, conversations):
    """The times of calls that each go as early as the pacer allows."""
    now, times = 0.0, []
    for conversation in conversations:
        while wait := pacer.wait(conversation, now):
            now += wait
        pacer.note(conversation, now)
        times.append(now)
    return times


def tightest(times, calls):
    """The shortest time in which one more than this many calls went."""
    return min((late - early for early, late in zip(times, times[calls:], strict=False)), default=float("inf"))


@pytest.mark.parametrize(("calls", "seconds"), [(7, 1), (8, 2), (60, 30), (1800, 3600)])
def test_a_busy_conversation_uses_each_limit_and_exceeds_none(calls, seconds):
    assert tightest(hurry(Pacer(), [CHANNEL] * 4000), calls) == pytest.approx(seconds + MARGIN)


def test_all_conversations_together_get_fifty_calls_a_second():
    times = hurry(Pacer(), (f"a:{person}" for person in range(200)))
    assert times[49] == 0
    assert tightest(times, 50) == pytest.approx(1 + MARGIN)


def test_threads_count_as_their_channel_and_hold_up_nobody_else():
    pacer = Pacer()
    assert hurry(pacer, (f"{CHANNEL};messageid={root}" for root in range(7))) == [0] * 7
    assert pacer.wait(CHANNEL, 0.5) == pacer.wait(f"{CHANNEL};messageid=99", 0.5) == pytest.approx(0.5 + MARGIN)
    assert pacer.wait("a:alice", 0.5) == 0


def test_a_quiet_spell_does_not_reset_the_hour():
    pacer = Pacer()
    hurry(pacer, [CHANNEL] * 1800)
    pacer.note("a:alice", 3500)
    assert pacer.wait(CHANNEL, 3500) == pytest.approx(100 + MARGIN)


@settings(max_examples=30, deadline=None)
@given(st.lists(st.sampled_from("aaaabcdefghij"), min_size=60, max_size=300))
def test_no_mix_of_conversations_breaks_a_limit(conversations):
    times = hurry(Pacer(), conversations)
    assert tightest(times, 50) > 1
    for one in set(conversations):
        own = [at for at, conversation in zip(times, conversations, strict=True) if conversation == one]
        assert all(tightest(own, calls) > seconds for calls, seconds in [(7, 1), (8, 2), (60, 30)])


def test_idle_conversations_take_no_memory():
    pacer = Pacer()
    tracemalloc.start()
    for hour in range(2000):
        pacer.note(CHANNEL, hour * 3600)
        pacer.note(f"a:{hour}", hour * 3600)
        pacer.wait(f"a:only-asked-{hour}", hour * 3600)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 300_000


def test_an_unlimited_pacer_never_waits():
    assert set(hurry(Pacer(limited=False), [CHANNEL] * 2000)) == {0}


def test_a_hold_binds_a_whole_channel_and_is_never_shortened():
    pacer = Pacer()
    pacer.hold("19:c;messageid=1", 300)
    pacer.hold("19:c", 2)
    assert [pacer.wait("19:c", 100), pacer.wait("a:dm", 100), pacer.wait("19:c", 300)] == [200, 0, 0]

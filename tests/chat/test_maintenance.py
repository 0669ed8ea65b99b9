import re

import pytest

from bot.core.clock import FOREVER
from tests.support.lab import moment
from tests.support.tools import ROOT


def windows(lab):
    return [(w.node, w.gpus, w.start, w.end, w.reason) for w in lab.engine.state.maintenance if w.end > lab.now]


@pytest.mark.parametrize(
    ("text", "gpus", "start", "end", "reason"),
    [
        ("olvi-2 wed 9am-1pm", (), "wed 09:00", "wed 13:00", ""),
        ("Wed 9am–1pm on Olvi2 for New drivers.", (), "wed 09:00", "wed 13:00", "New drivers"),
        ("olvi-2 gpu 3 2h now", (3,), "09:00", "11:00", ""),
        ("olvi-2 GPU3, 2 hours now", (3,), "09:00", "11:00", ""),
        ("gpu #3 of olvi-2 now for 2h for a fan", (3,), "09:00", "11:00", "a fan"),
        ("olvi-2 gpus 0–3 9-11am tomorrow", (0, 1, 2, 3), "tue 09:00", "tue 11:00", ""),
        ("olvi-2 gpus 2,5 until 5pm", (2, 5), "09:00", "17:00", ""),
        ("olvi-2 gpus 0-1, 4 and 6, 10:00-12:00", (0, 1, 4, 6), "10:00", "12:00", ""),
        ("olvi-2 1-3 pm", (), "13:00", "15:00", ""),
        ("olvi-2 gpu 3 to 5pm", (3,), "09:00", "17:00", ""),
        ("olvi-2 gpus 0-7 2h now", (), "09:00", "11:00", ""),
        ("olvi-2 from fri 5pm", (), "fri 17:00", None, ""),
        ("olvi-2 fri 5pm until further notice", (), "fri 17:00", None, ""),
        ("olvi-2 now", (), "09:00", None, ""),
        ("retire olvi-2 gpu 7", (7,), "09:00", None, ""),
    ],
)
def test_what_admins_type(lab, text, gpus, start, end, reason):
    answer = lab.admin.says(f"/maintenance {text}")
    assert windows(lab) == [("olvi-2", gpus, moment(start), moment(end) if end else FOREVER, reason)], answer.text
    wanted = windows(lab)
    called_off = lab.admin.presses(answer, "Undo")
    assert windows(lab) == []
    lab.admin.presses(called_off, "Undo")
    assert windows(lab) == wanted


@pytest.mark.parametrize(
    ("text", "cause", "fix"),
    [
        ("olvi-2 4 gpus 2h now", "is a count", "olvi-2 gpus 0-3 2h now"),
        ("olvi-2 4 gpus 2 hours now", "is a count", "olvi-2 gpu 4 2 hours now"),
        ("olvi-2 gpus 4 2h now", "a count, or one GPU's index", "gpu 4 olvi-2 2h now"),
        ("olvi-2 0-3 2h now", "which GPUs, or when", "olvi-2 gpus 0-3 2h now"),
        ("olvi-2 gpu 3", "When, and for how long", "gpu 3 olvi-2 for 2h now"),
        ("olvi-2 for repairs", "When, and for how long", 'olvi-2 until further notice for "repairs"'),
        ("olvi-2 wed 9am", "For how long", "olvi-2 wed 9am for 2h"),
        ("olvi-2 gpu 3 2h", "From when", "gpu 3 olvi-2 2h now"),
        ("olvi-2 retire 2h now", "Which is meant", "olvi-2 2h now"),
        ("gpu 3 wed 9am-1pm", "On which node", "gpu 3 olvi-1 wed 9am-1pm"),
        ("olvi-3 gpu 1 retire", "no node called", "retire gpu 1 olvi-2"),
        ("olvi-2 now for repairs until 5pm", "part of the note", 'olvi-2 now until 5pm for "repairs"'),
        ("olvi-2 gpus 6-9 now", "has no GPUs 8, 9", None),
        ("olvi-2 gpus 3-1 now", "backwards", None),
        ("olvi-2 gpu 1 gpu 2 now", "", None),
        ("olvi-2 gpus 2 5 now", "", None),
        ("olvi-2 2h by 5pm", "fixed start and end", None),
        ("cancel", "Which one", None),
        ("cancel M9", "There is no M9", None),
    ],
)
def test_it_never_guesses(lab, text, cause, fix):
    answer = lab.admin.says(f"/maintenance {text}")
    assert (answer.kind, windows(lab)) == ("refused", [])
    assert cause in answer.view.title
    if fix:
        assert f"/maintenance {fix}" in answer.commands
        lab.admin.says(f"/maintenance {fix}")
        assert len(windows(lab)) == 1


def test_a_bare_node_only_lists_and_only_admins_change_anything(lab):
    assert lab.admin.says("/maintenance olvi-2").view.title == "No maintenance is planned on olvi-2"
    assert "Only an admin" in lab.alice.says("/maintenance olvi-2 retire").text
    assert "only in Teams" in lab.admin.dibs("say", "maintenance olvi-2 retire").text
    assert windows(lab) == []
    lab.admin.says("/maintenance olvi-2 wed 9am-1pm for fans")
    assert "Only an admin" in lab.alice.says("/maintenance cancel M1").text
    listed = lab.alice.says("/maintenance")
    assert ("M1: olvi-2 · Wed 13 Jan 09:00–13:00 CST · fans" in listed.text, listed.commands) == (True, [])
    assert lab.admin.says("/maintenance").commands == ["/maintenance cancel M1"]


@pytest.mark.parametrize("text", ["olvi-2 wed 9am-1pm", "olvi-2 gpu 3 2h now", "olvi-2 retire", "olvi-2 until 5pm"])
def test_a_repeat_is_harmless(lab, text):
    lab.admin.says(f"/maintenance {text}")
    first = windows(lab)
    lab.wait("3m")
    assert lab.admin.says(f"/maintenance {text}").view.title.startswith("M1 is already set")
    assert windows(lab) == first
    lab.admin.says("/maintenance end m1")
    assert "already over" in lab.admin.says("/maintenance end m1").text


def test_each_example_in_the_docs_works(lab):
    examples = re.findall(r"^\| `(/maintenance.*?)`", (ROOT / "docs/maintenance.md").read_text("utf-8"), re.MULTILINE)
    assert [lab.admin.says(example).kind for example in examples] == ["maintenance"] * 7

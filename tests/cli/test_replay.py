import json

import pytest
from typer.testing import CliRunner

from bot.cli.main import app

NINE, TEN = "2027-01-11T09:00:00-06:00", "2027-01-11T16:00:00Z"
JOB = {"at": NINE, "start": "j1", "user": "bob", "node": "olvi-1", "gpus": [0, 1, 2, 3, 4]}
STORY = [
    JOB,
    {"at": NINE, "by": "alice", "say": "/reserve 4 gpus 6h"},
    {"at": NINE, "by": "alice", "say": "is anyone on olvi-1?"},
    {"at": NINE, "by": "carol", "say": "/reserve 8 gpus 1h"},
    {"at": NINE, "node": "olvi-2", "reporting": False},
    {"at": TEN, "restart": True},
    {"at": TEN, "stop": "j1"},
    {"at": TEN, "by": "Dave", "say": "/free"},
]


@pytest.fixture
def replay(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(lines, *arguments, start="", end="\n"):
        text = start + "".join((line if isinstance(line, str) else json.dumps(line)) + end for line in lines)
        (tmp_path / "a.jsonl").write_bytes(text.encode())
        return CliRunner().invoke(app, ["replay", *arguments, "./a.jsonl"])

    return run


def test_json_output_has_each_new_message_and_then_the_state(replay):
    *messages, state = map(json.loads, replay(STORY, "--json").stdout.splitlines())
    assert [(m["at"][11:16], m["kind"], m["to"], m["mentions"]) for m in messages] == [
        ("09:00", "announced", "channel", ["alice"]),
        ("09:00", "announced", "channel", ["carol"]),
        ("09:00", "approval_request", "admin", []),
        ("09:02", "over_limit", "bob", []),
        ("09:06", "node_down", "admin", []),
        ("10:00", "free", "Dave", []),
    ]
    assert messages[-1]["nodes"] == {
        "olvi-1": {"idle": list(range(8)), "available": 7},
        "olvi-2": {"idle": None, "available": None},
    }
    placed = {"node": "olvi-2", "start": "2027-01-11T12:00:00-06:00", "end": "2027-01-11T18:00:00-06:00"}
    assert state == {
        "file": "./a.jsonl",
        "kind": "state",
        "reservations": [
            {"id": "R1", "owner": "alice", "gpus": 4, "deadline": None, "state": "scheduled"} | placed,
            {"id": "R2", "owner": "carol", "gpus": 8, "deadline": None, "state": "pending"} | dict.fromkeys(placed),
        ],
    }


def test_the_transcript_shows_both_sides(replay):
    text = replay(STORY).stdout
    assert "Mon 11 Jan 09:00:00  alice: /reserve 4 gpus 6h" in text
    assert "Mon 11 Jan 09:02:00  gpudibs to bob (over_limit)\n    You're using 5 GPUs" in text


def test_each_file_starts_afresh(replay):
    lines = replay(STORY, "--json", "./a.jsonl").stdout.splitlines()
    assert lines[: len(lines) // 2] == lines[len(lines) // 2 :]


def test_a_file_saved_on_windows_reads_the_same(replay):
    assert replay(STORY, start="\ufeff\r\n", end=" \r\n\r\n").stdout == replay(STORY).stdout


def test_a_name_is_one_person_in_any_letter_case(replay):
    story = [
        JOB | {"user": "Bob"},
        {"at": TEN, "by": "BOB", "say": "/snooze"},
        {"at": TEN, "by": "Admin", "say": "/pause"},
    ]
    messages = [json.loads(line) for line in replay(story, "--json").stdout.splitlines()[:-1]]
    assert [(m["kind"], m["to"]) for m in messages] == [("over_limit", "Bob"), ("snoozed", "Bob"), ("mode", "admin")]


def test_settings_can_describe_another_cluster(replay):
    nodes = {"puma-1": {"gpus": 4, "model": "Tesla V100S", "mib": 32768, "cuda": "11.0", "spare_gpus": 2}}
    story = [{"settings": {"nodes": nodes, "timezone": "UTC"}}, {"at": NINE, "by": "alice", "say": "/free"}]
    answer = json.loads(replay(story, "--json").stdout.splitlines()[0])
    assert answer["nodes"] == {"puma-1": {"idle": [0, 1, 2, 3], "available": 2}}
    assert answer["at"] == "2027-01-11T15:00:00+00:00"


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["{"], "line 1: EOF"),
        (["[1]"], "JSON object"),
        ([{"at": "2027-01-11T09:00:00"}], "at: Input should have timezone info"),
        ([{"at": TEN}, {"at": NINE}], "line 2: at: is earlier"),
        ([{"at": NINE, "by": "alice", "sya": "/free"}], "sya"),
        ([{"at": NINE}, {"settings": {}}], "first line"),
        ([{"settings": {"horizn": "1d"}}], "did you mean horizon"),
        ([{"settings": {"nodes": {"puma": {"gpus": 0}}}}], "nodes.puma.gpus"),
        ([JOB | {"node": "olvi-3"}], "no node called olvi-3"),
        ([JOB | {"gpus": [8]}], "from 0 to 7"),
        ([JOB | {"mib": [1, 2]}], "one value for each GPU"),
        ([JOB, JOB], "line 2: job j1 is already running"),
        ([{"at": NINE, "stop": "j9"}], "no job called j9"),
    ],
)
def test_a_faulty_file_is_refused_by_line_and_cause(replay, lines, cause):
    result = replay(lines, "--json")
    assert (result.exit_code, result.stdout, cause in result.stderr) == (1, "", True), result.stderr

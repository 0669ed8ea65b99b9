import json
import shlex

import pytest

from gpudibs_agent.slurm.estimates import MAX_PER_MINUTE, Estimator
from gpudibs_agent.slurm.questions import JobRequest, sbatch_arguments


@pytest.fixture
def now():
    return [0]


@pytest.fixture
def ask(commands, now):
    estimator = Estimator(commands, lambda: now[0])

    def ask(**fields):
        question = {"id": "q", "request": {"gpus_per_node": 1, "minutes": 30} | fields}
        [answer] = estimator.answers_to(json.dumps({"questions": [question]}).encode())
        return answer

    return ask


def test_the_line_that_people_are_shown():
    assert sbatch_arguments(JobRequest(1, 90)) == ["--gres=gpu:1", "--time=01:30:00"]
    request = JobRequest(4, 2175, 2, "a100", "gpu", "long", "lab", "ampere&ib", "gpu[01-02]")
    assert shlex.join(sbatch_arguments(request)) == (
        "--partition=gpu --qos=long --account=lab '--constraint=ampere&ib' '--nodelist=gpu[01-02]' --nodes=2 "
        "--gres=gpu:a100:4 --time=1-12:15:00"
    )


def test_slurm_says_when_and_nothing_is_submitted(slurm, ask, monkeypatch):
    job = slurm.start_job("--gres=gpu:v100:2", "--time=120")
    monkeypatch.setenv("SBATCH_PARTITION", "cpu")
    assert ask(gpu_type="v100").starts_in_s == pytest.approx(7200, abs=60)
    assert ask(nodes=2, gpus_per_node=4, constraint="ampere&80gb", nodelist="gpu[01-02]").starts_in_s <= 2
    assert slurm.run("squeue", "-h", "-o", "%i") == job


@pytest.mark.parametrize(
    ("fields", "refusal"),
    [
        ({"gpus_per_node": 5}, "Requested node configuration is not available"),
        ({"partition": "none"}, "invalid partition specified: none"),
        ({"constraint": "hopper"}, "Invalid feature specification"),
        ({"nodelist": "gpu77"}, "Invalid node name specified"),
    ],
)
def test_slurm_says_why_not(slurm, ask, fields, refusal):
    assert ask(**fields).refusal == refusal


@pytest.mark.parametrize(
    "fields",
    [
        {"partition": "gpu --wrap=id"},
        {"partition": "gpu\n"},
        {"partition": ""},
        {"qos": "--wrap=id"},
        {"account": ["a"]},
        {"account": "a" * 257},
        {"constraint": "$(id)"},
        {"nodelist": "/etc/passwd"},
        {"nodelist": "n[1-999999999999999999999]"},
        {"nodelist": "a[1-999]b[1-999]"},
        {"gpu_type": "a100:1,tmp"},
        {"gpu_type": "а100"},
        {"nodes": True},
        {"minutes": "5"},
        {"minutes": 0},
        {"gpus_per_node": 1.5},
        {"wrap": "id"},
    ],
    ids=lambda fields: str(fields)[:40],
)
def test_a_bad_request_runs_nothing(ask, commands, fields):
    assert ask(**fields).problem
    assert commands.ran == []


@pytest.mark.parametrize("body", [b"", b"[]", b'{"questions": 1}', b'{"questions": [{"id": 1, "request": {}}]}'])
def test_what_is_not_a_list_of_questions(commands, body):
    with pytest.raises(ValueError, match="not a list of questions"):
        Estimator(commands, lambda: 0).answers_to(body)


def test_estimates_are_rationed(slurm, ask, commands, now):
    answers = [ask() for _ in range(MAX_PER_MINUTE + 1)]
    assert (len(commands.ran), "a minute" in answers[-1].problem) == (MAX_PER_MINUTE, True)
    now[0] = 60
    assert ask().starts_in_s is not None


def test_a_controller_that_is_down_has_refused_nothing_and_is_left_alone(slurm, ask, commands):
    with slurm.controller_down():
        assert "Unable to contact" in ask().problem
    assert (ask().problem, len(commands.ran)) == ("Slurm did not answer a moment ago", 1)

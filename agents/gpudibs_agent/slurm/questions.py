"""How the bot asks when a job would start, and the one place where a request becomes `sbatch` arguments.

Agents only call out. So the agent posts a `Poll`, and the bot holds it until it has questions or HOLD_SECONDS have
passed, then answers 200 with `Questions`. Their answers come in the next poll, at once. An answer is sent only once,
and none comes if the agent or the connection fails meanwhile.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from gpudibs_agent.report import MAX_TEXT
from gpudibs_agent.slurm.notation import hosts
from gpudibs_agent.slurm.report import MAX_NODE_GPUS, MAX_NODES, MAX_SECONDS

QUESTIONS_PATH = "/api/slurm/questions"
HOLD_SECONDS = 20
MAX_QUESTIONS = 8  # in one answer to a poll
MAX_MINUTES = 366 * 24 * 60
QUESTION_ID = r"[A-Za-z0-9_-]{1,64}"

_NAME = r"\w[\w.+-]*"
_HOSTS = r"\w[\w.,\[\]-]*"  # no slash, with which sbatch would read it as a file
_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d"  # on the login node's clock
_PATTERNS = {
    "partition": rf"{_NAME}(,{_NAME})*",
    "qos": _NAME,
    "account": _NAME,
    "constraint": r"[\w\[(][\w.+&|,*:=\[\]()-]*",
    "nodelist": _HOSTS,
    "exclude": _HOSTS,
    "begin": _TIME,
    "deadline": _TIME,
}
_TEXT = {"min_length": 1, "max_length": MAX_TEXT}


@dataclass(frozen=True)
class JobRequest:
    """Whatever is None is left to Slurm's defaults."""

    gpus_per_node: int
    minutes: int
    nodes: int = 1
    gpu_type: str | None = None
    partition: str | None = None
    qos: str | None = None
    account: str | None = None
    constraint: str | None = None
    nodelist: str | None = None
    exclude: str | None = None
    begin: str | None = None
    deadline: str | None = None


@dataclass(frozen=True)
class Question:
    id: str  # matches QUESTION_ID
    request: JobRequest


@dataclass(frozen=True)
class Questions:
    questions: tuple[Question, ...]


@dataclass(frozen=True)
class Answer:
    """Exactly one of the three is set.

    Slurm answers for the agent's account, whose priority and limits need not be the asker's. Unless EnforcePartLimits
    is set, it also gives a start for a job longer than its partition allows, which would in fact wait for ever.
    """

    id: str = field(metadata={"pattern": f"^{QUESTION_ID}$"})
    starts_in_s: int | None = field(default=None, metadata={"ge": 0, "le": MAX_SECONDS})
    refusal: str | None = field(default=None, metadata=_TEXT)  # Slurm's reason for not taking such a job
    problem: str | None = field(default=None, metadata=_TEXT)  # why Slurm was not asked, or did not answer


@dataclass(frozen=True)
class Poll:
    answers: tuple[Answer, ...] = field(metadata={"max_length": MAX_QUESTIONS})


def sbatch_arguments(request: JobRequest) -> list[str]:
    """Each is one `--option=value`; show them with `shlex.join`. Raises ValueError, naming the field at fault."""
    arguments = [
        f"--{name}={_checked(name, value, pattern)}"
        for name, pattern in _PATTERNS.items()
        if (value := getattr(request, name)) is not None
    ]
    for listed in filter(None, (request.nodelist, request.exclude)):
        hosts(listed)  # or the controller would be the one to expand a vast range
    if _count("nodes", request.nodes, MAX_NODES) > 1:
        arguments.append(f"--nodes={request.nodes}")
    kind = "gpu" if request.gpu_type is None else f"gpu:{_checked('gpu_type', request.gpu_type, _NAME)}"
    arguments.append(f"--gres={kind}:{_count('gpus_per_node', request.gpus_per_node, MAX_NODE_GPUS)}")
    hours, minutes = divmod(_count("minutes", request.minutes, MAX_MINUTES), 60)
    days = f"{hours // 24}-" if hours >= 24 else ""
    return [*arguments, f"--time={days}{hours % 24:02}:{minutes:02}:00"]


def _checked(name: str, value: object, pattern: str) -> str:
    if not (isinstance(value, str) and len(value) <= MAX_TEXT and re.fullmatch(pattern, value, re.ASCII)):
        raise ValueError(f"{name} is not in a form that Slurm takes")
    return value


def _count(name: str, value: object, most: int) -> int:
    if type(value) is not int or not 1 <= value <= most:
        raise ValueError(f"{name} must be a whole number from 1 to {most}")
    return value

"""A replay file: JSON Lines of settings and events."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    TypeAdapter,
    ValidationError,
)
from pydantic_core import from_json

from bot.chat.text import one_line
from bot.cli.sandbox import ADMIN, OLVI_ZONE
from bot.cli.settings import BadSettings, explain, read_policy, read_text
from bot.cli.simulation import OLVI, Hardware
from bot.core.policy import Policy

MAX_BYTES = 32 * 1024 * 1024
MAX_LINE_CHARS = 256 * 1024

_Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=256), AfterValidator(one_line)]
_Mib = Annotated[int, Field(ge=0)]
_HARDWARE_KEYS = Hardware.__dataclass_fields__.keys()


class BadStory(Exception):
    pass


class Event(BaseModel):
    """By itself: time passes."""

    model_config = ConfigDict(extra="forbid")
    at: AwareDatetime = Field(ge=datetime(2000, 1, 1, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC))


class Say(Event):
    by: _Name
    say: str


class Start(Event):
    start: _Name
    user: _Name | None
    node: _Name
    gpus: list[int]
    mib: _Mib | list[_Mib] = 20000
    busy: bool | list[bool] = True


class Stop(Event):
    stop: _Name


class Reporting(Event):
    node: _Name
    reporting: bool


class Restart(Event):
    restart: bool


_EVENTS: dict[str, type[Event]] = {"say": Say, "start": Start, "stop": Stop, "reporting": Reporting, "restart": Restart}


@dataclass(frozen=True)
class Story:
    policy: Policy
    nodes: Mapping[str, Hardware]
    events: dict[int, Event]  # by line number
    people: dict[str, str]  # Alice and alice are one person, spelt as at first


def read_story(file: str) -> Story:
    try:
        lines = read_text(Path(file), MAX_BYTES).split("\n")
    except OSError as error:
        raise BadStory(f"{file}: {error.strerror}") from None
    except ValueError as error:
        raise BadStory(f"{file}: {error}") from None
    story = Story(Policy(OLVI_ZONE), OLVI, {}, {})
    latest: datetime | None = None
    for position, (number, line) in enumerate((number, line) for number, line in enumerate(lines, 1) if line.strip()):
        try:
            if len(line) > MAX_LINE_CHARS:
                raise ValueError(f"is longer than the limit of {MAX_LINE_CHARS:,} characters")
            values = from_json(line.strip())
            if not isinstance(values, dict):
                raise ValueError("each line must be a JSON object")
            if "settings" in values:
                if position or len(values) > 1:
                    raise ValueError("settings must stand alone on the first line")
                story = _with_settings(values["settings"])
                continue
            event = next((kind for key, kind in _EVENTS.items() if key in values), Event).model_validate(values)
            if latest and event.at < latest:
                raise ValueError("at: is earlier than on the line before")
            story.events[number], latest = event, event.at
            for field in ("by", "user"):
                if name := getattr(event, field, None):
                    first_spelling = name.lower() if name.lower() in (story.policy.admins or [ADMIN]) else name
                    setattr(event, field, story.people.setdefault(name.lower(), first_spelling))
        except ValidationError as error:
            causes = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:5])
            raise BadStory(f"{file}, line {number}: {one_line('; '.join(causes))}") from None
        except (ValueError, BadSettings) as error:
            raise BadStory(f"{file}, line {number}: {str(error).replace('at line 1 column', 'at column')}") from None
    return story


class _Overrides(BaseModel):
    model_config = ConfigDict(extra="allow")
    nodes: dict[Annotated[_Name, AfterValidator(str.lower)], dict[str, Any]] = {}


def _plain(value: Any) -> Any:
    """As an agent's texts are, once they have been reported."""
    if isinstance(value, dict):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, list):
        return [_plain(part) for part in value]
    return one_line(value) if isinstance(value, str) else value


def _with_settings(values: object) -> Story:
    """Here each entry of `nodes` describes the hardware as well as the node's rules."""
    if not isinstance(values, dict):
        raise ValueError("settings: must be a JSON object")
    try:
        nodes = _plain(_Overrides.model_validate(values).nodes)
        hardware = TypeAdapter(dict[str, dict[str, Hardware]]).validate_python({"nodes": nodes})["nodes"]
    except ValidationError as error:
        raise BadSettings(explain(error)) from None
    rules = {
        name: {key: value for key, value in node.items() if key not in _HARDWARE_KEYS} for name, node in nodes.items()
    }
    return Story(read_policy(values | {"nodes": rules}, OLVI_ZONE), hardware or OLVI, {}, {})

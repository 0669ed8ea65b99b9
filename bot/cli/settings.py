"""The settings file. Its rules are the fields of `Policy`; secrets come from the environment."""

import hashlib
import json
import os
import re
import tomllib
import unicodedata
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from datetime import time, timedelta
from difflib import get_close_matches
from io import BytesIO, TextIOWrapper
from pathlib import Path
from types import GenericAlias, NoneType
from typing import Annotated, Any, get_args, get_origin
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    StringConstraints,
    ValidationError,
    create_model,
)
from tzlocal import get_localzone

from bot.chat.lengths import read_length
from bot.chat.text import one_line
from bot.core.clock import QuietHours
from bot.core.policy import Policy
from bot.teams.settings import GUID, PublicUrl, TeamsSettings
from storage.location import Location, read_location

DEFAULT_FILE = Path("gpudibs.toml")
SECRET_VARIABLE = "GPUDIBS_TEAMS_SECRET"
METRICS_VARIABLE = "GPUDIBS_METRICS_TOKEN"
MAX_BYTES = 1024 * 1024
_MOST_FAULTS = 20
_LONGEST_KEY = 32  # in dotted parts. tomllib's time and memory grow with the square of that


class BadSettings(Exception):
    pass


def _length(value: object) -> timedelta:
    return timedelta() if str(value) == "0" else read_length(str(value).strip().lower())


def _quiet_hours(value: object) -> QuietHours:
    text = str(value).strip().lower()
    if text in ("", "none"):
        return QuietHours(time(), time())
    found = re.fullmatch(r"(\d\d?):(\d\d) ?[-–—] ?(\d\d?):(\d\d)", text)
    if not found:
        raise ValueError('must look like "22:00-08:00", or be "none"')
    return QuietHours(time(int(found[1]), int(found[2])), time(int(found[3]), int(found[4])))


def _zone(value: object) -> str:
    name = str(value).strip()
    return "UTC" if name.upper() == "UTC" else name


_Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_AnyCase = Annotated[_Name, StringConstraints(to_lower=True)]
_BY_TYPE: dict[object, object] = {
    int: Annotated[int, BeforeValidator(str)],  # through text, so that "4" is 4 and true is no number
    float: Annotated[float, BeforeValidator(str)],
    str: _Name,
    frozenset[str]: frozenset[_AnyCase],
    timedelta: Annotated[timedelta, BeforeValidator(_length)],
    ZoneInfo: Annotated[ZoneInfo, BeforeValidator(_zone)],
    QuietHours: Annotated[QuietHours, BeforeValidator(_quiet_hours)],
}
_BY_NAME: dict[str, object] = {
    "group": _AnyCase,
    "email_domains": frozenset[Annotated[_AnyCase, BeforeValidator(lambda domain: str(domain).strip().lstrip("@"))]],
    "accounts": dict[_Name, _AnyCase],
    "ignore_users": frozenset[_Name],
    "url": PublicUrl,
}
_STRICT = ConfigDict(extra="forbid", allow_inf_nan=False)
_KNOWN_KEYS: list[str] = []


def _as_typed(kind: Any) -> Any:
    """The type that reads what people write for a value of this one."""
    parts = get_args(kind)
    if kind in _BY_TYPE:
        return _BY_TYPE[kind]
    if isinstance(kind, type) and is_dataclass(kind):
        return Annotated[_table(kind), AfterValidator(lambda table: kind(**_given(table)))]
    if get_origin(kind) is Mapping:
        return GenericAlias(dict, (_AnyCase, _as_typed(parts[1])))
    return _as_typed(parts[0]) if NoneType in parts else kind


def _table(record: Any) -> type[BaseModel]:
    _KNOWN_KEYS.extend(key.name for key in fields(record))
    keys: dict[str, Any] = {
        key.name: (
            _BY_NAME.get(key.name) or _as_typed(key.type),
            Field(... if _is_needed(key) else None, **key.metadata),
        )
        for key in fields(record)
    }
    return create_model(record.__name__, __config__=_STRICT, **keys)


def _is_needed(key: Any) -> bool:
    return key.default is key.default_factory is MISSING and key.name != "timezone"


def _given(table: BaseModel) -> dict[str, Any]:
    return {name: getattr(table, name) for name in table.model_fields_set}


_Rules = _table(Policy)


class Server(BaseModel):
    model_config = _STRICT

    database: Annotated[Location, PlainValidator(read_location)] = Path("gpudibs.db")
    host: _Name = "127.0.0.1"
    port: int = Field(3978, ge=0, le=65535)
    teams: TeamsSettings | None = None


@dataclass(frozen=True)
class Settings:
    policy: Policy
    server: Server
    digest: str = field(default="", compare=False)  # of the file's values, to tell that a server has older ones


def teams_secret() -> str:
    return os.environ.get(SECRET_VARIABLE, "").strip()


def machine_zone() -> ZoneInfo:
    try:
        return get_localzone()
    except (LookupError, ValueError):  # TZ holds a POSIX rule rather than a name
        return ZoneInfo("UTC")


def read_policy(values: Mapping[str, object], default_zone: ZoneInfo) -> Policy:
    try:
        rules = _Rules.model_validate(values)
    except ValidationError as error:
        raise BadSettings(explain(error)) from None
    try:
        return Policy(**{"timezone": default_zone, **_given(rules)})
    except ValueError as error:
        raise BadSettings(str(error)) from None


def read_text(path: Path, most_bytes: int) -> str:
    with path.open("rb") as file:
        content = file.read(most_bytes + 1)
    if len(content) > most_bytes:
        raise ValueError(f"is larger than the limit of {most_bytes // 2**20} MiB")
    try:
        return TextIOWrapper(BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise ValueError("is not UTF-8 text; save it as UTF-8") from None


def _values_in(toml: str) -> dict[str, Any]:
    if re.search(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{_LONGEST_KEY}}}""", toml):
        raise RecursionError
    try:
        return tomllib.loads(toml)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"line (\d+), column (\d+)", str(error))
        found = toml.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
        if found.isascii():
            raise
        # Pasted from a page or a chat, it may look just like a space or a quote.
        raise ValueError(f"{error}: a {unicodedata.name(found, 'control character').lower()} is there") from None


def read_settings(file: Path | None) -> Settings:
    """With no file named, `gpudibs.toml` here if there is one, else the defaults."""
    path = file or DEFAULT_FILE
    try:
        values = _values_in(read_text(path, MAX_BYTES)) if file or path.exists() else {}
        server = Server.model_validate({key: value for key, value in values.items() if key in Server.model_fields})
        rules = {key: value for key, value in values.items() if key not in Server.model_fields}
        policy = read_policy(rules, machine_zone())
        database = path.parent / server.database.expanduser() if isinstance(server.database, Path) else server.database
        for admin in policy.admins:
            if not re.match(GUID, admin):
                raise BadSettings(f"admins: {admin!r} is not an Entra object id")
        for needed in ("timezone", "admins") if server.teams else ():
            if not values.get(needed):
                raise BadSettings(f"{needed}: is needed once [teams] is set")
    except ValidationError as error:
        raise BadSettings(f"{path}: {explain(error)}") from None
    except OSError as error:
        raise BadSettings(f"{path}: {error.strerror}") from None
    except RecursionError:
        raise BadSettings(f"{path}: is nested too deeply") from None
    except (BadSettings, ValueError, RuntimeError) as error:
        raise BadSettings(f"{path}: {error}") from None
    digest = hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()
    return Settings(policy, server.model_copy(update={"database": database}), digest)


def explain(error: ValidationError) -> str:
    """Each faulty key and what is wrong with it. Never its value, which might be a secret."""
    known = [*_KNOWN_KEYS, *Server.model_fields, *TeamsSettings.model_fields]
    lines = []
    for fault in error.errors()[:_MOST_FAULTS]:
        key, cause = str(fault["loc"][-1]), fault["msg"].removeprefix("Value error, ")
        if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            guesses = get_close_matches(key[:100], known, n=1)
            if re.fullmatch("(database|db|pg|postgres(ql)?)_?password", key.lower()):
                cause = "is not a setting; PostgreSQL's password goes in the environment variable PGPASSWORD"
            elif "secret" in key or "password" in key:
                cause = f"belongs in the environment variable {SECRET_VARIABLE}, not in this file"
            elif "metrics" in key:
                cause = f"is not a setting; the environment variable {METRICS_VARIABLE} turns on /metrics"
            elif guesses == [key]:
                cause = "does not belong in this table; keys that are in no table go above the first [heading]"
            else:
                cause = "is not a setting" + (f"; did you mean {guesses[0]}?" if guesses else "")
        elif fault["type"] == "string_pattern_mismatch":
            cause = "must be an id of the form 00000000-0000-0000-0000-000000000000"
        elif fault["type"] == "model_type":
            cause = "must be a table"
        elif fault["type"] == "frozen_set_type":
            cause = 'must be a list, such as ["first", "second"]'
        lines.append(f"{'.'.join(map(str, fault['loc']))}: {cause}")
    return one_line("; ".join(lines))

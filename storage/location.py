"""Where a database is: a SQLite file, or PostgreSQL's URL."""

import re
from pathlib import Path
from urllib.parse import unquote

# People paste passwords without percent-encoding them. libpq would take part of one for the host, and print it.
_URL = r"""(?isx) postgres(?:ql)?(?:\+psycopg2?)?://
    (?: (?P<user>[^:/?]*) (?: :(?P<password>(?:(?!\?[a-z_]+=).)*) )? @ )?
    (?P<place> (?: (?:[\w.%-]+|\[[\w:.%]+\]) (?::\d{1,5})? (?:,|(?=[/?]|$)) )*+ (?:/[^?@/]*)? )
    (?: \?(?P<options>[a-z_]+=.*) )?"""


class PostgresUrl:
    """As text it has neither the password nor the options, which can hold one."""

    def __init__(self, text: str) -> None:
        parts = re.fullmatch(_URL, text)
        if not parts:
            raise ValueError("must be a file, or look like postgresql://USER@HOST:5432/NAME")
        user = f"{parts['user'].replace('@', '%40')}@" if parts["user"] else ""
        self._shown = f"postgresql://{user}{parts['place']}"
        pairs = (option.partition("=") for option in (parts["options"] or "").split("&") if option)
        self.options = {name: unquote(value) for name, _, value in pairs}
        if parts["password"]:
            self.options["password"] = unquote(parts["password"])

    def __repr__(self) -> str:
        return self._shown


Location = Path | PostgresUrl


def read_location(value: object) -> Location:
    if not isinstance(value, str | Path):
        raise ValueError("must be text: a file, or a PostgreSQL URL")
    # A mistyped URL must not become the name of a file, which messages would show.
    if isinstance(value, str) and any(sign in value.lower() for sign in ("://", "postgres:", "sql:", "password=")):
        return PostgresUrl(value.strip())
    return Path(value)

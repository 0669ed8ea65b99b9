from pathlib import Path

import pytest

from storage.location import read_location


@pytest.mark.parametrize(
    ("text", "shown", "options"),
    [
        ("postgres://u:s3cret@db:5432/lab", "u@db:5432/lab", {"password": "s3cret"}),
        (" PostgreSQL+psycopg://u:s3%2Fc@db/lab ", "u@db/lab", {"password": "s3/c"}),
        ("postgresql://u:s3/c@r#e?t:%@db/lab", "u@db/lab", {"password": "s3/c@r#e?t:%"}),
        ("postgresql://db:5432/lab?password=a@b&user=u@x", "db:5432/lab", {"password": "a@b", "user": "u@x"}),
        (
            "postgresql://u@x:p@[::1]:1,db/lab?sslmode=require",
            "u%40x@[::1]:1,db/lab",
            {"password": "p", "sslmode": "require"},
        ),
        ("postgresql:///lab?host=/run/postgresql", "/lab", {"host": "/run/postgresql"}),
    ],
)
def test_a_url_is_shown_without_its_password(text, shown, options):
    url = read_location(text)
    assert (f"{url} {url!r}".split(), url.options) == ([f"postgresql://{shown}"] * 2, options)


@pytest.mark.parametrize(
    "text",
    [
        "mysql://u:s3cret@db/lab",
        "postgresql:/u:s3cret@db/lab",
        "postgresql://u:s3cret/lab",
        "postgresql://u:1s3cret/lab",
        "postgresql://u:s3cret?x=y@db/lab",
        "host=db password=s3cret",
    ],
)
def test_a_mistyped_url_is_neither_a_file_nor_repeated(text):
    with pytest.raises(ValueError, match="look like postgresql://USER") as refusal:
        read_location(text)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize("text", ["gpudibs.db", "~/postgres/lab.db", "postgresql.db", "a:b.db"])
def test_anything_else_is_a_file(text):
    assert read_location(text) == Path(text)

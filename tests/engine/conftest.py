from tests.support.postgres import on_both_databases  # noqa: F401

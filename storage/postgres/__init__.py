"""All that is particular to PostgreSQL. A lab on SQLite never imports it."""

from storage.errors import StorageError

try:
    import psycopg  # noqa: F401
except ImportError:
    raise StorageError(
        "PostgreSQL needs the extra `postgres`. In gpudibs' source folder, with the pip that installed it, run: "
        "pip install '.[postgres]'"
    ) from None

"""Why a database cannot be used. Each message is safe to show."""


class StorageError(Exception):
    pass


class InUse(StorageError):
    pass


class Outdated(StorageError):
    pass


class Away(StorageError):
    """The database cannot be reached, or the lock on it was lost. A commit under way may or may not be stored."""

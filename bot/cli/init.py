"""`gpudibs init`"""


def init() -> None:
    """Write a settings file."""
    raise NotImplementedError

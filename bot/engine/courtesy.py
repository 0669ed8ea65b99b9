"""Long work on a thread, which must not hold up the event loop."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def giving_way(items: Iterable[T], every: int) -> Iterator[T]:
    """Hands the interpreter to the event loop, which would otherwise wait 5 ms each time that it wanted it."""
    for count, item in enumerate(items, 1):
        yield item
        if count % every == 0:
            time.sleep(0)

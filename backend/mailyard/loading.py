"""Loading code without the garbage collector, which would take a sixth of the time and find little."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading() -> Iterator[None]:
    """What is loaded stays, so the collector need not walk it later either."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()

"""Litestar's route decorators, set to run a handler in a thread, because features block."""

from functools import partial

import litestar

get = partial(litestar.get, sync_to_thread=True)
post = partial(litestar.post, sync_to_thread=True)
put = partial(litestar.put, sync_to_thread=True)
patch = partial(litestar.patch, sync_to_thread=True)
delete = partial(litestar.delete, sync_to_thread=True)

AROUND_A_FILE = 2**18
"""Room for the rest of an upload's form. With under half a megabyte, a 413 names the file's own limit."""

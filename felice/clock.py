"""When the present command began, so that a run's `seconds` include loading the libraries."""

import time
from contextvars import ContextVar

command_began: ContextVar[float] = ContextVar("command_began")


def began() -> float:
    """Return the time.monotonic() at which the command line started, or, from Python, the present one."""
    return command_began.get(time.monotonic())

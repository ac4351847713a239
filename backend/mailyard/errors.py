"""The ways in which a request is refused. The message is for the user; each edge picks its own code."""


class Refusal(Exception):
    """`field` names the input at fault, if one is."""

    def __init__(self, cause: str, *, field: str | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.field = field


class Invalid(Refusal):
    """The input is wrong."""


class TooLarge(Refusal):
    """The input is past a stated limit."""


class Conflict(Refusal):
    """The input is fine, but not in the present state."""


class Forbidden(Refusal):
    """The caller's role or key does not reach that far."""


class NotFound(Refusal):
    """There is no such thing, or it is another tenant's."""

    def __init__(self, what: str, *, field: str | None = None) -> None:
        super().__init__(f"There is no such {what}.", field=field)


class Unavailable(Refusal):
    """A store or a service cannot be reached now. The same call may work later."""


class Misconfigured(Refusal):
    """The operator's settings or data folder keep the program from starting."""


class OverLimit(Conflict):
    """The workspace's plan or quota has no room for it."""

    def __init__(self, cause: str, measure: str) -> None:
        super().__init__(cause)
        self.measure = measure


class Barred(Conflict):
    """Only the operator can let the workspace send it."""

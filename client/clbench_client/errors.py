"""What can go wrong for a volunteer, and the exit code that says so."""

from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    NO_DEVICE = 3
    NOT_DELIVERED = 4
    INTERRUPTED = 130


class ClientError(Exception):
    """Shown as one message, without a traceback."""

    code = Exit.FAILED


class UsageError(ClientError):
    code = Exit.USAGE


class Refused(ClientError):
    """The aggregator read the request and said no; asking again would change nothing."""


class Unreachable(ClientError):
    """No aggregator answered; a later try may succeed."""

    code = Exit.NOT_DELIVERED

    def __init__(self, message: str, not_before: float | None = None) -> None:
        super().__init__(message)
        # The Unix time until which the server asked to be left alone.
        self.not_before = not_before

"""What can go wrong, the same from a local file and from a server."""


class AggregatorError(Exception):
    """The base of our errors. The message is a sentence for the user."""

    http_status = 500


class Invalid(AggregatorError):
    """A report, an option or a file is not acceptable."""

    http_status = 422


class Unauthorised(AggregatorError):
    """A key or the admin token is missing, or is not in the right form."""

    http_status = 401


class Forbidden(AggregatorError):
    """The key or token does not allow this."""

    http_status = 403


class NotFound(AggregatorError):
    """No such report, model, machine or database."""

    http_status = 404


class Conflict(AggregatorError):
    """Another report already has this id."""

    http_status = 409


class Withdrawn(AggregatorError):
    """The report was erased by its uploader and cannot be stored again."""

    http_status = 410


class TooLarge(AggregatorError):
    """A request is past a stated limit on size."""

    http_status = 413


class RateLimited(AggregatorError):
    """Too many uploads from one address. A later try may work."""

    http_status = 429


class Unavailable(AggregatorError):
    """The database or the server cannot answer now. A later try may work."""

    http_status = 503


def from_status(status: int, message: str) -> AggregatorError:
    kinds = {kind.http_status: kind for kind in AggregatorError.__subclasses__()}
    return kinds.get(status, AggregatorError)(message)

"""This machine's own database. The only module that imports the aggregator, and only when used."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from uuid import UUID

from clbench_client.errors import Refused, Unreachable

if TYPE_CHECKING:
    from clbench_schemas.receipt import Receipt


def is_installed() -> bool:
    import clbench_aggregator

    return clbench_aggregator.installed()


class Local:
    def __init__(self, database: Any) -> None:
        self._database = database

    def submit(self, body: bytes, key: str) -> "Receipt":
        from clbench_schemas.report import Report

        try:
            report = Report.model_validate_json(body)
        except ValueError as error:
            raise Refused("the file in the outbox is damaged") from error
        with _our_errors():
            receipt: Receipt = self._database.submit(report, key)
        return receipt

    def withdraw(self, report_id: UUID, key: str) -> None:
        with _our_errors():
            self._database.withdraw(report_id, key)

    def leaderboard(self, metric: str) -> list[dict[str, Any]]:
        with _our_errors():
            return list(self._database.leaderboard(metric=metric))


@contextmanager
def connect() -> Iterator[Local]:
    import clbench_aggregator

    with _our_errors(), clbench_aggregator.connect() as database:
        yield Local(database)


@contextmanager
def _our_errors() -> Iterator[None]:
    from clbench_aggregator import AggregatorError, RateLimited

    try:
        yield
    except AggregatorError as error:
        may_pass = error.http_status >= 500 or isinstance(error, RateLimited)
        raise (Unreachable if may_pass else Refused)(str(error)) from error

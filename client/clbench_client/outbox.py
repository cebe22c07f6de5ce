"""Reports on their way to one destination, and what became of each."""

import hashlib
import hmac
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Protocol
from uuid import UUID

from clbench_client.errors import ClientError, Refused, Unreachable
from clbench_client.files import write_durably
from clbench_client.locks import locked
from clbench_schemas.home import home
from clbench_schemas.receipt import MIN_KEY_LENGTH, Receipt
from clbench_schemas.report import Report


class Aggregator(Protocol):
    """Both calls raise Refused or Unreachable."""

    def submit(self, body: bytes, key: str) -> Receipt: ...

    def withdraw(self, report_id: UUID, key: str) -> None: ...


@dataclass(frozen=True)
class Outcome:
    report_id: str
    answer: Receipt | Refused | Unreachable
    # Where the report lies now, unless it was delivered.
    kept_at: Path | None = None


class Outbox:
    """Files only ever appear whole, and one client at a time sends them.

    A report leaves `waiting` after its receipt is on disk. Sending it again is harmless, as the
    aggregator stores an id once.
    """

    def __init__(self, destination: str) -> None:
        self.destination = destination
        self._folder = home() / "outbox" / hashlib.sha256(destination.encode()).hexdigest()[:16]

    @classmethod
    def all(cls) -> list["Outbox"]:
        names = sorted(home().glob("outbox/*/destination"))
        return [cls(name.read_text(encoding="utf-8")) for name in names]

    @property
    def key(self) -> str:
        """Different for each destination, so one server cannot pose as this machine to another."""
        return hmac.new(_machine_secret(), self.destination.encode(), "sha256").hexdigest()

    def add(self, report: Report) -> None:
        if not (self._folder / "destination").exists():
            write_durably(self._folder / "destination", self.destination)
        write_durably(self._path("waiting", report.report_id), report.to_json())

    def waiting(self) -> list[Path]:
        return sorted(self._folder.glob("waiting/*.json"))

    def receipt(self, report_id: UUID) -> Receipt | None:
        with suppress(FileNotFoundError, ValueError):
            return Receipt.model_validate_json(self._path("receipts", report_id).read_bytes())
        return None

    def knows(self, report_id: UUID) -> bool:
        return any(self._path(state, report_id).exists() for state in ("waiting", "receipts"))

    def flush(self, aggregator: Aggregator) -> Iterator[Outcome]:
        """Send what waits, newest first, until the destination stops answering."""
        with locked(self._folder / "lock", "Waiting for another client's upload."):
            key = self.key
            stopped = self._asked_to_wait()
            for path in sorted(self.waiting(), key=lambda p: p.stat().st_mtime, reverse=True):
                if stopped:
                    yield Outcome(path.stem, stopped, path)
                    continue
                outcome = self._send(aggregator, path, key)
                if isinstance(outcome.answer, Unreachable):
                    stopped = outcome.answer
                    if stopped.not_before:
                        write_durably(self._folder / "not-before", str(stopped.not_before))
                yield outcome

    def withdraw(self, aggregator: Aggregator, report_id: UUID) -> None:
        """Erase a report from the destination, and make sure it is not sent later."""
        with locked(self._folder / "lock", "Waiting for another client's upload."):
            waiting = self._path("waiting", report_id)
            was_waiting = waiting.exists()
            waiting.unlink(missing_ok=True)
            # Even one that waits may have arrived, with its receipt lost on the way back.
            try:
                aggregator.withdraw(report_id, self.key)
            except Refused:
                if not was_waiting:
                    raise
            self._path("receipts", report_id).unlink(missing_ok=True)

    def _send(self, aggregator: Aggregator, path: Path, key: str) -> Outcome:
        try:
            receipt = aggregator.submit(path.read_bytes(), key)
        except Unreachable as error:
            # To the back of the queue, in case this very report is what the server chokes on.
            os.utime(path, (0, min(p.stat().st_mtime for p in self.waiting()) - 1))
            return Outcome(path.stem, error, path)
        except Refused as error:
            refused = self._path("refused", path.stem)
            write_durably(refused.with_suffix(".txt"), f"{error}\n")
            return Outcome(path.stem, error, path.replace(refused))
        write_durably(self._path("receipts", path.stem), receipt.model_dump_json())
        path.unlink()
        return Outcome(path.stem, receipt)

    def _asked_to_wait(self) -> Unreachable | None:
        with suppress(FileNotFoundError, ValueError):
            until = float((self._folder / "not-before").read_bytes())
            if until > time.time():
                moment = f"{datetime.fromtimestamp(until):%Y-%m-%d %H:%M:%S}"
                return Unreachable(f"the server asked not to be called before {moment}")
        return None

    def _path(self, state: str, report_id: UUID | str) -> Path:
        return self._folder / state / f"{report_id}.json"


def _machine_secret() -> bytes:
    path = home() / "machine.key"
    with locked(home() / "machine.lock"):
        if not path.exists():
            write_durably(path, secrets.token_hex(MIN_KEY_LENGTH))
        secret = path.read_bytes().strip()
    if len(secret) < MIN_KEY_LENGTH:
        raise ClientError(
            f"{path} is damaged. Restore it, or delete it to go on as a new machine, "
            "which cannot withdraw the old one's uploads."
        )
    return secret

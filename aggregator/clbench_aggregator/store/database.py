"""Opening the file, lending cursors, and opening it again after DuckDB has given up on it."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from clbench_aggregator.errors import AggregatorError, Invalid, Unavailable
from clbench_aggregator.identity import Rules, load_rules
from clbench_aggregator.limits import MEMORY_MB
from clbench_aggregator.store import refresh
from clbench_aggregator.store.entry import Entry
from clbench_aggregator.store.ledger import Ledger, Outcome
from clbench_aggregator.store.migrate import migrate, number_metrics
from clbench_aggregator.store.sql import Cursor, column, setting, transaction

log = logging.getLogger(__name__)

DEFAULT_LICENCE = "CC0-1.0"


class Database:
    """One DuckDB file. The caller holds its lock (see `backends.handover`); any thread may call."""

    def __init__(self, path: Path, memory_mb: int = MEMORY_MB) -> None:
        self.path = path
        # Changes whenever an answer could change, so that answers can be cached.
        self.generation = 0
        self.written = False
        self._config: dict[str, str | bool | int | float | list[str]] = {
            "memory_limit": f"{memory_mb}MB",
            # A checkpoint stalls uploads, so they are rare; a restart replays this much at most.
            "checkpoint_threshold": "64MB",
            "temp_directory": f"{path}.tmp",
            # Nothing is ever downloaded, and no table name can mean a Python variable.
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
        }
        self._writing = threading.RLock()
        self._refreshing = threading.Lock()
        self._opening = threading.Lock()
        self._root: Cursor | None = None
        self._ledger: Ledger | None = None
        self._unindexed = False
        self._connection()

    def _connection(self) -> Cursor:
        with self._opening:
            if self._root is None:
                self._root = self._open()
            return self._root

    def _open(self) -> Cursor:
        try:
            # The prefix stops DuckDB from taking a .csv or .db name for another kind of file.
            root = duckdb.connect(f"duckdb:{self.path}", config=self._config)
        except duckdb.Error as error:
            raise Unavailable(f"Cannot open {self.path}: {error}") from error
        try:
            root.execute("SET enable_progress_bar = false")
            self._usual_threads: int = column(root, "SELECT current_setting('threads')")[0]
            migrate(root, self.path)
            self.metric_ids = number_metrics(root)
            self.rules_text = setting(root, "rules") or ""
            self.licence = setting(root, "licence") or DEFAULT_LICENCE
            refresh.prepare_tables(root)
            last = column(root, "SELECT coalesce(max(report), 0) FROM reports")
            self._unindexed = bool(column(root, "SELECT 1 FROM bodies WHERE report > ?", last))
        except (duckdb.Error, Invalid) as error:
            root.execute("PRAGMA disable_checkpoint_on_shutdown")
            root.close()
            if isinstance(error, Invalid):
                raise
            raise Unavailable(f"Cannot open {self.path}: {error}") from error
        self._ledger = None
        return root

    @property
    def rules(self) -> Rules:
        return load_rules(self.rules_text)

    @contextmanager
    def _translating(self) -> Iterator[Cursor]:
        """Faults of the disk or of memory become `Unavailable`."""
        root = self._connection()
        try:
            yield root
        except (duckdb.FatalException, duckdb.InternalException) as error:
            self._abandon(root)
            log.error("The database must be opened again: %s", error)
            raise Unavailable("The database failed and is being opened again.") from error
        except duckdb.OperationalError as error:
            log.error("The database failed: %s", error)
            raise Unavailable(f"The database could not finish: {_cause(error)}.") from error

    @contextmanager
    def cursor(self, *, latest: bool = True) -> Iterator[Cursor]:
        """A cursor for this thread. With `latest` it sees every report committed so far."""
        # A full disk must not stop anyone reading what was there before.
        with suppress(Unavailable):
            if latest:
                self._index()
        with self._translating() as root, root.cursor() as db:
            yield db

    @contextmanager
    def reading(self, *, latest: bool = True) -> Iterator[Cursor]:
        """A cursor whose queries all see the same moment."""
        with self.cursor(latest=latest) as db:
            db.begin()
            yield db

    @contextmanager
    def _keeping(self) -> Iterator[Ledger]:
        with self._writing, self._translating() as root:
            if self._ledger is None:
                self._ledger = Ledger(root.cursor(), self.metric_ids, self.rules)
            try:
                yield self._ledger
            except AggregatorError:
                raise
            except BaseException:
                # It may be ahead of the file.
                self._ledger, self._unindexed = None, True
                raise

    def _index(self) -> None:
        self._connection()
        if self._unindexed:
            with self._keeping() as ledger:
                ledger.index()
                self._unindexed = False

    def add(self, entries: Sequence[Entry]) -> list[Outcome]:
        """Store those that are new. They are on disk when this returns."""
        with self._keeping() as ledger:
            outcomes = ledger.add(entries)
            self._unindexed = self.written = True
        return outcomes

    @contextmanager
    def writing(self) -> Iterator[tuple[Cursor, Ledger]]:
        """The one transaction that may change reports. It is on disk when the block ends."""
        with self._keeping() as ledger:
            ledger.index()
            with transaction(ledger.db):
                yield ledger.db, ledger
            self.written = True

    def leave_a_core(self, wanted: bool) -> None:
        """Make DuckDB use one thread fewer than usual, or the usual number again."""
        with self.cursor(latest=False) as db:
            db.execute(f"SET threads = {max(self._usual_threads - wanted, 1)}")

    def stale(self) -> list[refresh.Stale]:
        self._index()
        with self.cursor() as db:
            return refresh.find_stale(db)

    def refresh_models(self, models: list[int]) -> None:
        with self._refreshing, self.cursor(latest=False) as db:
            refresh.refresh(db, models)
        self.generation += 1

    def refresh(self) -> None:
        """Bring every derived table up to date."""
        stale = self.stale()
        while batch := refresh.first_batch(stale):
            self.refresh_models(batch)
            del stale[: len(batch)]

    def forget_statistics(self) -> None:
        """Make every model stale. The old figures stay on show until they are replaced."""
        with self._refreshing, self.cursor() as db:
            db.execute("UPDATE derived.models SET fingerprint = 0, row_hash = 0")

    def _abandon(self, root: Cursor) -> None:
        with self._opening:
            if self._root is root:
                self._root = None
                root.close()

    def close(self) -> None:
        with self._refreshing, self._writing:
            if self._root is not None:
                self._abandon(self._root)


def _cause(error: duckdb.Error) -> str:
    """DuckDB's own message names paths on the server, so it goes to the log alone."""
    if isinstance(error, duckdb.OutOfMemoryException):
        return "it ran out of memory"
    return "a write or a read failed, and the disk may be full"

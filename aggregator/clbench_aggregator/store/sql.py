"""Small helpers over a DuckDB cursor. Importing this does not load DuckDB."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import repeat
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Cursor: TypeAlias = "DuckDBPyConnection"
Row: TypeAlias = dict[str, Any]
Arguments: TypeAlias = Sequence[Any] | Mapping[str, Any]


def rows(db: Cursor, sql: str, arguments: Arguments = ()) -> list[Row]:
    """The answer as dicts that JSON can hold: ids are text, and times are ISO 8601 in UTC."""
    db.execute(sql, arguments)
    columns = [(name, str(kind)) for name, kind, *_ in db.description]
    names = [name for name, _ in columns]
    found = list(map(dict, map(zip, repeat(names), db.fetchall())))
    for name, kind in columns:
        if kind in ("UUID", "TIMESTAMP"):
            for row in found:
                if (value := row[name]) is not None:
                    row[name] = str(value) if kind == "UUID" else value.isoformat() + "Z"
    return found


def column(db: Cursor, sql: str, arguments: Arguments = ()) -> list[Any]:
    return [values[0] for values in db.execute(sql, arguments).fetchall()]


@contextmanager
def transaction(db: Cursor) -> Iterator[Cursor]:
    db.begin()
    try:
        yield db
    except BaseException:
        db.rollback()
        raise
    db.commit()


def setting(db: Cursor, name: str) -> str | None:
    return next(iter(column(db, "SELECT value FROM settings WHERE name = ?", [name])), None)


def put_setting(db: Cursor, name: str, value: str) -> None:
    db.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", [name, value])

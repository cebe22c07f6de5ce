"""A derived table, described by the query that computes it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    """One query of a refresh, which sees only the models that have changed.

    Later steps read its rows under `name`. A kept step has a `model_id` column, and its rows
    replace those models' rows in the table `derived.<name>`. Derived tables need no migration:
    they are made again whenever any step's text changes.
    """

    name: str
    sql: str
    keep: bool = True

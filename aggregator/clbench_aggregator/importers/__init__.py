"""Other tools' results, and our own files, as unchecked records for the store."""

from clbench_aggregator.importers.batch import COLUMNS, Batch
from clbench_aggregator.importers.reading import MAX_FILE_BYTES, Reading, read, read_paths

__all__ = ["COLUMNS", "MAX_FILE_BYTES", "Batch", "Reading", "read", "read_paths"]

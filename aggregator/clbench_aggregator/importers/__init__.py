"""Other tools' results, and our own files, as unchecked records for the store."""

from clbench_aggregator.importers.batch import Batch
from clbench_aggregator.importers.reading import MAX_FILE_BYTES, Reading, read, read_paths

__all__ = ["MAX_FILE_BYTES", "Batch", "Reading", "read", "read_paths"]

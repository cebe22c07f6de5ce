"""A record with what the aggregator knows of its origin. Uploads and imports both become one."""

from pydantic import BaseModel

from clbench_schemas.report import Record, Text

# The source of uploads, the only results whose kernels' output was checked.
CHECKED_SOURCE = "clbench"


class Stored(BaseModel):
    # The tool that measured it. Never taken from an uploader.
    source: Text
    tool_version: Text | None = None
    # The hash of the uploading key, or of an imported file's figures. One machine is one vote.
    machine: Text
    # Where an import came from, as the importer names it: a credit or address, not a local path.
    origin: Text | None = None
    record: Record

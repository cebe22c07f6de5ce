"""Our own report files: an array of reports, one report, or one on each line."""

from collections.abc import Iterator

from pydantic import ValidationError

from clbench_aggregator.importers.block import OWN_SOURCE, Block
from clbench_aggregator.importers.documents import objects
from clbench_aggregator.importers.paste import Paste
from clbench_schemas.report import MAX_REPORT_BYTES, Record


def parse(paste: Paste) -> Iterator[Block]:
    for start, document in objects(paste, '"report_id"'):
        if "results" not in document and "schema_version" not in document:
            continue
        block = Block.at(paste, start, OWN_SOURCE)
        try:
            record = Record.model_validate(document)
            if len(record.to_json()) > MAX_REPORT_BYTES:
                raise ValueError(f"it is over {MAX_REPORT_BYTES // 1024} KiB")
            block.record, block.tool_version = record, str(record.suite_version or "") or None
        except ValueError as error:
            block.failure = f"this report is not valid: {explain(error)}"
        yield block


def explain(error: ValueError) -> str:
    """The first fault, with the field it is in."""
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc']))[:100]}: {first['msg']}"

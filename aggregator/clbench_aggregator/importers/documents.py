"""JSON documents anywhere in a paste, including the whole objects of one that is cut short."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic_core import from_json

from clbench_aggregator.importers.paste import Paste

# Each error costs a pass over the text so far, so their number must be bounded.
MAX_ERRORS = 20

_START = re.compile(r'\{\s*+"')
_DECODER = json.JSONDecoder(strict=False)


def objects(paste: Paste, mark: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each outermost object whose text holds `mark`, with its offset."""
    text = paste.text
    position = errors = 0
    if mark not in text:
        return
    while found := _START.search(text, position):
        start, problem = found.start(), None
        try:
            document, position = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            position, problem = max(error.pos, start + 1), error.msg
            document = _whole_objects(text[start:position])
        except (RecursionError, ValueError):
            paste.note(start, "the JSON is nested too deeply or holds an enormous number")
            return
        is_ours = text.find(mark, start, position) >= 0
        if is_ours and problem:
            paste.note(position, f"the JSON is cut short or damaged here ({problem})")
        if is_ours and document:
            yield start, document
        if problem and (errors := errors + 1) == MAX_ERRORS:
            paste.note(position, f"no more JSON is read after {MAX_ERRORS} errors")
            return


def _whole_objects(text: str) -> Any:
    try:
        return from_json(text[: text.rfind("}") + 1], allow_partial=True)
    except ValueError:
        return None


def members(value: object) -> list[dict[str, Any]]:
    """The objects in what should be a list of them."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []

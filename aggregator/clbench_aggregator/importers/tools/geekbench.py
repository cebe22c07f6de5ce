"""Geekbench compute results: terminal output, the HTML export, or a result page's text."""

import html
import re
from collections.abc import Iterator

from clbench_aggregator.importers.block import Block, cut_short
from clbench_aggregator.importers.numbers import amount, whole
from clbench_aggregator.importers.paste import Paste

TOOL = "geekbench"
SCORE = "geekbench_score"

# The rows of one table follow each other closely; further off, a label is another tool's.
MAX_ROW_GAP = 1000

_API = "OpenCL|Metal|CUDA|Vulkan|RenderScript"
_MARK = re.compile(rf"Geekbench|(?:{_API})\s++(?:Score|Information)")
_TAG = re.compile(r"</?[A-Za-z!][^<>]{0,500}>")
_LABELS = re.compile(
    rf"""Geekbench\s++(?P<version>\d{{1,2}}\.\d{{1,3}}(?:\.\d{{1,3}})?)
    |(?P<information>{_API})\s++Information
    |(?:(?<![\w.,])(?P<before>\d{{1,9}})\s++)?(?P<score>{_API})\s++Score
    |(?P<fact>Operating\s++System|Platform\s++(?:Vendor|Name)|Device\s++(?:Vendor|Name|Memory)
        |Board\s++Name|Driver\s++Version|Maximum\s++Frequency|Compute\s++Units)[\s:|]*+
    |Model\s""",
    re.VERBOSE,
)
_TEXT_FACTS = {
    "Platform Name": "platform",
    "Device Vendor": "vendor",
    "Device Name": "name",
    "Board Name": "board_name",
    "Driver Version": "driver_version",
}
_FREQUENCY = re.compile(r"([\d.,]+)\s*([GM]?)Hz")
_DIGITS = re.compile(r"[:|\s]*+(\d{1,3}(?:[.,]\d{3})+|[^\s|]+)")


def parse(paste: Paste) -> Iterator[Block]:
    if not _MARK.search(paste.text):
        return
    if "</t" in paste.text:
        plain = _TAG.sub(lambda tag: " " + "\n" * tag[0].count("\n"), paste.text)
        paste = paste.rewritten(html.unescape(re.sub(r"&#\d{8,}", "", plain)))
    block: Block | None = None
    table_reaches = -1
    for token in paste.scan(_LABELS):
        label, value = token.label, token.value.strip("| ")
        digits = _DIGITS.match(value) if label["score"] else None
        # Pages put the score above its label, terminals after it.
        follows = digits and (digits[1][0].isdigit() or not label["before"])
        score = re.sub(r"[.,](?=\d{3})", "", digits[1]) if digits and follows else label["before"]
        if block and _begins_another(block, label, score):
            yield block
            block = None
        block = block or Block.at(paste, token.at, TOOL)
        if label["version"]:
            block.tool_version, block.os = label["version"], None
        elif label["information"]:
            block.api, table_reaches = label["information"], token.at + MAX_ROW_GAP
            block.position = (paste.line_at(token.at), token.at)
        elif score and SCORE not in block.values:
            block.api = label["score"]
            if token.is_open and follows:
                paste.note(token.at, "the text ends with the score; check that it is whole")
            block.add(paste, token.at, SCORE, score)
        elif fact := " ".join((label["fact"] or "").split()):
            if fact == "Operating System":
                block.os = block.os or value
            elif token.at < table_reaches and token.is_open:
                cut_short(paste, token.at, fact)
            elif token.at < table_reaches:
                _fact(block, fact, value)
                table_reaches = -1 if fact == "Device Memory" else token.at + MAX_ROW_GAP
    if block and (block.device or block.values):
        yield block
    elif block and block.tool_version:
        block.empty_because = "this Geekbench output has no compute result"
        yield block


def _begins_another(block: Block, label: re.Match[str], score: str | None) -> bool:
    if score:
        known = block.values.get(SCORE)
        return bool(known and amount(score) not in (None, known))
    return "name" in block.device and bool(label["version"] or label["information"])


def _fact(block: Block, fact: str, value: str) -> None:
    if fact in _TEXT_FACTS:
        block.device.setdefault(_TEXT_FACTS[fact], value)
    elif fact == "Compute Units":
        block.device.setdefault("compute_units", whole(value))
    elif fact == "Maximum Frequency" and (found := _FREQUENCY.match(value)):
        megahertz = amount(found[1], {"G": 1e3, "M": 1, "": 1e-6}[found[2]]) or 0
        block.device.setdefault("clock_mhz", whole(str(round(megahertz))))

"""Text as people really paste and save it."""

import re
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clbench_aggregator.importers import Batch, read
from tests.importers import samples
from tests.importers.samples import SAMPLES, gist, notes, rows

THREAD = "Device: see below\n\n<details>\n\n```text\n{}\n```\n</details>\n\nI get float : 1.00\n"

PASTES = {
    "flattened": lambda text: re.sub(r"(?m)^ ", "", re.sub(r"[ \t]+", " ", text)),
    "blank lines added": lambda text: text.replace("\n", "\n\n"),
    "in a thread": THREAD.format,
    "quoted": lambda text: re.sub(r"(?m)^", "> ", text),
    "quoted twice in a thread": lambda text: re.sub(r"(?m)^", "> >", THREAD.format(text)),
    "in backticks": lambda text: f"`{text.strip()}`\n",
    "from a CI log": lambda text: re.sub(r"(?m)^", "2027-01-02T15:00:00.1234567Z ", text),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no final line end": str.rstrip,
    "colour": lambda text: re.sub(r"(?m)^(.+)$", "\x1b[1;32m\\1\x1b[0m", text),
    "no-break spaces": lambda text: text.replace("  ", "\xa0\xa0"),
    "utf-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": lambda text: f"Voilà ®\n{text}".encode("cp1252"),
    "another code page": lambda text: f"Привет\n{text}".encode("cp866"),
}


@pytest.mark.parametrize("paste", PASTES)
def test_a_paste_gives_the_same_record_as_the_clean_file(paste):
    for name, (text, expected) in SAMPLES.items():
        pasted = PASTES[paste](text)
        assert gist(pasted) == [expected], name
        assert rows(pasted)[0]["report_id"] == rows(text)[0]["report_id"], name


@pytest.mark.parametrize("name", [name for name in SAMPLES if name != "clpeak-2-csv"])
def test_a_paste_that_lost_its_line_ends(name):
    text, expected = SAMPLES[name]
    assert gist(" ".join(text.split()) + "\n") == [expected]


@pytest.mark.parametrize("name", [name for name, (_, row) in SAMPLES.items() if row[-1]])
def test_decimal_commas(name):
    text, expected = SAMPLES[name]
    with_commas = re.sub(r"(?<![\w.\"])(\d+)\.(\d+)(?![\d.])", r"\1,\2", text)
    assert gist(with_commas)[0][-1] == expected[-1]


@pytest.mark.parametrize("name", ["clpeak-2-csv", "babelstream-csv", "mixbench"])
def test_a_table_saved_with_semicolons(name):
    text, expected = SAMPLES[name]
    saved = re.sub(r"(?<![\w.\"])(\d+)\.(\d+)(?![\d.])", r"\1,\2", text.replace(",", ";"))
    assert gist(saved)[0][-1] == expected[-1]


def test_any_two_outputs_in_one_file_keep_their_own_figures_and_order():
    for (first, one), (second, other) in permutations(SAMPLES.values(), 2):
        assert gist(f"{first}\nand also\n{second}") == [one, other]


@pytest.mark.parametrize("name", SAMPLES)
def test_cut_anywhere_it_gives_the_clean_figures_or_says_why_not(name):
    text, expected = SAMPLES[name]
    for length in range(0, len(text), 3):
        reading = read(text[:length].encode())
        for entry in reading.entries:
            wrong = {m: v for m, v in entry.values.items() if v != expected[-1][m]}
            # Only a row that is whole, and whose better sibling is missing, may stand in.
            # A score has no decimals that would show a cut.
            is_printed = all(f"{value:.2f}" in text for value in wrong.values())
            assert is_printed or name == "geekbench", (length, wrong)
            assert not wrong or any(note.line for note in reading.notes), (length, wrong)
            if entry.outcome == "new":
                device = entry.record.device
                facts = (device.name, device.driver_version, device.compute_units, device.clock_mhz)
                assert all(f in (None, e) for f, e in zip(facts, expected[1:], strict=False)), (
                    length
                )


def test_a_test_cut_before_its_best_width_is_left_out():
    text = samples.CLPEAK.partition("      float2")[0]
    assert rows(text)[0]["metrics"] == {"mem_read": 338.25}
    assert notes(text) == [(13, "the text is cut short in fp32; left out")]


@pytest.mark.parametrize(
    ("text", "start"), [(samples.CLPEAK, "Global memory"), (samples.OPENCL_BENCHMARK, "| FP64")]
)
def test_figures_without_a_device_never_join_the_device_before(text, start):
    fragment = text[text.index(start) :]
    assert [(row["device_name"] is None, row["outcome"]) for row in rows(text + fragment)] == [
        (False, "new"),
        (True, "skipped"),
    ]
    two_posts = THREAD.format(text[: text.index(start)]) + THREAD.format(fragment)
    assert {row["outcome"] for row in rows(two_posts)} == {"skipped"}


def test_a_bare_table_does_not_take_another_tools_device():
    table = samples.MIXBENCH[samples.MIXBENCH.index("Experiment ID") :]
    assert [row[:2] for row in gist(samples.CLPEAK + table)][1:] == [("mixbench", None)]


def test_one_tools_words_are_not_anothers_labels():
    unnamed = samples.CLPEAK.replace("NVIDIA GeForce RTX 3060", "Graphics Device")
    text = samples.CLINFO + unnamed + samples.CLINFO_AMD * 2 + samples.OPENCL_BENCHMARK
    tools = ["clinfo", "clpeak", "clinfo", "clinfo", "opencl-benchmark"]
    assert [row["tool"] for row in rows(text)] == tools


def test_a_platform_covers_its_next_device_but_not_a_later_paste():
    second = samples.CLPEAK.partition("\n")[2].replace("4.56", "5.67")
    first = samples.CLPEAK.partition("    Kernel launch")[0]
    for before, platform in (
        (first, "NVIDIA CUDA"),
        (f"{first}And mine:\n", None),
        ("Platform: my laptop\nHere it is:\n", None),
    ):
        assert read((before + second).encode()).entries[-1].record.device.platform == platform


def test_notes_name_the_line_of_the_file():
    text = THREAD.format(samples.CLPEAK.replace("4.56", "inf"))
    quoted = re.sub(r"(?m)^", "> ", text).replace("\n", "\r\n")
    assert [note.line for note in notes(quoted)] == [text[: text.index("inf")].count("\n") + 1]


PIECES = st.sampled_from(
    sorted({piece for text, _ in SAMPLES.values() for piece in text.splitlines(keepends=True)})
)
JUNK = st.text(max_size=8) | st.sampled_from(
    ["```", "{", '"', "<", "inf", "-1", "9" * 400, "\\ud800"]
)


@st.composite
def damaged(draw):
    text = draw(st.sampled_from([text for text, _ in SAMPLES.values()]))
    for _ in range(draw(st.integers(1, 6))):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + draw(PIECES | JUNK) + text[start + draw(st.integers(0, 30)) :]
    return text.encode()


@given(damaged() | st.binary() | st.lists(PIECES).map(lambda lines: "".join(lines).encode()))
def test_any_input_gives_records_or_a_message(data):
    batch = Batch([read(data)])
    assert batch.rows() or batch.readings[0].notes
    batch.store(lambda items: [bool(item.model_dump_json()) for item in items])
    assert batch.counts()["new"] == 0

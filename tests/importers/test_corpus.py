"""Real outputs, which lie beside the checkout, against their model-labelled values."""

import json
from collections import defaultdict

import pytest

from tests.importers.samples import CORPUS, needs_corpus, rows

# Figures that we read and the labels do not list.
UNLABELLED = {"int24", "fp16_fp32", "local_read", "image_read", "launch_roundtrip"}
FACTS = ("tool", "device_name", "driver_version", "compute_units", "clock_mhz")


@needs_corpus
def test_every_file_is_read_as_labelled():
    labels = defaultdict(list)
    for line in (CORPUS / "expected.jsonl").read_text("utf-8").splitlines():
        label = json.loads(line)
        blocks = labels[label["file"]]
        if "backend" not in label.get("extra", {}) and (label["device_name"] or label["metrics"]):
            blocks.append(label)
    for file, blocks in labels.items():
        found = rows((CORPUS / file).read_bytes())
        assert len(found) == len(blocks), file
        for row, label in zip(found, blocks, strict=True):
            extra, metrics = label.get("extra", {}), row["metrics"]
            assert [row[fact] for fact in FACTS] == [label[fact] for fact in FACTS], file
            if row["tool"] == "boinc":
                assert row["claimed_gflops"] == extra.get("gflops_peak"), file
            assert metrics.pop("geekbench_score", None) == extra.get("opencl_score"), file
            if "roundtrip_us" in extra:
                assert metrics["launch_roundtrip"] == extra["roundtrip_us"], file
            labelled = {name: value for name, value in metrics.items() if name not in UNLABELLED}
            assert labelled == pytest.approx(label["metrics"], abs=0.0051), file

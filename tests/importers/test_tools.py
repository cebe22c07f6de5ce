"""What each tool's output means."""

import pytest

from clbench_aggregator.importers import read
from tests.importers import samples
from tests.importers.samples import SAMPLES, gist, notes, record, rows


def statuses(text):
    return {r.metric: r.status for r in record(text).results if r.status != "ok"}


@pytest.mark.parametrize("name", SAMPLES)
def test_each_layout_gives_its_device_and_figures(name):
    text, expected = SAMPLES[name]
    assert gist(text) == [expected]
    assert record(text).values() == expected[-1]
    assert [note for note in notes(text) if "CUDA, not OpenCL" not in note.message] == []


@pytest.mark.parametrize("name", ["opencl-benchmark", "clpeak", "clpeak-2", "clpeak-2-xml"])
def test_a_missing_data_type_is_unsupported(name):
    assert statuses(SAMPLES[name][0]) == {"fp16": "unsupported"}


@pytest.mark.parametrize(
    ("name", "version", "system"),
    [
        ("opencl-benchmark", None, "windows"),
        ("clpeak", "1.x", "linux"),
        ("clpeak-xml", "1.x", "windows"),
        ("clpeak-2", "2.x", None),
        ("clpeak-2-json", "2.1.2", "linux"),
        ("babelstream", "5.0", None),
        ("mixbench", "0.04-7", None),
        ("geekbench", "6.3.0", "windows"),
        ("boinc", None, "linux"),
    ],
)
def test_the_tool_version_and_system_are_kept(name, version, system):
    text = SAMPLES[name][0]
    assert (rows(text)[0]["tool_version"], record(text).host.os) == (version, system)


@pytest.mark.parametrize("bad", ["inf", "-nan", "1.#J", "-3.50", "0.00", "1e999", "oops"])
@pytest.mark.parametrize(
    ("name", "printed", "metric"),
    [
        ("opencl-benchmark", "21.507", "fp32"),
        ("clpeak", "4.56", "launch_latency"),
        ("clpeak-xml", "34.75", "launch_latency"),
        ("clpeak-2-json", "5.1234", "launch_latency"),
        ("clpeak-2-csv", "5.1234", "launch_latency"),
        ("babelstream", "470123.456", "stream_copy"),
        ("geekbench", "210345", "geekbench_score"),
    ],
)
def test_a_bad_value_costs_that_value_alone_with_a_note(name, printed, metric, bad):
    text, expected = SAMPLES[name]
    damaged = text.replace(printed, bad)
    assert rows(damaged)[0]["metrics"] == {m: v for m, v in expected[-1].items() if m != metric}
    line = text[: text.index(printed)].count("\n") + 1
    assert any(note.line == line and bad in note.message for note in notes(damaged))


def test_a_failed_width_leaves_the_best_of_the_others():
    text = samples.CLPEAK.replace("338.25", "clEnqueueNDRangeKernel (-5)")
    assert rows(text)[0]["metrics"]["mem_read"] == 320.11


@pytest.mark.parametrize(
    ("text", "api"),
    [
        (samples.BABELSTREAM.replace("Implementation: OpenCL", "Implementation: CUDA"), "CUDA"),
        (samples.BABELSTREAM.partition("5.0")[2].replace(": OpenCL", ": HIP"), "HIP"),
        (samples.BABELSTREAM_CSV.replace("Using OpenCL", "Using SYCL"), "SYCL"),
        (samples.MIXBENCH.replace("mixbench-ocl", "mixbench"), "CUDA"),
        (samples.MIXBENCH.partition("\n")[2].replace("OpenCL version", "SYCL version"), "SYCL"),
        (samples.GEEKBENCH.replace("OpenCL", "Metal"), "Metal"),
        (samples.CLPEAK_2_XML.replace("OpenCL", "Vulkan"), "Vulkan"),
        (samples.CLPEAK.replace("Platform: NVIDIA CUDA\n  ", "Metal "), "Metal"),
        (samples.BOINC.partition("\n")[0], "CUDA"),
    ],
)
def test_another_api_is_skipped_with_a_note(text, api):
    reading = read(text.encode())
    assert (reading.entries, reading.unlisted, reading.failures) == ([], 1, 0)
    assert f"used {api}, not OpenCL" in reading.notes[0].message


@pytest.mark.parametrize("complaint", ["Validation failed on sum.", "FAILED validation of a[3]"])
@pytest.mark.parametrize("before", ["Function", "$"])
def test_figures_beside_a_failed_validation_are_listed_but_never_stored(complaint, before):
    text = (samples.BABELSTREAM + "$").replace(before, f"{complaint}\n{before}")
    assert rows(text)[0]["metrics"] == SAMPLES["babelstream"][1][-1]
    assert statuses(text) == {"stream_copy": "wrong_result", "stream_triad": "wrong_result"}
    assert "470" not in record(text).to_json().partition('"results"')[2]
    assert read((text + samples.BABELSTREAM).encode()).entries[1].record.values()


@pytest.mark.parametrize(
    ("unit", "gigabytes"), [("MiBytes/sec", 0.001048576), ("MB/s", 0.001), ("GiB/s", 1.073741824)]
)
def test_babelstream_units_become_decimal_gigabytes(unit, gigabytes):
    values = rows(samples.BABELSTREAM.replace("MBytes/sec", unit))[0]["metrics"]
    assert values["stream_triad"] == pytest.approx(480500 * gigabytes)


def test_babelstream_triad_only():
    head = samples.BABELSTREAM.partition("Function")[0]
    text = head + "Runtime (seconds): 0.16800\nBandwidth (GB/s):  479.350\n"
    assert rows(text)[0]["metrics"] == {"stream_triad": 479.35}


def test_mixbench_keeps_its_curves():
    curves = {r.metric: r.curve for r in record(samples.MIXBENCH).results if r.points}
    assert curves == {
        "roofline_fp32": [(0.25, 52.5), (8.25, 1700.25), (128.25, 8200.5)],
        "roofline_int32": [(0.25, 53), (8.25, 1580), (128.25, 1790.75)],
    }


def test_mixbench_alternating_kernel_gives_no_read_bandwidth():
    assert set(rows(samples.MIXBENCH.replace("0.250", "0.000"))[0]["metrics"]) == {"fp32", "int32"}


def test_geekbench_page_has_its_score_above_the_label():
    page = """<div>88123</div>\n<div>OpenCL Score</div><td>Geekbench 5.5.1 Pro</td>
    <th>OpenCL Information</th>
    <tr><td>Device Name</td>\n<td>Iris&trade; Plus</td></tr>
    <tr><td>Compute Units</td>\n<td>64</td></tr>
    <tr><td>Maximum Frequency</td>\n<td>1100 MHz</td></tr>\n"""
    expected = ("geekbench", "Iris™ Plus", None, 64, 1100, {"geekbench_score": 88123})
    assert gist(page) == [expected]
    assert [row[-1] for row in gist(page + page.replace("88123", "7"))] == [
        {"geekbench_score": 88123},
        {"geekbench_score": 7},
    ]


def test_clinfo_forms_give_one_record_of_capabilities():
    text, raw, as_json = map(record, (samples.CLINFO, samples.CLINFO_RAW, samples.CLINFO_JSON))
    assert text == raw == as_json
    assert text.device.limits == {"global_mem_size": 6064541696, "image_support": 1}
    assert text.device.vector_widths == {"half": 8, "float": 1}
    assert text.device.extensions == ["cl_khr_fp16", "cl_khr_icd"]
    assert rows(samples.CLINFO)[0]["model"] == "Arc A380"


def test_clinfo_in_amd_layout():
    device = record(samples.CLINFO_AMD).device
    assert (device.vendor_id, device.board_name) == (0x1002, "AMD Radeon RX 6800 XT")
    assert device.platform_version == "OpenCL 2.1 AMD-APP (3570.0)"
    assert device.limits == {"global_mem_cache_size": 16384}


def test_boinc_peak_is_a_claim_and_no_result():
    stored = record(samples.BOINC)
    assert (stored.device.claimed_gflops, stored.results) == (6463, [])


def test_opencl_benchmarks_own_estimate_is_a_claim():
    assert record(samples.OPENCL_BENCHMARK).device.claimed_gflops == 20314


def test_boinc_cpu_line():
    line = (
        "OpenCL CPU: pthread-AMD Ryzen 5 3600 6-Core Processor (OpenCL driver vendor: The pocl "
        "project, driver version 1.8, device version OpenCL 1.2 pocl HSTR: pthread-znver2)\n"
    )
    (row,) = rows(line)
    assert (row["model"], row["driver_stack"], row["driver_version"]) == (
        "Ryzen 5 3600",
        "pocl",
        "1.8",
    )
    assert notes(line) == []


@pytest.mark.parametrize(
    "text",
    [
        "Number of platforms 0\n",
        '{"platforms": []}',
        "[---] No usable GPUs found",
        "no platforms found",
        "Platform #0: rusticl\n `-- Device #0: llvmpipe",
    ],
)
def test_output_without_a_device_is_skipped_not_failed(text):
    reading = read(text.encode())
    assert (reading.entries, reading.unlisted, reading.failures) == ([], 1, 0)


@pytest.mark.parametrize("name", SAMPLES)
def test_nothing_but_device_facts_and_figures_is_stored(name):
    stored = record(f"somebody@host:/home/somebody$ run\n{SAMPLES[name][0]}\nThanks, Somebody\n")
    assert "somebody" not in stored.to_json().lower()
    assert "12345678" not in stored.to_json()


def test_identical_cards_in_one_clpeak_file_are_two_blocks():
    second = samples.CLPEAK_2_CSV.partition("\n")[2].replace("8000.25", "8100.25")
    assert [row[-1]["fp32"] for row in gist(samples.CLPEAK_2_CSV + second)] == [8000.25, 8100.25]
    head, category, tail = samples.CLPEAK_2_XML.replace("</run>", "<category").split("<category")
    merged = f"{head}<category{category}<category{category.replace('8000', '8100')}</run>{tail}"
    assert [row[-1]["fp32"] for row in gist(merged)] == [8000.25, 8100.25]

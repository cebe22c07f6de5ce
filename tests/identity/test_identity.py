import csv
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clbench_aggregator.identity import RulesError, identify, load_rules
from clbench_schemas.report import Device, Host
from tests.importers.samples import CORPUS, needs_corpus

AMD = "AMD Accelerated Parallel Processing"
POCL = "Portable Computing Language"


def who(name, units=None, os=None, rules=None, **device):
    return identify(Device(name=name, compute_units=units, **device), Host(os=os), rules)


@pytest.mark.parametrize(
    ("name", "vendor", "model", "identifies"),
    [
        ("NVIDIA GeForce RTX 4070 Ti SUPER", "NVIDIA", "GeForce RTX 4070 Ti SUPER", "product"),
        ("GeForce GTX 1660 Super", "NVIDIA", "GeForce GTX 1660 SUPER", "product"),
        ("NVIDIA RTX 4000 Ada Generation", "NVIDIA", "RTX 4000 Ada Generation", "product"),
        ("NVIDIA RTX 5880 Ada Generation", "NVIDIA", "RTX 5880 Ada Generation", "product"),
        ("NVIDIA H100 PCIe", "NVIDIA", "H100 PCIe", "product"),
        ("NVIDIA A100 80GB PCIe", "NVIDIA", "A100 PCIe 80GB", "product"),
        ("NVIDIA A100-PCIE-80GB", "NVIDIA", "A100 PCIe 80GB", "product"),
        ("Tesla V100-SXM2-16GB", "NVIDIA", "Tesla V100 SXM2 16GB", "product"),
        ("NVIDIA Graphics Device", "NVIDIA", "Graphics Device (8 units)", "unknown"),
        (
            "zink Vulkan 1.3(NVIDIA RTX A4000 (NVIDIA_PROPRIETARY))",
            "NVIDIA",
            "RTX A4000",
            "product",
        ),
        ("AMD Radeon RX 6800 (radeonsi, navi21, LLVM 17.0.6)", "AMD", "Radeon RX 6800", "product"),
        ("Radeon RX 580 Series (POLARIS10, DRM 3.40.0)", "AMD", "Radeon RX 580", "product"),
        ("AMD Radeon Graphics (renoir, LLVM 15.0.7)", "AMD", "gfx90c (8 units)", "family"),
        ("AMD Radeon PRO W7900", "AMD", "Radeon Pro W7900", "product"),
        ("AMD Radeon(TM) 780M Graphics", "AMD", "Radeon 780M", "product"),
        ("AMD Radeon(TM) Vega 8 Graphics", "AMD", "Radeon Vega 8", "product"),
        ("Intel(R) Arc(TM) A770M Graphics", "Intel", "Arc A770M", "product"),
        ("Intel(R) Arc(TM) 140V GPU (16GB)", "Intel", "Arc 140V", "product"),
        ("Mesa Intel(R) Arc(tm) A750 Graphics (DG2)", "Intel", "Arc A750", "product"),
        ("Mesa Intel(R) UHD Graphics 620 (KBL GT2)", "Intel", "UHD Graphics 620", "product"),
        ("Intel(R) UHD Graphics 770 [0x4680]", "Intel", "UHD Graphics 770", "product"),
        ("Intel(R) Graphics [0x56a0]", "Intel", "Arc A770", "product"),
        ("Intel(R) Graphics [0x7d67]", "Intel", "Graphics [0x7d67] (8 units)", "family"),
        ("Intel(R) Arc(TM) Graphics", "Intel", "Arc Graphics (8 units)", "family"),
        ("Apple M2 Max (G14C B1)", "Apple", "M2 Max", "product"),
        ("Mali-G52 r1 MC2 (Panfrost)", "Arm", "Mali-G52 (8 units)", "family"),
        ("QUALCOMM Adreno(TM) 740", "Qualcomm", "Adreno 740", "product"),
        ("Qualcomm(R) Adreno(TM) X1-85 GPU", "Qualcomm", "Adreno X1-85", "product"),
        ("  Acme(R)  Frobnicator 9000\0", None, "Acme Frobnicator 9000", "unknown"),
    ],
)
def test_gpu_names(name, vendor, model, identifies):
    found = who(name, 8)
    assert (found.vendor, found.model, found.identifies) == (vendor, model, identifies)
    assert found.device_type == "gpu"


@pytest.mark.parametrize(
    ("name", "vendor", "model"),
    [
        ("pthread-skylake-avx512-AMD EPYC", "AMD", "EPYC"),
        ("cpu-znver5-AMD EPYC", "AMD", "EPYC"),
        ("AMD EPYC                       ", "AMD", "EPYC"),
        ("cpu-x86-64-AMD Ryzen 9 7950X 16-Core Processor", "AMD", "Ryzen 9 7950X"),
        ("AMD Ryzen 7 7840U w/ Radeon  780M Graphics", "AMD", "Ryzen 7 7840U"),
        ("cpu-alderlake-12th Gen Intel(R) Core(TM) i7-12700H", "Intel", "Core i7-12700H"),
        ("Intel(R) Core(TM) Ultra 7 155H", "Intel", "Core Ultra 7 155H"),
        ("Intel(R) Xeon(R) CPU E5-2670 0 @ 2.60GHz", "Intel", "Xeon E5-2670"),
        ("Intel(R) Core(TM)2 Duo CPU     E8400  @ 3.00GHz", "Intel", "Core 2 Duo E8400"),
        ("cpu-cortex-a76-cortex-a76", "Arm", "Cortex-A76"),
        ("cpu--0xd40", "Arm", "Neoverse V1"),
    ],
)
def test_a_cpu_model_is_its_name_and_thread_count_under_any_driver(name, vendor, model):
    for device in ({}, {"type": "cpu", "vendor": "Intel(R) Corporation"}):
        found = who(name, 2, **device)
        assert (found.vendor, found.model) == (vendor, f"{model} (2 threads)")
        assert found.device_type == "cpu"


def test_one_chip_on_two_stacks_is_one_model_and_its_versions_are_fields():
    native = who("Carrizo", 6, platform=AMD, driver_version="3240.6")
    mesa = who("CARRIZO (carrizo, LLVM 15.0.7, DRM 3.54, 6.5.0-28-generic)", 6, platform="Clover")
    assert (
        (native.vendor, native.model) == (mesa.vendor, mesa.model) == ("AMD", "Carrizo (6 units)")
    )
    assert (native.driver_stack, mesa.driver_stack) == ("amd-app", "mesa-clover")
    fields = (mesa.llvm_version, mesa.drm_version, mesa.kernel_version)
    assert fields == ("15.0.7", "3.54", "6.5.0-28-generic")


def test_llvm_and_kernel_of_a_live_report():
    device = Device(
        name="cpu-x", platform=POCL, platform_version="OpenCL 3.0 PoCL 7.1, LLVM 20.1.8"
    )
    found = identify(device, Host(os="Linux", os_version="6.12.1-arch1"))
    assert (found.llvm_version, found.kernel_version, found.os) == (
        "20.1.8",
        "6.12.1-arch1",
        "linux",
    )


def test_units_split_a_family_after_pairs_count_as_two_and_never_a_product():
    neo = "Intel(R) Gen9 HD Graphics NEO"
    assert who(neo, 12).model != who(neo, 24).model
    rocm = {"platform": AMD, "driver_version": "3625.0 (HSA1.1,LC)"}
    generic = who("gfx1151", 20, board_name="AMD Radeon Graphics", product_id=0x1586, **rocm)
    mesa = who("AMD Radeon Graphics (radeonsi, gfx1151, LLVM 19.1.7)", 40, platform="rusticl")
    assert generic.model == mesa.model == "gfx1151 (40 units)"
    named = who("gfx1201", 32, board_name="AMD Radeon RX 9070 XT", **rocm)
    assert named.model == who("AMD Radeon RX 9070 XT (radeonsi, gfx1201, ACO)", 64).model


@pytest.mark.parametrize(
    ("board", "model"),
    [
        ("Vega 20 [Radeon VII]", "Radeon VII"),
        ("Ellesmere [Radeon RX 470/480/570/580]", "gfx803 (36 units)"),
        ("Device 67df", "gfx803 (36 units)"),
        ("AMD Radeon(TM) Graphics", "gfx803 (36 units)"),
        ("AMD Radeon RX 6700 Series", "Radeon RX 6700 Series (36 units)"),
    ],
)
def test_a_board_name_wins_unless_many_chips_share_it(board, model):
    assert who("gfx803", 36, platform=AMD, board_name=board).model == model


def test_near_names_stay_apart():
    ends = ["", " Ti", " SUPER", " Ti SUPER", " Laptop GPU", " with Max-Q Design", " Ti Laptop GPU"]
    names = [f"NVIDIA GeForce RTX 4070{end}" for end in ends]
    names += [f"AMD Radeon RX 7900{end}" for end in (" XT", " XTX", " GRE", "M")]
    assert len({who(name).model for name in names}) == len(names)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("llvmpipe (LLVM 15.0.6, 256 bits)", "cpu"),
        ("SwiftShader Device (Subzero)", "cpu"),
        ("Microsoft Basic Render Driver", "cpu"),
        ("Oclgrind Simulator", "other"),
        ("Intel(R) FPGA Emulation Device", "other"),
    ],
)
def test_software_and_emulators_are_not_gpus_whatever_they_say(name, kind):
    assert who(name, type="gpu").device_type == kind


@pytest.mark.parametrize(
    ("device", "versions"),
    [
        ({"platform": "NVIDIA CUDA"}, ["96.43", "390.30", "550.54.14", "550.163.01", "1000.1"]),
        (
            {"platform": "rusticl"},
            [
                "23.9.1",
                "23.10.0-devel",
                "23.10.0-rc2",
                "23.10.0-rc10",
                "23.10.0-1ubuntu1",
                "23.10.1",
            ],
        ),
        ({"platform": POCL}, ["0.10-pre", "1.8", "3.0-rc2", "3.0", "3.1+debian", "7.1"]),
        ({"platform": AMD}, ["938.2 (VM)", "1800.5 (VM)", "1800.11 (VM)"]),
        (
            {"platform": "Intel(R) OpenCL", "type": "cpu"},
            ["1.2.0.117", "18.1.0.0920", "2024.18.6.0.02_160000", "2024.18.10.0.08_160000"],
        ),
    ],
)
def test_versions_sort_as_released(device, versions):
    orders = [who("x", driver_version=version, **device).version_order for version in versions]
    assert all(earlier < later for earlier, later in pairwise(orders))


def test_versions_are_cleaned_and_useless_ones_stay_unordered():
    def version(name, text, **device):
        found = who(name, driver_version=text, **device)
        return found.driver_version, found.version_order

    arc = "Intel(R) Arc(TM) A750 Graphics"
    assert version(arc, "24.26.030049") == version(arc, "24.26.30049")
    assert version(arc, "1.0.0") == ("1.0.0", None)
    assert version("Apple M1", "1.2 1.0") == ("1.2 1.0", None)
    assert version("Acme", "nightly build") == ("nightly build", None)
    older, newer = (
        version("Mali-T860", "1.2", device_version=f"OpenCL 1.2 v1.{release}-00rel0")
        for release in ("r9p0", "r13p0")
    )
    assert newer[0] == "r13p0"
    assert older[1] < newer[1]


def test_the_manuals_rules_go_ahead_of_ours():
    manual = (Path(__file__).parents[2] / "docs" / "identity.md").read_text("utf-8")
    rules = load_rules(manual.split("```toml")[1].split("```")[0])
    for name in ("Intel(R) Gen9 HD Graphics NEO", "Intel(R) HD Graphics Broxton 1"):
        found = who(name, 12, rules=rules)
        assert (found.model, found.identifies) == ("HD Graphics 500", "product")
        assert who(name, 12).identifies == "family"
    assert who("MUSA GEN1", rules=rules).vendor == "Moore Threads"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("alias = ", "not valid TOML"),
        ("[aliases]", "'aliases' is not a list of rules"),
        ("[alias]\nx = 1", "must be given a model name"),
        ("maker = [{ name = '(', then = 'x' }]", "rule 1 of maker"),
        ("maker = [{ name = 'x', then = '\\3' }]", "invalid group reference"),
        ("maker = [{ nmae = 'x', then = 'x' }]", "'nmae' is not a pattern"),
        ("device_type = [{ name = 'x', then = 'GPU' }]", "must be one of gpu"),
    ],
)
def test_a_bad_rules_file_is_refused_with_its_cause(text, cause):
    with pytest.raises(RulesError, match=cause):
        load_rules(text)


WORDS = ["AMD", "Intel(R)", "gfx1030", "(", ")", "[0x56a0]", "LLVM 1", "cpu-", "CPU", "zink (", "@"]
STRINGS = st.none() | st.lists(st.sampled_from(WORDS) | st.text(max_size=6), max_size=9).map(
    " ".join
)


@given(STRINGS, STRINGS, STRINGS, STRINGS, st.none() | st.integers(0, 2**62))
def test_any_strings_give_a_printable_model_and_stack(name, platform, board, version, units):
    found = who(name, units, platform=platform, board_name=board, driver_version=version)
    for text in (found.model, found.driver_stack):
        assert text.strip()
        assert text.isprintable()


@needs_corpus
def test_the_labelled_names_of_the_corpus():
    # Labels that describe a device rather than name it.
    ours = {
        "": "Graphics Device",
        "Palm (Wrestler)": "Wrestler",
        "Radeon R9 Fury series (Fiji)": "Radeon R9 Fury Series",
        "llvmpipe (runs on the CPU)": "llvmpipe",
    }
    with (CORPUS / "identity.tsv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            strings = {key: row[key] for key in ("driver_version", "device_version")}
            strings |= {"platform": row["platform_name"], "vendor": row["device_vendor"]}
            found = who(row["device_name"], os=row["os"], **strings)
            assert (found.vendor, found.model, found.identifies, found.driver_stack) == (
                row["vendor"],
                ours.get(row["canonical_name"], row["canonical_name"]),
                row["identifies"],
                row["driver_stack"],
            )

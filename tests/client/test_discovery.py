"""Finding drivers, listing their devices, and saying what is wrong."""

import json
import sys
from pathlib import Path

import pytest

from clbench_client import devices, doctor, drivers
from clbench_client.devices import Found, choose
from clbench_client.drivers import Driver, find_drivers, locate
from clbench_client.errors import UsageError
from clbench_client.host import describe_host

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has .icd files")


@pytest.fixture
def vendors(tmp_path, monkeypatch):
    """An empty vendors folder in place of the system's."""
    folder = tmp_path / "vendors"
    folder.mkdir()
    monkeypatch.setenv("OPENCL_VENDOR_PATH", str(folder))
    for name in ("OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "RUSTICL_ENABLE"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a file where the dynamic linker looks."""
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))

    def install(name):
        (tmp_path / name).write_text("not a library, but long enough to be read as one" * 9)
        return str(tmp_path / name)

    return install


@pytest.mark.parametrize("name", ["libnvidia-opencl.so.1", "libmali.so", "libintelocl.so"])
def test_an_unregistered_driver_is_found_unless_the_user_chose(name, vendors, install, monkeypatch):
    library = install(name)
    assert Driver(library) in find_drivers()
    monkeypatch.setenv("OCL_ICD_VENDORS", str(vendors))
    assert find_drivers() == []


def test_a_wrong_path_in_an_icd_file_does_not_hide_the_library(vendors, install):
    (vendors / "intel.icd").write_text("/opt/nowhere/libintelocl.so")
    assert Driver(install("libintelocl.so")) in find_drivers()


def test_a_registered_driver_starts_once(vendors, install):
    library = install("libnvidia-opencl.so.1")
    (vendors / "a.icd").write_bytes(b"\xef\xbb\xbflibnvidia-opencl.so.1\r\n")
    (vendors / "b.icd").write_text(library)
    named = [driver for driver in find_drivers() if "nvidia" in driver.label]
    assert named == [Driver("libnvidia-opencl.so.1", str(vendors / "a.icd"))]


def test_rusticl_is_switched_on_unless_the_user_did(vendors, install, monkeypatch):
    install("libRusticlOpenCL.so.1")

    def enabled():
        [rusticl] = [driver for driver in find_drivers() if "Rusticl" in driver.label]
        return rusticl.environment()["RUSTICL_ENABLE"].split(",")

    assert {"radeonsi", "iris", "panfrost"} <= set(enabled())
    monkeypatch.setenv("RUSTICL_ENABLE", "zink")
    assert enabled() == ["zink"]


def test_a_real_unregistered_driver_is_used(real_device, vendors, submit, monkeypatch):
    library = locate(real_device.driver.library)
    monkeypatch.setattr(drivers, "KNOWN_LIBRARIES", (str(library),))
    run = submit("--list-devices")
    assert real_device.facts["name"].strip() in run.text
    assert "found unregistered" in run.text


def test_one_driver_twice_is_one_device_and_a_broken_one_hides_nothing(
    real_device, submit, install, monkeypatch
):
    twice = [real_device.driver, Driver(real_device.driver.library, "again.icd")]
    monkeypatch.setattr(devices, "find_drivers", lambda: [Driver(install("libbad.so")), *twice])
    run = submit("--list-devices", "--json", "-")
    assert [device["name"] for device in json.loads(run.out)].count(real_device.facts["name"]) == 1
    assert "invalid ELF header" in run.text


def test_twin_cards_and_second_drivers_stay_apart():
    def identity(position=0, bus=None, **changes):
        facts = dict.fromkeys(("platform", "platform_version", "driver_version", "name"), "x")
        return devices._identity({"device": facts | changes, "place": [0, position], "bus": bus})

    others = [identity(1), identity(bus=[0, 2, 0, 0]), identity(platform="rusticl")]
    assert len({identity(), identity(), *others}) == 4


def test_no_device_has_its_own_exit_code_and_three_diagnoses(vendors, submit, monkeypatch):
    monkeypatch.setattr(drivers, "_unregistered", lambda _: [])

    def diagnosis():
        run = submit("--no-upload")
        assert (run.code, run.out) == (3, "")
        assert "Loader:" in run.text
        assert "Fix:" in run.text
        return run.text

    assert "is empty" in diagnosis()
    vendors.rmdir()
    assert "does not exist" in diagnosis()
    vendors.mkdir()
    (vendors / "gone.icd").write_text("libgone.so.1\n")
    (vendors / "blank.icd").write_text("\n")
    text = diagnosis()
    assert "libgone.so.1 fault: the library is missing" in text
    assert "blank.icd fault: the file does not hold one line" in text


def test_the_doctor_names_the_package_for_a_gpu_without_a_driver(
    vendors, submit, tmp_path, monkeypatch
):
    card = tmp_path / "pci" / "0000:00:02.0"
    card.mkdir(parents=True)
    (card / "class").write_text("0x030000\n")
    (card / "vendor").write_text("0x8086\n")
    monkeypatch.setattr(doctor, "PCI_DEVICES", card.parent)
    monkeypatch.setattr(drivers, "_unregistered", lambda _: [])
    release = {"ID": "endeavouros", "ID_LIKE": "arch"}
    monkeypatch.setattr("platform.freedesktop_os_release", lambda: release)
    assert "Intel GPU. Run: sudo pacman -S intel-compute-runtime" in submit("--doctor").text


def test_facts_hold_limits_and_leave_failed_queries_unknown(inject, submit):
    inject(
        facts={
            "name": "N" * 600,
            "max_clock_frequency": 0,
            "driver_version": None,
            "image_support": None,
            "global_mem_size": 2**64 - 1,
            "extensions": "cl_khr_fp64  cl_nv_device_attribute_query ",
            "compute_capability_major_nv": 9,
            "compute_capability_minor_nv": 0,
        }
    )
    facts = json.loads(submit("--list-devices", "--json", "-").out)[0]
    assert facts["compute_capability"] == "9.0"
    assert facts["extensions"] == ["cl_khr_fp64", "cl_nv_device_attribute_query"]
    assert not facts.keys() & {"clock_mhz", "driver_version"}
    assert "image_support" not in facts["limits"]
    assert facts["limits"]["max_mem_alloc_size"] >= 2**20
    assert facts["vector_widths"]["float"] >= 1


@pytest.mark.parametrize(
    ("wanted", "numbers"),
    [([], [0, 1, 2]), (["1"], [1]), (["3090"], [0, 1]), (["RUSTICL"], [2]), (["2", "0"], [0, 2])],
)
def test_devices_are_chosen_by_number_or_text(wanted, numbers):
    facts = [{"name": "RTX 3090"}, {"name": "RTX 3090"}, {"name": "RX 580", "platform": "rusticl"}]
    found = [Found(n, Driver(None), frozenset(), (0, n), f) for n, f in enumerate(facts)]
    assert [device.number for device in choose(found, wanted)] == numbers
    with pytest.raises(UsageError, match="2: RX 580"):
        choose(found, [*wanted, "3"])


@pytest.mark.parametrize(
    ("system", "name", "os", "arch"),
    [("win32", "Windows", "windows", "AMD64"), ("darwin", "Darwin", "macos", "arm64")],
)
def test_other_systems_use_their_own_loader(system, name, os, arch, capsys, monkeypatch):
    monkeypatch.setattr(sys, "platform", system)
    monkeypatch.setattr("platform.system", lambda: name)
    monkeypatch.setattr("platform.machine", lambda: arch)
    monkeypatch.setattr(doctor, "PCI_DEVICES", None)
    monkeypatch.setattr(drivers, "VENDORS", Path("/must/not/be/named"))
    assert find_drivers() == [Driver(None)]
    doctor.diagnose([])
    said = capsys.readouterr().out
    assert "Fix:" in said
    assert "sudo" not in said
    assert "named" not in said
    host = describe_host()
    assert (host.os, host.arch) == (os, {"AMD64": "x86_64", "arm64": "aarch64"}[arch])

"""Say which loader and drivers this machine has, what is wrong with each, and the fix."""

import os
import platform
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from clbench_client import drivers
from clbench_client.devices import Listing, Problem
from clbench_client.show.console import say

# PCI vendor ids, as /sys gives them.
GPU_VENDORS = {"0x10de": "NVIDIA", "0x1002": "AMD", "0x8086": "Intel"}
PCI_DEVICES = Path("/sys/bus/pci/devices")
DEVICE_FILES = ("dri/renderD*", "kfd", "nvidiactl", "mali*")

# By distribution family: its install command, then the package for each kind of device.
PACKAGES = {
    "debian": (
        "apt install",
        {
            "NVIDIA": "nvidia-opencl-icd",
            "AMD": "mesa-opencl-icd",
            "Intel": "intel-opencl-icd",
            "CPU": "pocl-opencl-icd",
        },
    ),
    "fedora": (
        "dnf install",
        {"AMD": "rocm-opencl", "Intel": "intel-compute-runtime", "CPU": "pocl"},
    ),
    "arch": (
        "pacman -S",
        {
            "NVIDIA": "opencl-nvidia",
            "AMD": "rocm-opencl-runtime",
            "Intel": "intel-compute-runtime",
            "CPU": "pocl",
        },
    ),
    "suse": (
        "zypper install",
        {"AMD": "Mesa-libRusticlOpenCL", "Intel": "intel-opencl", "CPU": "pocl"},
    ),
}


def diagnose(listings: list[Listing]) -> None:
    say(
        f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        first="System: ",
    )
    say(_loader(), first="Loader: ")
    for name in ("OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH", "RUSTICL_ENABLE"):
        if value := os.environ.get(name):
            say(f"{name}={value}", first="Set:    ")
    if fault := _folder_fault():
        say(fault, first="Fault:  ")
    for listing in listings:
        say()
        _show_driver(listing)
    if advice := list(_advice(listings)):
        say()
        for line in advice:
            say(line, first="Fix: ")


def _loader() -> str:
    if sys.platform == "darwin":
        return "Apple's OpenCL framework"
    folder = drivers.pyopencl_folder()
    for pattern in ("pyopencl/.libs/libOpenCL*", "pyopencl.libs/*OpenCL*"):
        for bundled in folder.parent.glob(pattern):
            return f"bundled with pyopencl, {bundled}"
    if sys.platform == "win32":
        return "OpenCL.dll"
    return str(drivers.locate("libOpenCL.so.1") or "libOpenCL.so.1 was not found")


def _folder_fault() -> str | None:
    chosen = os.environ.get("OCL_ICD_VENDORS")
    if not drivers.has_vendors_folder() or (chosen and not Path(chosen).is_dir()):
        return None
    folder = drivers.vendors_folder()
    if not folder.is_dir():
        return f"the vendors folder {folder} does not exist, so no driver is registered"
    if not any(folder.glob("*.icd")):
        return f"the vendors folder {folder} is empty: it holds no .icd file"
    return None


def _show_driver(listing: Listing) -> None:
    driver = listing.driver
    unregistered = "not registered; clbench-submit loads it itself"
    say(
        driver.registered_by or (unregistered if driver.library else driver.label), first="Driver: "
    )
    if driver.library:
        say(str(drivers.locate(driver.library) or driver.library), first="  library: ")
    if driver.switches:
        say(" ".join(map("=".join, driver.switches.items())), first="  run with: ")
    for device in listing.devices:
        facts = device["device"]
        say(f"{facts['name']} ({facts['type']}, {facts['platform']})", first="  device: ")
        if facts["limits"].get("compiler_available") == 0:
            say("it has no compiler, so no test can be built", first="  fault: ")
    for problem in listing.problems:
        fault, fix = _fault_and_fix(driver, problem)
        say(fault, first="  fault: ")
        say(fix, first="  fix: ")
    if listing.worker and not listing.devices and (printed := listing.worker.output().strip()):
        say(printed.splitlines()[0], first="  printed: ")


def _fault_and_fix(driver: drivers.Driver, problem: Problem) -> tuple[str, str]:
    source = driver.registered_by or "the library"
    match problem.kind:
        case "icd":
            return f"the file {problem.text}", "Make it readable, with the library as its one line."
        case "loader":
            return problem.text, "Run: pip install --force-reinstall pyopencl"
        case "unloadable" if driver.library and not drivers.locate(driver.library):
            if driver.registered_by == "OCL_ICD_VENDORS":
                return "no such folder or library exists", "Correct OCL_ICD_VENDORS, or unset it."
            return "the library is missing", f"Reinstall the driver, or correct or remove {source}"
        case "unloadable":
            fix = "Install what it lacks, or reinstall the driver for this architecture."
            return f"the library does not load: {problem.text}", fix
        case "empty":
            return problem.text, _fix_for_no_device(driver)
    return problem.text, f"Update or reinstall this driver, or remove {source}"


def _fix_for_no_device(driver: drivers.Driver) -> str:
    label = driver.label.lower()
    if "rusticl" in label and not driver.switches:
        return "Name your GPU's Mesa driver in RUSTICL_ENABLE, such as radeonsi, iris or panfrost."
    if "nvidia" in label:
        return (
            "Check that nvidia-smi works; after a driver update, reboot. A container needs "
            "--gpus all, with compute among its NVIDIA_DRIVER_CAPABILITIES."
        )
    if "mali" in label:
        return "This library must match the GPU and the kernel's driver, and needs /dev/mali0."
    return "None is needed unless this machine has hardware that the driver should serve."


def _advice(listings: list[Listing]) -> Iterator[str]:
    devices = [device["device"] for listing in listings for device in listing.devices]
    if sys.platform == "win32":
        if not devices:
            yield "Install the graphics driver from NVIDIA, AMD or Intel; it includes OpenCL."
        return
    if sys.platform == "darwin":
        if not devices:
            yield "OpenCL is part of macOS, but most virtual machines offer it no device."
        return
    if os.environ.get("OCL_ICD_VENDORS"):
        if not devices:
            yield "Unset OCL_ICD_VENDORS, and clbench-submit looks for drivers by itself."
        else:
            return
    for pattern in DEVICE_FILES:
        for path in Path("/dev").glob(pattern):
            if not os.access(path, os.R_OK | os.W_OK):
                yield f"You may not use {path}. Join its group (render or video) and log in again."
    served = {f"{device['vendor_id'] or 0:#06x}" for device in devices if device["type"] == "gpu"}
    for vendor in sorted(_gpu_vendor_ids() & GPU_VENDORS.keys() - served):
        maker = GPU_VENDORS[vendor]
        yield f"No driver serves this machine's {maker} GPU. {_install(maker)}"
    if not devices:
        yield f"PoCL would measure the CPU. {_install('CPU')}"
        if platform.machine() == "x86_64":
            yield "Or, without root, install clbench again with its `cpu` extra."


def _gpu_vendor_ids() -> set[str]:
    found = set()
    for device in PCI_DEVICES.glob("*"):
        with suppress(OSError):
            if (device / "class").read_text().startswith("0x03"):
                found.add((device / "vendor").read_text().strip())
    return found


def _install(kind: str) -> str:
    families: list[str] = []
    with suppress(OSError):
        release = platform.freedesktop_os_release()
        families = [release["ID"], *release.get("ID_LIKE", "").split()]
    if kind == "NVIDIA" and "ubuntu" in families:
        return "Run: sudo ubuntu-drivers install"
    for family in families:
        if family in PACKAGES and (package := PACKAGES[family][1].get(kind)):
            return f"Run: sudo {PACKAGES[family][0]} {package}"
    return "Install PoCL." if kind == "CPU" else f"Install the OpenCL driver from {kind}."

"""Which OpenCL drivers are installed, registered or not. Reads files and loads nothing.

On Linux the loader can be pointed at one library, so each driver gets a worker of its own and
cannot take another down. Windows and macOS offer all their drivers as one.
"""

import os
import re
import site
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from pathlib import Path

VENDORS = Path("/etc/OpenCL/vendors")

# Drivers that are often installed without an .icd file.
KNOWN_LIBRARIES = (
    "libnvidia-opencl.so.1",
    "libamdocl64.so",
    "libigdrcl.so",
    "libMaliOpenCL.so.1",
    "libmali.so.1",
    "libmali.so",
    "libRusticlOpenCL.so.1",
    "libMesaOpenCL.so.1",
    "libpocl.so.2",
    "libintelocl.so",
)

# Where they lie when the dynamic linker has not been told, relative to the root.
LIBRARY_FOLDERS = (
    "usr/lib",
    "usr/lib64",
    "usr/lib/*-linux-gnu*",
    "usr/lib/*-linux-gnu*/intel-opencl",
    "usr/lib/*-linux-gnu*/mali",
    "usr/lib/*-linux-gnu*/nvidia/current",
    "usr/lib64/intel-opencl",
    "usr/local/lib",
    "usr/local/nvidia/lib64",
    "opt/rocm*/lib",
    "run/opengl-driver/lib",
)

# Rusticl offers no device until its Gallium driver is named. Zink is left out: it would list
# each card again through Vulkan. Mesa 22 also hides llvmpipe's compute support behind LP_CL.
RUSTICL_SWITCHES = {
    "RUSTICL_ENABLE": "radeonsi,iris,nouveau,panfrost,asahi,freedreno,msm,v3d,r600,llvmpipe",
    "LP_CL": "1",
}


@dataclass(frozen=True)
class Driver:
    # A path or a name for the dynamic linker. None is whatever the system's loader offers.
    library: str | None
    # The .icd file or the variable that names it; None if nothing does.
    registered_by: str | None = None
    # Variables it needs in order to show its devices.
    switches: dict[str, str] = field(default_factory=dict, compare=False)
    # Why its .icd file names no library.
    fault: str | None = None

    @property
    def label(self) -> str:
        return Path(self.library or self.registered_by or "the system's drivers").name

    def environment(self) -> dict[str, str]:
        """The user's variables, changed so that a worker loads this driver alone."""
        if self.library is None:
            return dict(os.environ)
        # Removed, not emptied: an empty list corrupts the heap of ocl-icd 2.3.5.
        inherited = {k: v for k, v in os.environ.items() if k != "OCL_ICD_FILENAMES"}
        return {**inherited, "OCL_ICD_VENDORS": self.library, **self.switches}


def find_drivers() -> list[Driver]:
    if not has_vendors_folder():
        return [Driver(None)]
    drivers = list(_registered())
    if not os.environ.get("OCL_ICD_VENDORS"):
        drivers += _unregistered(drivers)
    unique: dict[object, Driver] = {}
    for driver in drivers:
        path = locate(driver.library) if driver.library else None
        unique.setdefault(path.resolve() if path else driver, driver)
    return list(unique.values())


def has_vendors_folder() -> bool:
    """Whether this system registers drivers by .icd files."""
    return sys.platform not in ("win32", "darwin")


def vendors_folder() -> Path:
    """The folder of .icd files in force."""
    chosen = os.environ.get("OCL_ICD_VENDORS")
    if chosen and Path(chosen).is_dir():
        return Path(chosen)
    return Path(os.environ.get("OPENCL_VENDOR_PATH") or VENDORS)


def pyopencl_folder() -> Path:
    spec = find_spec("pyopencl")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("pyopencl is not installed", name="pyopencl")
    return Path(spec.origin).parent


def locate(library: str) -> Path | None:
    """The file behind a library's name, looked for much as the dynamic linker would."""
    folders = [Path()] if "/" in library else _library_folders(os.environ.get("LD_LIBRARY_PATH"))
    # os.path.isfile, unlike Path.is_file, takes a folder that may not be read for an empty one.
    return next((f / library for f in folders if os.path.isfile(f / library)), None)  # noqa: PTH113


@cache
def _library_folders(search_path: str | None) -> list[Path]:
    folders = [Path(folder) for folder in (search_path or "").split(":") if folder]
    with suppress(OSError):
        cached = re.findall(rb"\0(/[^\0]+)/lib[^/\0]+(?=\0)", Path("/etc/ld.so.cache").read_bytes())
        folders += [Path(os.fsdecode(folder)) for folder in dict.fromkeys(cached)]
    # The `cpu` extra installs its runtime beside the Python environment.
    folders += [Path(sys.prefix, "lib"), Path(site.getuserbase(), "lib")]
    for pattern in LIBRARY_FOLDERS:
        fixed, star, rest = pattern.partition("*")
        parent, _, start = fixed.rpartition("/")
        folders += (
            sorted(Path("/", parent).glob(start + star + rest)) if star else [Path("/", fixed)]
        )
    return list(dict.fromkeys(folders))


def _registered() -> Iterator[Driver]:
    for library in filter(None, os.environ.get("OCL_ICD_FILENAMES", "").split(":")):
        yield _driver(library, "OCL_ICD_FILENAMES")
    chosen = os.environ.get("OCL_ICD_VENDORS")
    if not chosen or Path(chosen).is_dir():
        yield from map(_read_icd, sorted(vendors_folder().glob("*.icd")))
    elif chosen.endswith(".icd"):
        in_folder = vendors_folder() / chosen
        yield _read_icd(in_folder if "/" not in chosen and in_folder.exists() else Path(chosen))
    else:
        yield _driver(chosen, "OCL_ICD_VENDORS")


def _unregistered(registered: list[Driver]) -> list[Driver]:
    # conda and the PoCL wheel keep .icd files of their own.
    folders = [Path(sys.prefix, "etc/OpenCL/vendors"), pyopencl_folder() / ".libs"]
    private = [_read_icd(icd) for folder in folders for icd in sorted(folder.glob("*.icd"))]
    found = [driver for driver in private if driver.library and locate(driver.library)]
    have = {_family(d.library) for d in registered + found if d.library and locate(d.library)}
    for name in KNOWN_LIBRARIES:
        if _family(name) not in have and (path := locate(name)):
            have.add(_family(name))
            found.append(_driver(str(path), None))
    return found


def _family(library: str) -> str:
    return Path(library).name.partition(".so")[0]


def _read_icd(icd: Path) -> Driver:
    try:
        library = icd.read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        return Driver(None, str(icd), fault=f"cannot be read: {error.strerror}")
    if not library or not library.isprintable():
        return Driver(None, str(icd), fault="does not hold one line naming a library")
    if "/" not in library and (beside := icd.with_name(library)).is_file():
        library = str(beside)
    return _driver(library, str(icd))


def _driver(library: str, registered_by: str | None) -> Driver:
    user_decides = os.environ.get("OCL_ICD_VENDORS") or "RUSTICL_ENABLE" in os.environ
    switched = "rusticl" in Path(library).name.lower() and not user_decides
    return Driver(library, registered_by, RUSTICL_SWITCHES if switched else {})

"""Calls to the OpenCL loader that go around pyopencl."""

import ctypes
import os
import sys
from contextlib import suppress
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from clbench_client.drivers import pyopencl_folder


@cache
def library() -> ctypes.CDLL:
    """The very loader that pyopencl uses, without importing pyopencl."""
    folder = pyopencl_folder()
    if sys.platform == "win32":
        # Windows does not look for a symbol in a library's dependencies.
        return ctypes.CDLL(str(next(folder.parent.glob("pyopencl*/**/OpenCL*.dll"), "OpenCL.dll")))
    modules = (folder / f"_cl{suffix}" for suffix in EXTENSION_SUFFIXES)
    return ctypes.CDLL(str(next(filter(Path.exists, modules), folder / "_cl")))


def start_driver() -> None:
    """Initialise the driver. ctypes releases the GIL, so imports go on meanwhile."""
    with suppress(OSError, AttributeError):
        library().clGetPlatformIDs(0, None, ctypes.byref(ctypes.c_uint()))


def bypass_if_needed(driver: str) -> None:
    """Let a Mali library that no loader can use answer pyopencl's calls itself.

    Many boards ship one built without the loader's entry point. This must precede `library`.
    """
    if "mali" in Path(driver).name.lower():
        with suppress(OSError):
            if not hasattr(ctypes.CDLL(driver), "clIcdGetPlatformIDsKHR"):
                ctypes.CDLL(driver, ctypes.RTLD_GLOBAL)


def load_error(driver: str) -> str | None:
    """What the dynamic linker says of a driver; the loader keeps that to itself."""
    try:
        ctypes.CDLL(driver, getattr(os, "RTLD_LAZY", 0))
    except OSError as error:
        return str(error)
    return None


def device_words(device_pointer: int, query: int, count: int = 1) -> list[int] | None:
    """A query of 32-bit words that pyopencl does not know; None if it fails."""
    words = (ctypes.c_uint32 * count)()
    with suppress(OSError, AttributeError):
        size = ctypes.c_size_t(ctypes.sizeof(words))
        if not library().clGetDeviceInfo(ctypes.c_void_p(device_pointer), query, size, words, None):
            return list(words)
    return None

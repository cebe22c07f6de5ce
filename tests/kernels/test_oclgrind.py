"""Every portable kernel is OpenCL C 1.1, races with nothing and stays inside its buffers."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from clbench_schemas.catalogue import GROUPS

DRIVER = Path("/usr/lib/oclgrind/liboclgrind-rt-icd.so")


@pytest.mark.skipif(not (DRIVER.exists() or os.environ.get("CI")), reason="needs Oclgrind")
@pytest.mark.parametrize("kind", ["gpu", "cpu"])
def test_kernels_run_clean(kind, tmp_path):
    log = tmp_path / "oclgrind.log"
    environment = os.environ | {
        "OCL_ICD_VENDORS": str(DRIVER),
        "OCLGRIND_DATA_RACES": "1",
        "OCLGRIND_LOG": str(log),
        "PYOPENCL_NO_CACHE": "1",
        "PYOPENCL_BUILD_OPTIONS": "-cl-std=CL1.1",
    }
    command = [sys.executable, "-m", "tests.kernels.under_oclgrind", kind]
    root = Path(__file__).parents[2]
    done = subprocess.run(command, env=environment, cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert (log.read_text() if log.exists() else "") == ""
    assert "Oclgrind" not in done.stderr
    ran = set(done.stdout.split())
    assert {"fp32", "int8", *GROUPS["memory"], *GROUPS["stream"], *GROUPS["workload"]} <= ran

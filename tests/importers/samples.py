"""Small outputs in each tool's layout, with invented figures, and what each should give."""

import json
from pathlib import Path

import pytest

from clbench_aggregator.importers import Batch, read

CORPUS = Path(__file__).resolve().parents[3] / "shared" / "corpus"
needs_corpus = pytest.mark.skipif(
    not CORPUS.is_dir(), reason="the corpus is not beside the checkout"
)


def rows(text):
    return Batch([read(text if isinstance(text, bytes) else text.encode())]).rows()


def notes(text):
    return read(text.encode()).notes


def record(text):
    (entry,) = read(text.encode()).entries
    return entry.record


def gist(text):
    keys = ("tool", "device_name", "driver_version", "compute_units", "clock_mhz", "metrics")
    return [tuple(row[key] for key in keys) for row in rows(text)]


OPENCL_BENCHMARK = """\
|----------------.------------------------------------------------------------|
| Device ID    0 | NVIDIA GeForce RTX 3070                                    |
|----------------'------------------------------------------------------------|
| Device ID      | 0                                                          |
| Device Name    | NVIDIA GeForce RTX 3070                                    |
| Device Vendor  | NVIDIA Corporation                                         |
| Device Driver  | 551.23 (Windows)                                           |
| OpenCL Version | OpenCL C 1.2                                               |
| Compute Units  | 46 at 1725 MHz (5888 cores, 20.314 TFLOPs/s)               |
| Memory, Cache  | 8191 MB VRAM, 1288 KB global / 48 KB local                 |
| Buffer Limits  | 2047 MB global, 64 KB constant                             |
|----------------'------------------------------------------------------------|
| FP64  compute                                         0.341 TFLOPs/s (1/64) |
| FP32   Compute   (float , fma  )                     21.507 TFLOPs/s ( 1x ) |
| FP16  compute                                          not supported        |
| INT8  compute                                         9.512  TIOPs/s (1/2 ) |
| Memory Bandwidth ( coalesced read      )                        421.75 GB/s |
| Memory Bandwidth (misaligned      write)                         98.10 GB/s |
| PCIe   Bandwidth (        bidirectional)            (Gen3 x16)   11.25 GB/s |
|-----------------------------------------------------------------------------|
"""

CLPEAK = """\
Platform: NVIDIA CUDA
  Device: NVIDIA GeForce RTX 3060
    Driver version  : 535.54.03 (Linux x64)
    Compute units   : 28
    Clock frequency : 1777 MHz

    Global memory bandwidth (GBPS)
      float   : 320.11
      float4  : 338.25
      float16 : 301.02

    Single-precision compute (GFLOPS)
      float   : 12010.50
      float2  : 12710.75
      float16 : 12400.00

    No half precision support! Skipped

    Integer compute (GIOPS)
      int   : 6401.25
      int16 : 6300.00

    Integer compute Fast 24bit (GIOPS)
      int   : 6500.50
      int16 : 6200.00

    Transfer bandwidth (GBPS)
      enqueueWriteBuffer              : 11.50
      enqueueReadBuffer               : 12.25
      enqueueWriteBuffer non-blocking : 11.75
      enqueueReadBuffer non-blocking  : 12.00
      enqueueMapBuffer(for read)      : 2684354.50
        memcpy from mapped ptr        : 14.10

    Kernel launch latency : 4.56 us
"""

CLPEAK_XML = """\
<?xml version="1.0" encoding="utf-8"?>
<clpeak os="Win64">
  <platform name="Intel(R) OpenCL Graphics">
    <device name="Intel(R) Arc(TM) A770 Graphics" driver_version="31.0.101.5186" \
compute_units="512" clock_frequency="2400" clock_frequency_unit="MHz">
      <single_precision_compute unit="gflops">
        <float>13001.5</float>
        <float16>9800.25</float16>
      </single_precision_compute>
      <kernel_launch_latency unit="us">34.75</kernel_launch_latency>
    </device>
  </platform>
</clpeak>
"""

CLPEAK_2 = """\
Backend: CUDA
  Device 0: Tesla T4
    Single-precision compute (GFLOPS)
      float    : 9999.00

Backend: OpenCL
  Platform 0: NVIDIA CUDA
    Device 0: Tesla T4
      Driver version   : 570.86.10
      Compute units    : 40
      Clock frequency  : 1590 MHz

      Single-precision compute (GFLOPS)
        float    : 8000.25  (was 7900.00, +1.3%)
        float16  : 7900.50

      Half-precision compute (GFLOPS)
        [unsupported] No half precision support

      Kernel launch latency (US)
        dispatch  : 5.12
        roundtrip : 14.57
"""

_T4 = {"backend": "OpenCL", "platform": "NVIDIA CUDA", "device": "Tesla T4", "driver": "570.86.10"}
_T4_ROWS = [
    ("single_precision_compute", "float", "gflops", 8000.25),
    ("single_precision_compute", "float16", "gflops", 7900.5),
    ("kernel_launch_latency", "dispatch", "us", 5.1234),
    ("kernel_launch_latency", "roundtrip", "us", 14.5702),
]
_T4_PROPS = [{"k": "Compute units", "v": "40"}, {"k": "Clock frequency", "v": "1590 MHz"}]

CLPEAK_2_JSON = (
    json.dumps(
        {
            "format_version": 2,
            "clpeak_version": "2.1.2",
            "os": "Linux x64",
            "devices": [_T4 | {"props": _T4_PROPS}],
            "entries": [
                _T4 | dict(zip(("test", "metric", "unit", "value"), row, strict=True))
                for row in _T4_ROWS
            ],
        }
    ).replace("}, {", "},\n{")
    + "\n"
)

CLPEAK_2_CSV = (
    "format_version,backend,platform,device,driver,category,test,metric,unit,status,value,reason\n"
) + "".join(
    f'2,"OpenCL","NVIDIA CUDA","Tesla T4","570.86.10","x","{test}","{row}","{unit}","ok",{value},\n'
    for test, row, unit, value in _T4_ROWS
)

CLPEAK_2_XML = """\
<clpeak format_version="2" clpeak_version="2.1.2" os="Linux x64">
  <run backend="OpenCL" platform="NVIDIA CUDA" device="Tesla T4" driver="570.86.10">
    <prop name="Compute units" value="40"/>
    <prop name="Clock frequency" value="1590 MHz"/>
    <category name="fp_compute">
      <test name="single_precision_compute" unit="gflops">
        <metric name="float">8000.2500</metric>
        <metric name="float16">7900.5000</metric>
      </test>
      <test name="half_precision_compute" unit="gflops">
        <metric name="half" status="unsupported" reason="No half precision support"/>
      </test>
      <test name="kernel_launch_latency" unit="us">
        <metric name="dispatch">5.1234</metric>
        <metric name="roundtrip">14.5702</metric>
      </test>
    </category>
  </run>
</clpeak>
"""

BABELSTREAM = """\
BabelStream
Version: 5.0
Implementation: OpenCL
Running kernels 100 times
Precision: double
Using OpenCL device gfx1030
Driver: 3602.0 (HSA1.1,LC)
Reduction kernel config: 160 groups of size 256
Function    MBytes/sec  Min (sec)   Max         Average
Copy        470123.456  0.00114     0.00119     0.00116
Triad       480500.000  0.00168     0.00171     0.00169
"""

BABELSTREAM_CSV = """\
Using OpenCL device gfx1030
Driver: 3602.0 (HSA1.1,LC)
Reduction kernel config: 160 groups of size 256
function,num_times,n_elements,sizeof,max_mbytes_per_sec,min_runtime,max_runtime,avg_runtime
Copy,100,33554432,8,470123,0.00114,0.00119,0.00116
Dot,100,33554432,8,1.0025e+06,0.00053,0.00055,0.00054
"""

MIXBENCH = """\
mixbench-ocl (v0.04-7)
------------------------ Device specifications ------------------------
Platform:            rusticl
Device:              AMD Radeon RX 6600 (radeonsi, navi23, LLVM 17.0.6, DRM 3.57 / 6.8.0)/AMD
Driver version:      24.0.5
Address bits:        64
GPU clock rate:      2750 MHz
Total global mem:    8192 MB
OpenCL version:      OpenCL 3.0
Total CUs:           28
-----------------------------------------------------------------------
Experiment ID, Single Precision ops,,,,              Integer operations,,,
Compute iters, Flops/byte, ex.time,  GFLOPS, GB/sec, Iops/byte, ex.time,   GIOPS, GB/sec
            0,      0.250,    0.64,   52.50, 210.00,     0.250,    0.63,   53.00, 212.00
           16,      8.250,    0.65, 1700.25, 206.09,     8.250,    0.70, 1580.00, 191.52
          256,    128.250,    2.10, 8200.50,  63.94,   128.250,    9.60, 1790.75,  13.96
-----------------------------------------------------------------------
"""

GEEKBENCH = """\
Geekbench 6.3.0 : https://www.geekbench.com/

System Information
  Operating System              Microsoft Windows 11 Pro (64-bit)
  Model                         Somebody's Desktop

OpenCL Information
  Platform Vendor               Advanced Micro Devices, Inc.
  Platform Name                 AMD Accelerated Parallel Processing
  Device Vendor                 Advanced Micro Devices, Inc.
  Device Name                   gfx1100
  Board Name                    AMD Radeon RX 7900 XTX
  Compute Units                 48
  Maximum Frequency             2.37 GHz
  Device Memory                 24.0 GB

Benchmark Summary
  OpenCL Score                 210345
"""

CLINFO = """\
Number of platforms                               1
  Platform Name                                   Intel(R) OpenCL Graphics
  Platform Version                                OpenCL 3.0

  Platform Name                                   Intel(R) OpenCL Graphics
Number of devices                                 1
  Device Name                                     Intel(R) Graphics
  Device Vendor                                   Intel(R) Corporation
  Device Version                                  OpenCL 3.0 NEO
  Device UUID                                     12345678-0000-0000-0300-000000000000
  Driver Version                                  24.26.030049
  Device Type                                     GPU
  Max compute units                               128
  Max clock frequency                             2450MHz
  Device ID (Intel)                               22181
  Preferred / native vector sizes
    half                                                 8 / 8        (cl_khr_fp16)
    float                                                1 / 1
  Global memory size                              6064541696 (5.648GiB)
  Image support                                   Yes
  Device Extensions                               cl_khr_fp16 cl_khr_icd

NULL platform behavior
  clCreateContextFromType(NULL, CL_DEVICE_TYPE_GPU)  Success (1)
    Platform Name                                 Intel(R) OpenCL Graphics
    Device Name                                   Intel(R) Graphics

ICD loader properties
  ICD loader Version                              2.3.1
"""

_PLATFORM = {"CL_PLATFORM_NAME": "Intel(R) OpenCL Graphics", "CL_PLATFORM_VERSION": "OpenCL 3.0"}
_ANSWERS = {
    "CL_DEVICE_NAME": "Intel(R) Graphics",
    "CL_DEVICE_VENDOR": "Intel(R) Corporation",
    "CL_DEVICE_VERSION": "OpenCL 3.0 NEO",
    "CL_DEVICE_UUID_KHR": "12345678-0000-0000-0300-000000000000",
    "CL_DRIVER_VERSION": "24.26.030049",
    "CL_DEVICE_TYPE": "CL_DEVICE_TYPE_GPU",
    "CL_DEVICE_MAX_COMPUTE_UNITS": 128,
    "CL_DEVICE_MAX_CLOCK_FREQUENCY": 2450,
    "CL_DEVICE_ID_INTEL": 22181,
    "CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF": 8,
    "CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT": 1,
    "CL_DEVICE_GLOBAL_MEM_SIZE": 6064541696,
    "CL_DEVICE_IMAGE_SUPPORT": True,
    "CL_DEVICE_EXTENSIONS": "cl_khr_fp16 cl_khr_icd",
}
CLINFO_JSON = json.dumps({"platforms": [_PLATFORM], "devices": [{"online": [_ANSWERS]}]}, indent=1)
CLINFO_RAW = "#PLATFORMS    1\n" + "".join(
    f"[INTEL/0]    {query:40}{'CL_TRUE' if answer is True else answer}\n"
    for query, answer in (_PLATFORM | _ANSWERS).items()
)

CLINFO_AMD = """\
Number of platforms:\t\t\t\t 1
  Platform Version:\t\t\t\t OpenCL 2.1 AMD-APP (3570.0)
  Platform Name:\t\t\t\t AMD Accelerated Parallel Processing
  Platform Vendor:\t\t\t\t Advanced Micro Devices, Inc.

  Platform Name:\t\t\t\t AMD Accelerated Parallel Processing
Number of devices:\t\t\t\t 1
  Device Type:\t\t\t\t\t CL_DEVICE_TYPE_GPU
  Vendor ID:\t\t\t\t\t 1002h
  Board name:\t\t\t\t\t AMD Radeon RX 6800 XT
  Max compute units:\t\t\t\t 36
  Native vector width float:\t\t\t 1
  Max clock frequency:\t\t\t\t 2015Mhz
  Unified memory for Host and Device:\t\t 0
  Cache size:\t\t\t\t\t 16384
  Name:\t\t\t\t\t\t gfx1030
  Vendor:\t\t\t\t\t Advanced Micro Devices, Inc.
  Driver version:\t\t\t\t 3570.0 (PAL,LC)
  Version:\t\t\t\t\t OpenCL 2.0 AMD-APP (3570.0)
  Extensions:\t\t\t\t\t cl_khr_fp64 cl_amd_fp64
"""

BOINC = """\
03-Feb-2024 09:00:01 [---] CUDA: NVIDIA GPU 0: NVIDIA GeForce GTX 1070 (driver version 545.29, \
CUDA version 12.3, compute capability 6.1, 8105MB, 8105MB available, 6463 GFLOPS peak)
03-Feb-2024 09:00:01 [---] OpenCL: NVIDIA GPU 0 (not used): NVIDIA GeForce GTX 1070 (driver \
version 545.29.06, device version OpenCL 3.0 CUDA, 7.92GB, 7.92GB available, 6463 GFLOPS peak)
03-Feb-2024 09:00:01 [---] Host name: somebodys-desktop
03-Feb-2024 09:00:01 [---] OS: Linux Debian: Debian GNU/Linux 12
"""

_T4_FILE = {"fp32": 8000.25, "launch_latency": 5.1234, "launch_roundtrip": 14.5702}
_ARC = ("clinfo", "Intel(R) Graphics", "24.26.030049", 128, 2450, {})
_GFX1030 = ("babelstream", "gfx1030", "3602.0 (HSA1.1,LC)", None, None)

# Name: the text, and its tool, device name, driver, units, clock and figures.
SAMPLES = {
    "opencl-benchmark": (
        OPENCL_BENCHMARK,
        (
            *("opencl-benchmark", "NVIDIA GeForce RTX 3070", "551.23", 46, 1725),
            {"fp64": 341, "fp32": 21507, "int8": 9512}
            | {"mem_read": 421.75, "mem_write_strided": 98.1, "bidirectional": 11.25},
        ),
    ),
    "clpeak": (
        CLPEAK,
        (
            *("clpeak", "NVIDIA GeForce RTX 3060", "535.54.03", 28, 1777),
            {"mem_read": 338.25, "fp32": 12710.75, "int32": 6401.25, "int24": 6500.5}
            | {"host_to_device": 11.75, "device_to_host": 12.25, "launch_latency": 4.56},
        ),
    ),
    "clpeak-xml": (
        CLPEAK_XML,
        (
            *("clpeak", "Intel(R) Arc(TM) A770 Graphics", "31.0.101.5186", 512, 2400),
            {"fp32": 13001.5, "launch_latency": 34.75},
        ),
    ),
    "clpeak-2": (
        CLPEAK_2,
        (
            *("clpeak", "Tesla T4", "570.86.10", 40, 1590),
            {"fp32": 8000.25, "launch_latency": 5.12, "launch_roundtrip": 14.57},
        ),
    ),
    "clpeak-2-json": (CLPEAK_2_JSON, ("clpeak", "Tesla T4", "570.86.10", 40, 1590, _T4_FILE)),
    "clpeak-2-xml": (CLPEAK_2_XML, ("clpeak", "Tesla T4", "570.86.10", 40, 1590, _T4_FILE)),
    "clpeak-2-csv": (CLPEAK_2_CSV, ("clpeak", "Tesla T4", "570.86.10", None, None, _T4_FILE)),
    "babelstream": (BABELSTREAM, (*_GFX1030, {"stream_copy": 470.123456, "stream_triad": 480.5})),
    "babelstream-csv": (
        BABELSTREAM_CSV,
        (*_GFX1030, {"stream_copy": 470.123, "stream_dot": 1002.5}),
    ),
    "mixbench": (
        MIXBENCH,
        (
            "mixbench",
            "AMD Radeon RX 6600 (radeonsi, navi23, LLVM 17.0.6, DRM 3.57 / 6.8.0)",
            *("24.0.5", 28, 2750, {"fp32": 8200.5, "int32": 1790.75, "mem_read": 212}),
        ),
    ),
    "geekbench": (GEEKBENCH, ("geekbench", "gfx1100", None, 48, 2370, {"geekbench_score": 210345})),
    "clinfo": (CLINFO, _ARC),
    "clinfo-raw": (CLINFO_RAW, _ARC),
    "clinfo-json": (CLINFO_JSON, _ARC),
    "clinfo-amd": (CLINFO_AMD, ("clinfo", "gfx1030", "3570.0 (PAL,LC)", 36, 2015, {})),
    "boinc": (BOINC, ("boinc", "NVIDIA GeForce GTX 1070", "545.29.06", None, None, {})),
}

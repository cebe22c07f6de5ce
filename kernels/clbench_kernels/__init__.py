"""Benchmarks: OpenCL C kernels, each with its work count and host-side check."""

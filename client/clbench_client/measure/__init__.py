"""Measuring one device. Everything here calls the driver, so it runs only in a worker."""

from clbench_client.measure.bench import Bench

__all__ = ["Bench"]

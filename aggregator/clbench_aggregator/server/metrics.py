"""Prometheus metrics. No label holds anything a client chose."""

from collections.abc import Callable
from functools import cache

from prometheus_client import CollectorRegistry, Gauge, Histogram, ProcessCollector

BUCKET_SECONDS = (0.005, 0.02, 0.1, 0.5, 1, 5, 30)


class Metrics:
    def __init__(self, queued_uploads: Callable[[], int], lag_seconds: Callable[[], float]) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        requests = Histogram(
            "clbench_request_seconds",
            "Time to answer a request.",
            ["route", "status"],
            buckets=BUCKET_SECONDS,
            registry=registry,
        )
        self.requests = cache(requests.labels)
        Gauge(
            "clbench_queued_uploads", "Uploads waiting for the disk.", registry=registry
        ).set_function(queued_uploads)
        Gauge(
            "clbench_statistics_lag_seconds",
            "How far the statistics are behind the reports.",
            registry=registry,
        ).set_function(lag_seconds)

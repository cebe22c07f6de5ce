"""A report as the tables hold it. Everything here is computed before the write lock is taken."""

import json
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from hashlib import sha256
from typing import Any, NamedTuple
from uuid import UUID

# The same format as the standard zlib, written in a third of the time.
from isal import isal_zlib as zlib
from pydantic_core import from_json

from clbench_aggregator.errors import Unauthorised
from clbench_aggregator.identity import Identity, Rules, identify
from clbench_aggregator.stats.implausible import implausible
from clbench_aggregator.stored import CHECKED_SOURCE, Stored
from clbench_schemas.catalogue import METRICS, OVERALL, SUITE_VERSION
from clbench_schemas.receipt import MIN_KEY_LENGTH
from clbench_schemas.report import Record, Report, with_overall

# Variables that make a device pose as another, or change the hardware it appears to be.
IDENTITY_OVERRIDES = (
    "HSA_OVERRIDE_GFX_VERSION",
    "AMD_FORCE_FAMILY",
    "INTEL_DEVID_OVERRIDE",
    "ForceDeviceId",
    "ProductFamilyOverride",
    "RUSTICL_DEVICE_TYPE",
)


class Facts(NamedTuple):
    """The columns of `reports` that follow from the report itself, in the table's order."""

    machine: str
    source: str
    tool_version: str | None
    origin: str | None
    digest: int
    device_id: int
    machine_id: int
    model_id: int
    pool_id: int
    cohort_id: int
    measured_at: datetime | None
    vendor: str | None
    model: str
    identifies: str
    device_name: str | None
    device_type: str
    driver_stack: str
    driver_version: str | None
    version_order: str | None
    llvm_version: str | None
    kernel_version: str | None
    os: str | None
    arch: str | None
    on_battery: bool | None
    drifting: bool
    set_aside: str | None


class Figures(NamedTuple):
    """A report's rows of `results`, by metric."""

    statuses: dict[str, str]
    # Failures and curves have none.
    values: dict[str, float]
    noisy: set[str]
    # The reasons.
    implausible: dict[str, str]

    def columns(self) -> tuple[Iterable[Any], ...]:
        """Metric, status, value, noisy and implausible."""
        metrics = self.statuses
        return (
            metrics,
            metrics.values(),
            map(self.values.get, metrics),
            map(self.noisy.__contains__, metrics),
            map(self.implausible.get, metrics),
        )


class Entry(NamedTuple):
    report_id: UUID
    facts: Facts
    figures: Figures
    description: str
    body: bytes


def machine_of(key: str) -> str:
    """The public name of a secret key. Keys are random, so a plain hash cannot be reversed."""
    if len(key) < MIN_KEY_LENGTH:
        raise Unauthorised(f"The key must be a secret of {MIN_KEY_LENGTH} characters or more.")
    return sha256(key.encode()).hexdigest()[:32]


def uploaded(report: Report, machine: str) -> Stored:
    version = str(report.suite_version)
    return Stored(source=CHECKED_SOURCE, tool_version=version, machine=machine, record=report)


def prepare(stored: Stored, rules: Rules) -> Entry:
    record, host = stored.record, stored.record.host
    who = identify(record.device, host, rules)
    description = record.device.model_dump_json(exclude_none=True)
    body = record.model_dump_json(exclude_none=True, exclude={"report_id", "device"}).encode()
    pool = (who.vendor, who.model, who.driver_stack, stored.source, stored.tool_version)
    facts = Facts(
        machine=stored.machine,
        source=stored.source,
        tool_version=stored.tool_version,
        origin=stored.origin,
        digest=_number(body),
        device_id=_number(description.encode()),
        machine_id=_number(stored.machine.encode()),
        model_id=_key(who.vendor, who.model),
        pool_id=_key(*pool),
        cohort_id=_key(*pool, who.driver_version),
        measured_at=record.measured_at and record.measured_at.replace(tzinfo=None),
        vendor=who.vendor,
        model=who.model,
        identifies=who.identifies,
        device_name=record.device.name,
        device_type=who.device_type,
        driver_stack=who.driver_stack,
        driver_version=who.driver_version,
        version_order=who.version_order,
        llvm_version=who.llvm_version,
        kernel_version=who.kernel_version,
        os=who.os,
        arch=host.arch,
        on_battery=host.on_battery,
        drifting=record.drifting,
        set_aside=_set_aside(stored),
    )
    figures = _figures(record, who)
    return Entry(record.report_id, facts, figures, description, zlib.compress(body, 1))


def restore(report_id: UUID, body: bytes, description: str) -> Record:
    fields = from_json(zlib.decompress(body))
    return Record.model_validate(
        fields | {"report_id": report_id, "device": from_json(description)}
    )


def _figures(record: Record, who: Identity) -> Figures:
    statuses: dict[str, str] = {}
    values, noisy = {}, set()
    for result in record.results:
        name = result.metric
        if name in METRICS:
            statuses[name] = result.status
            value, is_noisy = result.read()
            if value is not None:
                values[name] = value
            if is_noisy:
                noisy.add(name)
    values = with_overall(values)
    if OVERALL in values:
        statuses[OVERALL] = "ok"
    return Figures(statuses, values, noisy, implausible(record, who, values))


def _set_aside(stored: Stored) -> str | None:
    if stored.source == CHECKED_SOURCE and (stored.record.suite_version or 0) > SUITE_VERSION:
        return "unknown_suite"
    environment = stored.record.host.environment
    if environment and any(environment.get(name) for name in IDENTITY_OVERRIDES):
        return "identity_override"
    return None


def _number(data: bytes) -> int:
    """Keys are hashes of what they name, so an upload needs no look-up to find them."""
    return int.from_bytes(sha256(data).digest()[:8], signed=True)


@lru_cache(maxsize=16384)
def _key(*parts: str | None) -> int:
    return _number(json.dumps(parts).encode())

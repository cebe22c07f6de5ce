"""The steps from a device's raw strings to its identity. The knowledge is in the rules."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, cast
from unicodedata import normalize

from clbench_aggregator.identity.rules import DEVICE_FIELDS, HOST_FIELDS, Facts, Rules, load_rules
from clbench_aggregator.identity.versions import version_order
from clbench_schemas.report import Device, DeviceType, Host
from clbench_schemas.text import printable

Identifies = Literal["product", "family", "unknown"]

UNKNOWN_STACK = "unknown"
UNNAMED = "Unnamed device"
# Rusticl answers 9999 where it does not know; the largest real chips have about a thousand.
MAX_CREDIBLE_UNITS = 4096

# What a row of an export says, when it is imported without the strings that it came from.
EXPORTED_FIELDS = ("exported_model", "exported_stack")
_FIELDS = (*DEVICE_FIELDS, *EXPORTED_FIELDS, *HOST_FIELDS)

_PRODUCT_ID = re.compile(r" ?\[0x([0-9a-f]{4})\]", re.IGNORECASE)
_COUNT = re.compile(r" \((\d{1,4}) (?:thread|unit)s?\)$")


@dataclass(frozen=True)
class Identity:
    vendor: str | None
    model: str
    identifies: Identifies
    device_type: DeviceType
    driver_stack: str
    driver_version: str | None
    # Sorts in true version order within one stack and system; None when the version says nothing.
    version_order: str | None
    llvm_version: str | None
    kernel_version: str | None
    os: str | None
    drm_version: str | None = None


def identify(device: Device, host: Host, rules: Rules | None = None) -> Identity:
    """Derive the identity, by the built-in rules unless given those from `load_rules`."""
    extra = device.model_extra or {}
    strings = (
        *(getattr(device, field) for field in DEVICE_FIELDS),
        *(str(extra.get(field) or "") for field in EXPORTED_FIELDS),
        *(getattr(host, field) for field in HOST_FIELDS),
    )
    return _identify(strings, device.compute_units, device.product_id, rules or load_rules())


@lru_cache(maxsize=16384)
def _identify(
    strings: tuple[str | None, ...], units: int | None, product_id: int | None, rules: Rules
) -> Identity:
    facts = {
        field: " ".join(printable(normalize("NFC", text or "")).split())
        for field, text in zip(_FIELDS, strings, strict=True)
    }
    facts["os"] = (rules.first("os", facts) or facts["os"]).lower()
    facts["maker"] = rules.first("maker", facts) or ""
    facts["device_type"] = rules.first("device_type", facts) or facts["type"] or "gpu"
    facts["driver_stack"] = (
        facts["exported_stack"] or rules.first("driver_stack", facts) or UNKNOWN_STACK
    )
    model, identifies = _model(facts, units, product_id, rules)
    version = facts["driver_version"] = (
        rules.first("driver_version", facts) or facts["driver_version"]
    )
    is_useless = rules.first("useless_version", facts) is not None
    return Identity(
        vendor=facts["maker"] or facts["vendor"] or None,
        model=model,
        identifies=identifies,
        device_type=cast(DeviceType, facts["device_type"]),
        driver_stack=facts["driver_stack"],
        driver_version=version or None,
        version_order=None if is_useless else version_order(version),
        llvm_version=rules.first("llvm_version", facts),
        kernel_version=rules.first("kernel_version", facts),
        os=facts["os"] or None,
        drm_version=rules.first("drm_version", facts),
    )


def _model(
    facts: Facts, units: int | None, product_id: int | None, rules: Rules
) -> tuple[str, Identifies]:
    if exported := facts["exported_model"]:
        model = rules.look_up("alias", exported) or exported
        return model, _plainly(_judge(_COUNT.sub("", model), facts, rules))
    raw = rules.first("name", facts) or facts["name"]
    if in_name := _PRODUCT_ID.search(raw):
        product_id = int(in_name[1], 16)
    name = rules.rewrite(_PRODUCT_ID.sub("", raw), facts) or raw or UNNAMED
    name = rules.look_up("alias", name) or name
    if product_id and _judge(name, facts, rules) != "product":
        known = rules.look_up("product_id", f"{facts['maker']} {product_id:#06x}")
        is_kept = in_name or rules.first("keeps_product_id", facts) is not None
        name = known or (f"{name} [{product_id:#06x}]" if is_kept else name)
    verdict = _judge(name, facts, rules)

    model = name
    if units and units <= MAX_CREDIBLE_UNITS:
        if facts["device_type"] == "cpu":
            model = _counted(name, units, "thread")
        elif verdict in ("family", "placeholder"):
            per_reported = rules.first("units_per_reported", facts) or "1"
            model = _counted(name, units * int(per_reported), "unit")
    if model != name and (alias := rules.look_up("alias", model)):
        model, verdict = alias, _judge(alias, facts, rules)
    return model, _plainly(verdict)


def _plainly(verdict: str) -> Identifies:
    return cast(Identifies, "unknown" if verdict == "placeholder" else verdict)


def _judge(name: str, facts: Facts, rules: Rules) -> str:
    return rules.first("identifies", {**facts, "model": name}) or "unknown"


def _counted(name: str, count: int, noun: str) -> str:
    return f"{name} ({count} {noun}{'' if count == 1 else 's'})"

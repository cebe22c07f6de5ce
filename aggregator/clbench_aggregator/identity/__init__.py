"""Which device and driver a record is from, derived from the strings the driver gave."""

from clbench_aggregator.identity.derive import Identity, identify
from clbench_aggregator.identity.rules import Rules, RulesError, load_rules

__all__ = ["Identity", "Rules", "RulesError", "identify", "load_rules"]

"""Identity rules as data: the built-in TOML files, with an operator's rules ahead of them."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files
from typing import Any, get_args

from clbench_schemas.report import DeviceType

# What a rule may test: strings as the driver gave them, then what earlier steps derived.
DEVICE_FIELDS = (
    "name",
    "vendor",
    "type",
    "platform",
    "platform_version",
    "device_version",
    "driver_version",
    "opencl_c_version",
    "board_name",
)
HOST_FIELDS = ("os", "os_version")
DERIVED_FIELDS = ("maker", "device_type", "driver_stack", "model")

# Each list of rules, with the only answers it may give where those are limited.
LISTS: dict[str, tuple[str, ...]] = {
    "os": (),
    "maker": (),
    "device_type": get_args(DeviceType),
    "driver_stack": (),
    "driver_version": (),
    "useless_version": (),
    "llvm_version": (),
    "drm_version": (),
    "kernel_version": (),
    "name": (),
    "rewrite": (),
    "identifies": ("product", "family", "placeholder", "unknown"),
    "keeps_product_id": (),
    "units_per_reported": ("1", "2"),
}
TABLES = ("alias", "product_id")
BUILT_IN = ("drivers.toml", "devices.toml", "names.toml")

Facts = Mapping[str, str]


class RulesError(ValueError):
    """A rules file that cannot be used; the message says where and why."""


@dataclass(frozen=True)
class Rule:
    tests: tuple[tuple[str, re.Pattern[str]], ...]
    # The answer, in which \1 is a group of the last test.
    then: str
    title_case: bool

    def match(self, facts: Facts) -> re.Match[str] | None:
        """The last test's match, if every test finds one."""
        found = None
        for field, pattern in self.tests:
            if not (found := pattern.search(facts.get(field, ""))):
                break
        return found

    def answer(self, found: re.Match[str]) -> str:
        text = found.expand(self.then)
        return text.capitalize() if self.title_case else text


# Compared and hashed as an object, so that it is a cheap cache key.
@dataclass(frozen=True, eq=False)
class Rules:
    lists: dict[str, list[Rule]]
    # Keys are case-folded.
    tables: dict[str, dict[str, str]]

    def first(self, step: str, facts: Facts) -> str | None:
        """The answer of the first rule that applies."""
        for rule in self.lists[step]:
            if found := rule.match(facts):
                return rule.answer(found)
        return None

    def rewrite(self, name: str, facts: Facts) -> str:
        """Pass a name through every rewrite rule in turn."""
        state = {**facts, "model": " ".join(name.split())}
        for rule in self.lists["rewrite"]:
            if rule.match(state):
                state["model"] = " ".join(
                    rule.tests[-1][1].sub(rule.answer, state["model"]).split()
                )
        return state["model"]

    def look_up(self, table: str, key: str) -> str | None:
        return self.tables[table].get(key.casefold())


@lru_cache(maxsize=8)
def load_rules(extra: str = "") -> Rules:
    """The built-in rules, overridden by `extra`, the text of an operator's TOML file."""
    rules = Rules({step: [] for step in LISTS}, {table: {} for table in TABLES})
    folder = files(__package__)
    for text in (extra, *(folder.joinpath(name).read_text("utf-8") for name in BUILT_IN)):
        try:
            document = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise RulesError(f"the identity rules are not valid TOML: {error}") from None
        for section, content in document.items():
            _add_section(rules, section, content)
    return rules


def _add_section(rules: Rules, section: str, content: object) -> None:
    if section in LISTS and isinstance(content, list):
        for number, entry in enumerate(content, 1):
            try:
                rules.lists[section].append(_compile(section, entry))
            except (RulesError, re.error, IndexError) as error:
                raise RulesError(f"identity rule {number} of {section}: {error}") from None
    elif section in TABLES and isinstance(content, dict):
        for key, value in content.items():
            if not isinstance(value, str) or not value.strip():
                raise RulesError(f"{section} {key!r} must be given a model name in quotes")
            rules.tables[section].setdefault(key.casefold(), value)
    else:
        raise RulesError(
            f"{section!r} is not a list of rules ({', '.join(LISTS)}) "
            f"or a table ({', '.join(TABLES)})"
        )


def _compile(section: str, entry: Any) -> Rule:
    if not isinstance(entry, dict) or not isinstance(then := entry.get("then"), str):
        raise RulesError('it needs an answer, such as then = "..."')
    if LISTS[section] and then not in LISTS[section]:
        raise RulesError(f"then must be one of {', '.join(LISTS[section])}")
    fields = (*DEVICE_FIELDS, *HOST_FIELDS, *DERIVED_FIELDS)
    tests = []
    for field, pattern in entry.items():
        if field in fields and isinstance(pattern, str):
            tests.append((field, re.compile(pattern, re.IGNORECASE)))
        elif field not in ("then", "title_case"):
            raise RulesError(f"{field!r} is not a pattern for one of {', '.join(fields)}")
    if not tests or (section == "rewrite" and tests[-1][0] != "model"):
        raise RulesError("it needs a pattern to test; in a rewrite the last must be model")
    # Substituting checks the answer's group numbers now rather than during an upload.
    tests[-1][1].sub(then, "")
    return Rule(tuple(tests), then, bool(entry.get("title_case")))

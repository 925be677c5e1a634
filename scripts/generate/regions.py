"""The lines of each generated region. A function here fills the region that bears its name."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from tables import DEFAULT_PRESET, Field, Setting, Tables

Lines = Iterator[str]


class Kind(NamedTuple):
    """How a kind of setting is spelled. In the first four, @ stands for the key and $ for the default."""

    members: str
    defaults: str
    writer: str  # in capture.c
    converter: str  # in params.py
    empty: str = ""  # the default in the docs, if it is no number


WHOLE = Kind("int64_t @;", "$", 'whole_setting(out, "@", params->@, usual.@);', "integer")
KINDS = {
    "REAL": Kind("double @;", "$", 'real_setting(out, "@", params->@, usual.@);', "json_number"),
    "WHOLE": WHOLE,
    "WINDOW": WHOLE,
    "IDS": Kind("dc_ids @;", "{NULL, 0}", 'ids_setting(out, "@", params->@);', "token_ids", "`[]`"),
    "WORDS": Kind("dc_words @;", "{NULL, 0}", 'words_setting(out, "@", params->@);', "_words", "`[]`"),
    "NAMES": Kind("dc_names @;", "{NULL, 0}", 'names_setting(out, "@", params->@);', "_names", "`[]`"),
    "BIAS": Kind(
        "const dc_bias *@;\nsize_t @_count;", "NULL, 0", "bias_setting(out, params);", "_bias", "`{}`"
    ),
    "SEED": Kind("bool has_@;\nuint64_t @;", "false, 0", "seed_setting(out, params);", "integer", "none"),
}


def spelled(template: str, setting: Setting) -> str:
    return template.replace("@", setting.key).replace("$", str(setting.usual))


def plain(value: Any) -> str:
    """A field's value as capture.c's overrides spell it."""
    if isinstance(value, list):
        return ",".join(value)
    return value if isinstance(value, str) else json.dumps(value)


# ---- C ----


def params_members(tables: Tables) -> Lines:
    for setting in tables.settings:
        yield from spelled(KINDS[setting.kind].members, setting).splitlines()


def params_defaults(tables: Tables) -> Lines:
    for setting in tables.settings:
        yield f"{spelled(KINDS[setting.kind].defaults, setting) + ',':<18}/* {setting.key} */"


def params_writers(tables: Tables) -> Lines:
    added = {setting.key for setting in tables.settings if setting.added}
    for setting in tables.settings:
        call = spelled(KINDS[setting.kind].writer, setting)
        if setting.added and setting.usual != 0:  # zero stands for the default, as settings.def says
            needed = f"params->{setting.needs}"
            in_use = f" || ({needed} != 0 && {needed} != usual.{setting.needs})"
            yield f"if (params->{setting.key} != 0{in_use if setting.needs in added else ''})"
            call = f"    {call}"
        yield call


def dialect_enums(tables: Tables) -> Lines:
    counted = {field.type for field in tables.fields if field.kind in ("SET", "SEQUENCE")}
    for name, words in tables.enums.items():
        constants = [*words, f"{name.upper()}_COUNT"] if name in counted else words
        yield f"typedef enum {name} {{ {', '.join(constants)} }} {name};"


def dialect_members(tables: Tables) -> Lines:
    for field in tables.fields:
        if field.kind == "SET":
            yield f"unsigned {field.key}; /* a set: bit (1u << {field.type}) for each form allowed */"
        elif field.kind == "SEQUENCE":
            yield f"{field.type} {field.key}[{field.type.upper()}_COUNT];"
        else:
            yield f"{field.type} {field.key};"


def capture_fields(tables: Tables) -> Lines:
    wordless = {"FLAG": "true,false", "NUMBER": "a number such as 2 or 2.5"}
    for field in tables.fields:
        choices = wordless.get(field.kind) or plain(tables.words(field))
        usual = "NULL" if field.added else f'"{plain(tables.presets[DEFAULT_PRESET][field.key])}"'
        yield f'{{"{field.key}", {field.kind}, "{choices}", {usual}}},'


def capture_presets(tables: Tables) -> Lines:
    added = {field.key for field in tables.fields if field.added}
    for name in tables.presets:
        changes = {key: value for key, value in tables.changes(name).items() if key not in added}
        labels = ", ".join(f'{{"{key}","{plain(value)}"}}' for key, value in changes.items())
        row = f'{{"{name}", {plain(tables.needs_base(name))}, {{{labels or "{NULL,NULL}"}}}}},'
        yield from textwrap.wrap(row, 105, subsequent_indent="    ", break_on_hyphens=False)


# ---- Python ----


def literal(value: Any) -> str:
    return str(value) if isinstance(value, bool) else json.dumps(value)


def entries(mapping: dict[str, Any], indent: str = "    ") -> Lines:
    return (f'{indent}"{key}": {literal(value)},' for key, value in mapping.items())


def python_converters(tables: Tables) -> Lines:
    return (f'"{setting.key}": {KINDS[setting.kind].converter},' for setting in tables.settings)


def python_added_settings(tables: Tables) -> Lines:
    numbers = {"DC_UNLIMITED": -1}
    for setting in tables.settings:
        if setting.added:
            usual = [] if KINDS[setting.kind].empty == "`[]`" else numbers.get(setting.usual, setting.usual)
            yield f'_ADDED_DEFAULTS["{setting.key}"] = {literal(usual)}'


def python_dialects(tables: Tables) -> Lines:
    usual = tables.presets[DEFAULT_PRESET]
    added = [field.key for field in tables.fields if field.added]
    yield "_VLLM: dict[str, Any] = {"
    yield from entries(usual)
    yield "}"
    yield "# The fields that came after the first release."
    yield "_ADDED = ["
    yield from (f'    "{key}",' for key in added)
    yield "]"
    yield "# The fields that hold words."
    yield "_WORDS = {"
    yield from entries({field.key: tables.words(field) for field in tables.fields if tables.words(field)})
    yield "}"
    yield "# How each preset differs from vllm."
    yield "PRESETS: dict[str, dict[str, Any]] = {"
    for name in tables.presets:
        if changes := tables.changes(name):
            yield from (f'    "{name}": {{', *entries(changes, " " * 8), "    },")
        else:
            yield f'    "{name}": {{}},'
    yield "}"


# ---- Markdown ----


def table(head: list[str], body: list[list[str]]) -> Lines:
    yield f"| {' | '.join(head)} |"
    yield "|---" * len(head) + "|"
    yield from (f"| {' | '.join(row)} |" for row in body)


def settings_table(tables: Tables) -> Lines:
    named = {"DC_UNLIMITED": "-1", "DC_SHARED_WINDOW": "`penalty_window`"}

    def row(setting: Setting) -> list[str]:
        usual = KINDS[setting.kind].empty or named.get(setting.usual, str(setting.usual))
        return [f"`{setting.key}`", usual, tables.rules[setting.range], setting.meaning]

    return table(["Key", "Default", "Range", "Meaning"], [row(setting) for setting in tables.settings])


def fields_table(tables: Tables) -> Lines:
    def row(field: Field) -> list[str]:
        words = ", ".join(f"`{word}`" for word in tables.words(field))
        values = {
            "SET": f"a list of {words}",
            "SEQUENCE": f"{words}, once each",
            "FLAG": "`true`, `false`",
            "NUMBER": "a number from 0",
        }.get(field.kind, words)
        usual = plain(tables.presets[DEFAULT_PRESET][field.key]).replace(",", ", ")
        return [f"`{field.key}`", values, usual, field.meaning]

    return table(["Field", "Values", f"In `{DEFAULT_PRESET}`", "Meaning"], [row(f) for f in tables.fields])


def presets_table(tables: Tables) -> Lines:
    columns = ["repetition_reads", "counts_read", "division", "grouping", "sampler_order"]

    def row(name: str) -> list[str]:
        cells = [plain(tables.presets[name][key]).replace(",", ", ") for key in columns]
        others = [f"`{key}`: {plain(v)}" for key, v in tables.changes(name).items() if key not in columns]
        return [f"`{name}`", *cells, "; ".join(others)]

    head = ["Preset", *(f"`{key}`" for key in columns), f"Other changes from `{DEFAULT_PRESET}`"]
    return table(head, [row(name) for name in tables.presets])


PYTHON = "runners/adapters/python/decodecheck"
REGIONS: dict[str, list[Callable[[Tables], Lines]]] = {
    "include/decodecheck/capture.h": [params_members, params_defaults],
    "include/decodecheck/dialect.h": [dialect_enums, dialect_members],
    "fixtures/capture.c": [capture_fields, capture_presets, params_writers],
    f"{PYTHON}/params.py": [python_converters, python_added_settings],
    f"{PYTHON}/dialects.py": [python_dialects],
    "docs/trace-format.md": [settings_table],
    "docs/dialects.md": [presets_table, fields_table],
}

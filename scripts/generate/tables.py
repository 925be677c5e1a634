"""Reads the tables in reference/. The C preprocessor expands them into rows that parse as Python calls."""

from __future__ import annotations

import ast
import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DEFAULT_PRESET = "vllm"
LAST_RELEASED_SETTING = "max_tokens"
LAST_RELEASED_FIELD = "division_ulps"


@dataclass
class Setting:
    key: str
    kind: str
    usual: Any
    range: str
    needs: str
    meaning: str
    added: bool


@dataclass
class Field:
    key: str
    kind: str
    type: str
    search: str
    meaning: str
    added: bool


@dataclass
class Tables:
    settings: list[Setting]
    rules: dict[str, str]  # each range in words
    enums: dict[str, dict[str, str]]  # each type's constants and their words
    fields: list[Field]
    presets: dict[str, dict[str, Any]]  # every field, as in JSON

    def words(self, field: Field) -> list[str]:
        return list(self.enums.get(field.type, {}).values())

    def changes(self, preset: str) -> dict[str, Any]:
        """The fields in which a preset differs from the default one."""
        usual = self.presets[DEFAULT_PRESET]
        return {key: value for key, value in self.presets[preset].items() if value != usual[key]}

    def needs_base(self, preset: str) -> bool:
        """Whether the preset sets a field that came after the first release."""
        return any(field.added and field.key in self.changes(preset) for field in self.fields)


def value_of(node: ast.expr) -> Any:
    """A name as its text; a call, a set of forms or a braced list as a list."""
    match node:
        case ast.Name(id=name):
            return {"true": True, "false": False}.get(name, name)
        case ast.Call(args=items) | ast.Set(elts=items):
            return [value_of(item) for item in items]
        case ast.BinOp(op=ast.LShift(), right=form):
            return [value_of(form)]
        case ast.BinOp(op=ast.BitOr(), left=left, right=right):
            return value_of(left) + value_of(right)
    return ast.literal_eval(node)


def rows(path: Path, *macros: str) -> list[tuple[list[Any], dict[str | None, Any]]]:
    """The arguments and the designated members of each row, as `macros` pass them to row()."""
    compiler = shlex.split(os.environ.get("CC", "cc"))
    command = [*compiler, "-E", "-P", "-x", "c", *(f"-D{macro}" for macro in macros), str(path)]
    text = subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout
    text = re.sub(r"(?<=,)\s*\.(?=\w+ =)", " ", text).replace("1u <<", "1 <<")
    table = ast.parse(f"[{text}]", filename=path, mode="eval").body
    assert isinstance(table, ast.List)
    return [
        (value_of(row), {member.arg: value_of(member.value) for member in row.keywords})
        for row in table.elts
        if isinstance(row, ast.Call)
    ]


def whole(macro: str) -> str:
    return f"{macro}(...)=row(__VA_ARGS__),"


def marked(table: list[tuple[list[Any], Any]], last_released: str) -> list[list[Any]]:
    """Each row's arguments, and whether it stands behind the first release's last one."""
    last = [row[0] for row, _ in table].index(last_released)
    return [[*row, index > last] for index, (row, _) in enumerate(table)]


def json_value(field: Field, words: dict[str, str], value: Any) -> Any:
    """A preset's member as in JSON. None is a member left out, which C makes zero."""
    match field.kind:
        case "CHOICE":
            return words[value or next(iter(words))]
        case "SET":
            return [word for constant, word in words.items() if constant in value]
        case "SEQUENCE":
            return [words[constant] for constant in value]
        case "FLAG":
            return bool(value)
    return value or 0


def read_tables(folder: Path) -> Tables:
    settings_def, fields_def = folder / "settings.def", folder / "dialect_fields.def"
    settings = rows(settings_def, whole("DC_SETTING"), "DC_STAGE(stage,...)=row(__VA_ARGS__),")
    ranges = rows(settings_def, "DC_RANGE(name,least,most,rule)=row(name,rule),")
    enums = {row[0]: dict(row[1:]) for row, _ in rows(fields_def, whole("DC_ENUM"))}
    fields = [Field(*row) for row in marked(rows(fields_def, whole("DC_FIELD")), LAST_RELEASED_FIELD)]
    presets = {
        row[0]: {f.key: json_value(f, enums.get(f.type, {}), members.get(f.key)) for f in fields}
        for row, members in rows(folder / "presets.def", whole("DC_PRESET"))
    }
    return Tables(
        settings=[Setting(*row) for row in marked(settings, LAST_RELEASED_SETTING)],
        rules={row[0]: row[1] for row, _ in ranges},
        enums=enums,
        fields=fields,
        presets=presets,
    )

"""Holds today's headers and shared library to each release's. docs/compatibility.md states the promise."""

import json
import os
import re
import sys
from dataclasses import replace
from pathlib import Path

from releases import edited, main, must, run

# Counts that rise as their enum is appended to, and the arrays that they size.
MAY_RISE = {"DC_CHECK_COUNT", "DC_DIVISION_COUNT", "DC_GROUPING_COUNT"}
MAY_LENGTHEN = {"findings_by_check"}


def children(node, kind):
    return [child for child in node.get("inner", []) if child["kind"] == kind]


def type_of(node):
    """Without what varies for one type: where an unnamed struct stands, and how clang spells bool."""
    text = re.sub(r"\((unnamed|anonymous)[^)]*\)", "(unnamed)", node["type"]["qualType"])
    text = text.replace("_Bool", "bool")
    return re.sub(r"\[\d+\]", "[]", text) if node["name"] in MAY_LENGTHEN else text


def members(record, name):
    """Each member by its place, so that only one behind all the others is an addition."""
    unnamed, index = None, 0
    for node in record.get("inner", []):
        if node["kind"] == "RecordDecl":
            unnamed = node
        elif node["kind"] == "FieldDecl":
            node.setdefault("name", "")
            yield f"member {index} of {name}", f"{type_of(node)} {node['name']}"
            if "(unnamed)" in type_of(node):
                yield from members(unnamed, f"{name}.{node['name']}")
            index += 1


def constant_in(node):
    return node["value"] if node["kind"] == "ConstantExpr" else constant_in(node["inner"][0])


def enumerators(enum):
    value = -1
    for node in children(enum, "EnumConstantDecl"):
        given = children(node, "ConstantExpr") + children(node, "ImplicitCastExpr")
        value = int(constant_in(given[0])) if given else value + 1
        yield node["name"], value


def declarations(header):
    """All that a program gets by including this header."""
    found = {}
    tree = json.loads(must("clang", "-x", "c", "-fsyntax-only", "-Xclang", "-ast-dump=json", header))
    for node in tree["inner"]:
        name = node.get("name", "")
        if node["kind"] == "EnumDecl":
            found.update(item for item in enumerators(node) if item[0].startswith("DC_"))
        elif name.startswith("dc_") and node["kind"] == "RecordDecl":
            found.update(members(node, name))
        elif name.startswith("dc_") and "type" in node:
            found[name] = type_of(node)
    macros = dict(re.findall(r"^#define (DC_\w+) (.*)", must("clang", "-x", "c", "-dM", "-E", header), re.M))
    macros.pop("DC_VERSION", None)
    return found | macros


def source(old, new):
    for header in sorted(old.include.glob("decodecheck/*.h")):
        today = new.include / "decodecheck" / header.name
        if not today.exists():
            yield f"{header.name} is gone"
            continue
        after = declarations(today)
        for name, was in declarations(header).items():
            now = after.get(name, "gone")
            risen = name in MAY_RISE and isinstance(now, int) and now > was
            if now != was and not risen:
                yield f"{header.name}: {name} was {was}, and is {now}"


def soname(old, new):
    named = re.search(r"soname: \[.*\.so\.(\d+)\]", must("readelf", "-d", new.library))
    if not named or int(named[1]) != new.abi or new.abi < old.abi:
        yield f"the soname must end in ABI_VERSION, which cannot fall below {old.abi}"
    headers = ["--headers-dir1", old.include, "--headers-dir2", new.include, "--drop-private-types"]
    done = run(
        "abidiff",
        "--fail-no-debug-info",
        "--no-added-syms",
        "--ignore-soname",
        *headers,
        old.library,
        new.library,
    )
    # Bits 0 and 1 of abidiff's status are its own errors, and the next two are changes.
    if done.returncode & 3:
        yield f"abidiff failed; it needs a build with -g:\n{done.stdout}{done.stderr}"
    elif done.returncode and new.abi <= old.abi:
        yield f"the ABI changed, so raise ABI_VERSION in mk/parts/install.mk above {old.abi}:\n{done.stdout}"


def library_of(build, abi):
    """One file of the library, which is enough to compare the types that its functions take."""
    library = Path(f"lib{len(list(Path().glob('*.so')))}.so").resolve()
    flags = ["-g", "-shared", "-fPIC", f"-Wl,-soname,libdecodecheck.so.{abi}", f"-I{build.include}"]
    must("cc", *flags, build.source / "fixtures/capture.c", "-o", library)
    return replace(build, library=library, abi=abi)


def next_release(_, new):
    """Were today's source released, a struct could grow only together with the soname."""
    released = library_of(new, new.abi)
    grown = edited(new, "include", "capture.h", "} dc_params;", "    double added;\n} dc_params;")
    yield from soname(released, library_of(new, new.abi))
    yield from soname(released, library_of(grown, new.abi + 1))
    yield from source(released, grown)
    if not any("raise ABI_VERSION" in problem for problem in soname(released, library_of(grown, new.abi))):
        yield "dc_params grew under the same soname, unseen"


def header(file, before, after):
    return lambda build: edited(build, "include", file, before, after)


PARTS = {
    source: [
        (header("capture.h", "top_p;\n    double min_p;", "min_p;\n    double top_p;"), "of dc_params"),
        (header("capture.h", "int32_t anchor;", "int64_t anchor;"), "of dc_step"),
        (header("check.h", "    DC_CHECK_PICK,", "    DC_CHECK_ADDED, DC_CHECK_PICK,"), "DC_CHECK_PICK was"),
        (header("dialect.h", "DC_STAGE_COUNT }", "DC_ADDED, DC_STAGE_COUNT }"), "DC_STAGE_COUNT was"),
        (header("check.h", "dc_cause_name(size_t", "dc_cause_name(int"), "dc_cause_name was"),
        (header("capture.h", "DC_UNLIMITED (-1)", "DC_UNLIMITED (-3)"), "DC_UNLIMITED was"),
    ],
    soname: [(lambda build: library_of(build, 0), "ABI_VERSION")],
    next_release: [],
}

if __name__ == "__main__":
    # ccache takes the syntax trees of different headers for one result.
    os.environ["CCACHE_DISABLE"] = "1"
    sys.exit(main(__doc__, PARTS))

"""Holds the project to its shape: layers are used one way, no files call each other in a circle, and no type
name is defined twice. Prints each breach, and exits with 1 if there is one.

Usage, from the project's root: structure.py OBJECT_FOLDER OBJECT...
"""

import os
import re
import subprocess
import sys
from collections import defaultdict, deque
from pathlib import Path

# What each folder may use, and through that, whatever those may use.
MAY_USE = {
    "support": [],
    "reference": ["support"],
    "fixtures": ["reference"],
    "oracle": ["fixtures"],
    "mutants": ["reference"],
    "reports": ["oracle", "mutants"],
    "runners": ["reports"],
}
# The layer of each public header. capture.h stands alone and holds the basic types, so all may include it;
# calls into fixtures/capture.c are held to the layers all the same.
PUBLIC = {
    "error.h": "support",
    "capture.h": "support",
    "dialect.h": "reference",
    "seam.h": "reference",
    "shim.h": "mutants",
    "trace.h": "fixtures",
    "check.h": "oracle",
    "decodecheck.h": "runners",
    "llama_tap.h": "runners",
}
# Users copy capture.h alone, so it repeats dc_error behind a guard.
REPEATED = {("dc_error", "include/decodecheck/capture.h")}
# Small projects for the mutation runner to work on.
NOT_OURS = "mutants/cases/"

COMMENT_OR_LITERAL = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.DOTALL)


def read_sources(root):
    paths = (path for folder in [*MAY_USE, "include"] for path in sorted((root / folder).rglob("*")))
    names = (path.relative_to(root).as_posix() for path in paths if path.suffix in (".c", ".h", ".def"))
    return {name: (root / name).read_text("utf-8") for name in names if not name.startswith(NOT_OURS)}


def layer_of(path):
    folder = path.split("/")[0]
    return PUBLIC.get(Path(path).name) if folder == "include" else folder


def may_use(user, used):
    return user == used or any(may_use(lower, used) for lower in MAY_USE.get(user, []))


def includes(root, path, text):
    """The project's files that `path` includes, found as the compiler finds them."""
    for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', text, re.MULTILINE):
        places = (os.path.normpath(Path(folder, name)) for folder in (Path(path).parent, ".", "include"))
        yield from [place for place in places if (root / place).is_file()][:1]


def upward_includes(root, sources):
    for path, text in sources.items():
        if not layer_of(path):
            yield f"{path} has no layer; give it one in PUBLIC"
            continue
        for header in includes(root, path, text):
            if not may_use(layer_of(path), layer_of(header)):
                yield f"{path} includes {header}, which its layer may not use"


def read_calls(folder, objects):
    """{source: {source that it uses: a symbol that shows it}}. Data counts as a function does."""
    homes, needs = defaultdict(list), []
    listing = subprocess.run(["nm", "-APg", *objects], check=True, capture_output=True, text=True).stdout
    for name, symbol, kind in re.findall(r"^(.+\.o): (\S+) (\w)", listing, re.MULTILINE):
        source = Path(name).relative_to(folder).with_suffix(".c").as_posix()
        if kind == "U":
            needs.append((source, symbol))
        elif kind in "TDRBSC":
            homes[symbol].append(source)
    calls = defaultdict(dict)
    for source, symbol in needs:
        for home in homes[symbol]:
            calls[source].setdefault(home, symbol)
    return dict(calls)


def upward_calls(calls):
    for source, used in calls.items():
        for home, symbol in used.items():
            if not may_use(layer_of(source), layer_of(home)):
                yield f"{source} uses {symbol} of {home}, which its layer may not use"


def shortest_circle(calls, start):
    ways, seen = deque([[start]]), {start}
    while ways:
        way = ways.popleft()
        for home in calls.get(way[-1], {}):
            if home == start:
                return way
            if home not in seen:
                seen.add(home)
                ways.append([*way, home])
    return []


def circles(calls):
    found = {frozenset(way): way for start in sorted(calls) if (way := shortest_circle(calls, start))}
    for way in found.values():
        steps = (f"{a} -({calls[a][b]})-> " for a, b in zip(way, [*way[1:], way[0]], strict=True))
        yield f"a circle of calls: {''.join(steps)}{way[0]}"


def defined_types(text):
    """Tags with a body, and typedef names. `typedef struct x x;` only declares x."""
    text = re.sub(r"__attribute__\(\(.*\)\)", " ", COMMENT_OR_LITERAL.sub(" ", text))
    names = set(re.findall(r"\b(?:struct|union|enum)\s+(\w+)\s*\{", text))
    for typedef in re.finditer(r"\btypedef\b", text):
        rest = text[typedef.end() :]
        while "{" in rest.partition(";")[0] and (body := re.search(r"\{[^{}]*\}", rest)):
            rest = f"{rest[: body.start()]} @ {rest[body.end() :]}"
        declaration = rest.partition(";")[0]
        if not re.fullmatch(r"\s*(?:struct|union)\s+(\w+)\s+\1\s*", declaration):
            names.add(re.search(r"(\w+)\s*(?:$|\[|\)|\((?!\s*\*))", declaration)[1])
    return names


def types_defined_twice(sources):
    """Two C files may each keep a private type of one name, unless it has the project's prefix."""
    homes = defaultdict(list)
    for path, text in sources.items():
        for name in defined_types(text):
            if (name, path) not in REPEATED:
                homes[name].append(path)
    for name, paths in sorted(homes.items()):
        private = not name.startswith("dc_") and all(path.endswith(".c") for path in paths)
        if len(paths) > 1 and not private:
            yield f"the type {name} is defined in {' and '.join(paths)}"


def main(folder, *objects):
    root = Path()
    sources, calls = read_sources(root), read_calls(folder, objects)
    if not sources or not calls:
        sys.exit("structure: found no sources, or no calls between the objects")
    breaches = [
        *upward_includes(root, sources),
        *upward_calls(calls),
        *circles(calls),
        *types_defined_twice(sources),
    ]
    for breach in breaches:
        print(breach)
    print(f"structure: {len(sources)} files, {len(objects)} objects, {len(breaches)} breaches")
    return 1 if breaches else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

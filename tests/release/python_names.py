"""Prints the public names of the decodecheck package on PYTHONPATH, with their parameters, as JSON."""

import importlib
import inspect
import json

MODULES = ["decodecheck", "decodecheck.seam", "decodecheck.transformers", "decodecheck.mlx_lm"]


def parameters(value):
    """Each one's name, kind and default (None if it has none). None for what cannot be called."""
    try:
        found = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return None
    return [[p.name, p.kind.name, None if p.default is p.empty else repr(p.default)] for p in found]


def names(module):
    """Yields each name, its value, and whether it is public here rather than merely imported."""
    for name, value in vars(module).items():
        home = getattr(value, "__module__", None) or ""
        if name.startswith("_") or not home.startswith("decodecheck"):
            continue
        public = name in module.__all__ if hasattr(module, "__all__") else home == module.__name__
        yield name, value, public
        if inspect.isclass(value):
            fields = [field for base in value.__mro__ for field in inspect.get_annotations(base)]
            for member in {*dir(value), *fields}:
                if not member.startswith("_"):
                    yield f"{name}.{member}", getattr(value, member, None), public


if __name__ == "__main__":
    listing = {
        f"{module}.{name}": {"public": public, "parameters": parameters(value)}
        for module in MODULES
        for name, value, public in names(importlib.import_module(module))
    }
    print(json.dumps(listing))

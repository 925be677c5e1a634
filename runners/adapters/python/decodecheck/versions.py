"""Which releases of an engine an adapter has been run on."""

from __future__ import annotations

import re
import warnings
from dataclasses import dataclass
from importlib import metadata
from typing import Any

from .errors import CaptureError


@dataclass(frozen=True)
class Engine:
    name: str
    package: str  # as pip knows it
    run_on: tuple[str, ...]
    dialect: str

    @property
    def version(self) -> str:
        """The installed release, without a build's label such as +cu130."""
        try:
            return metadata.version(self.package).partition("+")[0]
        except metadata.PackageNotFoundError:
            return "of an unknown version"

    @property
    def release(self) -> tuple[int, ...]:
        """The first two numbers of the version, for comparing."""
        return tuple(int(number) for number in re.findall(r"\d+", self.version)[:2])

    @property
    def caution(self) -> str | None:
        """What to tell the user if the adapter has not been run on the installed release."""
        if self.version in self.run_on:
            return None
        return (
            f"this is {self.name} {self.version}, and the adapter has been run only on "
            f"{', '.join(self.run_on)}, so a failure may be the adapter's"
        )

    def warn_if_not_run(self) -> None:
        """For a `with` block: the warning points at the caller's line."""
        if self.caution:
            warnings.warn(f"decodecheck: {self.caution}", stacklevel=4)

    def with_caution(self, problem: str) -> str:
        return f"{problem} ({self.caution})" if self.caution else problem

    def require(self, owner: Any, *names: str) -> None:
        """CaptureError unless the engine's module, class or object has all that the hooks will use."""
        for name in names:
            if not hasattr(owner, name):
                where = getattr(owner, "__name__", type(owner).__name__)
                raise CaptureError(self.with_caution(f"{self.name} has no {where}.{name} to hook"))

"""Which releases of an engine an adapter has been run on."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import metadata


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
    def caution(self) -> str | None:
        """What to tell the user if the adapter has not been run on the installed release."""
        if self.version in self.run_on:
            return None
        return (
            f"this is {self.name} {self.version}, and the adapter has been run only on "
            f"{', '.join(self.run_on)}, so a failure may be the adapter's"
        )

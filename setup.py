"""Builds the C oracle into the wheel where it can be built. pyproject.toml has the rest.

DECODECHECK_BUNDLE=1 makes a failure to build it an error, and 0 gives a pure wheel, whose check() looks for
an installed command.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

BUNDLE = os.environ.get("DECODECHECK_BUNDLE", "")
LIBRARY = "libdecodecheck.dylib" if sys.platform == "darwin" else "libdecodecheck.so"


def build_oracle(bundle: Path) -> list[tuple[str, list[str]]]:
    """Fills the package's own folder, and returns the files that go under the environment's prefix too.

    The command on PATH is the program itself, not a Python script, so that it starts at once.
    """
    # Settings of a make that started pip, such as its BUILD, are not meant for this one.
    environment = {name: value for name, value in os.environ.items() if name not in ("MAKEFLAGS", "MFLAGS")}
    with tempfile.TemporaryDirectory() as build:
        flags = [f"-j{os.cpu_count() or 1}", f"BUILD={build}", f"CFLAGS={os.environ.get('CFLAGS', '-O2')}"]
        subprocess.run(["make", *flags, "wheel-files"], env=environment, check=True)
        files = [path for path in Path(build, "prefix").rglob("*") if path.is_file()]
        bundle.mkdir(parents=True)
        for file in (*files, Path(build, LIBRARY)):
            shutil.copy(file, bundle)
        return [
            (str(file.parent.relative_to(f"{build}/prefix")), [str(bundle / file.name)]) for file in files
        ]


class BuildWithOracle(build_py):
    def run(self) -> None:
        package = Path(self.build_lib, "decodecheck")
        shutil.rmtree(package, ignore_errors=True)  # an earlier build's oracle must not be shipped
        super().run()
        if BUNDLE == "0" or self.editable_mode:
            return
        try:
            self.distribution.data_files = build_oracle(package / "_native")
        except (OSError, subprocess.CalledProcessError) as error:
            message = f"the C oracle was not built; it needs make, a C compiler and cJSON ({error})"
            if BUNDLE == "1":
                raise SystemExit(message) from error
            self.warn(f"{message}. check() will look for an installed decodecheck.")


class Package(Distribution):
    def has_ext_modules(self) -> bool:
        return BUNDLE != "0"


class Wheel(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        """The oracle is tied to the platform, but to no version of Python."""
        return "py3", "none", super().get_tag()[2]


setup(
    distclass=Package,
    cmdclass={"build_py": BuildWithOracle, "bdist_wheel": Wheel},
    options={"build": {"build_base": "build/python-package"}},
)

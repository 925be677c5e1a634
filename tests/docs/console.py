"""Runs a page's console examples as a reader would. docs/testing.md says how to write one."""

import os
import re
import shutil
import subprocess
import tempfile
import textwrap
from pathlib import Path
from typing import NamedTuple

from pages import blocks

SOURCE = Path(__file__).resolve().parents[2]
FOLDERS_IN_REACH = ("examples", "fixtures", "include", "mutants/cases")
SKIP_REASONS = ("an engine", "a model", "a GPU", "Vulkan")
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
SHOW_STATUS = "echo $?"
SECONDS = 300


class Outcome(NamedTuple):
    kind: str  # passed, failed or skipped
    detail: str = ""


def matches(shown, printed):
    """`...` stands for any text within a line or, on a line of its own, for any number of lines."""
    pattern = ""
    for line in shown.splitlines():
        if line.strip() == "...":
            pattern += r"(?:.*\n)*"
        else:
            pattern += ".*".join(map(re.escape, line.rstrip().split("..."))) + r"\n"
    return re.fullmatch(pattern, "".join(line.rstrip() + "\n" for line in printed.splitlines())) is not None


class Terminal:
    """A stand-in for a built checkout, which keeps its folder and last exit code between commands."""

    def __init__(self, folder, program):
        for name in FOLDERS_IN_REACH:
            shutil.copytree(SOURCE / name, folder / name)
        (folder / "build").mkdir()
        (folder / "build" / "decodecheck").symlink_to(program)
        self.folder = folder
        self.status = 0
        # A reader's `make` is no child of ours.
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith(("MAKE", "MFLAGS"))}
        self.environment["PATH"] = f"{folder / 'build'}{os.pathsep}{os.environ['PATH']}"
        self.environment["OPENBLAS_NUM_THREADS"] = "1"

    def run(self, command):
        done = subprocess.run(
            ["bash", "-c", f"(exit {self.status}); {command}"],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=SECONDS,
        )
        self.status = done.returncode
        if self.status == 0 and re.fullmatch(r"cd \S+", command):
            self.folder /= command.removeprefix("cd ")
        return done.stdout


def indented(text):
    return textwrap.indent(text or "(nothing)\n", "    | ", lambda line: True)


def first_problem(block, terminal):
    if not block.text.startswith("$ "):
        return "a console example starts with `$ `"
    steps = COMMAND.findall(block.text)
    for index, (command, shown) in enumerate(steps):
        try:
            printed = terminal.run(command)
        except subprocess.TimeoutExpired:
            return f"`{command}` took more than {SECONDS} s"
        if not matches(shown, printed):
            return f"`{command}` should print\n{indented(shown)}  but prints\n{indented(printed)}"
        status_is_shown = index + 1 < len(steps) and steps[index + 1][0] == SHOW_STATUS
        if terminal.status != 0 and not status_is_shown:
            return f"`{command}` exits with {terminal.status}; if it should, show `$ {SHOW_STATUS}` next"
    return None


def judge(block, terminal):
    reason = block.notes.get("needs")
    if reason in SKIP_REASONS:
        return Outcome("skipped", reason)
    if reason:
        return Outcome("failed", f"an example may need {', '.join(SKIP_REASONS)}; not {reason}")
    problem = first_problem(block, terminal)
    return Outcome("failed", problem) if problem else Outcome("passed")


def run_page(page, program):
    """(line, outcome) for each console example. Those of one page share a folder, and run in order."""
    with tempfile.TemporaryDirectory() as folder:
        terminal = None
        for block in blocks(page):
            if block.language != "console" and "file" not in block.notes:
                continue
            terminal = terminal or Terminal(Path(folder), program)
            if "file" in block.notes:
                (terminal.folder / block.notes["file"]).write_text(block.text, encoding="utf-8")
            else:
                yield block.line, judge(block, terminal)

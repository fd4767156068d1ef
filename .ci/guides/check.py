"""Checks the links of Markdown pages, and runs their code blocks.

A page is one shell session, which starts at the top of the repository with a scratch HOME.

- A block marked `file=PATH` is saved there.
- In a `console` block, `$ ` starts a command. It must succeed, unless the next one is `echo $?`.
- Output that is shown must be what is printed, apart from spacing, times, ids and sizes. `…` stands
  for any text in a line, or by itself for any lines.
- Other blocks are not run, so a guide may have none.
"""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^ *```([^\n]*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.MULTILINE)
UNSTABLE = re.compile(
    r"\d{4}-\d\d-\d\d(T[\d:.]+Z)?|\b[0-9a-f]{8}[0-9a-f-]{4,}|\b[\d.]+ (ms|s|B|kB|MB)\b"
)


@dataclass
class Step:
    command: str
    shown: str = ""


def steps_of(page: Path) -> Iterator[Step]:
    for info, body in BLOCK.findall(page.read_text()):
        if "file=" in info:
            yield Step(f"cat >\"{info.partition('file=')[2]}\" <<'END_OF_FILE'\n{body}END_OF_FILE")
        elif info == "console":
            before, *parts = COMMAND.split(body)
            if before:
                raise ValueError(f"{page}: a console block does not start with a command")
            yield from map(Step, parts[::2], parts[1::2])
        elif page.parent.name == "guides":
            raise ValueError(f"{page}: a `{info}` block would not be run")


def stable_lines(text: str) -> list[str]:
    lines = UNSTABLE.sub("*", text).splitlines()
    return [" ".join(line.split()) + "\n" for line in lines if line.strip()]


def matches(shown: str, printed: str) -> bool:
    pattern = "".join(
        r"(.*\n)*" if line == "…\n" else ".*".join(map(re.escape, line.split("…")))
        for line in stable_lines(shown)
    )
    return not pattern or re.fullmatch(pattern, "".join(stable_lines(printed))) is not None


def run(steps: list[Step], scratch: Path) -> None:
    """Leaves each step's output in the file N, and its exit code in N.code."""
    script = "set -o pipefail\n" + "".join(
        f"{{ {step.command}\n}} >{scratch}/{number} 2>&1\n"
        f"code=$?; echo $code >{scratch}/{number}.code; (exit $code)\n"
        for number, step in enumerate(steps)
    )
    (home := scratch / "home").mkdir()
    shell = subprocess.Popen(
        ["bash", "-c", script],
        cwd=ROOT,
        env=os.environ | {"HOME": str(home), "KOLO_HOME": f"{home}/.kolo", "TMPDIR": str(scratch)},
        stdin=subprocess.DEVNULL,
        start_new_session=True,
    )
    with suppress(subprocess.TimeoutExpired):
        shell.wait(timeout=1200)
    # A page that went wrong may have left a server running.
    with suppress(ProcessLookupError):
        os.killpg(shell.pid, signal.SIGKILL)


def failed_steps(steps: list[Step]) -> Iterator[str]:
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        run(steps, Path(scratch))
        for number, (step, following) in enumerate(zip(steps, [*steps[1:], Step("")])):
            code = Path(scratch, f"{number}.code")
            if not code.exists():
                yield f"`{step.command}` did not end"
                return
            printed = Path(scratch, str(number)).read_text()
            if int(code.read_text()) and following.command != "echo $?":
                yield f"`{step.command}` failed:\n{printed}"
            elif not matches(step.shown, printed):
                yield f"`{step.command}` printed something else:\n{printed}"


def prose(page: Path) -> str:
    return BLOCK.sub("", page.read_text())


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> Iterator[str]:
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"the link to {link} is broken"


def check(page: Path) -> list[str]:
    return [*broken_links(page), *failed_steps(list(steps_of(page)))]


if __name__ == "__main__":
    pages = [Path(name) for name in sys.argv[1:]]
    problems = [f"{page}: {problem}" for page in pages for problem in check(page)]
    commands = sum(len(list(steps_of(page))) for page in pages)
    print(*problems, f"{len(pages)} pages, {commands} commands, {len(problems)} problems", sep="\n")
    sys.exit(bool(problems) or not commands)

"""A runner for the inducta binary, and helpers shared by the dashboard and report tests."""

import os
import re
import subprocess
from contextlib import ExitStack
from pathlib import Path

from playwright.sync_api import Page

STUDY_PATH = Path(__file__).with_name("study.toml")
STUDY_NAME = "<script>alert('study')</script>"
TOKEN = "the-right-token"
VIEWPORT_WIDTHS = {"laptop": 1280, "phone": 375}

FIND_LABEL_ERRORS_SCRIPT = """() => [...document.querySelectorAll("figure > svg")].flatMap((figure) => {
    const bounds = figure.getBoundingClientRect();
    const labels = [...figure.querySelectorAll("text")].map((text) => [text.textContent, text.getBoundingClientRect()]);
    const overlaps = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
    const isClipped = (box) => box.left < bounds.left - 1 || box.right > bounds.right + 1
        || box.top < bounds.top - 1 || box.bottom > bounds.bottom + 1;
    return labels.flatMap(([text, box], index) => [
        ...(isClipped(box) ? [`${text} is clipped`] : []),
        ...labels.slice(0, index).filter(([, otherBox]) => overlaps(box, otherBox))
            .map(([otherText]) => `${text} overlaps ${otherText}`),
    ]);
})"""


class InductaRunner:
    def __init__(self, binary: Path, working_directory: Path, processes: ExitStack) -> None:
        self.binary, self.working_directory, self.processes = binary, working_directory, processes
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("INDUCTA_")}
        self.environment["INDUCTA_TOKEN"] = TOKEN
        self.url = ""

    def run_command(self, *arguments: str | Path) -> str:
        command = [self.binary, *arguments]
        return subprocess.check_output(
            command, cwd=self.working_directory, env=self.environment, text=True, timeout=300
        )

    def start_process(self, *arguments: str) -> subprocess.Popen[str]:
        command = [str(self.binary), *arguments]
        process = subprocess.Popen(
            command, cwd=self.working_directory, env=self.environment, text=True, stdout=subprocess.PIPE
        )
        self.processes.enter_context(process)
        self.processes.callback(process.terminate)
        return process

    def start_coordinator(self, *arguments: str) -> None:
        """Starts a coordinator, and sets `url` to the dashboard URL parsed from its stdout."""
        for line in self.start_process("coordinator", "--listen", "127.0.0.1:0", *arguments).stdout or []:
            if match := re.search(r"dashboard.* (https?://\S+)", line):
                self.url = match[1]
                return
        raise RuntimeError("the coordinator closed stdout without printing a dashboard URL")


def sign_in(page: Page, inducta: InductaRunner, token: str = TOKEN) -> None:
    page.goto(inducta.url)
    page.get_by_label("Access token").fill(token)
    page.get_by_role("button", name="Sign in").click()


def find_layout_errors(page: Page, width: int) -> list[str]:
    page.set_viewport_size({"width": width, "height": 900})
    errors: list[str] = page.evaluate(FIND_LABEL_ERRORS_SCRIPT)
    if page.evaluate("document.documentElement.scrollWidth") > width:
        errors.append(f"scrollWidth exceeds the viewport width of {width} px")
    return errors

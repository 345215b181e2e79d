"""Coordinators in temporary directories, and Chromium pages that fail a test if they log an error."""

import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from helpers import STUDY_PATH, InductaRunner, sign_in
from playwright.sync_api import expect, sync_playwright

# Large enough for a debug build on a loaded machine.
TIMEOUT_MS = 60_000
expect.set_options(timeout=TIMEOUT_MS)


def pytest_addoption(parser):
    parser.addoption("--inducta", required=True, help="the path of the binary")


@pytest.fixture(scope="session")
def binary(request):
    return Path(request.config.getoption("--inducta")).resolve(strict=True)


@pytest.fixture
def inducta(binary, tmp_path):
    with ExitStack() as processes:
        yield InductaRunner(binary, tmp_path, processes)


@pytest.fixture(scope="session")
def finished_campaign(binary, tmp_path_factory):
    """A coordinator started on a data directory that already contains a finished campaign."""
    with ExitStack() as processes:
        inducta = InductaRunner(binary, tmp_path_factory.mktemp("finished"), processes)
        inducta.run_output = inducta.run_command("run", STUDY_PATH)
        inducta.start_coordinator()
        yield inducta


@pytest.fixture(scope="session")
def browser():
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if chromium is None:
        pytest.exit("these tests need Chromium on the PATH", returncode=1)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page_errors():
    """Console errors, warnings and exceptions of the page. Must be empty at teardown: tests remove expected entries."""
    messages = []
    yield messages
    assert messages == []


@pytest.fixture
def page(browser, page_errors):
    context = browser.new_context(viewport={"width": 1280, "height": 1000}, ignore_https_errors=True)
    context.set_default_timeout(TIMEOUT_MS)
    page = context.new_page()
    page.on("console", lambda message: message.type in ("error", "warning") and page_errors.append(message.text))
    page.on("pageerror", lambda error: page_errors.append(str(error)))
    page.on(
        "dialog",
        lambda dialog: (page_errors.append(f"an injected script opened a dialog: {dialog.message}"), dialog.dismiss()),
    )
    yield page
    context.close()


@pytest.fixture
def dashboard(page, finished_campaign):
    sign_in(page, finished_campaign)
    expect(page.locator("#profile svg").first).to_be_visible()
    return page

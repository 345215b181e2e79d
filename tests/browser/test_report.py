import json
import re

import pytest
from helpers import STUDY_NAME, STUDY_PATH, VIEWPORT_WIDTHS, find_layout_errors
from playwright.sync_api import expect


@pytest.fixture
def report(page, finished_campaign):
    """The report at the path that `inducta run` printed, opened offline."""
    path = finished_campaign.working_directory / re.search(r"\S+\.html", finished_campaign.run_output)[0]
    page.context.set_offline(True)
    page.goto(path.as_uri())
    return page


def test_shows_run_result_first(report, finished_campaign):
    refined = json.loads(finished_campaign.run_command("run", STUDY_PATH, "--json"))["refined"]
    verdict = report.locator("main .verdict").first
    expect(verdict).to_be_in_viewport()
    expect(verdict).to_contain_text("meets" if refined["within_tolerance"] else "misses")
    displayed_deviation_k = float(verdict.locator("dd").first.inner_text().split()[0])
    assert displayed_deviation_k == pytest.approx(refined["max_deviation_k"], rel=0.005)


def test_contains_all_figures(report):
    captions = set(report.locator("figcaption b").all_inner_texts())
    assert captions >= {
        *["Profiles", "Initial", "Refined", "Magnetic field", "Heat density", "Temperature", "Mesh"],
        *["Training curve", "I", "gap", "pitch", "All variables at once", "Each variable alone", "Samples"],
    }
    expect(report.locator("#database")).to_contain_text("overlap")


def test_escapes_names_and_embeds_study_source(report):
    expect(report.locator("h1")).to_have_text(STUDY_NAME)
    assert report.locator("script, img").count() == 0
    assert report.locator("#study").text_content() == STUDY_PATH.read_text()


@pytest.mark.parametrize(
    ("media", "width"), [*(("screen", width) for width in VIEWPORT_WIDTHS.values()), ("print", 688)]
)
def test_avoids_label_overlap(report, media, width):
    report.emulate_media(media=media)
    assert find_layout_errors(report, width) == []


def test_shows_error_of_failed_campaign(page, inducta):
    inducta.start_process("run", str(STUDY_PATH), "--samples", "5").wait()
    inducta.run_command("report", "failed.html")
    page.goto((inducta.working_directory / "failed.html").as_uri())
    expect(page.locator(".verdict")).to_contain_text(re.compile("It failed: .*training needs"))
    assert find_layout_errors(page, VIEWPORT_WIDTHS["phone"]) == []

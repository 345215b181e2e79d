import csv
import json
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from helpers import STUDY_NAME, STUDY_PATH, VIEWPORT_WIDTHS, find_layout_errors, sign_in
from playwright.sync_api import expect


def get_slider_values(page):
    return [float(slider.get_attribute("data-value")) for slider in page.locator(".slider").all()]


def locate_answer_value(page, name):
    return page.locator("#answer .facts div", has_text=name).locator("dd")


def test_updates_progress_workers_and_failures_without_reload(page, inducta):
    inducta.start_coordinator("--threads", "0")
    sign_in(page, inducta)
    expect(page.get_by_text("There is no campaign yet")).to_be_visible()

    inducta.run_command("run", STUDY_PATH, "--samples", "200000", "--detach")
    campaign = page.locator(".campaigns li")
    expect(campaign).to_contain_text(STUDY_NAME)
    expect(campaign).to_contain_text("no worker is connected")

    worker = inducta.start_process("worker", "--coordinator", inducta.url, "--threads", "1")
    expect(page.locator("#workers")).to_contain_text(f"/{worker.pid}")
    expect(campaign).to_contain_text(re.compile(r"Solving DB1 [1-9][\d,]* of 200,000.*a second, .* left"))
    expect(page.locator(".failures li").first).to_contain_text("overlap")

    inducta.run_command("cancel")
    expect(campaign).to_contain_text("cancelled")


def test_slider_updates_geometry_and_profile(dashboard):
    before = {
        figure_id: dashboard.locator(f"#{figure_id} figure > svg").inner_html() for figure_id in ["geometry", "profile"]
    }
    dashboard.locator("#variable-1").fill("21")
    expect(dashboard.locator("#profile")).to_contain_text("estimated")
    for figure_id, initial_svg in before.items():
        assert dashboard.locator(f"#{figure_id} figure > svg").inner_html() != initial_svg
    expect(dashboard.locator("#answer")).to_be_empty()


def test_solve_matches_cli_result(dashboard, inducta):
    for name, value in [("I", "333"), ("gap", "7"), ("pitch", "15")]:
        dashboard.get_by_role("spinbutton", name=name, exact=True).fill(value)
    dashboard.get_by_role("button", name="Solve these values").click()
    [solution] = json.loads(
        inducta.run_command("solve", STUDY_PATH, "--set=I=333", "--set=gap=7", "--set=pitch=15", "--json")
    )
    deviation = max(abs(temperature_c - 1100) for temperature_c in solution["temperature_c"])
    expect(dashboard.locator("#answer")).to_contain_text("333\u00a0A")
    assert float(locate_answer_value(dashboard, "Largest deviation").inner_text().split()[0]) == pytest.approx(
        deviation, abs=2
    )


def test_designs_for_typed_target_with_fixed_variable(dashboard):
    dashboard.get_by_role("spinbutton", name="pitch").fill("19")
    dashboard.get_by_label("hold").nth(2).check()
    dashboard.locator("#target").fill("950")
    dashboard.get_by_role("button", name="Find a design").click()
    expect(locate_answer_value(dashboard, "Target")).to_have_text("950 °C")
    expect(dashboard.locator("#answer")).to_contain_text("The design meets the tolerance")
    assert get_slider_values(dashboard)[2] == 19


def test_designs_for_dragged_target(dashboard):
    handle = dashboard.locator(".handle").first
    handle.hover()
    dashboard.mouse.down()
    box = handle.bounding_box()
    dashboard.mouse.move(box["x"], box["y"] + box["height"] / 2 + 40, steps=4)
    dashboard.mouse.up()
    temperatures_c = [float(row.split(",")[1]) for row in dashboard.locator("#target").input_value().splitlines()]
    assert temperatures_c[0] < 1090 and set(temperatures_c[1:]) == {1100}

    dashboard.get_by_role("button", name="Find a design").click()
    expect(locate_answer_value(dashboard, "Target")).to_have_text(re.compile(r"\d+ to 1100 °C"))


def test_reports_invalid_input_and_clears_error(dashboard):
    dashboard.locator("#target").fill("0, 1000\n30, 1000")
    expect(dashboard.locator("#message")).to_contain_text("does not span the profile")
    dashboard.locator("#target").fill("")
    expect(dashboard.locator("#message")).to_be_empty()

    dashboard.get_by_role("spinbutton", name="gap").fill("-1")
    expect(dashboard.locator("#geometry")).to_contain_text("overlap")
    dashboard.get_by_role("spinbutton", name="gap").fill("40")
    expect(dashboard.locator("#message")).to_contain_text("range")


@pytest.mark.parametrize("file_name", ["report.html", "db1.csv", "db1.parquet", "db2.csv", "networks.safetensors"])
def test_download_matches_cli_export(dashboard, finished_campaign, tmp_path, file_name):
    with dashboard.expect_download() as download:
        dashboard.locator(f"[data-download='{file_name}']").click()
    export_name = file_name.split(".")[0]
    finished_campaign.run_command(
        *([export_name] if export_name == "report" else ["export", export_name]), tmp_path / file_name
    )
    assert download.value.path().read_bytes() == (tmp_path / file_name).read_bytes()


def test_escapes_formulas_in_csv_download(dashboard):
    with dashboard.expect_download() as download:
        dashboard.locator("[data-download='db1.csv']").click()
    cells = [cell for row in csv.reader(download.value.path().read_text().splitlines()) for cell in row]
    assert any("=1+1" in cell for cell in cells)
    assert not any(cell.startswith("=") for cell in cells)


@pytest.mark.parametrize("width", VIEWPORT_WIDTHS.values(), ids=VIEWPORT_WIDTHS)
def test_escapes_names_and_avoids_label_overlap(dashboard, width):
    expect(dashboard.locator("#geometry")).to_contain_text("</text><script")
    assert dashboard.locator("main script, main img").count() == 0
    assert find_layout_errors(dashboard, width) == []


def test_rejects_invalid_token(page, finished_campaign, page_errors):
    sign_in(page, finished_campaign, "a-wrong-token")
    expect(page.get_by_role("alert")).to_contain_text("refused this token")
    assert "alert(" not in page.content()
    assert "401" in page_errors.pop()


def test_serves_dashboard_over_tls(page, inducta):
    inducta.run_command("credentials", "secrets")
    inducta.start_coordinator("--credentials", "secrets")
    assert inducta.url.startswith("https://")
    sign_in(page, inducta)
    expect(page.locator("#workers")).to_contain_text("built-in")


@pytest.fixture
def cross_origin_url(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_blocks_cross_origin_requests_and_framing(dashboard, finished_campaign, cross_origin_url, page_errors):
    # Worst case: the same tab, still signed in, and an origin that differs only in its port.
    dashboard.goto(cross_origin_url)
    cdp_session, statuses = dashboard.context.new_cdp_session(dashboard), []
    cdp_session.on("Network.responseReceivedExtraInfo", lambda response: statuses.append(response["statusCode"]))
    cdp_session.send("Network.enable")
    response_bodies = dashboard.evaluate(
        """(url) => Promise.all([
            fetch(`${url}/api/status`, { credentials: "include" }),
            fetch(`${url}/api/status`, { headers: { Authorization: "Bearer guess" } }),
            fetch(`${url}/api/design`, { method: "POST", mode: "no-cors", credentials: "include", body: "{}" }),
        ].map((reply) => reply.then((response) => response.text(), () => "")))""",
        finished_campaign.url,
    )
    assert response_bodies == ["", "", ""]
    assert statuses.count(401) == 3

    with dashboard.expect_console_message(lambda message: "frame-ancestors" in message.text):
        dashboard.set_content(f"<iframe src='{finished_campaign.url}'></iframe>")
    page_errors.clear()

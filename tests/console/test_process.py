import subprocess
import sys
from pathlib import Path

import httpx
from playwright.sync_api import expect

from tests.console.harness import expect_notice, fill, press, token_in
from tests.support.waiting import eventually


def test_a_service_that_is_down_is_named_and_nothing_typed_is_lost(
    replica, open_page, site, key, api, tmp_path_factory
):
    socket = tmp_path_factory.mktemp("down") / "p.sock"
    api.routine(api.agent(), "Still shown")
    page = open_page(replica(planning_address=f"unix:{socket}").url, key)
    goals = page.request.get("/console/goals")
    assert (goals.status, "The planning service is not answering" in goals.text()) == (503, True)
    page.goto("/console")
    expect(page.get_by_role("alert")).to_contain_text("The planning service is not answering")
    expect(page.get_by_role("link", name="Still shown")).to_be_visible()
    expect(page.get_by_text("Nothing needs your attention")).to_have_count(0)
    fill(page, {"New task": "Typed in the outage"})
    press(page, "Add")
    expect(page.get_by_label("Title")).to_have_value("Typed in the outage")

    socket.symlink_to(Path(site.address("planning").removeprefix("unix:")))
    eventually(lambda: page.request.get("/console/goals").ok)
    press(page, "Create")
    expect_notice(page, "Task added")
    assert api.read("/v1/tasks")["total"] == 1


def test_another_replica_takes_a_form_and_drains_on_sigterm(replica, site, key):
    other = replica(drain_seconds=3)
    # Behind one gateway, both see the same host.
    with httpx.Client(headers={"host": "localhost"}, trust_env=False, timeout=60) as browser:
        form = {"token": token_in(browser.get(f"{site.url}/console/sign-in").text), "key": key}
        signed_in = browser.post(f"{other.url}/console/sign-in", data=form)
        assert signed_in.status_code == 303
        with browser.stream("GET", f"{other.url}/console/live") as events:
            lines = events.iter_lines()
            assert "data: 0" in lines
            other.process.terminate()
            assert other.serves()
            # A stream that was cut off, and not ended, would raise here.
            list(lines)
    assert other.process.wait(timeout=60) == 0


def test_it_starts_without_the_heavy_libraries():
    check = "import sys, rota_console.serving; print({'pygal', 'sqlalchemy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"

from playwright.sync_api import expect

from tests.console.harness import ZONE, day, expect_notice, fill, follow, press
from tests.support.waiting import eventually


def test_the_timeline_puts_tasks_fires_and_commitments_in_order(page, api):
    api.commitment(label="Publish at eight")
    api.routine(api.agent(), "Fire at six")
    api.make("/v1/tasks", title="Task at seven", scheduledOn=day(), scheduledTime="19:00")
    api.make("/v1/tasks", title="Breakfast", scheduledOn=day(), scheduledTime="07:00")
    page.goto("/")
    expected = ["Breakfast", "Fire at six", "Task at seven", "Publish at eight"]
    expect(page.locator(".timeline .name")).to_have_text(expected)
    expect(page.locator(".timeline li").nth(1)).to_have_class("now")
    expect(page.get_by_text("Nothing needs your attention")).to_be_visible()


def test_a_task_is_added_and_ticked_off_by_keyboard(page, api):
    page.goto("/console")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the page")).to_be_focused()
    page.get_by_label("New task").fill("Renew the domain")
    page.keyboard.press("Enter")
    expect_notice(page, "Task added")
    page.get_by_role("button", name="Done: Renew the domain").press("Space")
    expect_notice(page, "Marked as done")
    (task,) = api.read("/v1/tasks")["items"]
    assert (task["status"], task["scheduledOn"]) == ("done", day())


def test_what_needs_attention_is_on_top_with_the_gravest_first(page, api):
    ada, grace = api.agent(), api.agent("Grace")
    api.goal("Grow")
    api.run(api.routine(ada, "Backup"), ada, "failed", error="The disk is full")
    run = api.make("/api/runs", scheduleId=api.routine(grace))["run"]
    eventually(lambda: api.read(f"/api/runs/{run['id']}")["run"]["phase"] == "waiting")
    page.goto("/console")
    attention = page.get_by_role("region", name="Needs attention")
    expect(attention.locator("li").first).to_contain_text("Backup has halted The disk is full")
    expect(attention).to_contain_text("Grow is behind")
    expect(attention).to_contain_text("Grace has work waiting")


def test_a_commitment_is_ticked_off_and_a_miss_is_excused(page, api):
    api.commitment(startsOn=day(-1))
    page.goto("/console")
    press(page, "Done: Publish")
    expect_notice(page, "Marked as done")
    follow(page, "Daily digest was missed")
    fill(page, {"Day it is due": day(-1), "Reason": "A holiday"})
    press(page, "Excuse")
    expect_notice(page, "Excused")
    today = api.read("/v1/commitments/today")
    assert (today["items"][0]["streak"], today["unresolved"]) == (1, [])


def test_times_follow_the_browsers_zone(open_page, site, key):
    page = open_page(site.url, key, zone_is_known=False)
    page.goto("/console", wait_until="commit")
    expect(page.get_by_text(f"Times in {ZONE}")).to_be_visible()


def test_empty_pages_say_what_to_do_next(page):
    next_steps = {
        "": "Start with an agent",
        "/routines": "Create the first one",
        "/routines/new": "Add an agent first",
        "/goals": "Set a goal",
        "/calendar": "Choose a day to add a task",
        "/inbox": "See the routines",
        "/teams": "Add the first one",
    }
    for path, words in next_steps.items():
        assert words in page.request.get(f"/console{path}").text()

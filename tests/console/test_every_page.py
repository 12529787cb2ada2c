"""Markup in every field that a user fills, and then every page that links lead to."""

import re

from tests.console.harness import PHONE, Api, day, fill, press
from tests.support.waiting import eventually

MARKUP = "\"'></title></textarea></option><x-planted onfocus=alert(1)>{{7*7}}&amp;"
LINKS = "links => links.map(link => link.pathname + link.search)"
SHOWN = """() => document.body.textContent
    + [...document.querySelectorAll("input, textarea")].map(field => field.value)"""
UNLABELLED = """() => [...document.querySelectorAll("input:not([type=hidden]), select, textarea")]
    .filter(field => !field.labels.length && !field.ariaLabel).map(field => field.name)"""
SPILLED = """() => [...document.querySelectorAll(".card :is(button, input, select)")]
    .filter(one => one.checkVisibility()
        && one.getBoundingClientRect().right > one.closest(".card").getBoundingClientRect().right)
    .map(one => one.outerHTML)"""


class Marks(set):
    def __call__(self, field):
        self.add(field + MARKUP)
        return field + MARKUP


def fill_workspace(api, mark):
    team = api.team(mark("team"))
    agent = api.agent(mark("agent"), teamId=team, runtime=mark("runtime"))
    goal = api.goal(mark("goal"), mark("unit"), description=mark("goal-description"))
    api.make(f"/v1/goals/{goal}/readings", value=110, note=mark("note"))
    target = {"count": 2, "categories": [mark("category")]}
    api.make(
        "/v1/goals",
        title=mark("milestone"),
        parentGoalId=goal,
        assigneeWorkerId=agent,
        target=target,
    )
    template = {"title": mark("task-title"), "description": mark("instructions")}
    routine = api.routine(agent, mark("routine"), taskTemplate=template)
    api.run(routine, agent, summary=mark("summary"))
    api.run(routine, agent, "failed", error=mark("error"))
    api.routine(agent, "", key=mark("key"))
    task = {"description": mark("task-description"), "assigneeWorkerId": mark("assignee")}
    task |= {"scheduledOn": day(), "scheduledTime": "09:00", "completionNote": mark("completion")}
    api.make("/v1/tasks", title=mark("task"), goalId=goal, **task)
    commitment = api.commitment(mark("commitment"), mark("item"), startsOn=day(-1))
    occurrences = f"/v1/commitments/{commitment}/occurrences"
    evidence = {"title": mark("evidence"), "url": 'https://example.com/"><x-planted>'}
    api.make(f"{occurrences}/{day()}/items/0:done", evidence=evidence)
    api.make(f"{occurrences}/{day(-1)}:excuse", reason=mark("reason"))
    eventually(lambda: api.read("/v1/messages?kind=alert")["total"])
    said = {"subject": mark("subject"), "body": mark("body"), "senderId": mark("sender")}
    message = api.make("/v1/messages", links={"goalId": MARKUP}, **said)["id"]
    api.make("/v1/messages", teamId=team, recipientId=mark("recipient"), **said)
    api.make("/v1/messages", teamId=team, body="long" * 200, senderId="<b>")
    return [f"/console/inbox/{message}", f"/console/goals/{goal}", f"/console/routines/{routine}"]


def kind_of(address):
    """One page of each kind is enough, but for those that show different fields of each record."""
    path = address.partition("?")[0]
    if path.startswith(("/console/tasks/", "/console/routines/")):
        return path
    return re.sub(r"^(/console/[^/]+)/(?!new)[^/]+", r"\1/*", path)


def test_markup_stays_text_and_every_page_fits_a_phone(open_page, site, new_key):
    mark = Marks()
    key = new_key(workspace=mark("workspace"))
    with Api(site.url, key) as api:
        waiting = [*fill_workspace(api, mark), "/console"]
    page = open_page(site.url, key, viewport=PHONE)
    requested, seen, shown = [], set(), ""
    page.on("request", lambda request: requested.append(request.url))
    while waiting:
        address = waiting.pop(0)
        if kind_of(address) in seen:
            continue
        seen.add(kind_of(address))
        reply = page.goto(address)
        assert reply.status == 200, address
        assert "default-src 'none'" in reply.headers["content-security-policy"]
        assert page.locator("x-planted, [onfocus]").count() == 0, address
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], address
        assert page.evaluate(UNLABELLED) == [], address
        assert page.evaluate(SPILLED) == [], address
        shown += page.evaluate(SHOWN)
        waiting += page.eval_on_selector_all("a[href^='/console']", LINKS)
    assert [text for text in mark if text not in shown] == []
    assert all(url.startswith(site.url) for url in requested)


def test_markup_stays_text_in_refusals_and_previews(page, api):
    api.agent()
    page.goto("/console/routines/new")
    fill(page, {"Name": MARKUP, "Instructions": MARKUP, "Cadence": "<x-planted>"})
    page.get_by_role("region", name="Next fires").get_by_text("<x-planted>").wait_for()
    assert page.locator("x-planted").count() == 0
    press(page, "Create")
    page.get_by_role("alert").get_by_text("<x-planted>").wait_for()
    assert page.get_by_label("Instructions").input_value() == MARKUP
    assert page.locator("x-planted").count() == 0
    for path in ("routines/<x-planted>", "routines?agent=<x-planted>", "goals?status=<x-planted>"):
        html = page.request.get(f"/console/{path}").text()
        assert "&lt;x-planted&gt;" in html
        assert "<x-planted" not in html

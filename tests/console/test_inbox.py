from playwright.sync_api import expect

from tests.console.harness import Api, expect_notice, fill, follow, press


def test_the_unread_count_is_live_on_every_page(page, api):
    page.goto("/console/goals")
    for count in ("1", "2"):
        api.make("/v1/messages", subject="Hello")
        expect(page.locator("#unread")).to_have_text(count)


def test_a_message_arrives_is_read_by_opening_it_and_is_archived(page, api):
    page.goto("/console/inbox")
    message = api.make("/v1/messages", subject="The drafts", body="Both are ready")["id"]
    follow(page, "The drafts")
    expect(page.get_by_role("article")).to_contain_text("Both are ready")
    expect(page.locator("#unread")).to_be_hidden()
    press(page, "Archive")
    expect_notice(page, "Archived")
    stored = api.read(f"/v1/messages/{message}")
    assert (stored["read"], stored["archived"]) == (True, True)


def test_mark_all_read_reaches_every_workspace_that_is_shown(open_page, site, new_key, workspace):
    key = new_key(workspace=None)
    with Api(site.url, key) as api:
        for suffix in "ab":
            api.make("/v1/messages", subject="Hello", workspaceId=workspace + suffix)
        page = open_page(site.url, key)
        page.goto("/console/inbox")
        press(page, "Mark all read")
        expect_notice(page, "as read")
        for suffix in "ab":
            assert (
                api.read(f"/v1/messages/unread-count?workspaceId={workspace}{suffix}")["total"] == 0
            )


def test_chat_sends_and_shows_answers_without_disturbing_a_draft(page, api, workspace):
    team = api.team()
    page.goto("/console/inbox")
    follow(page, "# Newsletter")
    fill(page, {"Message": "Is it ready?"})
    press(page, "Send")
    expect(page.get_by_role("log")).to_contain_text(f"admin-{workspace}")
    fill(page, {"Message": "Half a thought"})
    api.make("/v1/messages", teamId=team, body="Nearly", senderType="worker", senderId="ada")
    expect(page.locator(".said .prose")).to_have_text(["Is it ready?", "Nearly"])
    expect(page.get_by_label("Message", exact=True)).to_have_value("Half a thought")

from tests.schedules.api import RARELY, ROUTINE, body_of, refusal


def test_each_source_reports_its_health(api):
    listing = api.listing()
    assert all(isinstance(source.pop("at"), int) for source in listing["sources"])
    assert listing == {
        "schedules": [],
        "sources": [
            {"sourceId": "clawboo-routine", "ok": True, "degraded": False},
            {
                "sourceId": "openclaw-gateway-cron",
                "ok": False,
                "degraded": True,
                "reason": "gateway_disconnected",
            },
        ],
    }


def test_filters(api, team, ada):
    hers = api.routine(agentId=ada)["id"]
    teams = api.routine(target="team", teamId=team)["id"]
    paused = api.routine(agentId=api.agent())
    api.act(paused, "pause")
    assert api.ids(teamId=team) == [hers, teams]
    assert api.ids(agentId=ada) == [hers]
    assert api.ids(status="Paused") == [paused["id"]]
    assert api.ids(status="idle", source="clawboo-routine", limit="") == [hers, teams]
    assert api.ids(source="openclaw-gateway-cron") == []
    assert "queued, claimed" in refusal(api.http.get("/api/schedules?status=asleep"))[2]
    assert "pageToken" in refusal(api.http.get("/api/schedules?pageToken=x"))[2]


def test_json_gets_everything_with_no_limit_and_pages_with_one(api, ada):
    creates = [ROUTINE | {"agentId": ada, "cronSpec": RARELY}] * 1000
    for size in (1000, 200):
        body_of(api.http.post("/api/schedules/batch", json={"schedules": creates[:size]}), 201)
    everything, paged, token = api.ids(), [], ""
    while token is not None:
        page = api.listing(limit=600, pageToken=token)
        paged.append([record["id"] for record in page["schedules"]])
        token = page.get("nextPageToken")
    assert len(set(everything)) == 1200
    assert paged == [everything[:600], everything[600:]]


def test_a_page_of_long_records_ends_early(api, ada):
    for _ in range(13):
        api.routine(agentId=ada, taskTemplate={"description": "語" * 100_000})
    first = api.listing(limit=100)
    rest = api.listing(limit=100, pageToken=first["nextPageToken"])
    assert (len(first["schedules"]), len(rest["schedules"])) == (11, 2)

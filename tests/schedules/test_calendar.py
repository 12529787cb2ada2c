import pytest

from rota.clock import DAY, HOUR, MINUTE
from tests.schedules.api import body_of, refusal
from tests.support.clock import at

START = at("2099-01-01T00:00:00Z")


def preview(api, **query):
    return api.http.get("/api/schedules/preview", params=query)


def test_preview_crosses_a_clock_change(api):
    after = at("2031-03-08T01:00:00Z")
    reply = body_of(
        preview(api, cronSpec="30 2 * * *", timeZone="America/New_York", after=after, count=3)
    )
    expected = ["2031-03-08T07:30:00Z", "2031-03-09T07:00:00Z", "2031-03-10T06:30:00Z"]
    assert reply.keys() == {"times", "description"}
    assert reply["times"] == [at(time) for time in expected]


def test_preview_defaults_warns_and_refuses(api):
    assert len(body_of(preview(api, cronSpec="@hourly"))["times"]) == 5
    never = body_of(preview(api, cronSpec="0 0 30 2 *"))
    assert (never["times"], "never" in never["warning"]) == ([], True)
    assert refusal(preview(api, cronSpec="* * *"))[:2] == (400, "invalid_cron_spec")
    assert "count" in refusal(preview(api, cronSpec="@hourly", count=101))[2]


def test_occurrences_count_each_window(api, ada, team):
    daily = api.routine(agentId=ada, cronSpec="0 0 0 1 1 * 2099")
    often = api.routine(agentId=ada, cronSpec="0 */10 * * * * 2099")
    api.routine(agentId=ada, cronSpec="0 0 0 1 6 * 2098")
    api.act(api.routine(agentId=ada), "pause")
    bounds = f"{START},{START + HOUR},{START + DAY}"
    reply = body_of(
        api.http.get("/api/schedules/occurrences", params={"bounds": bounds, "teamId": team})
    )
    tens = [START + step * 10 * MINUTE for step in range(14)]
    assert (reply.keys(), reply["timeZone"]) == ({"now", "timeZone", "routines"}, "UTC")
    assert reply["routines"] == [
        {
            "schedule": daily,
            "windows": [
                {"count": 1, "more": False, "times": [START]},
                {"count": 0, "more": False, "times": []},
            ],
        },
        {
            "schedule": often,
            "windows": [
                {"count": 6, "more": False, "times": tens[:6]},
                {"count": 96, "more": True, "times": tens[6:]},
            ],
        },
    ]


@pytest.mark.parametrize(
    "bounds", ["", "1", "2,1", "1,1", "a,b", f"0,{63 * DAY}", ",".join(map(str, range(65)))]
)
def test_bad_bounds(api, bounds):
    response = api.http.get("/api/schedules/occurrences", params={"bounds": bounds})
    assert refusal(response)[:2] == (400, "invalid_bounds")

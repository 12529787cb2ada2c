from tests.openclaw.api import SOURCE, body_of, refusal


def test_an_observer_reads_and_cannot_write(api, another_rota, network):
    job = api.create()
    observer = another_rota(access="observe")
    observer.wait_until_connected()

    assert job | {"manageability": "observe-only"} in observer.listing()["schedules"]
    assert observer.runs(job) == []
    connected = observer.try_each_write(job)
    with network.down():
        disconnected = observer.try_each_write(job)

    for action, reply in [*connected.items(), *disconnected.items()]:
        assert body_of(reply, 403) == {
            "error": f'Schedule source "{SOURCE}" (observe-only) does not support "{action}"',
            "code": "unsupported_schedule_write",
        }


def test_a_source_that_is_off_does_not_exist(api, another_rota):
    job = api.create()
    rota = another_rota(access="off")

    replies = rota.try_each_write(job)

    assert [source["sourceId"] for source in rota.listing()["sources"]] == ["clawboo-routine"]
    assert {refusal(reply) for reply in replies.values()} == {(404, "unknown_schedule")}
    assert replies["create"].json()["error"] == 'Unknown schedule "<create>"'
    assert api.get(job) == job

import base64
import json
import time
from email.utils import formatdate
from urllib.parse import quote, unquote_plus

import pytest

from grifo.read import batch
from support.http import Reply, http_server
from support.searching import places_holding

SECRET = "s3cr3t+planted/value"
ROWS = [{"id": number} for number in range(1, 6)]


@pytest.fixture
def api(project, monkeypatch):
    monkeypatch.setenv("API_SECRET", SECRET)
    project.yaml("_scheduler.yml", "retry_policy: {max_attempts: 3, backoff: 0s}")

    def serve(answer, connection=None, **entity):
        server.answer = answer
        config = {"source_type": "rest", "connection": {"base_url": f"{server.url}/v1", **(connection or {})}}
        project.declare(config=config, **{"endpoint": "/orders", "records": "data"} | entity)

    with http_server() as server:
        server.serve = serve
        yield server


def ids(project):
    return project.values("select id::int from sales_shop.orders order by _batch_seq, _raw_file, id")


def failure(project):
    """The message of a walk that must have landed nothing, and have shown the secret nowhere."""
    result = project.grifo("ingest", "--format", "json", expect=1)
    assert not (project.root / "lake/bronze/Files/raw").exists()
    assert "planted" not in result.out + result.err
    assert places_holding(project.root, "planted") == []
    return result.rows[0]["message"]


def two_from(start):
    """The server sends two rows a page, whatever size was asked for."""
    start = int(start)
    return ROWS[start : start + 2], start + 2 if start + 2 < len(ROWS) else None


def by_page(request):
    return {"data": two_from(2 * int(request.query["page"]) - 2)[0]}


def by_page_then_404(request):
    return by_page(request) if by_page(request)["data"] else Reply(status=404)


def by_offset(request):
    return {"data": two_from(request.query["skip"])[0]}


def by_cursor(request):
    rows, after = two_from(request.query.get("after", 0))
    return {"data": rows, "meta": {"next": after}}


def by_next_url(request):
    rows, after = two_from(request.query.get("from", 0))
    return {"data": rows} | ({"@odata.nextLink": f"?from={after}"} if after else {})


def by_link(request):
    rows, after = two_from(request.query.get("from", 0))
    return Reply({"data": rows}, headers={"Link": f'</v1/orders?from={after}>; rel="next"'} if after else {})


@pytest.mark.parametrize(
    ("answer", "pagination"),
    [
        (by_page, {"type": "page", "size": 100}),
        (by_page_then_404, {"type": "page"}),
        (by_offset, {"type": "offset", "parameter": "skip", "size": 100}),
        (by_cursor, {"type": "cursor", "parameter": "after", "path": "meta.next"}),
        (by_next_url, {"type": "next_url", "path": "@odata.nextLink"}),
        (by_link, {"type": "link_header"}),
    ],
)
def test_every_page_lands_as_one_batch(project, api, answer, pagination):
    auth = {"type": "api_key", "key": "${API_SECRET}", "parameter": "key"}
    api.serve(answer, {"auth": auth}, pagination=pagination | {"max_pages": 3}, params={"status": "open"})
    (batch,) = project.ingest()
    assert (batch["rows_landed"], sorted(ids(project))) == (5, [1, 2, 3, 4, 5])
    assert {(request.path, request.query["key"]) for request in api.requests} == {("/v1/orders", SECRET)}
    assert api.requests[0].query["status"] == "open"
    assert project.ingest()[0]["status"] == "no_change"


@pytest.mark.parametrize(
    ("auth", "header", "value"),
    [
        ({"type": "bearer", "token": "${API_SECRET}"}, "Authorization", f"Bearer {SECRET}"),
        ({"type": "api_key", "key": "${API_SECRET}"}, "X-API-Key", SECRET),
        (
            {"type": "basic", "username": "ana", "password": "${API_SECRET}"},
            "Authorization",
            f"Basic {base64.b64encode(f'ana:{SECRET}'.encode()).decode()}",
        ),
    ],
)
def test_auth_is_sent_and_an_echo_of_it_is_not_kept(project, api, auth, header, value):
    api.serve(lambda request: Reply({"refused": request.headers[header]}, 401), {"auth": auth})
    assert "401 Unauthorized" in failure(project)
    assert [request.headers[header] for request in api.requests] == [value]
    assert places_holding(project.root, value) == []
    assert places_holding(project.root, "refused")


@pytest.mark.parametrize("status", [401, 403])
def test_oauth2_renews_a_token_that_is_refused_midway(project, api, status):
    tokens = []

    def answer(request):
        if request.path == "/token":
            assert request.form == {"grant_type": "client_credentials", "scope": "read", **client}
            tokens.append(f"token-{len(tokens)}")
            return {"access_token": tokens[-1], "expires_in": 3600}
        wanted = "Bearer token-0" if len(api.requests) == 2 else "Bearer token-1"
        return by_page(request) if request.headers["Authorization"] == wanted else Reply(status=status)

    client = {"client_id": "grifo", "client_secret": SECRET}
    auth = {"type": "oauth2", "token_url": f"{api.url}/token", "scope": "read", **client}
    api.serve(answer, {"auth": auth | {"client_secret": "${API_SECRET}"}}, pagination={"type": "page"})
    assert project.ingest()[0]["rows_landed"] == 5
    assert len(tokens) == 2


def test_oauth2_sends_the_secret_in_a_header_to_a_server_that_wants_it_there(project, api):
    def answer(request):
        if request.path == "/token":
            return {"access_token": "granted"} if request.headers["Authorization"] else Reply(status=401)
        return {"data": ROWS} if request.headers["Authorization"] == "Bearer granted" else Reply(status=401)

    auth = {"type": "oauth2", "token_url": f"{api.url}/token", "client_id": "grifo", "client_secret": "${API_SECRET}"}
    api.serve(answer, {"auth": auth})
    assert project.ingest()[0]["rows_landed"] == 5


@pytest.mark.parametrize("nothing", [Reply(status=204), Reply(b'\xef\xbb\xbf{"data": null}')])
def test_an_empty_answer_is_held_as_a_snapshot_and_is_otherwise_no_batch(project, api, nothing):
    api.serve(lambda _: nothing)
    assert project.ingest()[0]["status"] == "no_change"
    api.serve(lambda _: nothing, load={"mode": "snapshot"})
    assert project.ingest(expect=3)[0]["status"] == "quarantined"


@pytest.mark.parametrize("pause", [lambda: "1", lambda: formatdate(time.time() + 2, usegmt=True)])
def test_retry_after_is_honoured(project, api, pause):
    times = []

    def answer(_):
        times.append(time.monotonic())
        return Reply(status=429, headers={"Retry-After": pause()}) if len(times) == 1 else {"data": ROWS}

    api.serve(answer)
    assert project.ingest()[0]["rows_landed"] == 5
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize(
    ("second_page", "words", "requests"),
    [
        (Reply(status=500), "answered 500", 4),
        (Reply(status=404), "answered 404", 2),
        (Reply(status=429, headers={"Retry-After": "86400"}), "pause of 86,400 s", 2),
        (Reply(b'{"data": [', headers={"Content-Length": 99}), "could not be reached", 4),
        (Reply(b"<html>Sign in</html>"), "page 2: The answer is not JSON", 2),
        (Reply(b'{"data":' + b"[" * 100_000), "nested too deep", 2),
        (Reply({"error": "quota"}), "has no 'data'", 2),
        (Reply({"data": ROWS[:2]}), "go round in a loop", 2),
        (Reply(status=302, headers={"Location": "?page=2"}), "redirects without end", 7),
    ],
)
def test_a_walk_that_breaks_midway_lands_nothing(project, api, second_page, words, requests):
    auth = {"type": "api_key", "key": "${API_SECRET}", "parameter": "key"}
    first_page = {"data": ROWS[:2]}
    api.serve(
        lambda request: first_page if request.query["page"] == "1" else second_page,
        {"auth": auth},
        pagination={"type": "page"},
    )
    assert words in failure(project)
    assert len(api.requests) == requests


@pytest.mark.parametrize(
    ("answer", "pagination", "words"),
    [
        (by_page, {"type": "page", "max_pages": 2}, "more than 2 pages"),
        (by_link, {"type": "link_header", "max_pages": 2}, "more than 2 pages"),
        (lambda _: {"data": ROWS, "next_cursor": "same"}, {"type": "cursor"}, "go round in a loop"),
        (by_cursor, {"type": "cursor", "path": "meta.nxet"}, "not named at 'meta.nxet'"),
    ],
)
def test_a_walk_with_no_sure_end_lands_nothing(project, api, answer, pagination, words):
    api.serve(answer, pagination=pagination)
    assert words in failure(project)


def test_a_slow_api_times_out(project, api):
    auth = {"type": "api_key", "key": "${API_SECRET}", "parameter": "key"}
    api.serve(lambda _: time.sleep(0.3) or {}, {"timeout": "0.05s", "auth": auth})
    assert "did not answer within the 'timeout'" in failure(project)


@pytest.mark.parametrize("how", ["redirect", "next_url", "link_header"])
def test_no_request_goes_to_another_host(project, api, how):
    with http_server(lambda _: {"data": []}) as other:
        headers = {"Location": other.url, "Link": f'<{other.url}>; rel="next"'}
        reply = Reply({"data": ROWS, "next": other.url}, 302 if how == "redirect" else 200, headers)
        auth = {"type": "bearer", "token": "${API_SECRET}"}
        api.serve(lambda _: reply, {"auth": auth}, pagination={"type": how.replace("redirect", "page")})
        assert "another host" in failure(project)
        assert other.requests == []


@pytest.mark.parametrize(
    ("first", "second", "lookback", "sent"),
    [
        ("2024-01-01T10:00:05.120Z", "2024-01-01T10:00:03.000Z", "1m", "2024-01-01T09:59:05.000Z"),
        ("2024-01-01 10:00:00.1234561", "2024-01-01 10:00:00.1234568", "0s", "2024-01-01 10:00:00.0000000"),
        ("2024-01-01T10:00:00+02:00", "2024-01-01T10:00:00+02:00", "0s", "2024-01-01T10:00:00+02:00"),
        ("2024-01-03", None, "1d", "2024-01-02"),
        (9, 10, "2", "7"),
    ],
)
def test_the_cursor_is_sent_as_the_api_spells_it(project, api, first, second, lookback, sent):
    rows = [{"id": 1, "changedAt": first}]
    load = {"mode": "delta", "cursor": "changedAt", "parameter": "since", "lookback": lookback}
    api.serve(lambda _: rows, records=None, primary_key=["id"], load=load, timezone="Asia/Tokyo")
    project.ingest()
    rows.insert(0, {"id": 2, "changedAt": second, "optional": "x"})
    (batch,) = project.ingest()
    assert [request.query for request in api.requests] == [{}, {"since": sent}]
    assert (batch["rows_landed"], batch["rows_skipped"]) == (1, 1)
    assert project.ingest()[0]["status"] == "no_change"
    assert ids(project) == [1, 2]


def test_a_record_may_leave_out_its_null_cursor(project, api):
    answers = iter([[{"id": 1, "changed": "2024-01-01"}], [{"id": 2}], [{"id": 2}]])
    api.serve(lambda _: next(answers), records=None, primary_key=["id"], load={"mode": "delta", "cursor": "changed"})
    assert [project.ingest()[0]["rows_landed"] for _ in range(3)] == [1, 1, 0]


@pytest.mark.parametrize("large_bytes", [batch.LARGE_BYTES, 0], ids=["small walk", "large walk"])
def test_overlap_is_dropped_across_pages(project, api, monkeypatch, large_bytes):
    monkeypatch.setattr(batch, "LARGE_BYTES", large_bytes)
    load = {"mode": "delta", "cursor": "id", "start": "2"}
    api.serve(lambda request: {"data": ROWS[:3]}, primary_key=["id"], load=load)
    project.ingest()
    api.serve(by_page, primary_key=["id"], load=load, pagination={"type": "page"})
    project.ingest()
    assert sorted(ids(project)) == [2, 3, 4, 5]


@pytest.mark.parametrize("parameter", ["after", "page.after"])
def test_a_post_is_paged_by_its_last_record_in_the_address_or_in_the_body(project, api, parameter):
    def answer(request):
        after = request.json["page"].get("after") or int(request.query.get("after", 0))
        return {"data": ROWS[after : after + 2]}

    body = {"filter": {"open": True, "code": "7", "min": 1.5, "key": "${API_SECRET}"}, "page": {"after": None}}
    api.serve(
        answer, method="POST", body=body, pagination={"type": "last_record", "parameter": parameter, "path": "id"}
    )
    assert (project.ingest()[0]["rows_landed"], sorted(ids(project))) == (5, [1, 2, 3, 4, 5])
    assert {(request.method, request.headers["Content-Type"]) for request in api.requests} == {
        ("POST", "application/json")
    }
    assert api.requests[0].json["filter"] == {"open": True, "code": "7", "min": 1.5, "key": SECRET}
    sent = [request.json["page"] if "." in parameter else request.query for request in api.requests]
    assert sent == [{}, *({"after": last if "." in parameter else str(last)} for last in (2, 4, 5))]


def test_the_lower_bound_of_a_post_goes_in_its_body(project, api):
    load = {"mode": "delta", "cursor": "id", "parameter": "from"}
    api.serve(lambda _: {"data": ROWS}, method="post", body={"from": None}, primary_key=["id"], load=load)
    assert [project.ingest()[0]["rows_landed"] for _ in range(2)] == [5, 0]
    assert [request.json for request in api.requests] == [{}, {"from": 5}]


POSITIONS = {
    "offset": lambda query: int(query["offset"]),
    "page": lambda query: 2 * int(query["page"]) - 2,
    "next_url": lambda query: int(query.get("offset", 0)),
}
MOVES = {
    "edited": lambda rows: rows.append(rows.pop(0) | {"at": 9}),
    "deleted": lambda rows: rows.pop(0),
    "replaced": lambda rows: (rows.pop(0), rows.append({"id": 7, "at": 9})),
    "inserted": lambda rows: rows.insert(0, {"id": 7, "at": 9}),
    "raised": lambda rows: rows.insert(0, rows.pop() | {"at": 9}),
}


def serve_moving(api, paging, move, *, is_due=lambda asked: asked == 2, more=None, **entity):
    """Six rows, two to a page, which `move` changes just before a request that `is_due`."""
    rows = [{"id": number, "at": number} for number in range(1, 7)]

    def answer(request):
        if is_due(len(api.requests)):
            MOVES[move](rows)
        end = POSITIONS[paging](request.query) + 2
        return {"data": rows[end - 2 : end], "next": f"?offset={end}" if end < len(rows) else None}

    api.serve(answer, pagination={"type": paging, **(more or {})}, **entity)
    return rows


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("paging", POSITIONS)
def test_a_walk_under_which_rows_move_is_made_again(project, api, paging, move):
    rows = serve_moving(api, paging, move)
    project.ingest()
    assert sorted(ids(project)) == sorted(row["id"] for row in rows)


def test_rows_that_never_rest_fail_the_walk_unless_that_is_accepted(project, api):
    serve_moving(api, "offset", "edited", is_due=lambda _: True)
    assert "list 'shifts' under 'ignore'" in failure(project)
    serve_moving(api, "offset", "edited", is_due=lambda _: True, more={"ignore": ["shifts"]})
    assert project.ingest()[0]["rows_landed"] == 6


@pytest.mark.parametrize("paging", POSITIONS)
def test_a_delta_walk_goes_on_past_a_new_row_which_the_next_load_takes(project, api, paging):
    project.yaml("_scheduler.yml", "retry_policy: {max_attempts: 1}")
    serve_moving(api, paging, "inserted", primary_key=["id"], load={"mode": "delta", "cursor": "at"})
    assert [project.ingest()[0]["rows_landed"] for _ in range(2)] == [6, 1]
    assert sorted(ids(project)) == [1, 2, 3, 4, 5, 6, 7]


def test_an_offset_walk_overlaps_by_one_record_which_it_knows_by_its_key(project, api):
    def answer(request):
        rows = ROWS[int(request.query["offset"]) :][:3]
        return {"data": [{"Code": row["id"], "seen": len(api.requests)} for row in rows], "total": 5}

    api.serve(answer, pagination={"type": "offset"}, primary_key=["code"])
    assert project.ingest()[0]["rows_landed"] == 5
    assert [request.query["offset"] for request in api.requests] == ["0", "2", "4"]


def test_an_api_that_rounds_an_offset_is_walked_with_no_overlap(project, api):
    api.serve(lambda request: {"data": ROWS[int(request.query["offset"]) & ~1 : 4][:2]}, pagination={"type": "offset"})
    project.ingest()
    assert sorted(ids(project)) == [1, 2, 3, 4]


def test_an_unsteady_order_shows_in_a_repeated_record(project, api):
    pages = [ROWS[:2], [ROWS[2], ROWS[0]], ROWS[4:], []]
    api.serve(lambda request: {"data": pages[int(request.query["page"]) - 1], "total": 5}, pagination={"type": "page"})
    assert "Rows moved between" in failure(project)


@pytest.mark.parametrize("secret", [SECRET, "planted"])
@pytest.mark.parametrize("place", ["auth", "params"])
def test_a_key_that_the_api_echoes_is_in_no_file(project, api, monkeypatch, secret, place):
    def answer(request):
        assert request.query["key"] == secret
        rows, after = two_from(request.query.get("from", 0))
        link = f"?key={quote(secret)}&from="
        page = {"data": [row | {"self": link, "account": "acme-holdings-ltd"} for row in rows], "key": secret}
        return json.dumps(page | {"next": after and f"{link}{after}"}).replace("/", "\\/").encode()

    monkeypatch.setenv("API_SECRET", secret)
    monkeypatch.setenv("ACCOUNT", "acme-holdings-ltd")
    connection = {"auth": {"type": "api_key", "key": "${API_SECRET}", "parameter": "key"}} if place == "auth" else {}
    params = {"account": "${ACCOUNT}"} | ({} if connection else {"key": "${API_SECRET}"})
    api.serve(answer, connection, params=params, pagination={"type": "next_url"})
    assert project.ingest()[0]["rows_landed"] == 5
    assert places_holding(project.root, "planted") == []
    assert project.tuples("select distinct self, account from sales_shop.orders") == [
        ("?key=***&from=", "acme-holdings-ltd")
    ]


def test_a_short_key_is_left_where_it_is_a_rows_own_value(project, api, monkeypatch):
    monkeypatch.setenv("API_SECRET", "demo")
    api.serve(lambda _: {"data": [{"plan": "demo"}]}, {"auth": {"type": "bearer", "token": "${API_SECRET}"}})
    project.ingest()
    assert project.values("select plan from sales_shop.orders") == ["demo"]


@pytest.mark.parametrize(
    ("headers", "words"),
    [
        (lambda: {"Retry-After": 0}, None),
        (lambda: {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": time.time() + 0.2}, None),
        (lambda: {"X-RateLimit-Reset": int(1000 * time.time()) + 3_600_400}, "a pause of 3,600 s"),
        (lambda: {"X-RateLimit-Remaining": 4999, "X-RateLimit-Reset": 1}, "its permissions"),
    ],
)
def test_a_403_is_waited_out_only_at_a_rate_limit(project, api, headers, words):
    api.serve(lambda _: Reply(status=403, headers=headers()) if len(api.requests) == 1 else {"data": ROWS})
    assert words in failure(project) if words else project.ingest()[0]["rows_landed"] == 5


@pytest.mark.parametrize("decoded", [unquote_plus, str])
def test_a_secret_in_the_basic_header_is_form_encoded_unless_the_server_does_not_decode(project, api, decoded):
    def answer(request):
        if request.path != "/token":
            return {"data": ROWS}
        pair = base64.b64decode(request.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        return {"access_token": "granted"} if decoded(pair) == f"grifo:{SECRET}" else Reply(status=401)

    auth = {"type": "oauth2", "token_url": f"{api.url}/token", "client_id": "grifo", "client_secret": "${API_SECRET}"}
    api.serve(answer, {"auth": auth})
    assert project.ingest()[0]["rows_landed"] == 5


@pytest.mark.parametrize(("error", "words"), [("invalid_scope", "Correct 'scope'"), ("invalid_client", "'client_id'")])
def test_a_refused_grant_names_the_key_at_fault(project, api, error, words):
    auth = {"type": "oauth2", "token_url": f"{api.url}/token", "client_id": "grifo", "client_secret": "${API_SECRET}"}
    api.serve(lambda _: Reply({"error": error}, 400), {"auth": auth | {"scope": "all"}})
    assert words in failure(project)

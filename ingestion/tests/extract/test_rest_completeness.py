"""An API of five rows, two to a page, in each of the ways in which its answer can be a part that looks whole."""

from functools import cache

import pytest
import yaml

from support.http import Reply, http_server
from support.workspace import Workspace

ROWS = [{"id": number, "name": f"n{number}"} for number in range(1, 6)]
A, B, C = ROWS[:2], ROWS[2:4], ROWS[4:]
PAGE, CURSOR = {"pagination": {"type": "page"}}, {"pagination": {"type": "cursor", "path": "next"}}
BARE = {"records": None}
FIRST = {"data": A, "next": "b"}


def pages(*lists, **fields):
    """Each field has a value for each page."""
    return [{"data": rows} | {key: values[at] for key, values in fields.items()} for at, rows in enumerate(lists)]


# By name: the entity's keys, the answers in order, and the words of the failure.
CUT_SHORT = {
    "errors": (PAGE, [{"data": A}, {"data": None, "errors": [{"message": "x"}]}], "page 2: The API reports an error"),
    "errors_by_cursor": (CURSOR, [FIRST, {"data": None, "errors": ["x"]}], "an error in 'errors'"),
    "errors_beside_rows": ({}, [{"data": A, "errors": ["x"]}], "an error in 'errors'"),
    "errors_beside_nan": ({}, [b'{"data": [{"v": NaN}], "errors": ["x"]}'], "an error in 'errors'"),
    "not_ok": (PAGE, [{"data": A}, {"data": [], "ok": False}], "an error in 'ok'"),
    "status_in_the_body": (PAGE, [{"data": A}, {"data": [], "meta": {"code": 503}}], "an error in 'meta.code'"),
    "a_message_for_rows": (PAGE, [{"data": A}, {"data": None, "message": "Slow down"}], "a 'message' and no records"),
    "no_body": (PAGE, [{"data": A}, Reply()], "page 2: The API answered 200 with no body"),
    "no_body_by_cursor": (CURSOR, [FIRST, Reply()], "no body"),
    "not_ready": (PAGE, [{"data": A}, Reply({"data": []}, 202)], "202 Accepted"),
    "error_for_a_list": (PAGE | BARE, [A, {"error": "try later"}, C, []], "page 2: The API reports an error"),
    "object_for_a_list": (PAGE | BARE, [A, {"wait": 5}, C, []], "an object where it had sent a list"),
    "nothing_for_a_list": (PAGE | BARE, [A, {}], "an object where it had sent a list"),
    "only_an_error": (BARE, [{"error": "try later"}], "an error in 'error'"),
    "odata": ({}, [{"data": A, "@odata.nextLink": "/x?p=2"}], """{type: next_url, path: "@odata.nextLink"}"""),
    "odata_as_one_record": (BARE, [{"value": A, "@odata.nextLink": "/x?p=2"}], "type: next_url"),
    "link": (BARE, [Reply(A, headers={"Link": '</x?p=2>; rel="next"'})], "Set 'pagination: {type: link_header}'"),
    "token": ({}, [{"data": A, "meta": {"nextPageToken": "b"}}], '{type: cursor, path: "meta.nextPageToken"'),
    "offset_token": ({}, [{"data": A, "offset": "itr1/rec1"}], '{type: cursor, path: "offset"'),
    "after_cursor": ({}, [{"data": A, "after_cursor": "b"}], '{type: cursor, path: "after_cursor"'),
    "nested_after": ({}, [{"data": A, "paging": {"cursors": {"after": "b"}}}], 'path: "paging.cursors.after"'),
    "list_of_links": ({}, [{"data": A, "links": [{"rel": "next", "href": "?p=2"}]}], 'next_url, path: "links.next"'),
    "link_object": ({}, [{"data": A, "_links": {"next": {"href": "?p=2"}}}], 'next_url, path: "_links.next.href"'),
    "full_page": ({}, [{"data": A, "page": 1, "per_page": 2}], "as 'per_page' shows"),
    "inserted_by_cursor": (CURSOR, pages(A, ROWS[1:3], total=[5, 6], next="bc"), "repeats a record"),
    "more_and_no_paging": ({}, [{"data": A, "hasMore": True}], "Set 'pagination"),
    "total_and_no_paging": (BARE, [Reply(A, headers={"X-Total-Count": 5})], "as 'X-Total-Count' shows"),
    "range_and_no_paging": (BARE, [Reply(A, 206, {"Content-Range": "0-1/5"})], "Set 'pagination"),
    "pages_and_no_paging": ({}, [{"data": A, "total_pages": 3}], "as 'total_pages' shows"),
    "more_and_no_token": (CURSOR, [{"data": A, "has_more": True}], "as 'has_more' shows"),
    "more_and_a_null_token": (CURSOR, [FIRST, {"data": B, "next": None, "done": False}], "as 'done' shows"),
    "more_and_an_empty_page": (PAGE, pages(A, [], has_more=[True, True]), "as 'has_more' shows"),
    "more_and_404": (PAGE, [*pages(A, C, has_more=[True, True]), Reply(status=404)], "as 'has_more' shows"),
    "another_kind_of_link": (CURSOR, [Reply({"data": A}, headers={"Link": '</x>; rel="next"'})], "'Link.next'"),
    "row_deleted": (PAGE, pages(A, ROWS[3:], [], total=[5, 4, 4]), "states 5 rows in 'total', and sent 4"),
    "row_deleted_by_link": (
        {"pagination": {"type": "next_url"}},
        pages(A, ROWS[3:], count=[5, 4], next=["?p=2", None], previous=[None, "?p=1"]),
        "states 5 rows in 'count', and sent 4",
    ),
    "row_inserted": (PAGE, pages(A, ROWS[1:3], ROWS[3:], [], total=[5, 6, 6, 6]), "Rows moved between"),
    "capped": (PAGE, pages(A, B, [], meta=[{"total_count": 5}] * 3), "in 'meta.total_count', and sent 4"),
    "too_many": (PAGE, pages(A, B, C, [], total=[3] * 4), "states 3 rows in 'total', and sent 5"),
    "last_record_lacks_it": ({"pagination": {"type": "last_record", "parameter": "p", "path": "k"}}, pages(A), "'k'"),
}
WHOLE = {
    "null_last_page": (CURSOR, [*pages(A, B, C, next="bcd"), {"data": None, "next": None}]),
    "odd_json": (
        {"pagination": {"type": "last_record", "parameter": "after", "path": "name"}},
        [b'{"data": [{"name": "a", "v": NaN}, {"name": "NaN", "v": 1}]}', *pages(B, C, [])],
    ),
    "no_content_last": (PAGE, [*pages(A, B, C), Reply(status=204)]),
    "harmless_fields": (PAGE, pages(A, B, C, [], errors=[[]] * 4, error_code=["0"] * 4, status=["OK"] * 4)),
    "steady_total": (PAGE, pages(A, B, C, [], total=[5, 5, 5, 0], total_pages=[3] * 4, next_page=[2, 3, 4, 5])),
    "total_of_the_page": (PAGE, pages(A, B, C, [], total=[2, 2, 1, 0])),
    "total_remaining": (CURSOR, pages(A, B, C, total=[5, 3, 1], next=["b", "c", None])),
    "row_added_at_the_end": (PAGE, pages(A, B, C, [], total=[4, 5, 5, 5])),
    "no_more_beside_a_token": ({}, [{"data": ROWS, "has_more": False, "next_cursor": "z"}]),
    "own_offset": ({}, [{"data": ROWS, "offset": 20, "limit": 100, "links": [{"rel": "self", "href": "/x"}]}]),
    "own_cursor": (CURSOR, pages(A, B, C, next=["b", "c", None], cursor=[None, "b", "c"])),
    "list_of_links_followed": (
        {"pagination": {"type": "next_url", "path": "link.next"}},
        pages(A, ROWS[2:], link=[[{"relation": "next", "url": "?p=2"}], []]),
    ),
    "last_record_unbracketed": (PAGE, pages(A, B, C[0], [])),
    "fields_of_rows": (BARE, [[row | {"error": "x", "total": 9, "next": "b"} for row in ROWS]]),
    "total_ignored": ({"pagination": {"type": "page", "ignore": ["total"]}}, pages(A, B, C, [], total=[99] * 4)),
    "one_page_on_purpose": ({"pagination": {"type": "none"}}, [{"data": ROWS, "next": "/x?p=2", "total": 99}]),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    project, cases = Workspace(tmp_path_factory.mktemp("api")), CUT_SHORT | WHOLE
    project.yaml("_scheduler.yml", "retry_policy: {max_attempts: 1}")
    answers = {f"/{name}": iter(case[1]) for name, case in cases.items()}
    # A page that is asked for again gets the same answer.
    answer = cache(lambda path, _: next(answers[path]))
    with http_server(lambda request: answer(request.path, request.target)) as server:
        entities = [
            {"name": name, "endpoint": f"/{name}", "records": "data", "load": {"mode": "snapshot"}} | case[0]
            for name, case in cases.items()
        ]
        config = {"source_type": "rest", "connection": {"base_url": server.url}}
        project.yaml("Sales_Api.yml", yaml.safe_dump({"config": config, "entities": entities}))
        return {row["entity_id"].partition(".")[2]: row for row in project.ingest(expect=1)}


@pytest.mark.parametrize("name", CUT_SHORT)
def test_a_part_is_not_taken_for_the_whole(outcomes, name):
    assert (outcomes[name]["status"], outcomes[name]["batch_id"]) == ("failed", None)
    assert CUT_SHORT[name][2] in outcomes[name]["message"]


@pytest.mark.parametrize("name", WHOLE)
def test_a_whole_answer_lands(outcomes, name):
    assert (outcomes[name]["message"], outcomes[name]["rows_landed"]) == (None, 5)

import textwrap

from support.searching import places_holding
from support.workspace import Workspace

IMPORTS = "import datetime, decimal, pathlib, sys, tempfile, duckdb, pyarrow as pa\n"


def declare(project, code, file="Sales_Shop", **entity):
    project.yaml("_scheduler.yml", "retry_policy: {max_attempts: 2, backoff: 0s}")
    project.write(f"sources/{file}.py", IMPORTS + textwrap.dedent(code))
    project.declare(file, {"source_type": "python"}, **{"path": None, "function": f"sources.{file}:rows"} | entity)


def landed(project, expect=0):
    return [row["rows_landed"] for row in project.ingest(expect=expect)]


def test_every_kind_of_result_lands_once(project):
    results = {
        "List": "return [{'id': 1}, {'id': 2}, {'id': 3}]",
        "Mixed": "yield {'id': 1}; yield []; yield [{'id': 2}]; yield pa.table({'id': [3]})",
        "Table": "return pa.table({'id': [1, 2, 3]})",
        "Reader": "return pa.table({'id': [1, 2, 3]}).to_reader(1)",
        "Relation": "return duckdb.connect().sql('select unnest([1, 2, 3]) as id')",
        "Widening": "yield from map(pa.table, [{'id': []}, {'id': [1]}, {'id': [2, 3], 'b': [1, 2]}])",
    }
    for name, body in results.items():
        declare(project, f"def rows():\n    {body}", f"Shop_{name}")
    assert landed(project) == [3] * len(results)
    for name in results:
        assert project.values(f"select id::int from shop_{name.lower()}.orders order by 1") == [1, 2, 3]
    assert project.values("select distinct typeof(id) from shop_widening.orders") == ["BIGINT"]
    assert {row["status"] for row in project.ingest()} == {"no_change"}


def test_a_category_of_polars_is_text_and_the_index_of_pandas_is_left_out(project):
    code = """
        def rows():
            tag = pa.DictionaryArray.from_arrays(pa.array([0, None], "uint32"), pa.array(["a"], pa.string_view()))
            return pa.table({"id": [1, 3], "tag": tag, "__index_level_0__": [0, 2]})
    """
    declare(project, code)
    project.ingest()
    assert project.tuples("select columns('^[a-z]') from sales_shop.orders order by id") == [(1, "a"), (3, None)]


def test_values_and_params_arrive_unchanged(project, monkeypatch):
    monkeypatch.setenv("REGION", "north")
    code = """
        def rows(**given):
            yield {
                "given": repr(given), "amount": decimal.Decimal("12345678901234567.890"), "big": 2**70,
                "at": datetime.datetime(2024, 1, 2, 3, tzinfo=datetime.UTC), "far": float("inf"), "gap": float("nan"),
            }
    """
    declare(project, code)
    project.yaml(
        "Sales_Shop.yml",
        """
        config: {source_type: python}
        entities:
          - name: Orders
            function: sources.Sales_Shop:rows
            params: {n: 5, code: "5", zip: 007, country: NO, on: true, none: null, where: {in: [1.5, "${REGION}"]}}
        """,
    )
    project.ingest()
    given = {
        "n": 5,
        "code": "5",
        "zip": "007",
        "country": "NO",
        "on": True,
        "none": None,
        "where": {"in": [1.5, "north"]},
    }
    assert project.tuples('select given, amount, big, "at", far, gap from sales_shop.orders') == [
        (repr(given), "12345678901234567.890", str(2**70), "2024-01-02T03:00:00Z", "Infinity", None)
    ]


def test_delta_mode_passes_the_lower_bound_and_drops_the_overlap(project):
    code = """
        def rows(since):
            return [{"id": n, "version": n, "asked": str(since) if n > 3 else ""} for n in range(since or 1, LAST + 1)]
    """
    for last, rows in ((3, 3), (5, 2)):
        load = {"mode": "delta", "cursor": "version", "lookback": "1"}
        declare(project, f"{textwrap.dedent(code)}LAST = {last}", primary_key=["id"], load=load)
        assert landed(project) == [rows]
    assert project.values("select asked from sales_shop.orders order by id") == ["", "", "", "2", "2"]


def test_a_function_is_tried_again_and_a_broken_call_leaves_nothing(project):
    code = """
        calls = []
        def rows():
            calls.append(1)
            yield {"id": 1}
            if len(calls) == 1:
                raise ConnectionError
            yield {"id": 2}
    """
    declare(project, code)
    assert landed(project) == [2]
    assert project.values("select count(*) from sales_shop.orders") == [2]


def test_a_failure_stops_its_entity_alone_and_its_text_stays_in_the_journal(project, monkeypatch):
    monkeypatch.setenv("TOKEN", "planted-token")
    faults = {
        "Raises": ("yield {'id': 1}; raise ValueError(f'{\"zeb\"}ra {token}')", "Shop_Raises.py, line 3: The function"),
        "Exits": ("sys.exit(0)", "raised SystemExit"),
        "Syntax": ("return (", "could not be imported (SyntaxError)"),
        "Tuples": ("return [(1, 2)]", "It must return or yield dicts"),
        "Text": ("return 'zeb' + 'ra'", "not a file"),
        "Object": ("return [{'id': object()}]", "cannot be stored"),
        "Both": ("yield {'id': 1}; yield __file__", "both rows and files"),
    }
    for name, (body, _) in faults.items():
        declare(project, f"def rows(token):\n    {body}", f"Shop_{name}", params={"token": "${TOKEN}"})
    declare(project, "def rows():\n    return {'id': 1}")
    ran = project.grifo("ingest", "--format", "json", expect=1)
    outcomes = {row["entity_id"].partition(".")[0].partition("_")[2]: row for row in ran.rows}
    assert outcomes.pop("Shop")["rows_landed"] == 1
    assert [name for name, row in outcomes.items() if faults[name][1] not in row["message"] or row["batch_id"]] == []
    assert "zebra" not in ran.out + ran.err
    assert {file.parents[2].name for file in places_holding(project.root, "zebra")} == {"shop_raises"}
    assert places_holding(project.root, "planted") == []
    (finding,) = project.values("select finding_id from control.findings where entity_id like '%Raises%'")
    assert "ValueError: zebra ***" in project.grifo("explain", finding, "--show-pii").out


def test_no_rows_are_no_batch_but_an_empty_snapshot_is_held(project):
    declare(project, "def rows():\n    return []")
    declare(
        project,
        "def rows():\n    return pa.table({'id': pa.array([], 'int64')})",
        "Sales_Stock",
        load={"mode": "snapshot"},
    )
    assert [row["status"] for row in project.ingest(expect=3)] == ["no_change", "quarantined"]


def test_paths_land_as_the_files_of_a_folder_do(project):
    code = """
        def rows(files):
            with tempfile.TemporaryDirectory() as folder:
                for name, text in files.items():
                    (file := pathlib.Path(folder, name)).write_text(text)
                    yield file
                    file.unlink()
    """

    def load(expect=0, **files):
        declare(project, code, params={"files": {name.replace("_", "."): text for name, text in files.items()}})
        return [(row["source"], row["status"]) for row in project.ingest(expect=expect)]

    assert load(a_csv="id\n1\n") == [("a.csv", "published")]
    assert load(a_csv="id\n1\n", b_csv="id\n2\n") == [("b.csv", "published")]
    assert load(a_csv="id\n1\n3\n", c_parquet="bad", expect=1) == [("a.csv", "published"), ("c.parquet", "failed")]
    assert project.values("select count(distinct _source_key) from sales_shop.orders") == [2]


def test_two_projects_in_one_process_each_get_their_own_module(tmp_path):
    for name in ("one", "two", "one"):
        project = Workspace(tmp_path / name)
        project.write("sources/names.py", f"NAME = {name!r}")
        declare(project, "from sources.names import NAME\ndef rows():\n    return {'name': NAME}")
        project.ingest()
        assert project.values("select name from sales_shop.orders") == [name]


def test_rows_are_written_as_they_come(project):
    code = """
        def rows():
            scratch = pathlib.Path(__file__).parents[1] / "lake"
            yield [{"text": "x" * 99}] * 1000
            assert next(scratch.rglob("part-*.jsonl")).stat().st_size > 30_000
            yield pa.table({"text": [str(n) * 30 for n in range(9000)]})
            assert next(scratch.rglob("part-*.parquet")).stat().st_size > 30_000
    """
    declare(project, code)
    assert landed(project) == [10_000]

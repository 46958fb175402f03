ORDERS = "sales_shop.orders"


def test_a_new_type_needs_a_replay_which_keeps_every_decision(project):
    volume = {"volume_check": {"min_rows": 2}}
    project.declare(post_ingestion_tasks=volume)
    for name, rows in {"1": "1\n", "2": "2\n", "3": "3\n", "4": "4\nx\n"}.items():
        project.write(f"data/{name}.csv", f"n\n{rows}")
    released, discarded, held, _ = (row["batch_id"] for row in project.ingest(expect=3))
    project.grifo("quarantine", "release", released, "--reason", "Right.")
    project.grifo("quarantine", "discard", discarded, "--reason", "Wrong.")

    project.declare(post_ingestion_tasks=volume, columns=[{"name": "n", "type": "integer"}])
    project.write("data/5.csv", "n\n5\n6\n")
    assert "grifo replay Sales_Shop.Orders" in project.ingest(expect=1)[0]["message"]
    assert "1" in project.grifo("replay", "Orders", "--reason", "Numbers.").err
    project.ingest()

    rows = f"select n, _violations, _publish_seq, _generation from {ORDERS} order by _batch_seq, _row_number"
    assert project.tuples(rows) == [
        (1, None, 2, 1),
        (4, None, 1, 1),
        (None, "n.type", 1, 1),
        (5, None, 3, 1),
        (6, None, 3, 1),
    ]
    assert [row["batch_id"] for row in project.grifo("quarantine", "list", "--format", "json").rows] == [held]
    assert "Numbers." in project.values("select message from control.activity_log where activity = 'replay'")[0]


def test_a_replay_joins_a_renamed_column_to_its_past(project):
    project.declare()
    project.write("data/1.csv", "id,amount\n1,5\n")
    project.write("data/2.csv", "id,importe\n2,6\n")
    project.ingest()
    project.declare(columns=[{"name": "amount", "source_names": ["importe"]}])
    project.grifo("replay", "Orders")
    rows = project.sql(f"from {ORDERS} order by id")
    assert [row["amount"] for row in rows] == ["5", "6"]
    assert "importe" not in rows[0]


def test_a_replay_that_would_lose_rows_changes_nothing(project):
    project.declare(format={"delimiter": ";"})
    project.write("data/1.csv", "a;b\n1;x\n2;y,z\n")
    project.ingest()
    project.declare(format={"delimiter": ","})
    assert "cannot be parsed" in project.grifo("replay", "Orders", expect=1).err
    project.declare(format={"delimiter": ";"})
    next(project.root.glob("lake/bronze/Files/raw/**/*.csv")).unlink()
    assert "raw file is gone" in project.grifo("replay", "Orders", expect=1).err
    assert project.tuples(f"select b, _generation from {ORDERS} order by a") == [("x", 0), ("y,z", 0)]

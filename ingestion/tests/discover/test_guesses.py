import csv
import io

import yaml

from grifo.discover import guesses


def drafted_type(project, *options):
    (entity,) = yaml.safe_load(project.grifo("discover", "data/orders.csv", *options).out)["entities"]
    return entity["columns"][0]["type"], entity.get("format")


def test_one_comma_among_whole_numbers_is_no_decimal_mark(project):
    project.write("data/orders.csv", "seats,kind\n" + "".join(f"{number},a\n" for number in range(60)) + '"2,2",a\n')
    assert drafted_type(project) == ("string", None)
    assert drafted_type(project, "--set", "format.decimal=,") == ("decimal(18,1)", {"decimal": ","})


def test_the_quick_proofs_draft_what_the_careful_guesses_do(project, monkeypatch):
    """Each odd value comes after the first hundred, which are plain."""
    odd = {
        "7": ["-0", " 8 ", "007", "1.0", "9" * 18, "9" * 19, "1e3", "NA", "\xa0", "20240501", "\u0663"],
        "2024-05-01": ["2024-02-30", "0000-01-01", "2024-05-01 25:00:00", "2024-05-01T10:00:00+02", "1/13/2024", "-"],
    }
    columns = [[plain] * 120 + [last] for plain, lasts in odd.items() for last in (plain, *lasts)]
    content = io.StringIO()
    csv.writer(content).writerows([[f"c{at}" for at in range(len(columns))], *zip(*columns, strict=True)])
    project.write("data/orders.csv", content.getvalue())
    quick = project.grifo("discover", "data/orders.csv").out
    monkeypatch.setattr(guesses, "_plain_integer", lambda *_: None)
    monkeypatch.setattr(guesses, "_plain_time", lambda *_: None)
    assert quick == project.grifo("discover", "data/orders.csv").out
    assert {"integer", "date", "timestamp", "string"} < {
        column["type"] for column in yaml.safe_load(quick)["entities"][0]["columns"]
    }

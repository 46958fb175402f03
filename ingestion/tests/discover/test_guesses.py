import yaml


def drafted_type(project, *options):
    (entity,) = yaml.safe_load(project.grifo("discover", "data/orders.csv", *options).out)["entities"]
    return entity["columns"][0]["type"], entity.get("format")


def test_one_comma_among_whole_numbers_is_no_decimal_mark(project):
    project.write("data/orders.csv", "seats,kind\n" + "".join(f"{number},a\n" for number in range(60)) + '"2,2",a\n')
    assert drafted_type(project) == ("string", None)
    assert drafted_type(project, "--set", "format.decimal=,") == ("decimal(18,1)", {"decimal": ","})

"""The manual names every key, command, option and column, and its examples and links hold."""

import ast
import re
import runpy
from graphlib import TopologicalSorter

import click
import pytest

from grifo.cli import COMMANDS, main
from grifo.config.document import Document
from grifo.config.entity_file import EntityFile
from grifo.config.environment import ProjectFile
from grifo.config.scalars import Choice
from grifo.config.schedule import Schedule
from grifo.config.schema import schemas
from grifo.config.tasks import TaskFile
from grifo.lake.tables import LINEAGE_COLUMNS, METADATA_TABLES
from support import REPOSITORY

PAGES = {page: page.read_text() for page in [*REPOSITORY.glob("*.md"), *(REPOSITORY / "docs").rglob("*.md")]}
FILES = {"config": EntityFile, "tasks": TaskFile, "loads": Schedule, "environments": ProjectFile}
BLOCKS = schemas(*FILES.values())
# The pages that document each block of the schemas, where that is not yaml.md.
PAGES_OF_BLOCKS = {
    "sources databases rest-apis kafka": "connection load",
    "rest-apis": "auth pagination",
    "secrets": "credential",
    "files": "format",
    "fabric": "fabric",
    "detection": "distribution_check",
    "operations": "scheduler retry_policy scheduled_load window task_file task alert",
}


def page(name):
    return PAGES[REPOSITORY / f"docs/{name}.md"]


def missing(names, text):
    """Those that do not stand in a code span or block."""
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", text, re.DOTALL))
    return [name for name in names if not re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", code)]


def test_a_name_in_prose_or_inside_another_does_not_count():
    assert missing(["min", "max", "--to"], "min, `min_rows`, `max: 1` and `--total`") == ["min", "--to"]


@pytest.mark.parametrize("block", BLOCKS)
def test_every_yaml_key_and_choice(block):
    keys = BLOCKS[block].dict
    choices = [
        choice for rule in keys.values() if isinstance(rule, Choice) for choice in rule.args if choice.isidentifier()
    ]
    own_pages = next((names for names, blocks in PAGES_OF_BLOCKS.items() if block in blocks.split()), "yaml")
    assert missing([*keys, *choices], "".join(map(page, own_pages.split()))) == []


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option(name):
    command = main.get_command(click.Context(main), name)
    leaves = {f"{name} {part}": leaf for part, leaf in getattr(command, "commands", {}).items()} or {name: command}
    for words, leaf in leaves.items():
        (line,) = re.findall(rf"^\| `grifo {words}\b.*", page("commands"), re.MULTILINE)
        options = {option.opts[0] for option in leaf.params if isinstance(option, click.Option)}
        assert missing(options - {"--env", "--format"}, line) == []


@pytest.mark.parametrize("table", ["Bronze", *METADATA_TABLES])
def test_every_column(table):
    sections = dict(part.split("\n", 1) for part in page("tables").split("\n## ")[1:])
    text = sections[table] + sections["In every control and catalog table"]
    assert missing(METADATA_TABLES.get(table, LINEAGE_COLUMNS), text) == []


def test_the_sources_and_the_page_of_the_tables_are_those_that_the_declarations_give():
    written = runpy.run_path(str(REPOSITORY / "tools/references.py"))["references"]()
    assert [path.name for path, text in written.items() if path.read_text() != text] == [], "run `make references`"


def test_every_gold_and_governance_model():
    assert missing([model.stem for model in REPOSITORY.glob("models/gold/*.sql")], page("gold")) == []
    assert missing([model.stem for model in REPOSITORY.glob("models/governance/*.sql")], page("governance")) == []


def test_whole_yaml_examples_are_valid():
    examples = [text for content in PAGES.values() for text in re.findall(r"```yaml\n(.*?)```", content, re.DOTALL)]
    whole = [(text, FILES[key]) for text in examples for key in re.findall(r"^(\w+):", text, re.M) if key in FILES]
    assert len(whole) > len(FILES)
    assert [fault for text, block in whole for fault in Document(text, text.encode(), block).faults] == []


def test_links_lead_somewhere():
    for path, content in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", content):
            target = (path.parent / file).resolve() if file else path
            assert target.exists(), f"{path.name} links to {file}"
            headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert not anchor or anchor in anchors, f"{path.name} links to {file}#{anchor}"


def test_imports_point_one_way_in_the_order_that_the_architecture_page_gives():
    order = re.findall(r"^\| `(\w+)/` \|", page("architecture"), re.MULTILINE)
    package, modules = REPOSITORY / "ingestion/grifo", {}
    assert sorted(order) == sorted(init.parent.name for init in package.glob("*/__init__.py"))
    for file in package.glob("*/**/*.py"):
        parts = file.relative_to(package).with_suffix("").parts
        imported, named = modules_used(file.read_text())
        modules["grifo." + ".".join(parts)] = imported
        # The tables of source types and of formats name each one's module, which only its own folder imports.
        used = imported | (set() if parts in (("config", "source_types"), ("config", "file_format")) else named)
        assert not [name for name in used if order.index(name.split(".")[1]) > order.index(parts[0])], file
    TopologicalSorter(modules).prepare()


def modules_used(code):
    """Those that it imports, and those that it names in a string."""
    nodes = list(ast.walk(ast.parse(code)))
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    named = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    is_own = re.compile(r"grifo\.\w+(\.\w*)+(:\w+)?").fullmatch
    return {name for name in imported if name.startswith("grifo.")}, set(filter(is_own, named))


def test_a_module_that_is_named_in_a_string_is_seen():
    code = "def f():\n    import grifo.cli.sql\n    resolve_name('grifo.operate.tick:Due')"
    assert modules_used(code) == ({"grifo.cli.sql"}, {"grifo.operate.tick:Due"})


def test_one_module_imports_dbt_and_it_uses_no_private_name():
    of_dbt = re.compile(r"\b(?:from|import) dbt(?:_common)?[. ]\w.*import|^\s*import dbt\b", re.MULTILINE)
    users = [file for file in (REPOSITORY / "ingestion/grifo").rglob("*.py") if of_dbt.search(file.read_text())]
    assert [file.name for file in users] == ["dbt_python.py"]
    assert not re.findall(r"(?:\.|import |, )_[a-z]\w*", users[0].read_text())

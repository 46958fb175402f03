"""A project folder that tests fill and drive through the real command line."""

import json
import os
import subprocess
import sys
import textwrap
import time
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

import yaml
from click.testing import CliRunner

from grifo import open_project
from grifo.cli import main


def load_project(root, env=None):
    return open_project(root, env).folder_config()


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return json.loads(self.out)


class Workspace:
    def __init__(self, root):
        self.root = Path(root)
        (self.root / "entities").mkdir(parents=True, exist_ok=True)

    def write(self, name, content):
        """A data file is dated a minute back, as one that nobody is still writing."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if path.suffix != ".yml":
            os.utime(path, (time.time() - 60,) * 2)
        return path

    def yaml(self, name, text):
        return self.write(f"entities/{name}", textwrap.dedent(text).lstrip("\n"))

    def declare(self, file="Sales_Shop", config=None, **entity):
        """One entity: by default Sales_Shop.Orders, reading data/*.csv into sales_shop.orders."""
        defaults = {"name": "Orders"} if config and "connection" in config else {"name": "Orders", "path": "data/*.csv"}
        document = {"config": {"source_type": "file", **(config or {})}, "entities": [defaults | entity]}
        return self.write(f"entities/{file}.yml", yaml.safe_dump(document, sort_keys=False))

    def grifo(self, *arguments, expect=0):
        """Run a command in this process. `expect=None` accepts any exit status."""
        with chdir(self.root):
            ran = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert expect in (None, ran.exit_code), f"exit {ran.exit_code}\n{ran.stdout}\n{ran.stderr}"
        return Result(ran.exit_code, ran.stdout, ran.stderr)

    def spawn(self, *arguments, **options):
        """Start a command as a process of its own."""
        command = [sys.executable, "-m", "grifo", *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.root, text=True, stdout=-1, stderr=-1, **options)

    def ingest(self, *arguments, expect=0):
        return self.grifo("ingest", *arguments, "--format", "json", expect=expect).rows

    def sql(self, query):
        return self.grifo("sql", query, "--format", "json").rows

    def tuples(self, query):
        return [tuple(row.values()) for row in self.sql(query)]

    def values(self, query):
        return [row[0] for row in self.tuples(query)]

    def findings(self):
        return self.tuples("select finding_type, column_name from control.findings order by found_at, 1, 2")

    def git(self, *arguments, **environment):
        identity = ["-c", "user.name=Data Team", "-c", "user.email=data@example.com"]
        command = ["git", *identity, *arguments]
        done = subprocess.run(command, cwd=self.root, env=os.environ | environment, capture_output=True, check=True)
        return done.stdout.decode().strip()

    def commit(self, message="Change the configuration", **environment):
        if not (self.root / ".git").exists():
            self.git("init", "-q", "-b", "main")
        self.git("add", "-A", "entities")
        self.git("commit", "-q", "-m", message, **environment)
        return self.git("rev-parse", "HEAD")

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import REPOSITORY
from support.browser import chromium
from support.workspace import Workspace


@pytest.mark.slow
def test_the_tutorial_works_as_written(tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (REPOSITORY / "docs/tutorial.md").read_text(encoding="utf-8"), re.DOTALL)
    variables = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "BROWSER": "true",
    }
    ran = subprocess.run(["sh", "-ec", "".join(blocks)], cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "exit status 3" in ran.stdout
    assert re.search(r"\b6 +173\.60\b", ran.stdout)
    assert re.search(r"1006 +amount\.type", ran.stdout)
    assert "Warning" not in ran.stderr

    shop = Workspace(tmp_path / "shop")
    assert "see note" in shop.values("select _rescued from sales_shop.orders where order_id = 1006")[0]
    with chromium() as console:
        file = shop.root / "console.html"
        assert console.open(file, view="quality").rows("Quarantine")[0][1] == "Released"
        assert console.figures()["Validity"] < 1
        change = console.open(file, view="schema").rows("Additive changes")[0][0]
        assert change.splitlines() == ["New column: channel", "The source has a new column. It is not declared."]
        assert "customer_email" in console.open(file, view="governance").rows("Catalog")[0]
        assert console.troubles == []

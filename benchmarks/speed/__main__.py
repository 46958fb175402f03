import argparse
import compileall
import os
import platform
import tempfile
from pathlib import Path

import grifo
from speed.cases import CASES, Bench

parser = argparse.ArgumentParser(prog="python -m speed")
parser.add_argument("cases", nargs="*", help=f"Any of {', '.join(CASES)}. Default: all.")
parser.add_argument("--peers", type=Path, required=True, help="A Python that has the packages of peers.txt.")
parser.add_argument("--rounds", type=int, default=5)
options = parser.parse_args()
if unknown := set(options.cases) - CASES.keys():
    parser.error(f"There is no case {', '.join(unknown)}.")

# pip compiled the peers when it installed them. An editable install, where Python may write no bytecode, would
# compile Grifo again in every round.
compileall.compile_dir(Path(grifo.__file__).parent, quiet=1)
print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
for name in options.cases or CASES:
    with tempfile.TemporaryDirectory(prefix="grifo-bench-") as folder:
        CASES[name](Bench(Path(folder), options.peers.absolute(), options.rounds))

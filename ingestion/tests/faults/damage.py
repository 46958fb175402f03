"""Each of these harms a shop's storage, and then does only what Grifo tells a user to do."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from deltalake import DeltaTable

from faults.victim import Victim
from grifo.lake.lakehouse import Lakehouse

TABLE = "bronze/Tables/sales_shop/orders"
JOURNAL = "bronze/Files/batches/sales_shop/orders"
FILES = {
    "raw file": "bronze/Files/raw/**/*.csv",
    "journal entry": f"{JOURNAL}/0*.json",
    "journal checkpoint": f"{JOURNAL}/checkpoint*",
    "lease": "bronze/Files/locks/*/*.json",
    "count of control rows": "bronze/Files/control-rows.json",
    "Bronze data file": f"{TABLE}/*.parquet",
    "Bronze log entry": f"{TABLE}/_delta_log/*.json",
    "Bronze checkpoint": f"{TABLE}/_delta_log/*checkpoint*",
    "control data file": "metadata/Tables/*/*/*.parquet",
    "control log entry": "metadata/Tables/*/*/_delta_log/*.json",
    "control checkpoint": "metadata/Tables/*/*/_delta_log/*checkpoint*",
}
HARMS = {
    "emptied": lambda file: os.truncate(file, 0),
    "cut": lambda file: os.truncate(file, file.stat().st_size // 2),
    "deleted": Path.unlink,
}
FOLDERS = {
    "metadata lakehouse": "metadata",
    "control table": "metadata/Tables/*/*",
    "Bronze table": TABLE,
    "Bronze log": f"{TABLE}/_delta_log",
    "journal": JOURNAL,
    "leases": "bronze/Files/locks",
}
STORAGE_CALLS = [
    *((Lakehouse, name) for name in ("read", "write", "write_once", "move_in", "delete", "keys", "listing")),
    (DeltaTable, "create_write_transaction"),
]


def harm_file(shop, chance, kind, harm):
    if "checkpoint" in kind:
        shop.project.grifo("maintain")
    shop.deliver()
    shop.project.ingest()
    with _backup(shop) as restore:
        file = chance.choice(sorted(shop.lake.glob(FILES[kind])))
        HARMS[harm](file)
        shop.deliver()
        recover(shop, restore)
        # No load needs an old raw file or entry, so it is for upkeep to find the harm.
        if kind in ("raw file", "journal entry") and _is_harmed(file, restore):
            told = shop.project.grifo("maintain", "--verify", expect=1)
            assert "from a backup" in told.out + told.err
            restore(file)


def roll_back(shop, chance, kind):
    """Puts back a folder as it was before a load, a hold and a release."""
    shop.deliver()
    shop.project.ingest()
    folder = chance.choice(sorted(shop.lake.glob(FOLDERS[kind])))
    with _backup(shop) as roll:
        shop.load_hold_and_release()
        with _backup(shop) as restore:
            roll(folder)
            recover(shop, restore)


def cut_power(shop, chance, at):
    """Kills a load, and then harms every file that it wrote and did not flush. Loads must go on unaided."""
    shop.deliver(extra_column=f"extra_{len(shop.files) % 40}")
    before = _files(shop.lake)
    victim = Victim(shop.project, "ingest", at=at)
    victim.end()
    for file, version in sorted(_files(shop.lake).items()):
        if before.get(file) != version and version not in victim.flushed:
            HARMS[chance.choice(sorted(HARMS))](file)
    shop.project.ingest()
    return victim.end() == -9


def fail_storage(shop, chance, at, *, lasting):
    """The call of that number fails, before or after its effect. If it is `lasting`, so do all that follow."""
    shop.deliver()
    calls, has_effect = [], chance.random() < 0.5

    def failing(call):
        def wrapped(*arguments, **options):
            calls.append(call)
            if len(calls) == at or (lasting and len(calls) > at):
                if has_effect and len(calls) == at:
                    call(*arguments, **options)
                raise OSError(5, "Input/output error")
            return call(*arguments, **options)

        return wrapped

    patches = [patch.object(owner, name, failing(getattr(owner, name))) for owner, name in STORAGE_CALLS]
    for one in patches:
        one.start()
    try:
        ran = shop.project.grifo("ingest", expect=None)
    finally:
        for one in patches:
            one.stop()
    assert ran.status in (0, 1) and "unexpected" not in ran.err, ran.err
    if ran.status == 0:
        shop.check_bronze()
    shop.project.ingest()
    return len(calls) >= at


def recover(shop, restore):
    """A load that exits with 0 must have left all whole. One that does not must name a remedy that works."""
    for command in (["status"], ["locks", "list"], ["sql", "from sales_shop.orders, control.publications limit 1"]):
        assert "unexpected" not in shop.project.grifo(*command, expect=None).err
    ran = shop.project.grifo("ingest", expect=None)
    if ran.status == 0:
        return
    assert ran.status == 1, ran.err
    if "grifo replay" in ran.err:
        shop.project.grifo("replay", "Orders")
    else:
        assert "Restore" in ran.err, ran.err
        restore(shop.lake / JOURNAL, over=True)
    shop.project.ingest()


def _is_harmed(file, restore):
    return not file.exists() or file.read_bytes() != restore.copy_of(file).read_bytes()


def _files(lake):
    stats = {file: file.stat() for file in lake.rglob("*") if file.is_file() and ".scratch" not in file.parts}
    return {file: f"{found.st_ino} {found.st_mtime_ns}" for file, found in stats.items()}


@contextmanager
def _backup(shop):
    """Gives a function that puts a path back. With `over`, files that the backup lacks stay."""

    def restore(path, over=False):
        if not (copy := restore.copy_of(path)).is_dir():
            return shutil.copy(copy, path)
        if not over:
            shutil.rmtree(path)
        return shutil.copytree(copy, path, dirs_exist_ok=True)

    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(shop.lake, Path(folder) / "lake")
        restore.copy_of = lambda path: Path(folder) / "lake" / path.relative_to(shop.lake)
        yield restore

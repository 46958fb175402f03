"""Brings catalog.yaml_changes up to date from git."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

from msgspec import Struct

from grifo.config.git import commit_depths, config_blobs, git_text, read_blobs, resolve_commit
from grifo.config.project import ENTITIES_FOLDER, Project, is_config_file
from grifo.core.names import stable_id
from grifo.govern.yaml_diff import Change, Key, Values, diff, flatten, merge_decisions
from grifo.lake.control import HISTORY_HEAD, ControlLog, Row
from grifo.lake.lakehouse import Lake
from grifo.lake.locks import LockedError, housekeeping_lock

FINDING_TRAILER = "Grifo-Finding"

_LOG_FORMAT = "--format=%x01%H%x02%P%x02%at%x02%aN%x02%B%x02"
_FILE_CHANGE = re.compile(r":\d+ \d+ (\w+) (\w+) (?:R\d+\0([^\0]+)|\w)\0([^\0]+)")


class _Commit(Struct, frozen=True):
    """Each of `files` is the old blob, the new blob, the old path if it moved, and the path."""

    hash: str
    parents: list[str]
    at: datetime
    author: str
    finding_id: str | None
    files: list[tuple[str, str, str, str]]


def sync_history(project: Project, lake: Lake, run_id: str) -> list[str]:
    """Returns what the user must be told when the history cannot be whole."""
    if not (head := resolve_commit(project.root)):
        if project.commits:
            # This is a deployed commit, as in a notebook, and `grifo deploy` has already recorded its history.
            return []
        return ["The project has no git commit, so changes to the YAML are not recorded."]
    is_shallow = git_text(project.root, "rev-parse", "--is-shallow-repository") == "true"
    synced = f"{head} {git_text(project.root, 'rev-list', '--count', head) if is_shallow else 'whole'}".encode()
    if lake.metadata.read(HISTORY_HEAD) != synced:
        with suppress(LockedError), housekeeping_lock(lake.bronze, "_history", run_id):
            # The oldest commit of a shallow clone only seems to create every file.
            commits = [commit for commit in _log(project.root, head) if commit.parents or not is_shallow]
            control = ControlLog(lake.metadata)
            control.add("catalog.yaml_changes", _History(project.root, head, commits).rows(), maybe_written=True)
            control.flush()
            lake.metadata.write(HISTORY_HEAD, synced)
    if is_shallow:
        return ["The git clone is shallow, so catalog.yaml_changes lacks older commits. Run `git fetch --unshallow`."]
    return []


def answering_rows(root: Path) -> Iterator[Row]:
    """The rows of catalog.yaml_changes for the commits that name a finding, which count before a run records them."""
    if (head := resolve_commit(root)) and (commits := [one for one in _log(root, head) if one.finding_id]):
        yield from _History(root, head, commits).rows()


class _History:
    def __init__(self, root: Path, head: str, commits: list[_Commit]) -> None:
        self._root = root
        self._commits = commits
        blobs = read_blobs(root, (blob for commit in self._commits for file in commit.files for blob in file[:2]))
        self._values = {blob: flatten(content) for blob, content in blobs.items()}
        self._depth = commit_depths(root, head)

    def rows(self) -> Iterator[Row]:
        last_good: dict[tuple[str, str], Values] = {}
        for commit in self._commits:
            if len(commit.parents) > 1:
                yield from self._merge_rows(commit)
            for old_blob, new_blob, old_path, path in commit.files:
                old = last_good.get((old_path or path, old_blob)) or self._values.get(old_blob) or {}
                new = self._values.get(new_blob, {})
                if new is None:
                    # This version is not valid YAML. Its changes are credited to the later commit that fixes it.
                    new = last_good[path, new_blob] = old
                previous = _stem(old_path) if old_path and _stem(old_path) != _stem(path) else None
                events = _file_events(old_blob, new_blob, previous, _stem(path), old, new)
                for change in (*events, *diff(old, new)):
                    yield self._row(commit, path, change) | {"previous_config_file": previous}

    def _merge_rows(self, merge: _Commit) -> Iterator[Row]:
        sides = [git_text(self._root, "merge-base", *merge.parents[:2]), *merge.parents[:2], merge.hash]
        trees = [config_blobs(self._root, commit) if commit else {} for commit in sides]
        base, ours, theirs, merged = trees
        for path in sorted(merged.keys() & ours.keys() & theirs.keys()):
            changed = {ours[path], theirs[path]} - {base.get(path, "")}
            if (changed or {ours[path]}) != {merged[path]} and len(merge.parents) == 2:
                blobs = [tree.get(path, "") for tree in trees]
                contents = read_blobs(self._root, filter(None, blobs))
                versions = [values for blob in blobs if (values := flatten(contents.get(blob, b""))) is not None]
                for change in merge_decisions(*versions) if len(versions) == len(trees) else ():
                    yield self._row(merge, path, change)

    def _row(self, commit: _Commit, path: str, change: Change) -> Row:
        key = change.key
        return {
            "record_id": stable_id(commit.hash, path, key.entity, key.path, change.change_type),
            "commit_hash": commit.hash,
            "commit_number": self._depth[commit.hash],
            "committed_at": commit.at,
            "author": commit.author,
            "finding_id": commit.finding_id,
            "config_file": _stem(path),
            "entity_id": key.entity and f"{_stem(path)}.{key.entity}",
            "column_name": key.column,
            "key_path": ".".join(key.path) or None,
            "key_name": key.path[-1] if key.path else None,
            "old_value": change.old,
            "new_value": change.new,
            "change_type": change.change_type,
        }


def _file_events(
    old_blob: str, new_blob: str, previous: str | None, name: str, old: Values, new: Values
) -> Iterator[Change]:
    if not old_blob.strip("0") or not new_blob.strip("0"):
        yield Change(Key(), "deleted" if old_blob.strip("0") else "created")
    elif previous:
        yield Change(Key(), "renamed", previous, name)
        for key in old.keys() & new.keys():
            if not key.path:
                yield Change(key, "renamed", f"{previous}.{key.entity}", f"{name}.{key.entity}")


def _log(root: Path, head: str) -> Iterator[_Commit]:
    options = (
        "--full-history",
        "--topo-order",
        "--reverse",
        "--root",
        "--raw",
        "-z",
        "-M",
        "--no-abbrev",
        "--relative",
    )
    log = git_text(root, "log", *options, "--no-show-signature", _LOG_FORMAT, head, "--", ENTITIES_FOLDER)
    for record in log.split("\x01")[1:]:
        if record.count("\x02") < 5:
            continue
        commit, parents, seconds, author, rest = record.split("\x02", 4)
        message, _, raw = rest.rpartition("\x02")
        trailer = re.search(rf"^{FINDING_TRAILER}: *([0-9a-f]{{16}})\s*$", message, re.MULTILINE | re.IGNORECASE)
        files = [file for file in _FILE_CHANGE.findall(raw) if is_config_file(PurePosixPath(file[3]).name)]
        at = datetime.fromtimestamp(int(seconds), UTC)
        yield _Commit(commit, parents.split(), at, author, trailer[1].lower() if trailer else None, files)


def _stem(path: str) -> str:
    return PurePosixPath(path).stem

"""The entities that a run has locked.

One whose journal grew stays locked until its control rows are written, so that no other run writes them too.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from grifo.journal.log import Journal
from grifo.lake.control import ControlLog
from grifo.lake.lakehouse import Lakehouse
from grifo.lake.locks import Locks
from grifo.ledger.rows import unwritten_rows
from grifo.run.run_log import RunLog


class Custody:
    def __init__(self, run_id: str, bronze: Lakehouse, control: ControlLog, log: RunLog) -> None:
        self._run_id, self._bronze, self._control, self._log = run_id, bronze, control, log
        self.locks = Locks(bronze, control, run_id)
        self._unwritten: dict[str, Journal] = {}
        self._in_use: set[str] = set()
        self._guard = threading.RLock()

    @contextmanager
    def journal(self, entity_id: str, schema: str, table: str) -> Iterator[Journal]:
        """For writing. Raises LockedError while another run has the entity."""
        with self.locked(entity_id, schema, table) as read_journal:
            yield read_journal()

    @contextmanager
    def locked(self, entity_id: str, schema: str, table: str) -> Iterator[Callable[[], Journal]]:
        """For a load that another process does. The control rows come from the journal as the block last read it."""
        with self._guard:
            self._in_use.add(entity_id)
        journal = None

        def read_journal() -> Journal:
            nonlocal journal
            journal = Journal(self._bronze, schema, table)
            return journal

        try:
            if dead := self.locks.acquire(entity_id):
                self._log.interrupted(dead.run_id, entity_id, dead.acquired_at, rows=0)
            yield read_journal
        finally:
            self._hand_back(entity_id, journal)

    @contextmanager
    def letting_go(self) -> Iterator[None]:
        """Adds the rows of the journals that are done with. Once the block has written them, those are unlocked."""
        with self._guard:
            journals = {key: self._unwritten.pop(key) for key in sorted(self._unwritten.keys() - self._in_use)}
            for key, journal in journals.items():
                self._derive(key, journal)
                self.locks.log_release(key)
            yield
            for key, journal in journals.items():
                journal.save_checkpoint()
                self.locks.release(key)

    def _hand_back(self, entity_id: str, journal: Journal | None) -> None:
        with self._guard:
            self._in_use.discard(entity_id)
            if journal and journal.since_checkpoint():
                self._unwritten[entity_id] = journal
            elif journal:
                journal.save_checkpoint()
            if entity_id not in self._unwritten and entity_id in self.locks.held():
                self.locks.log_release(entity_id)
                self.locks.release(entity_id)

    def _derive(self, entity_id: str, journal: Journal) -> None:
        """Entries of other runs past the checkpoint show that those runs were killed."""
        for entry, table, row in unwritten_rows(journal):
            self._log.derived(table, row, maybe_written=entry.run_id != self._run_id)
        first_entries = {entry.run_id: entry for entry in reversed(journal.since_checkpoint())}
        for run_id in first_entries.keys() - {self._run_id}:
            batches = (batch for batch in journal.state.batches.values() if batch.published_by == run_id)
            rows = sum(batch.landing.counts.rows for batch in batches)
            self._log.interrupted(run_id, entity_id, first_entries[run_id].at, rows=rows)

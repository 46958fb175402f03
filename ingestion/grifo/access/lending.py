"""Secrets that one process reads for another, which keeps them in memory for one piece of work."""

import io
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from typing import TextIO

import msgspec

from grifo.access import entra
from grifo.access.redaction import redact, remember
from grifo.access.secrets import resolve, resolve_credential
from grifo.access.storage import STORAGE_SCOPE
from grifo.config.credential import Credential
from grifo.config.scalars import REFERENCE
from grifo.core.errors import GrifoError

# Only the machine that started the run can sign in these ways.
_OF_ONE_MACHINE = ("notebook", "azure_cli")
# An executor cannot renew a token, so it gets one that is still young.
_LOAN_SECONDS = 45 * 60


@dataclass(frozen=True, repr=False)
class Loan:
    """`secrets` are by the name in their reference."""

    secrets: dict[str, str]
    tokens: dict[tuple[Credential, str], tuple[str, float]]

    @property
    def has_ended(self) -> bool:
        return any(ends <= time.time() for _, ends in self.tokens.values())


def lend(settings: object, credential: Credential | None, others: Iterable[Credential | None] = ()) -> Loan:
    """The references in `settings` and in the environment's `credential`, and tokens for storage."""
    secrets = {}
    for found in REFERENCE.finditer(msgspec.json.encode([settings, credential]).decode()):
        # A missing secret is no error here: the executor looks for it too, and fails only the load that needs it.
        with suppress(GrifoError):
            secrets[found[1].strip()] = resolve(found[0], credential)
    signing_in = [credential, *(resolve_credential(one, credential) for one in others if _is_bound(one) and one)]
    tokens = {
        (one, STORAGE_SCOPE): entra.expiring_token(one, STORAGE_SCOPE, _LOAN_SECONDS)
        for one in signing_in
        if one and _is_bound(one)
    }
    return Loan(secrets, tokens)


def _is_bound(credential: Credential | None) -> bool:
    return credential is not None and credential.type in _OF_ONE_MACHINE


@contextmanager
def borrowed(loan: Loan, variables: dict[str, str]) -> Iterator[None]:
    """Sets the loan's secrets for the whole process, so only one task may run in it. Its output has them hidden."""
    before = {name: os.environ.get(name) for name in loan.secrets | variables}
    for secret in (*loan.secrets.values(), *(token for token, _ in loan.tokens.values())):
        remember(secret)
    os.environ.update(loan.secrets | variables)
    entra.lent_tokens.update(loan.tokens)
    try:
        with redirect_stdout(_Redacting(sys.stdout)), redirect_stderr(_Redacting(sys.stderr)):
            yield
    finally:
        entra.lent_tokens.clear()
        for name, value in before.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})


class _Redacting(io.TextIOBase):
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(redact(text))
        self._stream.flush()
        return len(text)

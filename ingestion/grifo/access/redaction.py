"""Keeps each secret that this process has read out of other people's messages."""

import re
from urllib.parse import quote, quote_plus, unquote

# Hiding a shorter text, such as a port, would hide the message around it too.
_SHORTEST_SECRET = 4
_PASSWORDS = re.compile(r"://[^/:]*:(.+)@|(?:pwd|password|sig)\s*=\s*(\{.*\}|[^;&]+)", re.IGNORECASE)

_known: set[str] = set()


def remember(secret: str) -> str:
    """Has `redact` hide this text from now on, and the password inside it, if it is an address."""
    passwords = [in_url or in_pairs for in_url, in_pairs in _PASSWORDS.findall(secret)]
    # A driver that misreads an address quotes the pieces into which it cut the password.
    pieces = [piece for password in passwords for piece in re.split("[@/:?#%;{} ]", password)]
    for text in (secret, *passwords, *pieces):
        spellings = (text, quote(text, safe=""), quote_plus(text), unquote(text), repr(text)[1:-1])
        _known.update(spelling for spelling in spellings if len(spelling) >= _SHORTEST_SECRET)
    return secret


def redact(text: object) -> str:
    """For any text that came from a driver, a server or a library."""
    redacted = str(text)
    for secret in sorted(_known.copy(), key=len, reverse=True):
        redacted = redacted.replace(secret, "***")
    return redacted

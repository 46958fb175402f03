"""Names and ids that stay the same from run to run."""

import hashlib
import re
import unicodedata

# Fabric allows 128 characters; the rest is room for a suffix.
MAX_NAME_LENGTH = 120

_WORD_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_LATIN_ACCENTS = re.compile(r"(?<=[A-Za-z])[\u0300-\u036f]+")


def snake_case(name: str) -> str:
    """`CloseDate`, `Close Date` and `close-date` all give `close_date`; a name with no letter or digit gives ''."""
    plain = unicodedata.normalize("NFC", _LATIN_ACCENTS.sub("", unicodedata.normalize("NFKD", name)))
    return re.sub(r"[\W_]+", "_", _WORD_BOUNDARY.sub("_", plain).lower())[:MAX_NAME_LENGTH].strip("_")


def stable_id(*parts: object) -> str:
    """An id derived from what it records. The leading letter keeps it from ever reading as a number."""
    digest = hashlib.sha256("\x1f".join(map(str, parts)).encode(errors="backslashreplace")).hexdigest()
    return "abcdef"[int(digest[:4], 16) % 6] + digest[4:19]

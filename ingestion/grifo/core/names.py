"""Names and ids that stay the same from run to run."""

import hashlib
import re
import unicodedata
from functools import lru_cache
from itertools import takewhile

HASH_KEY_VARIABLE = "GRIFO_HASH_KEY"
# Fabric allows 128 characters; the rest is room for a suffix.
MAX_NAME_LENGTH = 120
# Every batch asks about the same column names many times over.
_REMEMBERED_NAMES = 4096

_WORD_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_LATIN_ACCENTS = re.compile(r"(?<=[A-Za-z])[\u0300-\u036f]+")


@lru_cache(_REMEMBERED_NAMES)
def snake_case(name: str) -> str:
    """`CloseDate`, `Close Date` and `close-date` all give `close_date`; a name with no letter or digit gives ''."""
    return re.sub(r"[\W_]+", "_", _words(name))[:MAX_NAME_LENGTH].strip("_")


@lru_cache(_REMEMBERED_NAMES)
def snake_case_with_marks(name: str) -> str:
    """The same, but a letter keeps its marks, which are the vowels and tones of Thai, Hindi and many other scripts."""
    return _with_marks(name)[:MAX_NAME_LENGTH].strip("_")


@lru_cache(_REMEMBERED_NAMES)
def meaning_of(name: str) -> tuple[str, str]:
    """Equal for two spellings of one name. A symbol counts: `Margin %` is neither `Margin $` nor `Margin`."""
    symbols = (sign for sign in _words(name) if sign in "%#\u2030" or unicodedata.category(sign) in ("Sc", "Sm", "So"))
    return _with_marks(name).strip("_"), "".join(symbols)


def _words(name: str) -> str:
    plain = unicodedata.normalize("NFC", _LATIN_ACCENTS.sub("", unicodedata.normalize("NFKD", name)))
    return _WORD_BOUNDARY.sub("_", plain).lower()


def _with_marks(name: str) -> str:
    def joint(gap: re.Match[str]) -> str:
        marks = "".join(takewhile(lambda sign: unicodedata.category(sign)[0] == "M", gap[0])) if gap.start() else ""
        return marks if marks == gap[0] else f"{marks}_"

    # NFKD takes the vowel AM of Thai and Lao apart, and NFC does not put it together again.
    words = _words(name).replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")
    return re.sub(r"[\W_]+", joint, words)


def stable_id(*parts: object) -> str:
    """An id derived from what it records. The leading letter keeps it from ever reading as a number."""
    digest = hashlib.sha256("\x1f".join(map(str, parts)).encode(errors="backslashreplace")).hexdigest()
    return "abcdef"[int(digest[:4], 16) % 6] + digest[4:19]


def key_mark(key: str) -> str:
    """Tells secret keys apart, and gives none away."""
    return hashlib.sha256(f"{key}:mark".encode()).hexdigest()[:16]

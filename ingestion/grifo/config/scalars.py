"""Yamale validators that read a scalar from its text.

YAML's own typing makes `NO` false and `010` eight. Here every scalar arrives as written, and its key says what it is.
"""

import re
from datetime import date, time, timedelta
from typing import Any, ClassVar
from zoneinfo import ZoneInfo, available_timezones

from yamale.validators import Any as AnyOf
from yamale.validators import Include, List, Map, Validator

from grifo.core.errors import did_you_mean
from grifo.core.types import DECLARABLE_TYPES, MAX_DECIMAL_DIGITS, decimal_size

REFERENCE = re.compile(r"\$\{([^{}]+)\}")
_REFER = "Write a reference such as ${CRM_PASSWORD}, and change the secret if this file was ever committed."
# What `never` is read as.
NEVER = timedelta(days=999_999_999)


class Scalar(Validator):  # type: ignore[misc]
    """`read` returns the value or raises ValueError with the remedy. `json_schema` says the same to an editor."""

    expected = "one value"
    json_schema: ClassVar[dict[str, Any]] = {"type": ["string", "number", "boolean"]}

    def read(self, text: str) -> object:
        if not text.strip(" ") and not self.kwargs.get("empty"):
            raise ValueError("is empty. Give it a value, or remove the key.")
        return text

    def validate(self, value: object) -> list[str]:
        if not isinstance(value, str):
            return [f"must be {self.expected}." + (" If it has braces, put it in quotes." if value else "")]
        try:
            self.read(value)
        except ValueError as error:
            return [str(error)]
        return []

    def refuse(self, text: str, hint: str = "") -> ValueError:
        return ValueError(f"must be {self.expected}, not '{text[:60]}'.{hint}")


class Text(Scalar):
    tag = "text"


class Data(Scalar):
    """A value of any shape, which Grifo only passes on."""

    tag = "data"
    json_schema: ClassVar[dict[str, Any]] = {}

    def read(self, text: str) -> object:
        return text

    def validate(self, value: object) -> list[str]:
        return []


class Choice(Scalar):
    tag = "choice"

    def read(self, text: str) -> str:
        choices: dict[str, str] = {choice.lower(): choice for choice in self.args}
        if text.lower() not in choices:
            raise ValueError(
                f"must be one of {', '.join(self.args)}, not '{text[:60]}'.{did_you_mean(text, self.args)}"
            )
        return choices[text.lower()]


class Flag(Scalar):
    tag = "flag"
    expected = "true or false"
    json_schema: ClassVar[dict[str, Any]] = {"type": "boolean"}

    def read(self, text: str) -> bool:
        if text.lower() not in ("true", "yes", "on", "false", "no", "off"):
            raise self.refuse(text)
        return text.lower() in ("true", "yes", "on")


class Count(Scalar):
    tag = "count"
    expected = "a whole number from 0 up, such as 1000"
    json_schema: ClassVar[dict[str, Any]] = {"type": "integer", "minimum": 0}

    def read(self, text: str) -> int:
        if not re.fullmatch(r"[0-9](_?[0-9]){0,17}", text):
            raise self.refuse(text)
        if int(text) < self.kwargs.get("least", 0):
            raise ValueError(f"must be at least {self.kwargs['least']}.")
        return int(text)


class Ratio(Scalar):
    tag = "ratio"
    expected = "a share from 0 to 1, such as 0.01 or 1%"
    json_schema: ClassVar[dict[str, Any]] = {"type": ["number", "string"], "minimum": 0, "maximum": 1}

    def read(self, text: str) -> float:
        number = re.fullmatch(r"([0-9]*\.?[0-9]+(?:[eE]-[0-9]+)?) ?(%?)", text)
        if not number or (share := float(number[1]) / (100 if number[2] else 1)) > 1:
            raise self.refuse(text)
        return share


class Duration(Scalar):
    tag = "duration"
    expected = "a duration such as 30s, 10m, 36h, 90d or 2w"
    json_schema: ClassVar[dict[str, Any]] = {"type": "string"}
    _UNITS: ClassVar = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}

    def read(self, text: str) -> timedelta | int:
        parts = re.fullmatch(r"([0-9]{1,6}(?:\.[0-9]+)?) ?(s|m|h|d|w|(?:sec|second|min|minute|hour|day|week)s?)", text)
        if not parts:
            raise self.refuse(text)
        return timedelta(**{self._UNITS[parts[2][0]]: float(parts[1])})


class Lookback(Duration):
    tag = "lookback"
    expected = "a duration such as 10m or, for an integer cursor, a whole number"
    json_schema: ClassVar[dict[str, Any]] = {"type": ["string", "integer"]}

    def read(self, text: str) -> timedelta | int:
        return int(text) if re.fullmatch(r"[0-9]{1,18}", text) else super().read(text)


class Interval(Duration):
    tag = "interval"
    expected = "a duration such as 1d, or never"

    def read(self, text: str) -> timedelta | int:
        return NEVER if text == "never" else super().read(text)


class ColumnType(Scalar):
    tag = "column_type"
    expected = f"one of {', '.join(DECLARABLE_TYPES)}"
    json_schema: ClassVar[dict[str, Any]] = {
        "anyOf": [{"enum": list(DECLARABLE_TYPES[:-1])}, {"type": "string", "pattern": r"^decimal\(\d+, ?\d+\)$"}]
    }

    def read(self, text: str) -> str:
        name = text.lower().replace(" ", "")
        if size := decimal_size(name):
            if not 0 < size[0] <= MAX_DECIMAL_DIGITS or size[1] > size[0]:
                raise ValueError(f"needs a precision from 1 to {MAX_DECIMAL_DIGITS} and a scale no larger than it.")
            return f"decimal({size[0]},{size[1]})"
        if name.startswith("decimal"):
            raise self.refuse(text, ' Give both sizes, in quotes: "decimal(18,2)".')
        if name not in DECLARABLE_TYPES:
            raise self.refuse(text, did_you_mean(name, DECLARABLE_TYPES))
        return name


class Timezone(Scalar):
    tag = "timezone"
    expected = "an IANA time zone such as UTC or America/Mexico_City"

    def read(self, text: str) -> str:
        try:
            return ZoneInfo(text).key
        except (KeyError, ValueError, OSError):
            raise self.refuse(text, did_you_mean(text, available_timezones())) from None


class Delimiter(Scalar):
    tag = "delimiter"
    expected = 'one or more characters in quotes, such as ";", "\\t" or "||"'

    def read(self, text: str) -> str:
        delimiter = "\t" if text.lower() in ("\\t", "tab") else text
        if not delimiter or set(delimiter) & set('"\r\n\0'):
            raise self.refuse(text)
        return delimiter


class Encoding(Scalar):
    tag = "encoding"
    expected = "a text encoding such as cp1252, latin-1 or utf-16"

    def read(self, text: str) -> str:
        try:
            "a".encode(text)
        except (LookupError, ValueError):
            raise self.refuse(text) from None
        return text


class DateFormat(Scalar):
    tag = "date_format"
    expected = 'a strftime format with a year, such as "%Y-%m-%d"'

    def read(self, text: str) -> str:
        if not re.search("%[Yy]", text):
            raise self.refuse(text)
        return text


class Day(Scalar):
    tag = "day"
    expected = "a date such as 2025-12-25"

    def read(self, text: str) -> date:
        try:
            return date.fromisoformat(text)
        except ValueError:
            raise self.refuse(text) from None


class DayNumber(Scalar):
    tag = "day_number"
    expected = "a day's number: 1 to 31 from the month's start, or -1 to -31 from its end"
    json_schema: ClassVar[dict[str, Any]] = {"type": "integer", "minimum": -31, "maximum": 31}

    def read(self, text: str) -> int:
        if not re.fullmatch("-?[0-9]{1,2}", text) or not 1 <= abs(int(text)) <= 31:
            raise self.refuse(text)
        return int(text)


class TimeOfDay(Scalar):
    tag = "time_of_day"
    expected = "a time from 00:00 to 23:59"

    def read(self, text: str) -> time:
        if not (parts := re.fullmatch("([01]?[0-9]|2[0-3]):([0-5][0-9])", text)):
            raise self.refuse(text)
        return time(int(parts[1]), int(parts[2]))


class Secret(Scalar):
    tag = "secret"

    def read(self, text: str) -> str:
        if not REFERENCE.fullmatch(text):
            raise ValueError(f"holds a literal secret. {_REFER}")
        return text


class Address(Scalar):
    """A URL or a connection string: any part of it may be a reference, and a password must be."""

    tag = "address"
    _PASSWORDS = re.compile(
        r"://[^/@:]*:([^@]+)@|(?:pwd|password|secret|token|api_?key|accountkey|\bsig)\s*=\s*([^;&\s]+)", re.IGNORECASE
    )

    def read(self, text: str) -> object:
        for found in self._PASSWORDS.finditer(REFERENCE.sub("\0", text)):
            if (found[1] or found[2]).strip("{}'\"") != "\0":
                raise ValueError(f"holds a literal password. {_REFER}")
        return super().read(text)


class _Shaped(Validator):  # type: ignore[misc]
    """Yamale's own messages print the value, which can hold a secret."""

    expected: str

    def fail(self, value: object) -> str:
        return f"must be {self.expected}."


class Items(_Shaped, List):  # type: ignore[misc]
    tag = "list"
    expected = "a list: [a, b], or one item a line after '- '"


class Pairs(_Shaped, Map):  # type: ignore[misc]
    tag = "map"
    expected = "a block of 'key: value' pairs"


class Block(_Shaped, Include):  # type: ignore[misc]
    tag = "include"
    expected = Pairs.expected

    def _is_valid(self, value: object) -> bool:
        return isinstance(value, dict)


class NameOrBlock(_Shaped, AnyOf):  # type: ignore[misc]
    """Its `validators` are that of the short form and that of the block."""

    tag = "name_or_block"
    expected = f"a name, or {Pairs.expected}"

    def _is_valid(self, value: object) -> bool:
        return isinstance(value, dict) or (isinstance(value, str) and bool(value.strip()))


VALIDATORS = {
    validator.tag: validator for validator in (*Scalar.__subclasses__(), Lookback, Interval, *_Shaped.__subclasses__())
}

"""The values of a cursor. A date counts as its midnight."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

Cursor = int | datetime

CURSOR_VALUES = "a whole number, a date such as 2024-01-31, or a time such as 2024-01-31T10:00:00"


def parse_cursor(text: str, timezone: str) -> Cursor | None:
    """`timezone` is that of a time which names none."""
    if re.fullmatch("-?[0-9]{1,38}", text):
        return int(text)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(timezone))

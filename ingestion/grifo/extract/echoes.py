"""Takes a request's secrets out of the API's answer, which may repeat them, as in a link to itself."""

import re
from collections.abc import Iterator

from grifo.config.entity import Entity
from grifo.config.scalars import REFERENCE
from grifo.config.source_rules import SECRET_NAME, named_values, query_of

# A shorter secret, such as `demo`, could be a row's own value. It is hidden only after the name that it was sent under.
_UNMISTAKABLE_LENGTH = 12


class Echoes:
    def __init__(self) -> None:
        self._patterns: dict[tuple[str, str], re.Pattern[bytes]] = {}

    def add(self, name: str, secret: str) -> None:
        if len(secret) >= _UNMISTAKABLE_LENGTH:
            self._patterns[name, secret] = re.compile(f"(){_in_any_spelling(secret)}".encode())
        elif secret:
            after_name = rf'((?i:\b{re.escape(name)})(?:=|"\s*:\s*")(?:\w+ )?)'
            self._patterns[name, secret] = re.compile(rf"{after_name}{_in_any_spelling(secret)}(?![\w-])".encode())

    def hidden(self, content: bytes) -> bytes:
        for pattern in self._patterns.values():
            content = pattern.sub(rb"\1***", content)
        return content


def secret_references(entity: Entity) -> Iterator[tuple[str, str]]:
    """Each with the name that it is sent under. Other references, such as an account's id, may be data too."""
    connection = entity.source.connection
    addresses = [query_of(connection.base_url), query_of(entity.endpoint)]
    for path, value in named_values([connection.headers, entity.params, entity.body, *addresses]):
        for reference in REFERENCE.finditer(str(value)):
            name, variable = str(path[-1]), reference[1].strip().rpartition("/")[2]
            if SECRET_NAME.search(name) or SECRET_NAME.search(variable) or variable.lower().endswith("token"):
                yield name, reference[0]


def _in_any_spelling(secret: str) -> str:
    """JSON and addresses each have several ways to write a character that is no letter or digit."""

    def spellings(sign: str) -> str:
        percent = "".join(f"%(?:25)?{byte:02x}" for byte in sign.encode())
        return rf"(?i:\\?{re.escape(sign)}|{percent}|\\u{ord(sign):04x}" + (r"|\+)" if sign == " " else ")")

    return re.sub("[^A-Za-z0-9]", lambda found: spellings(found[0]), secret)

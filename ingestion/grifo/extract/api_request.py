"""A request to an API, before it is signed."""

from dataclasses import dataclass, replace
from typing import Any, Self


@dataclass(frozen=True)
class Request:
    """`params` go in the address, and `body` is sent as JSON."""

    url: str
    params: dict[str, Any]
    method: str = "GET"
    body: Any = None

    def having(self, parameter: str, value: object) -> Self:
        """A parameter goes in the body if that has a key at its dotted path, and otherwise in the address.

        With None for a value, it keeps what the YAML gave it, and a null that only marks its place is left out.
        """
        if (body := _with_value(self.body, parameter, value)) is not None:
            return replace(self, body=body)
        return self if value is None else replace(self, params={**self.params, parameter: value})

    def to(self, url: str) -> Self:
        """For an address that the API gave, which has its own parameters."""
        return replace(self, url=url, params={})


def _with_value(body: Any, path: str, value: object) -> dict[str, Any] | None:
    """None if `body` has no key at `path`."""
    if not isinstance(body, dict):
        return None
    if path in body:
        value = body[path] if value is None else value
        return {key: item for key, item in (body | {path: value}).items() if key != path or value is not None}
    key, _, rest = path.partition(".")
    inner = _with_value(body.get(key), rest, value)
    return None if inner is None else body | {key: inner}

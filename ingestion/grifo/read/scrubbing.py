"""SQL for what may be kept of a cell, in a raw file and in Bronze alike."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from grifo.config.entity import Column
from grifo.core.sql import literal
from grifo.read.cleaning import cleaned_at_source
from grifo.read.marks import Marks, keyed_hash, parent_key, row_key

_PSEUDONYM = r"-[12]\d{18}|0{32}[0-9a-f]{32}"
_STRING = r'"(?:[^"\\]|\\.)*"'


def looks_hashed(text: str) -> str:
    return f"regexp_full_match({text}, '[0-9a-f]{{64}}')"


@dataclass(frozen=True)
class Scrub:
    """`landed` are the columns whose `land` applies. With `is_marked`, rows have the columns of `marked_rows`."""

    marks: Marks
    landed: Collection[Column]
    is_marked: bool

    def land_of(self, name: str) -> Column | None:
        return next((column for column in self.landed if column.name == name), None)

    def text(self, name: str, text: str, *, was_hashed: str = "false") -> str:
        """`was_hashed` is true for a row that has been through `land: hash`, unless a restore has undone that."""
        kept = self._with_land(name, self._redacted(name, text), was_hashed)
        if not self.is_marked:
            return kept
        return f"if({self.is_blanked(name, text)}, {self.stand_in(name, text, was_hashed)}, {kept})"

    def is_blanked(self, name: str, text: str) -> str:
        """A column that the entity did not have then has not been examined, so only a short number stays in it."""
        marks, entity = self.marks, self.marks.entity
        anonymous = [mark for mark in marks.marks if mark.keeps_rows]
        if name in self._containers:
            is_personal = "false"
        elif name in marks.personal or any(name in map(marks.name_now, mark.blanks) for mark in anonymous):
            is_personal = "true"
        elif name[0] == "_" or name in self._key or entity.column(name) or any(name in m.others for m in anonymous):
            is_personal = "false"
        else:
            is_personal = f"not regexp_full_match({text}, '-?\\d{{1,8}}([.,]\\d+)?')"
        return f"coalesce((_is_anonymous and {is_personal}) or list_contains(_words, {text}), false)"

    def stand_in(self, name: str, text: str, was_hashed: str = "false") -> str:
        """Null, but a key gets a pseudonym: its rows must still be one row's versions, and no other's."""
        if name not in self._key:
            return "null::varchar"
        entity = self.marks.entity
        column = entity.column(name) or Column(name)
        if any(landed.name == name for landed in entity.landed_columns):
            pseudonym = f"repeat('0', 32) || {self.marks.hash([self._with_land(name, text, was_hashed)])}"
        else:
            plain = f"coalesce(try_cast({text} as bigint)::varchar, {text})" if column.type == "integer" else text
            digest = self.marks.hash([cleaned_at_source(column, plain)])
            # It fits a column of text and one of integers.
            pseudonym = f"(-('0x1' || left({digest}, 15))::bigint)::varchar"
        # A child's copy of its parent's key comes as a pseudonym already.
        return f"if(regexp_full_match({text}, '{_PSEUDONYM}'), {text}, {pseudonym})"

    def _with_land(self, name: str, text: str, was_hashed: str) -> str:
        if not (column := self.land_of(name)):
            return text
        if column.land == "drop":
            return "null::varchar"
        hashed = keyed_hash(self.marks.hash_key, cleaned_at_source(column, text))
        return hashed if was_hashed == "false" else f"if({was_hashed} and {looks_hashed(text)}, {text}, {hashed})"

    def _redacted(self, name: str, text: str) -> str:
        if not self.is_marked:
            return text
        if (kept := self._containers.get(name)) is not None:
            text = f"if(_is_anonymous, {_without_members(text, kept)}, {text})"
        return (
            f"if(len(_words) > 0, list_reduce(_words, lambda rest, word: replace(rest, word, '***'), {text}), {text})"
        )

    @cached_property
    def _containers(self) -> dict[str, tuple[str, ...]]:
        return {name: kept for mark in self.marks.marks for name, kept in mark.kept_members.items()}

    @cached_property
    def _key(self) -> set[str]:
        return {*row_key(self.marks.entity), *parent_key(self.marks.entity)}


def _without_members(json: str, kept: Collection[str]) -> str:
    """Each value becomes null, unless its key is `kept`. JSON holds no raw control character, so one shields those."""
    keys = "|".join(map(re.escape, kept)) or "\\x01"
    shield = rf'(?i)("(?:{keys})")\s*:'
    shielded = rf"""regexp_replace({json}, {literal(shield)}, '\1' || chr(1), 'g')"""
    member = rf"({_STRING})\s*:\s*(?:{_STRING}|-?\d[-+.\deE]*|\[[^][{{}}]*\])"
    return rf"replace(regexp_replace({shielded}, '{member}', '\1:null', 'g'), chr(1), ':')"

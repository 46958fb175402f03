"""The code blocks of a page of the manual, by the comment on their first line."""

import re

from support import REPOSITORY


def examples(page):
    text = (REPOSITORY / "docs" / page).read_text(encoding="utf-8")
    return dict(re.findall(r"```(?:python|text|ya?ml)\n# (.*)\n((?s:.*?))```", text))

"""One run's alerts as the body of a webhook call. Every text is sent as plain text, never as markup."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from grifo.core.wording import counted, some_of

# Teams refuses about 28 KB, and Slack 50 blocks.
MAX_CHAT_BYTES = 24_000
MAX_CHAT_ITEMS = 20
MAX_TEXT = 600
MAX_NAMES = 5


@dataclass(frozen=True)
class Member:
    """A further finding of an incident."""

    id: str
    subject: str
    type: str
    column_name: str | None


@dataclass(frozen=True)
class Item:
    """A failed task, or an incident under its leading finding."""

    id: str
    severity: str
    subject: str
    type: str
    message: str
    runbook_ref: str
    command: str
    owner: str | None = None
    column_name: str | None = None
    batch_id: str | None = None
    incident_id: str | None = None
    related: tuple[Member, ...] = ()
    models: Sequence[str] = ()
    exposures: Sequence[str] = ()

    @property
    def heading(self) -> str:
        column = f" in {self.column_name}" if self.column_name else ""
        return f"{self.severity.upper()} {self.subject}: {self.type}{column}"[:MAX_TEXT]

    @property
    def body(self) -> str:
        places = dict.fromkeys(
            one.column_name or (one.type if one.subject == self.subject else one.subject) for one in self.related
        )
        related = f"\nWith {counted(len(self.related), 'more finding')}: {', '.join(places)}."[:MAX_TEXT] * bool(places)
        named = (("Models", self.models), ("Exposures", self.exposures))
        below = "".join(
            f"\n{what} downstream: {some_of(names, MAX_NAMES)}."[:MAX_TEXT] for what, names in named if names
        )
        return f"{self.message[:MAX_TEXT]}{related}{below}\nRunbook {self.runbook_ref}. Next: {self.command}"


def digest(route_type: str, environment: str, run_id: str, items: Sequence[Item]) -> dict[str, Any]:
    """`items` come gravest first, since a chat message shows only as many as fit."""
    if route_type == "webhook":
        return {"environment": environment, "run_id": run_id, "items": list(map(asdict, items))}
    title = f"Grifo ({environment[:60]}): {counted(len(items), 'alert')} in run {run_id}"
    for shown in range(min(len(items), MAX_CHAT_ITEMS), -1, -1):
        lines = [(item.heading, item.body) for item in items[:shown]]
        if shown < len(items):
            lines.append((f"And {len(items) - shown:,} more", "They are in control.findings and the console."))
        body = _teams(title, lines) if route_type == "teams" else _slack(title, lines)
        if len(json.dumps(body)) <= MAX_CHAT_BYTES:
            break
    return body


def _teams(title: str, lines: list[tuple[str, str]]) -> dict[str, Any]:
    def text(content: str, **style: str) -> dict[str, Any]:
        # Unlike a TextBlock, a TextRun reads no Markdown.
        return {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": content, **style}]}

    blocks = [text(title, weight="Bolder", size="Medium")]
    for heading, body in lines:
        blocks += [text(heading, weight="Bolder") | {"separator": True}, *map(text, body.split("\n"))]
    card = {"$schema": "http://adaptivecards.io/schemas/adaptive-card.json", "type": "AdaptiveCard", "version": "1.2"}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None}
    return {"type": "message", "attachments": [attachment | {"content": card | {"body": blocks}}]}


def _slack(title: str, lines: list[tuple[str, str]]) -> dict[str, Any]:
    def block(kind: str, content: str) -> dict[str, Any]:
        return {"type": kind, "text": {"type": "plain_text", "text": content, "emoji": False}}

    sections = [block("section", f"{heading}\n{body}") for heading, body in lines]
    return {"text": title, "mrkdwn": False, "blocks": [block("header", title), *sections]}

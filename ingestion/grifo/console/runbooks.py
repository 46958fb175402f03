"""Grifo's own runbooks as HTML, so that whoever is on call can read them with no network."""

from markdown_it import MarkdownIt

from grifo.transform.package import shipped


def runbook_templates() -> str:
    markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
    # Links become plain text, since they lead to files that the console does not have.
    for rule in ("link_open", "link_close"):
        markdown.add_render_rule(rule, lambda *_: "")
    return "\n".join(
        f'<template id="runbook-{page.stem}">{markdown.render(page.read_text(encoding="utf-8"))}</template>'
        for page in sorted(shipped("docs/runbooks").glob("*-*.md"))
    )

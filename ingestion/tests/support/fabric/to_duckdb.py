"""Turns a T-SQL tree into DuckDB's SQL, mending what sqlglot leaves with another meaning."""

import re

from sqlglot import exp

_TYPES = {"BIT": "boolean", "FLOAT": "double", "DOUBLE": "double", "DATETIME2": "timestamp"}


def translate(tree):
    for node in reversed(list(tree.walk())):
        if (mended := _mend(node)) is not None:
            node.replace(mended)
    return tree.sql("duckdb", comments=False)


def _mend(node):
    if isinstance(node, exp.DataType) and node.this.name in _TYPES:
        return exp.DataType.build(_TYPES[node.this.name], dialect="duckdb")
    if isinstance(node, exp.Convert):
        return _converted(node)
    if isinstance(node, exp.Cast) and node.to.is_type("varchar"):
        return _cut(node.this, node.to)
    if isinstance(node, exp.SHA2Digest):
        text = exp.DPipe(**node.this.args) if isinstance(node.this, exp.Add) else node.this
        return exp.Anonymous(this="sha256", expressions=[text])
    if isinstance(node, exp.Length):
        return exp.func("length", exp.func("rtrim", node.this))
    if isinstance(node, exp.Like) and "[" in node.expression.name:
        matches = exp.Anonymous(this="regexp_full_match", expressions=[node.this, _as_regex(node.expression.name)])
        return exp.Not(this=matches) if node.args.get("negate") else matches
    if isinstance(node, exp.Div):
        node.set("typed", False)
    return None


def _converted(node):
    """Style 2 is upper-case hex; DuckDB's hashes are already hex."""
    is_hex = node.args.get("style") and node.args["style"].name == "2"
    return _cut(exp.func("upper", node.expression) if is_hex else node.expression, node.this)


def _cut(value, data_type):
    """A cast to a shorter varchar cuts the text without a word."""
    text = exp.Cast(this=value, to=exp.DataType.build("text"))
    size = data_type.expressions[0].name
    return exp.Left(this=text, expression=exp.Literal.number(size)) if size.isdigit() else text


def _as_regex(like):
    parts = re.findall(r"\[[^]]+\]|.", like)
    wildcards = {"%": ".*", "_": "."}
    regex = "".join(part if len(part) > 1 else wildcards.get(part) or re.escape(part) for part in parts)
    return exp.Literal.string(f"(?s){regex}")

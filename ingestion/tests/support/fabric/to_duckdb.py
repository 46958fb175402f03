"""Turns a T-SQL tree into DuckDB's SQL, mending what sqlglot leaves with another meaning."""

import re

from sqlglot import exp

_TYPES = {"BIT": "boolean", "FLOAT": "double", "DOUBLE": "double", "DATETIME2": "timestamp"}
# For what depends on a value's type. A connection runs these first.
MACROS = """
    create temp macro unpadded(x varchar) as rtrim(x, ' '), (x) as x;
    create temp macro datalength(x varchar) as strlen(x), (x blob) as octet_length(x);
    create temp macro as_hex(x blob) as hex(x), (x) as upper(x::varchar);
    create temp macro as_plain_text(x) as
        if(typeof(x) in ('DOUBLE', 'FLOAT'), printf('%.6g', try_cast(x::varchar as double)), x::varchar);
    create temp macro first_8000_bytes(x) as if(strlen(x) > 8000, decode(encode(x)[:8000], 'ignore'), x);
"""
_COMPARISONS = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ)


def translate(tree):
    for node in tree.find_all(exp.Concat, exp.SHA2Digest):
        # Joined texts are cut, unless one of them is a varchar(max).
        node.meta["has_max"] = any(size.name.lower() == "max" for size in node.find_all(exp.DataTypeParam))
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
        return _cut(_call("as_plain_text", node.this), node.to)
    if isinstance(node, _COMPARISONS) and not isinstance(node.parent, exp.Update):
        _ignore_trailing_spaces(node.this, node.expression)
    if isinstance(node, exp.Case) and node.this:
        _ignore_trailing_spaces(node.this, *(branch.this for branch in node.args["ifs"]))
    if isinstance(node, exp.Concat) and not node.meta.get("has_max"):
        return _call("first_8000_bytes", node.copy())
    if isinstance(node, exp.SHA2Digest):
        text = exp.DPipe(**node.this.args) if isinstance(node.this, exp.Add) else node.this
        is_cut = isinstance(node.this, exp.Add) and not node.meta.get("has_max")
        return _call("sha256", _call("first_8000_bytes", text) if is_cut else text)
    if isinstance(node, exp.Length):
        return exp.func("length", exp.func("rtrim", node.this))
    if isinstance(node, exp.Like) and "[" in node.expression.name:
        matches = exp.Anonymous(this="regexp_full_match", expressions=[node.this, _as_regex(node.expression.name)])
        return exp.Not(this=matches) if node.args.get("negate") else matches
    if isinstance(node, exp.Trim) and not node.expression:
        node.set("expression", exp.Literal.string(" "))
    if isinstance(node, exp.Div):
        node.set("typed", False)
    return None


def _converted(node):
    """Style 2 is upper-case hex, which DuckDB's hashes nearly are. Only style 3 keeps all of a float's digits."""
    style = node.args["style"].name if node.args.get("style") else ""
    value = node.expression if style == "3" else _call("as_hex" if style == "2" else "as_plain_text", node.expression)
    return _cut(value, node.this)


def _call(macro, value):
    return exp.Anonymous(this=macro, expressions=[value])


def _ignore_trailing_spaces(*operands):
    for value in operands:
        if value.is_string:
            value.set("this", value.name.rstrip(" "))
        elif not value.is_number:
            value.replace(_call("unpadded", value.copy()))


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

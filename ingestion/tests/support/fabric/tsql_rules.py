"""What a Fabric Warehouse refuses or gets wrong, and T-SQL linters let through."""

from sqlfluff.dialects.dialect_tsql_keywords import RESERVED_KEYWORDS
from sqlglot import Dialect, TokenType, exp
from sqlglot.errors import OptimizeError
from sqlglot.optimizer.annotate_types import annotate_types
from sqlglot.optimizer.qualify import qualify

TSQL = Dialect.get_or_raise("tsql")

_RESERVED = set(RESERVED_KEYWORDS)
_STORABLE = {"bit", "smallint", "int", "integer", "bigint", "decimal", "numeric", "float", "real", "date"}
_NEED_A_SIZE = {"char", "varchar", "varbinary", "time", "datetime2"}
_FUNCTIONS = {
    *("abs", "avg", "cast", "ceiling", "charindex", "coalesce", "concat", "convert", "count", "dateadd", "datediff"),
    *("day", "dense_rank", "floor", "greatest", "hashbytes", "lag", "lead", "least", "left", "len", "lower", "max"),
    *("min", "month", "nullif", "rank", "replace", "right", "round", "row_number", "string_agg", "substring", "sum"),
    *("count_big", "datalength", "first_value", "rtrim", "sign", "translate", "trim", "upper", "year"),
}
_FOREIGN_WORDS = {
    TokenType.TRUE: "boolean",
    TokenType.FALSE: "boolean",
    TokenType.DCOLON: "double colon",
    TokenType.LIMIT: "limit",
    TokenType.RECURSIVE: "recursive CTE",
    **dict.fromkeys(
        (TokenType.USING, TokenType.QUALIFY, TokenType.ILIKE, TokenType.DPIPE, TokenType.FILTER, TokenType.INTERVAL),
        "other dialect",
    ),
}
_CONDITIONS = (exp.Predicate, exp.Connector, exp.Not)


def parse(sql):
    """The tree, and the tokens, which keep the spellings that the tree evens out."""
    tokens = TSQL.tokenize(sql)
    return TSQL.parser().parse(tokens, sql)[0], tokens


def broken_rules(sql, tree, tokens, schema):
    """Each rule's name, with the text that breaks it. `schema` is sqlglot's, of the tables that `sql` reads."""
    written = [*_token_faults(sql, tree, tokens), *_type_faults(tree, tokens), *_tree_faults(tree)]
    return dict([*written, *_resolved_faults(tree, schema)])


def _token_faults(sql, tree, tokens):
    calls = {node.meta.get("start") for node in tree.find_all(exp.Func)}
    for token, following in zip(tokens, [*tokens[1:], tokens[0]], strict=True):
        word = token.text.lower()
        if token.token_type in _FOREIGN_WORDS:
            yield _FOREIGN_WORDS[token.token_type], word
        is_call = following.token_type == TokenType.L_PAREN and token.start in calls
        if is_call and word not in _FUNCTIONS and token.token_type == TokenType.VAR:
            yield "unknown function", word
        if word in ("dateadd", "datediff") and sql[following.end + 1 :].lstrip().startswith("'"):
            yield "other dialect", f"{word} with a quoted unit"


def _tree_faults(tree):
    for node in tree.walk():
        parent = node.parent
        if isinstance(node, exp.Identifier) and not node.quoted and node.name.upper() in _RESERVED:
            yield "reserved word", node.name
        elif isinstance(node, exp.Literal) and isinstance(parent, exp.Group):
            yield "positional grouping", parent.sql()
        elif isinstance(node, exp.With) and node.find_ancestor(exp.CTE, exp.Subquery, exp.Exists):
            yield "nested CTE", node.expressions[0].alias
        elif isinstance(node, exp.CTE) and any(t.name == node.alias and not t.db for t in node.find_all(exp.Table)):
            yield "recursive CTE", node.alias
        elif isinstance(node, exp.Subquery) and isinstance(parent, exp.From | exp.Join) and not node.alias:
            yield "subquery with no name", node.sql()[:60]
        elif isinstance(node, exp.Order) and isinstance(parent, exp.Select) and parent.parent:
            if not parent.args.get("limit"):
                yield "ordered subquery", node.sql()
        elif isinstance(node, exp.Escape):
            yield "undocumented on Fabric", "like with escape"
        elif isinstance(node, exp.AggFunc) and node.find(exp.Select):
            yield "subquery in an aggregate", node.sql()[:60]
        if parent and not isinstance(node, exp.Paren) and _wants_condition(node) != isinstance(node, _CONDITIONS):
            yield "boolean", node.sql()[:60]


def _wants_condition(node):
    """T-SQL has no boolean values: a condition stands only where one is asked for, and nothing else does."""
    while isinstance(node.parent, exp.Paren):
        node = node.parent
    parent, place = node.parent, node.arg_key
    if isinstance(parent, exp.If):
        return place == "this" and not (isinstance(parent.parent, exp.Case) and parent.parent.this)
    is_operand = isinstance(parent, exp.Where | exp.Having | exp.Connector | exp.Not)
    # sqlglot reads an assignment as a comparison.
    is_assignment = isinstance(parent, exp.Update) and place == "expressions"
    return is_operand or is_assignment or (isinstance(parent, exp.Join), place) == (True, "on")


def _type_faults(tree, tokens):
    """Read from the tokens, because the tree has casts that sqlglot added."""
    words = [token.text.lower() for token in tokens]
    declared = {column.name.lower() for column in tree.find_all(exp.ColumnDef)}
    for at, word in enumerate(words[:-1]):
        is_cast = (words[at - 1] == "as" and words[at + 1] in "()") or words[at - 2 : at] == ["convert", "("]
        if word == "datetimeoffset" and is_cast:
            # Allowed in an expression. The driver refuses a table that has it.
            continue
        if tokens[at].token_type in TSQL.parser_class.TYPE_TOKENS and (is_cast or words[at - 1] in declared):
            if word not in _STORABLE | _NEED_A_SIZE:
                yield "type that cannot be stored", word
            elif word in _NEED_A_SIZE and words[at + 1] != "(":
                yield "unsized type", word


def _resolved_faults(tree, schema):
    query = tree.expression if isinstance(tree, exp.Create) else tree
    if not isinstance(query, exp.Query):
        return
    try:
        # DuckDB lets a select use its own aliases, and T-SQL does not.
        query = qualify(query.copy(), schema=schema, expand_alias_refs=False, quote_identifiers=False)
    except OptimizeError as error:
        yield "unknown column", str(error)
        return
    for count in query.find_all(exp.Count):
        select = count.parent_select
        rows = select.args["from_"].this if select.args.get("from_") else None
        is_row_data = isinstance(rows, exp.Table) and "_row_number" in (schema.find(rows, raise_on_missing=False) or ())
        is_by_key = select.args.get("group") and select.args["group"].expressions[0].name == "_key"
        if is_row_data and not is_by_key and not count.args.get("big_int"):
            yield "count that overflows", rows.sql()
    if typed := list(query.find_all(exp.Div, exp.Max, exp.Min, exp.Sum)):
        annotate_types(query, schema=schema)
    for node in typed:
        if isinstance(node, exp.Div):
            if not any(side.is_type(*exp.DataType.REAL_TYPES) for side in (node.left, node.right)):
                yield "integer division", node.sql()
        elif node.this.is_type("boolean", "bit"):
            yield "aggregate of a bit", node.sql()

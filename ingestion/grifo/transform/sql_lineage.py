"""Follows the columns of one query back to the tables that it reads."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Generic, TypeVar

from sqlglot import exp, parse
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, traverse_scope

Origin = TypeVar("Origin", bound=Hashable)

# With these, the text does not tell which columns end up where.
_OPAQUE = (exp.Pivot, exp.Columns, exp.PositionalColumn, exp.TableColumn, exp.Summarize)
_CONDITIONS = ("where", "group", "having", "qualify", "order", "windows", "distinct")


class UnfollowableError(Exception):
    pass


class QueryLineage(Generic[Origin]):
    """`tables` has the origins of each column, by database, schema and table. All names are in lower case.

    `columns` are the query's, in order. `conditions` are the origins that decide its rows, or that it only names.
    """

    def __init__(self, sql: str, dialect: str, tables: Mapping[tuple[str, ...], Mapping[str, set[Origin]]]) -> None:
        self._tables: dict[str, Mapping[str, set[Origin]]] = {}
        self._known_outputs: dict[int, list[tuple[str, set[Origin]]]] = {}
        query = self._qualified(sql, dialect, tables)
        self._scopes = {id(scope.expression): scope for scope in traverse_scope(query)}
        self.columns = self._outputs(query)
        named = _union(self._flow(column) for column in query.find_all(exp.Column) if column.meta.get("is_named"))
        unused = named.difference(*(origins for _, origins in self.columns))
        self.conditions = unused | _union(self._conditions(scope.expression) for scope in self._scopes.values())

    def _qualified(
        self, sql: str, dialect: str, tables: Mapping[tuple[str, ...], Mapping[str, set[Origin]]]
    ) -> exp.Expr:
        """With its stars spelled out, and each column under the name of its table."""
        (query,) = (one for one in parse(sql, dialect=dialect) if one and not isinstance(one, exp.Semicolon))
        for identifier in query.find_all(exp.Identifier):
            identifier.set("this", identifier.name.lower())
        for column in query.find_all(exp.Column):
            column.meta["is_named"] = True
        ctes = {cte.alias for cte in query.find_all(exp.CTE)}
        for table in list(query.find_all(exp.Table)):
            if isinstance(table.this, exp.Func):
                # A function of no column, such as read_parquet, can read anything.
                is_known = isinstance(table.this, exp.GenerateSeries) or bool(table.this.find(exp.Column))
            elif is_known := (place := (table.catalog, table.db, table.name)) in tables:
                self._tables[name := f"_table_{len(self._tables)}"] = tables[place]
                alias = table.args.get("alias") or exp.TableAlias(this=table.this.copy())
                for key, value in {
                    "alias": alias,
                    "this": exp.to_identifier(name),
                    "db": None,
                    "catalog": None,
                }.items():
                    table.set(key, value)
                is_known = not table.alias_column_names
            else:
                is_known = not table.db and table.name in ctes
            if not is_known:
                raise UnfollowableError
        schema: dict[str, object] = {name: dict.fromkeys(columns, "unknown") for name, columns in self._tables.items()}
        query = qualify(query, dialect=dialect, schema=schema)
        if not isinstance(query, exp.Query) or any(map(_is_opaque, query.walk())):
            raise UnfollowableError
        return query

    def _outputs(self, query: exp.Expr) -> list[tuple[str, set[Origin]]]:
        query = query.unnest()
        if id(query) not in self._known_outputs:
            if isinstance(query, exp.Select):
                found = [(select.alias_or_name, self._flow(select)) for select in query.selects]
            elif not isinstance(query, exp.SetOperation):
                raise UnfollowableError
            elif query.args.get("by_name"):
                both = self._outputs(query.left) + self._outputs(query.right)
                found = [(name, _named(both, name)) for name in dict(both)]
            else:
                pairs = zip(self._outputs(query.left), self._outputs(query.right), strict=True)
                found = [(name, left | right) for (name, left), (_, right) in pairs]
            self._known_outputs[id(query)] = found
        return self._known_outputs[id(query)]

    def _flow(self, node: exp.Expr) -> set[Origin]:
        """The origins of the values that an expression is made of. A count holds none of them."""
        if isinstance(node, exp.Count | exp.Exists):
            return set()
        if isinstance(node, exp.Column):
            return self._origins(node)
        if isinstance(node, exp.Select | exp.SetOperation):
            return _union(origins for _, origins in self._outputs(node))
        return _union(map(self._flow, node.iter_expressions()))

    def _origins(self, column: exp.Column) -> set[Origin]:
        owner = column.parent
        while owner and id(owner) not in self._scopes:
            owner = owner.parent
        scope: Scope | None = self._scopes[id(owner)]
        if owner and not column.table:
            # `order by` and `having` can name an output.
            return _named(self._outputs(owner), column.name)
        while scope and column.table not in scope.sources:
            scope = scope.parent
        if not scope:
            raise UnfollowableError
        source = scope.sources[column.table]
        if isinstance(source, exp.Table):
            return self._tables[source.name][column.name] if source.name in self._tables else self._flow(source.this)
        if isinstance(source.expression, exp.UDTF):
            return self._flow(source.expression)
        return _named(self._outputs(source.expression), column.name)

    def _conditions(self, query: exp.Expr) -> set[Origin]:
        clauses = [query.args.get(name) for name in _CONDITIONS]
        clauses += [join.args.get(key) for join in query.args.get("joins") or () for key in ("on", "match_condition")]
        nodes = (node for clause in clauses for node in (clause if isinstance(clause, list) else [clause]))
        found = _union(self._flow(node) for node in nodes if isinstance(node, exp.Expr))
        distinct, group = query.args.get("distinct"), query.args.get("group")
        is_distinct = distinct is True or (distinct and not distinct.args.get("on"))
        compares_rows = (
            is_distinct or isinstance(query, exp.Except | exp.Intersect) or (group and group.args.get("all"))
        )
        return found | self._flow(query) if compares_rows else found


def _is_opaque(node: exp.Expr) -> bool:
    return bool(
        isinstance(node, _OPAQUE)
        or (isinstance(node, exp.Star) and not node.find_ancestor(exp.Count))
        or (isinstance(node, exp.With) and node.args.get("recursive"))
        or (isinstance(node, exp.Join) and node.method == "NATURAL")
    )


def _named(outputs: list[tuple[str, set[Origin]]], name: str) -> set[Origin]:
    if not (found := [origins for own, origins in outputs if own == name]):
        raise UnfollowableError
    return _union(found)


def _union(sets: Iterable[set[Origin]]) -> set[Origin]:
    return set[Origin]().union(*sets)

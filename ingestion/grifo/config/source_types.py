"""The table of source types. A new one is a module with `extract(extraction)`, and a line here."""

from collections.abc import Mapping

from msgspec import Struct

LOADS_PER_SOURCE = 4


class SourceType(Struct, frozen=True):
    """An entity has exactly one of the keys in `needs`, and a connection one of `connection_needs`.

    Each comes with an example for the message. A key that only other types name is refused. With `types_params`,
    the source gets numbers, flags and lists under `params` as such, and otherwise each value as text.
    """

    module: str
    needs: Mapping[str, str] = {}
    keys: tuple[str, ...] = ()
    connection_needs: Mapping[str, str] = {}
    connection_keys: tuple[str, ...] = ()
    has_cursor: bool = True
    types_params: bool = False

    @property
    def all_keys(self) -> tuple[str, ...]:
        return (*self.needs, *self.keys)

    @property
    def all_connection_keys(self) -> tuple[str, ...]:
        return (*self.connection_needs, *self.connection_keys)


SOURCE_TYPES = {
    "file": SourceType(
        "grifo.extract.files",
        needs={"path": "data/orders/*.csv"},
        keys=("snapshot_date_from",),
        connection_keys=("credential",),
        has_cursor=False,
    ),
    "relational": SourceType(
        "grifo.extract.relational",
        needs={"table": "sales.orders", "query": ""},
        connection_needs={"url": "postgresql://host/database", "odbc": ""},
        connection_keys=("accept_row_security",),
    ),
    "rest": SourceType(
        "grifo.extract.rest",
        needs={"endpoint": "/orders"},
        keys=("method", "body", "params", "pagination", "load.parameter"),
        connection_needs={"base_url": "https://api.example.com"},
        connection_keys=("auth", "headers"),
    ),
    "python": SourceType(
        "grifo.extract.python",
        needs={"function": "sources.crm:tickets"},
        keys=("params", "snapshot_date_from"),
        types_params=True,
    ),
    "kafka": SourceType(
        "grifo.extract.kafka",
        needs={"topic": "orders"},
        keys=("max_messages",),
        connection_needs={"bootstrap_servers": "broker:9092"},
        connection_keys=(
            "security_protocol",
            "sasl_mechanism",
            "sasl_username",
            "sasl_password",
            "ssl_ca_pem",
            "consumer_group",
        ),
        has_cursor=False,
    ),
}

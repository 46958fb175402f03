"""What goes wrong, and on which day. Days count from 0, and the last is today."""

from collections.abc import Container
from dataclasses import dataclass

DAYS = 28

HOLIDAY = 8
COLUMN_RENAMED = 11
STRICT_COMMIT = 15
KILLED_RUN = 16
MENDING_COMMIT = 18
DATABASE_AWAY = 19
OUTAGE = 20
ONE_PRODUCT = 22
CENTS = 25
UNDEPLOYED_COMMIT = 26


@dataclass(frozen=True)
class Fault:
    """On these `days` the source sends the result of `query`, in which `good` is a good day's rows."""

    source: str
    days: Container[int]
    query: str


FAULTS = (
    Fault("orders_es", [HOLIDAY], "from good where chance(order_id, 'holiday') < 0.1"),
    Fault(
        "invoices",
        range(COLUMN_RENAMED, DAYS),
        "select * rename (net_total as amount_before_tax) from good",
    ),
    Fault("deals", range(23, DAYS), "select * replace (if(status = 'won', 'closed_won', status) as status) from good"),
    Fault(
        "orders_es", [OUTAGE], "select * replace (if(chance(order_id, 'out') < 0.7, null, coupon) as coupon) from good"
    ),
    Fault("tickets", range(21, DAYS), "select *, lower(ticket_id) || '@example.com' as reply_to from good"),
    Fault(
        "orders_mx", [ONE_PRODUCT], "select * replace (if(product = 'decaf', amount * 10, amount) as amount) from good"
    ),
    Fault("orders_mx", [CENTS], "select * replace ((amount * 100)::bigint as amount) from good"),
    Fault("stock", [DAYS - 1], "from good limit 31"),
)

# The bank sends its rates once a week, and then stops.
RATE_DAYS = (0, 7, 14)


@dataclass(frozen=True)
class Incident:
    """`sign` is what Gold must hold if Grifo caught it: a finding's type, or a lock's event."""

    day: int
    entity_id: str
    story: str
    sign: str
    column: str | None = None


INCIDENTS = (
    Incident(HOLIDAY, "Sales_Shop_ES.Orders", "A holiday cut the volume: held, then released", "volume_out_of_range"),
    Incident(
        COLUMN_RENAMED,
        "Finance_Ledger.Invoices",
        "A column was renamed: held, then mapped in the YAML",
        "column_renamed",
        "amount_before_tax",
    ),
    Incident(
        STRICT_COMMIT + 1,
        "Logistics_Carrier_US.Shipments",
        "A commit set min_rows too high; another mended it",
        "volume_out_of_range",
    ),
    Incident(KILLED_RUN, "Sales_Shop_MX.Orders", "A run was killed; the next took over its lock", "takeover"),
    Incident(DATABASE_AWAY, "Sales_Crm.Deals", "The database was away, and the load failed", "load_failed"),
    Incident(OUTAGE, "Sales_Shop_ES.Orders", "An outage left a column mostly empty", "distribution_shift", "coupon"),
    Incident(21, "Support_Helpdesk.Tickets", "A new column came with e-mail addresses", "pii_detected", "reply_to"),
    Incident(
        ONE_PRODUCT, "Sales_Shop_MX.Orders", "One product was priced tenfold: retracted", "distribution_shift", "amount"
    ),
    Incident(23, "Finance_Bank.Rates", "The weekly file stopped coming", "freshness_breach"),
    Incident(23, "Sales_Crm.Deals", "The status 'won' became 'closed_won'", "distribution_shift", "status"),
    Incident(
        CENTS, "Sales_Shop_MX.Orders", "Amounts came in cents: held, then discarded", "distribution_shift", "amount"
    ),
    Incident(DAYS - 1, "Logistics_Depot_MX.Stock", "The export was cut short: still held", "volume_out_of_range"),
)

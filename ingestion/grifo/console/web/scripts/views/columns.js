// Each column's scores by day, which trace a dip in an entity's score to its column.

const COLUMN_SCORES = [
  { name: "Completeness", tone: "accent", value: (row) => ratio(row.row_count - row.null_count, row.row_count) },
  { name: "Validity", tone: "info", value: (row) => ratio(row.row_count - row.invalid_count, row.row_count) },
  {
    name: "Uniqueness",
    tone: "personal",
    value: (row) => ratio(row.distinct_count, row.row_count - row.null_count - row.untyped_count),
  },
];
const COLUMN_COUNTS = ["row_count", "null_count", "invalid_count", "untyped_count", "distinct_count"];
const COLUMN_CHART = "Scores of one column";

const showColumnChart = () =>
  document.querySelector(`[aria-label="${COLUMN_CHART}"]`)?.scrollIntoView({ block: "center" });

const chartedNameColumn = column(
  "Column",
  (one) => one.column_name,
  (one) => h("a", { href: hrefWith({ column: one.column_name }) }, code(one.column_name)),
);

// By column: a row for each day. `drop` is how far its completeness or validity is below the column's best.
function columnDays(scope) {
  const { numbers, days: allDays } = gold.columnDays;
  const names = gold.columnDaysLayout.columns.column_name.distinct;
  const byColumn = groupBy(gold.columnDays.rowsIn(scope), (at) => names[numbers.column_name[at]]);
  const columns = [...byColumn].map(([column_name, ofColumn]) => {
    const days = [...groupBy(ofColumn, (at) => allDays[numbers.date_key[at]])].map(([day, rows]) => ({
      day,
      column_name,
      ...Object.fromEntries(COLUMN_COUNTS.map((name) => [name, rows.reduce((sum, at) => sum + numbers[name][at], 0)])),
    }));
    const best = COLUMN_SCORES.slice(0, 2).map(({ value }) => [value, Math.max(...days.map(value))]);
    for (const row of days) row.drop = Math.max(...best.map(([value, most]) => most - (value(row) ?? most)));
    return [column_name, days];
  });
  return new Map(columns);
}

function columnDayCards(scope) {
  const byColumn = columnDays(scope);
  const lowest = (row) => Math.min(...COLUMN_SCORES.slice(0, 2).map(({ value }) => value(row) ?? 1));
  const rows = sortedBy(sortedBy([...byColumn.values()].flat(), lowest), (row) => row.drop, -1);
  const charted = address().column ?? rows[0]?.column_name;
  const whenEmpty = `No scored batch is dated ${scope.period}.`;
  const since = rows.length ? ` From ${longDay(rows.reduce((first, row) => Math.min(first, row.day), Infinity))}.` : "";
  return [
    tableCard({
      title: "Column scores by day",
      note: `The furthest below their column's best day first.${since}`,
      width: 7,
      pageSize: 5,
      rows,
      columns: [
        column("Day", (row) => isoDay(row.day)),
        chartedNameColumn,
        ...COLUMN_SCORES.map(({ name, value }) => numberColumn(name, value, percent)),
      ],
      whenEmpty,
    }),
    chartCard({
      title: COLUMN_CHART,
      note: charted,
      width: 5,
      scope,
      rows: byColumn.get(charted) ?? [],
      kind: "line",
      show: percent,
      series: COLUMN_SCORES,
      whenEmpty,
    }),
  ];
}

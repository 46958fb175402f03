// A table that sorts, grows on request and exports as CSV.
//
// A column has a `title` and a `value(row)`, which is what is sorted and exported. `show(row)` may draw it otherwise.
// Whatever else that draws is in `details`, by title, and is exported beside the value.

const column = (title, value, show, details = {}) => ({ title, value, show, details });
const UNITS = new Map([
  [duration, "ms"],
  [minutes, "minutes"],
  [percent, "share"],
]);
const numberColumn = (title, value, format = number) => ({
  ...column(title, value, (row) => format(value(row))),
  isNumber: true,
  unit: UNITS.get(format),
});
const timeColumn = (title, name) =>
  column(
    title,
    (row) => isoTime(row[name]),
    (row) => h("time", {}, moment(row[name])),
  );
const entityColumn = column(
  "Entity",
  (row) => entityId(row.entity_key),
  (row) => entityLink(row.entity_key),
);
const dayText = (ms) => (ms == null ? null : isoDay(dayOf(ms)));
const runbookColumn = column("Runbook", (row) => row.runbook_ref, runbookLink);

const findingColumn = column(
  "Finding",
  (row) => [row.title, row.column_name, findingEvidence(row)].filter(Boolean).join(": "),
  (row) => [findingLink(row), aside(findingEvidence(row))],
  { "Finding id": (row) => row.finding_id },
);
// For a row that has a `finding_id`.
function causeColumn(title, whenNone) {
  const ofCause = (use) => (row) => (gold.finding.has(row.finding_id) ? use(gold.finding.get(row.finding_id)) : null);
  const link = (row) => ofCause(findingLink)(row) ?? whenNone?.();
  return column(title, ofCause(findingColumn.value), link, findingColumn.details);
}

const foundColumn = column(
  "Found",
  (row) => isoTime(row.found_at),
  (row) => [
    h("time", {}, moment(row.found_at)),
    row.day !== dayOf(row.found_at) && aside(`in data of ${longDay(row.day)}`),
  ],
  { "Data date": (row) => isoDay(row.day) },
);
const outcomeColumn = column(
  "Outcome",
  (row) => findingOutcome(row)[1],
  (row) => badge(...findingOutcome(row)),
);

function tableCard({ columns, rows, whenEmpty, pageSize = 8, ...about }) {
  if (!rows.length) return card(about, empty(whenEmpty));
  const save = () => saveCsv(about.title, columns, rows);
  const label = `Export ${about.title} as CSV`;
  const tools = h("button", { type: "button", "aria-label": label, onclick: save }, icon("download"), "CSV");
  return card({ ...about, tools }, table(columns, rows, pageSize));
}

function table(columns, rows, pageSize) {
  let [ordered, limit] = [rows, pageSize];
  const body = h("tbody", {});
  const more = h("button", { type: "button", class: "more", onclick: () => draw(limit + 100) });
  const headers = columns.map((one) => {
    const button = h("button", { type: "button", onclick: () => sort(one) }, one.title);
    return h("th", { scope: "col", class: one.isNumber && "number" }, button);
  });

  function cell(one, row) {
    const content = (one.show ?? one.value)(row) ?? NOTHING;
    return h("td", { class: one.isNumber && "number", "data-title": one.title }, content);
  }

  function draw(newLimit) {
    limit = newLimit;
    setChildren(
      body,
      ordered.slice(0, limit).map((row) =>
        h(
          "tr",
          {},
          columns.map((one) => cell(one, row)),
        ),
      ),
    );
    more.hidden = limit >= rows.length;
    more.textContent = `Show more (${number(limit)} of ${number(rows.length)})`;
  }

  function sort(one) {
    const header = headers[columns.indexOf(one)];
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of headers) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    ordered = sortedBy(rows, one.value, sign);
    draw(limit);
  }

  draw(limit);
  return [
    h("div", { class: "scroll" }, h("table", { class: "rows" }, h("thead", {}, h("tr", {}, headers)), body)),
    more,
  ];
}

// Rows without a value come last in either direction.
function sortedBy(rows, valueOf, sign = 1) {
  const compare = (a, b) => (a == null) - (b == null) || sign * (typeof a === "string" ? a.localeCompare(b) : a - b);
  return rows
    .map((row) => [valueOf(row), row])
    .sort(([a], [b]) => compare(a, b))
    .map(([, row]) => row);
}

// A spreadsheet runs text that begins like a formula, unless an apostrophe comes first.
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${value.replace(/^(?=\s*[=+\-@]|[\t\r])/, "'").replaceAll('"', '""')}"`;
}

function saveCsv(title, columns, rows) {
  const fields = columns.flatMap((one) => [
    [one.unit ? `${one.title} (${one.unit})` : one.title, one.value],
    ...Object.entries(one.details),
  ]);
  const lines = [fields.map(([name]) => name), ...rows.map((row) => fields.map(([, value]) => value(row)))];
  const text = lines.map((cells) => `${cells.map(csvCell).join(",")}\r\n`).join("");
  // The byte order mark tells Excel that this is UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  h("a", { href, download: `${title.toLowerCase().replace(/\W+/g, "-")}.csv` }).click();
  URL.revokeObjectURL(href);
}

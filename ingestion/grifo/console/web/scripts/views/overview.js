const shareOf = (part, whole) => (rows) => ratio(sumOf(rows, part), sumOf(rows, whole));
const totalOf = (name) => (rows) => (rows.length ? sumOf(rows, name) : null);
const atTheEnd = (measure) => (rows) => measure(rows.slice(-1));
const successRate = shareOf("succeeded_count", "load_count");

// Gives a function that makes a tile's value, its value in the period before and its trend from one measure.
function figures(daily, scope) {
  const [rows, earlier] = [daily.byDay(scope), scope.isBounded ? daily.byDay(scope.before()) : []];
  const figure = (measure) => ({
    value: measure(rows),
    before: measure(earlier),
    trend: rows.map((row) => measure([row])),
  });
  // A total of a period that the loads began in the middle of would be too low to compare with.
  const isShort = earlier.length > 0 && gold.firstDay > scope.before().from;
  const caveat = isShort ? `in only ${counted(earlier.length, "day")}` : null;
  return { rows, earlier, caveat, figure, total: (name) => ({ ...figure(totalOf(name)), caveat }) };
}

// The same for a count of findings. Days without loads have nothing to compare.
function findingFigure(scope, { rows, earlier, caveat }, isCounted) {
  const found = scope.findings.filter(isCounted);
  const byDay = groupBy(found, (finding) => finding.day);
  const before = earlier.length ? scope.before().findings.filter(isCounted).length : null;
  const trend = scope.isBounded && rows.map((row) => byDay.get(row.day)?.length ?? 0);
  return { value: found.length, before, caveat, trend, rise: "bad" };
}

function overviewView(scope) {
  const days = figures(gold.days, scope);
  const standing = (name) => ({ ...days.figure(atTheEnd(totalOf(name))), rise: "bad" });
  const coverage = days.figure(atTheEnd(shareOf("classified_count", "column_count")));
  const items = attentionItems(scope);
  const verdict = items.length
    ? `${counted(items.length, "thing needs", "things need")} attention.`
    : "Nothing needs attention.";
  const loads = `${counted(sumOf(days.rows, "load_count"), "load")} landed ${counted(sumOf(days.rows, "rows_landed"), "row")}`;
  return [
    heading("Can we trust today's data?", h("strong", {}, verdict), ` ${loads} ${scope.period}.`),
    backdatedNotice(scope),
    tiles(
      { label: "Success rate", ...days.figure(successRate), show: percent, rise: "good", href: viewHref("operations") },
      { label: "Late entities", ...standing("late_count"), href: viewHref("operations") },
      { label: "Active locks", ...standing("active_lock_count"), href: viewHref("operations") },
      { label: "Held batches", ...standing("waiting_batch_count"), href: viewHref("quality") },
      {
        label: "Drift events",
        ...findingFigure(scope, days, (one) => one.drift_class),
        href: viewHref("schema", { window: scope.window }),
      },
      { label: "Classification coverage", ...coverage, show: percent, rise: "good", href: viewHref("governance") },
    ),
    attentionCard(items, 8),
    h("div", { class: "stack width-4" }, loadsChart(scope, days.rows), domainsCard(scope)),
  ];
}

function loadsChart(scope, rows, width) {
  return chartCard({
    title: "Loads by outcome",
    width,
    scope,
    rows,
    series: [
      countSeries("Succeeded", "succeeded_count", "accent"),
      countSeries("Held", "held_count", "warning"),
      countSeries("Failed", "failed_count", "error"),
    ],
    whenEmpty: `Nothing was loaded ${scope.period}.`,
  });
}

function domainsCard(scope) {
  const domains = groupBy(gold.days.byEntity(scope), (row) => gold.entity.get(row.entity_key).domain);
  const rates = sortedBy(
    [...domains].map(([domain, rows]) => ({ domain, rate: successRate(rows) })),
    (row) => row.rate,
  );
  const line = ({ domain, rate }) => h("li", {}, h("a", { href: hrefWith({ domain }) }, domain), meter(rate));
  const list = rates.length
    ? h("ul", { class: "ranking" }, rates.slice(0, 6).map(line))
    : empty(`No load ${scope.period}.`);
  return card({ title: "Success rate by domain", note: rates.length > 6 && "The six lowest." }, list);
}

const DRIFT_CLASSES = { additive: "info", silent: "warning", breaking: "error" };
const MOST_WEEKS = 15;

// `of` numbers the periods of the heatmap, and `text` names one.
const WEEKS = { name: "week", of: (day) => (mondayOf(day) + 3) / 7, text: (week) => shortDay(7 * week - 3) };
const MONTHS_OF_YEARS = {
  name: "month",
  of: (day) => 12 * new Date(day * DAY_MS).getUTCFullYear() + new Date(day * DAY_MS).getUTCMonth(),
  text: (month) => `${MONTHS[month % 12]} ${Math.floor(month / 12)}`,
};

function schemaView(scope) {
  const days = figures(gold.days, scope);
  const drift = scope.findings.filter((finding) => finding.drift_class);
  const ofClass = (name) => drift.filter((finding) => finding.drift_class === name);
  const classFigure = (name) => findingFigure(scope, days, (finding) => finding.drift_class === name);
  const entities = counted(unique(drift.map((finding) => finding.entity_key)).length, "entity", "entities");
  const breaking = `${counted(ofClass("breaking").length, "breaking change").replace(/^0/, "No")} ${scope.period}.`;
  const changeColumns = [findingColumn, entityColumn, outcomeColumn, foundColumn];
  return [
    heading(
      "How are the sources changing?",
      h("strong", {}, breaking),
      ` In all, ${counted(drift.length, "drift event")} touched ${entities}.`,
    ),
    backdatedNotice(scope),
    tiles(
      { label: "Breaking", ...classFigure("breaking") },
      { label: "Silent", ...classFigure("silent") },
      { label: "Additive", ...classFigure("additive"), rise: undefined },
    ),
    chartCard({
      title: "Drift by class",
      note: "Additive loses nothing: a new column, a new order, a wider type, or a name spelled differently that lands in the same column. Breaking removes, renames or retypes a column. Silent changes only its values.",
      scope,
      rows: countsByDay(
        drift,
        (finding) => finding.day,
        (finding) => finding.drift_class,
      ),
      series: Object.entries(DRIFT_CLASSES).map(([name, tone]) => countSeries(spoken(name), name, tone)),
      whenEmpty: `No source drifted ${scope.period}.`,
    }),
    heatmapCard(scope, drift),
    stabilityCard(scope),
    tableCard({
      title: "Breaking changes",
      rows: ofClass("breaking"),
      columns: [...changeColumns, runbookColumn],
      whenEmpty: `Nothing broke ${scope.period}.`,
    }),
    tableCard({
      title: "Additive changes",
      rows: ofClass("additive"),
      columns: [...changeColumns, runbookColumn],
      whenEmpty: `No change was additive ${scope.period}.`,
    }),
  ];
}

function stabilityCard(scope) {
  const measured = scope.activeEntities.filter((entity) => entity.stability_score != null);
  return tableCard({
    title: "Stability by entity",
    note: "Batches with unchanged columns, over 90 days.",
    width: 5,
    pageSize: 5,
    rows: sortedBy(measured, (entity) => entity.stability_score),
    columns: [
      entityColumn,
      column(
        "Stability",
        (entity) => entity.stability_score,
        (entity) => meter(entity.stability_score),
      ),
      numberColumn("Batches", (entity) => entity.recent_batch_count),
    ],
    whenEmpty: "No batch has come in the last 90 days.",
  });
}

// A table and not a picture, so that each count can be read, also by a screen reader.
function heatmapCard(scope, drift) {
  if (!drift.length) return card({ title: "Drift by domain", width: 7 }, empty(`No source drifted ${scope.period}.`));
  const days = unique([
    ...drift.map((finding) => finding.day),
    ...(scope.isBounded ? [scope.firstDrawnDay, gold.today] : []),
  ]);
  const [first, last] = [Math.min(...days), Math.max(...days)];
  const period = WEEKS.of(last) - WEEKS.of(first) < MOST_WEEKS ? WEEKS : MONTHS_OF_YEARS;
  const all = Array.from({ length: period.of(last) - period.of(first) + 1 }, (_, at) => period.of(first) + at);
  const isLong = all.length > MOST_WEEKS;
  const periods = isLong ? all.filter((at) => drift.some((finding) => period.of(finding.day) === at)) : all;
  const cells = groupBy(drift, (finding) => `${gold.entity.get(finding.entity_key).domain} ${period.of(finding.day)}`);
  const most = Math.max(...[...cells.values()].map((found) => found.length));
  const cell = (domain, at) => {
    const count = cells.get(`${domain} ${at}`)?.length ?? 0;
    return h("td", { class: `heat-${Math.ceil((4 * count) / most)}` }, count);
  };
  const row = (domain) => {
    const name = h("th", { scope: "row" }, h("a", { href: hrefWith({ domain }) }, domain));
    return h(
      "tr",
      {},
      name,
      periods.map((at) => cell(domain, at)),
    );
  };
  const head = h(
    "tr",
    {},
    h("td", {}),
    periods.map((at) => h("th", { scope: "col" }, period.text(at))),
  );
  const body = h("tbody", {}, unique(scope.entities.map((entity) => entity.domain)).map(row));
  return card(
    {
      title: `Drift by domain and ${period.name}`,
      note: `Drift events from ${longDay(first)} to ${longDay(last)}.${isLong ? " Months with none are left out." : ""}`,
      width: 7,
    },
    h(
      "div",
      { class: "scroll latest-first", tabindex: 0 },
      h("table", { class: "heatmap" }, h("thead", {}, head), body),
    ),
  );
}

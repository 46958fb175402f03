const DRIFT_CLASSES = { additive: "info", silent: "warning", breaking: "error" };
const MOST_WEEKS = 106;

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
      note: "Additive adds a column. Breaking removes, renames or retypes one. Silent changes only its values.",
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
      whenEmpty: `No column was added ${scope.period}.`,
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
  const about = { title: "Drift by domain and week", width: 7 };
  if (!drift.length) return card(about, empty(`No source drifted ${scope.period}.`));
  const weekOf = (finding) => mondayOf(finding.day);
  const ends = unique([
    ...drift.map(weekOf),
    ...(scope.isBounded ? [scope.firstDrawnDay, gold.today].map(mondayOf) : []),
  ]);
  const [first, last] = [Math.min(...ends), Math.max(...ends)];
  const weeks = Array.from(
    { length: Math.min((last - first) / 7 + 1, MOST_WEEKS) },
    (_, at) => last - 7 * at,
  ).reverse();
  const cells = groupBy(drift, (finding) => `${gold.entity.get(finding.entity_key).domain} ${weekOf(finding)}`);
  const most = Math.max(...[...cells.values()].map((found) => found.length));
  const cell = (domain, week) => {
    const count = cells.get(`${domain} ${week}`)?.length ?? 0;
    return h("td", { class: `heat-${Math.ceil((4 * count) / most)}` }, count);
  };
  const row = (domain) => {
    const name = h("th", { scope: "row" }, h("a", { href: hrefWith({ domain }) }, domain));
    return h(
      "tr",
      {},
      name,
      weeks.map((week) => cell(domain, week)),
    );
  };
  const head = h(
    "tr",
    {},
    h("td", {}),
    weeks.map((week) => h("th", { scope: "col" }, shortDay(week))),
  );
  const body = h("tbody", {}, unique(scope.entities.map((entity) => entity.domain)).map(row));
  return card(
    { ...about, note: `Drift events in the week from each Monday, up to that of ${longDay(last)}.` },
    h(
      "div",
      { class: "scroll latest-first", tabindex: 0 },
      h("table", { class: "heatmap" }, h("thead", {}, head), body),
    ),
  );
}

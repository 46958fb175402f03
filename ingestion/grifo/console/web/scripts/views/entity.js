function entityView(scope) {
  const [entity] = scope.entities;
  const days = figures(gold.days, scope);
  const items = attentionItems(scope);
  return [
    heading(entity.entity_id, entityStanding(entity)),
    card(
      { title: "About" },
      facts([
        ["Owner", entity.data_owner],
        ["Sensitivity", entity.sensitivity],
        ["Source", entity.source && `${entity.source} (${entity.source_type})`],
        ["Country", countryName(entity)],
        ["Load mode", entity.load_mode],
        ["Equal to its source", equality(entity)],
        ["Key", entity.primary_key && code(entity.primary_key)],
        ["Freshness", entity.freshness_seconds && duration(entity.freshness_seconds * 1000)],
        ["Contract", entity.has_contract ? "Declared" : "None"],
      ]),
    ),
    backdatedNotice(scope),
    tiles(
      { label: "Success rate", ...days.figure(successRate), show: percent, rise: "good" },
      { label: "Rows landed", ...days.total("rows_landed") },
      { label: "Drift events", ...findingFigure(scope, days, (finding) => finding.drift_class) },
      { label: "Stability", value: entity.stability_score, show: percent, note: "Over the last 90 days" },
    ),
    items.length > 0 && attentionCard(items, 12),
    batchesNotice(scope),
    columnsCard(scope),
    columnDayCards(scope),
    rowsChart(scope, days.rows, 12),
    scoreCharts(scope, gold.quality.byDay(scope)),
    tableCard({
      title: "Findings",
      rows: scope.findings,
      columns: [findingColumn, outcomeColumn, foundColumn, runbookColumn],
      whenEmpty: `The audit found nothing ${scope.period}.`,
    }),
    dependentsCard(scope),
    loadsCard(scope),
    changesCard(scope),
  ];
}

function entityStanding(entity) {
  if (!entity.is_active && !entity.last_status) return [badge("info", "Not active"), " The YAML does not declare it now."];
  const published = entity.last_loaded_at
    ? `Last published ${moment(entity.last_loaded_at)} UTC.`
    : "Nothing has been published.";
  return [
    entity.last_status && statusBadge(entity.last_status),
    " ",
    entity.is_late && badge("warning", "Late"),
    " ",
    published,
  ];
}

function equality(entity) {
  if (!entity.last_compared_at) return "Never compared";
  const equal = entity.last_equal_at ? `${moment(entity.last_equal_at)} UTC` : "Never";
  if (!entity.differing_key_count) return equal;
  return `${equal}. ${counted(entity.differing_key_count, "key")} differed at ${moment(entity.last_compared_at)} UTC`;
}

function columnsCard(scope) {
  const notes = (one) =>
    [
      !one.is_present && "not delivered",
      one.is_key && "key",
      one.is_required && "required",
      !one.is_declared && "undeclared",
      one.source_name && one.source_name !== one.column_name && `sent as ${one.source_name}`,
    ]
      .filter(Boolean)
      .join(", ");
  const score = (name) => numberColumn(spoken(name), (one) => one[name], percent);
  return tableCard({
    title: "Columns",
    note: "With their scores in the latest published batch. A name charts its scores by day.",
    pageSize: 30,
    rows: scope.own(gold.columns),
    columns: [
      chartedNameColumn,
      column("Type", (one) => one.data_type),
      classificationColumn,
      column("Notes", (one) => notes(one) || null),
      ...["completeness", "uniqueness", "validity"].map(score),
      timeColumn("First seen", "first_seen_at"),
    ],
    whenEmpty: "Its columns show after its first batch.",
  });
}

function dependentsCard(scope) {
  return tableCard({
    title: "Downstream",
    note: "The models and exposures that a finding here can reach, the nearest first.",
    rows: scope.own(gold.dependents),
    columns: [
      column(
        "Name",
        (row) => row.dependent_name,
        (row) => code(row.dependent_name),
      ),
      column("Type", (row) => spoken(row.dependent_type)),
    ],
    whenEmpty: "No dbt model reads it.",
  });
}

function loadsCard(scope) {
  const how = (load) =>
    load.activity === "load" ? load.error_code && spoken(load.error_code).toLowerCase() : `by a ${load.activity}`;
  return tableCard({
    title: "Latest loads",
    note: "Without those that found nothing new.",
    rows: scope.own(gold.loads),
    columns: [
      timeColumn("Started", "started_at"),
      column(
        "Status",
        (load) => load.status,
        (load) => [statusBadge(load.status), aside(linkedTo(failureFinding(load), how(load)))],
        { Detail: how },
      ),
      column(
        "Batch",
        (load) => load.batch_id,
        (load) => load.batch_id && code(load.batch_id),
      ),
      column(
        "Rows read",
        (load) => load.rows_read,
        (load) => load.batch_id && volumeGauge(load.rows_read, load),
        EXPECTED_ROWS,
      ),
      numberColumn("Landed", (load) => load.rows_landed),
      numberColumn("Invalid", (load) => load.rows_invalid),
      numberColumn("Time", (load) => load.duration_ms, duration),
    ],
    whenEmpty: "No batch has come yet.",
  });
}

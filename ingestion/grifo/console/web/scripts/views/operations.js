const meanDuration = shareOf("duration_ms", "load_count");

function operationsView(scope) {
  const days = figures(gold.days, scope);
  const breaches = breachesIn(scope);
  const [failed, held] = [sumOf(days.rows, "failed_count"), sumOf(days.rows, "held_count")];
  const late = scope.activeEntities.filter((entity) => entity.is_late);
  const troubles = [
    [scope.entities.filter((entity) => entity.last_status === "failed").length, "failing"],
    [late.length, "late"],
  ].map(([count, state]) => count > 0 && `${counted(count, "entity is", "entities are")} ${state}`);
  const others = attentionItems(scope).filter((item) => /task|locked|interrupted/.test(item.attention_type)).length;
  const steps = others > 0 && `${counted(others, "run or step has", "runs or steps have")} not completed`;
  const verdict = listed([...troubles, steps]) ?? "Nothing is failing or late";
  const loads = `Of ${counted(sumOf(days.rows, "load_count"), "load")} ${scope.period}`;
  return [
    heading(
      "Are the loads running, and on time?",
      h("strong", {}, `${verdict}.`),
      ` ${loads}, ${number(failed)} failed and ${counted(held, "was", "were")} held.`,
    ),
    tiles(
      { label: "Loads", ...days.total("load_count") },
      { label: "Rows landed", ...days.total("rows_landed") },
      { label: "Mean load time", ...days.figure(meanDuration), show: duration },
      { label: "Failed loads", ...days.total("failed_count"), rise: "bad" },
      {
        label: "SLA breaches",
        value: breaches.length,
        before: days.earlier.length ? breachesIn(scope.before()).length : null,
        caveat: days.caveat,
        rise: "bad",
      },
    ),
    // A run is logged for a whole YAML file, which says nothing of one entity.
    scope.filters.entity ? loadsChart(scope, days.rows, 4) : runsChart(scope),
    rowsChart(scope, days.rows, 4),
    chartCard({
      title: "Load time",
      note: "The mean of one load.",
      width: 4,
      scope,
      rows: days.rows,
      kind: "line",
      show: duration,
      series: [{ name: "Mean", tone: "accent", value: (row) => meanDuration([row]) }],
      whenEmpty: `Nothing was loaded ${scope.period}.`,
    }),
    h("div", { class: "stack width-7" }, breachesCard(scope, breaches), failuresCard(scope), locksCard(scope)),
    slowestCard(scope),
  ];
}

function runsChart(scope) {
  const runs = gold.runs.filter((run) => scope.hasFile(run.config_file) && scope.hasDay(dayOfKey(run.date_key)));
  return chartCard({
    title: "Runs",
    note: "One for each YAML file in a run.",
    width: 4,
    scope,
    rows: countsByDay(
      runs,
      (run) => dayOfKey(run.date_key),
      (run) => run.status,
      (run) => run.run_count,
    ),
    series: [
      countSeries("OK", "succeeded", "accent"),
      countSeries("Held", "quarantined", "warning"),
      countSeries("Failed", "failed", "error"),
      countSeries("Interrupted", "interrupted", "personal"),
    ],
    whenEmpty: `Nothing ran ${scope.period}.`,
  });
}

function rowsChart(scope, rows, width) {
  return chartCard({
    title: "Rows landed",
    note: "Published to Bronze.",
    width,
    scope,
    rows,
    series: [countSeries("Rows", "rows_landed", "accent")],
    whenEmpty: `Nothing was loaded ${scope.period}.`,
  });
}

// Those that lasted into the window.
function breachesIn(scope) {
  const isInWindow = ({ due_at, ended_at }) => dayOf(due_at) <= scope.to && dayOf(ended_at ?? Infinity) >= scope.from;
  return scope.own(gold.breaches).filter(isInWindow);
}

function breachesCard(scope, breaches) {
  const state = (row) => (row.ended_at ? ["good", "Over"] : ["warning", "Late"]);
  const isPromised = scope.entities.some((entity) => entity.freshness_seconds);
  return tableCard({
    title: "SLA breaches",
    note: "Entities that went past their freshness.",
    pageSize: 5,
    rows: breaches.map((row) => ({ ...row, runbook_ref: "OPS-FRESH-01" })),
    columns: [
      entityColumn,
      column(
        "State",
        (row) => state(row)[1],
        (row) => [badge(...state(row)), aside(row.finding_id ? linkedTo(row.finding_id, "Finding") : "no run saw it")],
        findingColumn.details,
      ),
      numberColumn("Late by", (row) => row.late_minutes, minutes),
      timeColumn("Since", "due_at"),
      runbookColumn,
    ],
    whenEmpty: isPromised
      ? `Every entity was on time ${scope.period}.`
      : ["No entity has an SLA. Give one in its YAML:", code("freshness: 36h")],
  });
}

function failuresCard(scope) {
  const failures = [...gold.failures, ...gold.task_failures].filter((row) =>
    scope.has(row.entity_key, dayOfKey(row.date_key)),
  );
  const causes = groupBy(failures, (row) => JSON.stringify([row.entity_key, row.task_name, row.error_code]));
  const rows = [...causes.values()].map((days) => ({
    ...days[0],
    failure_count: sumOf(days, "failure_count"),
    finding_id: failureFinding(days[0]),
  }));
  const subject = (row) => (row.entity_key ? entityLink(row.entity_key) : code(row.task_name ?? NOTHING));
  const cause = (row) => (row.error_code ? spoken(row.error_code) : "Failed in dbt");
  return tableCard({
    title: "Top failures",
    note: "Loads, tasks and dbt models, by cause.",
    pageSize: 5,
    rows: sortedBy(rows, (row) => row.failure_count, -1),
    columns: [
      column(
        "What failed",
        (row) => `${entityId(row.entity_key) ?? row.task_name}: ${cause(row)}`,
        (row) => [subject(row), aside(linkedTo(row.finding_id, cause(row)))],
        findingColumn.details,
      ),
      numberColumn("Times", (row) => row.failure_count),
      timeColumn("Last", "ended_at"),
      runbookColumn,
    ],
    whenEmpty: `Nothing failed ${scope.period}.`,
  });
}

function locksCard(scope) {
  const locks = scope.own(gold.locks).filter((lock) => lock.is_active || scope.hasDay(dayOf(lock.event_at)));
  const state = (lock) => (lock.is_active ? ["warning", "Active"] : ["info", "Taken over"]);
  return tableCard({
    title: "Locks",
    note: "Those that Gold saw active, and those taken from a dead run.",
    pageSize: 5,
    rows: locks.map((lock) => ({ ...lock, runbook_ref: "OPS-LOCK-01" })),
    columns: [
      entityColumn,
      column(
        "State",
        (row) => state(row)[1],
        (row) => badge(...state(row)),
      ),
      timeColumn("When", "event_at"),
      runbookColumn,
    ],
    whenEmpty: [
      `No lock was taken over ${scope.period}. This page cannot know which are held now:`,
      commandLine(withEnvironment("grifo locks list")),
    ],
  });
}

function slowestCard(scope) {
  const rows = gold.days.byEntity(scope).filter((row) => row.load_count);
  return tableCard({
    title: "Slowest entities",
    note: "By the mean time of a load.",
    width: 5,
    pageSize: 10,
    rows: sortedBy(rows, (row) => meanDuration([row]), -1),
    columns: [
      entityColumn,
      numberColumn("Loads", (row) => row.load_count),
      numberColumn("Rows", (row) => row.rows_landed),
      numberColumn("Mean time", (row) => meanDuration([row]), duration),
    ],
    whenEmpty: `Nothing was loaded ${scope.period}.`,
  });
}

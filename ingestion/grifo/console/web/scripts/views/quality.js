const SCORES = [
  { label: "Completeness", note: "Cells that have a value.", measure: shareOf("filled_count", "row_count") },
  {
    label: "Uniqueness",
    note: "Rows whose key no earlier row of their batch has.",
    measure: shareOf("distinct_key_count", "key_count"),
    needs: "primary_key",
  },
  { label: "Validity", note: "Cells that keep to the contract.", measure: shareOf("valid_count", "row_count") },
];

function qualityView(scope) {
  const quality = figures(gold.quality, scope);
  const waiting = scope.own(gold.holds).filter((hold) => hold.status === "held");
  const isSilent = (finding) => finding.drift_class === "silent";
  const silent = scope.findings.filter(isSilent);
  const failing = scope.own(gold.test_failures).filter((row) => row.is_latest && row.status === "failed");
  const queue = listed([
    waiting.length > 0 && `${counted(waiting.length, "batch waits", "batches wait")} for a decision`,
    failing.length > 0 && counted(unique(failing.map((row) => row.test_name)).length, "dbt test fails", "dbt tests fail"),
  ]);
  return [
    heading(
      "Is the data right?",
      h("strong", {}, `${queue ?? "No batch is held"}.`),
      ` The audit noticed ${counted(silent.length, "silent change")} ${scope.period}.`,
    ),
    backdatedNotice(scope),
    tiles(...SCORES.map(({ label, measure }) => ({ label, ...quality.figure(measure), show: percent, rise: "good" })), {
      label: "Silent changes",
      ...findingFigure(scope, figures(gold.days, scope), isSilent),
    }),
    batchesNotice(scope),
    scoreCharts(scope, quality.rows),
    findingTiles(scope),
    tableCard({
      title: "Open findings",
      note: "Whenever they were found.",
      pageSize: 5,
      rows: scope.own(gold.findings).filter((finding) => finding.is_open),
      columns: [findingColumn, entityColumn, foundColumn, runbookColumn],
      whenEmpty: "No finding is open.",
    }),
    quarantineCard(scope, waiting),
    failedTestsCard(scope),
    tableCard({
      title: "Silent changes",
      note: "No rule was broken, but the values are unlike their history.",
      width: 7,
      pageSize: 5,
      rows: silent,
      columns: [findingColumn, entityColumn, foundColumn],
      whenEmpty: `Nothing changed silently ${scope.period}. The check needs a few batches of history.`,
    }),
    scoresCard(scope),
    loopCard(scope),
  ];
}

function batchesNotice(scope) {
  const [text, batches, other] = scope.counts(false)
    ? ["Scores include held, discarded and retracted batches.", null, "Count only published data"]
    : ["Scores count published data only.", "all", "Include held, discarded and retracted batches"];
  return h("p", { class: "notice" }, icon("info"), text, h("a", { href: hrefWith({ batches }) }, other));
}

function findingTiles(scope) {
  const open = scope.own(gold.findings).filter((finding) => finding.is_open);
  const closed = scope.within(
    gold.findings.filter((finding) => !finding.is_open),
    "closed_at",
  );
  const falseAlarms = closed.filter((finding) => finding.outcome === "false-alarm");
  const among = `${counted(closed.length, "finding")} closed ${scope.period}`;
  return tiles(
    {
      label: "Open findings",
      value: open.length,
      note: `In ${counted(unique(open.map((one) => one.incident_id)).length, "incident")}`,
    },
    {
      label: "Time to close",
      value: median(closed.map((one) => one.minutes_to_close)),
      show: minutes,
      note: `The median of ${among}`,
    },
    { label: "False alarms", value: ratio(falseAlarms.length, closed.length), show: percent, note: `Of ${among}` },
  );
}

function scoreCharts(scope, rows) {
  const widen = scope.isBounded && allDatesLink();
  return SCORES.map(({ label, note, measure, needs }) =>
    chartCard({
      title: label,
      note,
      width: 4,
      scope,
      rows,
      kind: "line",
      show: percent,
      series: [{ name: label, tone: "accent", value: (row) => measure([row]) }],
      whenEmpty:
        rows.length && needs
          ? `This needs a ${needs} in the YAML.`
          : [`No ${scope.counts(false) ? "" : "published "}batch is dated ${scope.period}.`, widen],
    }),
  );
}

function quarantineCard(scope, waiting) {
  const decided = scope.within(gold.holds, "held_at").filter((hold) => hold.status !== "held");
  return tableCard({
    title: "Quarantine",
    note: "Batches that wait, oldest first, then those already decided.",
    rows: [...sortedBy(waiting, (hold) => hold.held_at), ...decided],
    columns: [
      entityColumn,
      column(
        "Status",
        (hold) => hold.status,
        (hold) => statusBadge(hold.status),
      ),
      causeColumn("Why"),
      column(
        "Rows against expected",
        (hold) => hold.row_count,
        (hold) => volumeGauge(hold.row_count, hold),
        EXPECTED_ROWS,
      ),
      column(
        "Data date",
        (hold) => dayText(hold.snapshot_date),
        (hold) => hold.snapshot_date && longDay(dayOf(hold.snapshot_date)),
        { Batch: (hold) => hold.batch_id },
      ),
      timeColumn("Held", "held_at"),
      numberColumn("Waited", (hold) => hold.held_minutes, minutes),
      runbookColumn,
    ],
    whenEmpty: `No batch was held ${scope.period}.`,
  });
}

function failedTestsCard(scope) {
  const isShown = (row) => row.is_latest || scope.hasDay(dayOf(row.ended_at));
  const standing = (row) =>
    !row.is_latest ? ["info", "Earlier run"] : row.status === "warned" ? ["warning", "Warns"] : ["error", "Fails"];
  return tableCard({
    title: "Failed dbt tests",
    note: "Those whose last run failed, then earlier failures. A test that reads several entities shows under each.",
    rows: scope.own(gold.test_failures).filter(isShown),
    columns: [
      column(
        "Test",
        (row) => row.test_name,
        (row) => code(row.test_name),
      ),
      entityColumn,
      column(
        "Status",
        (row) => standing(row)[1],
        (row) => badge(...standing(row)),
      ),
      numberColumn("Failing rows", (row) => row.row_count),
      timeColumn("Ran", "ended_at"),
    ],
    whenEmpty: `No dbt test failed ${scope.period}.`,
  });
}

const EXPECTED_ROWS = {
  "Expected at least": (row) => row.expected_rows_min,
  "Expected at most": (row) => row.expected_rows_max,
};

// A dot for the batch, on a line that shows the expected range as a band.
function volumeGauge(rows, { expected_rows_min: low, expected_rows_max: high }) {
  if (low == null && high == null) return [number(rows), aside("no range yet")];
  const end =
    1.15 *
    Math.max(rows, Math.min(high ?? Infinity, 3 * (low || Infinity), 3 * Math.max(rows, low ?? 0, 1)), low ?? 0, 1);
  const at = (value) => `${Math.min(100, (100 * value) / end)}%`;
  const isOutside = rows < (low ?? 0) || rows > (high ?? Infinity);
  const band = h("span", { class: "band", style: `left: ${at(low ?? 0)}; right: calc(100% - ${at(high ?? end)})` });
  const dot = h("span", { class: isOutside ? "dot outside" : "dot", style: `left: ${at(rows)}` });
  const gauge = h("span", { class: "gauge", "aria-hidden": "true" }, band, dot);
  return [h("span", { class: "meter" }, gauge, h("b", {}, number(rows))), aside(`expected ${range(low, high)}`)];
}

function scoresCard(scope) {
  const [completeness, , validity] = SCORES.map(({ label, measure }) =>
    numberColumn(label, (row) => measure([row]), percent),
  );
  return tableCard({
    title: "Scores by entity",
    note: "The lowest validity first.",
    width: 5,
    pageSize: 6,
    rows: sortedBy(gold.quality.byEntity(scope), validity.value),
    columns: [entityColumn, { ...completeness, title: "Complete" }, { ...validity, title: "Valid" }],
    whenEmpty: `No batch is dated ${scope.period}.`,
  });
}

function loopCard(scope) {
  const changes = groupBy(gold.changes, (change) => `${change.commit_hash} ${change.entity_key}`);
  const edit = (effect) => changeSummary(changes.get(`${effect.commit_hash} ${effect.entity_key}`));
  const rateColumn = (title, side) => {
    const counts = (effect) => ["flagged", "held", "batch"].map((name) => effect[`${name}_count_${side}`]);
    const rate = (effect) => ratio(counts(effect)[0], counts(effect)[2]);
    const show = (effect) => {
      const [flagged, held, batches] = counts(effect);
      if (batches) return [meter(rate(effect), "warning"), aside(`${flagged} of ${batches}, ${held} held`)];
      return side === "before" || effect.first_run_at ? aside("no batch") : badge("info", "No load has run it");
    };
    const details = ["Flagged", "Held", "Batches"].map((name, at) => [`${name} ${side}`, (row) => counts(row)[at]]);
    return { ...column(title, rate, show, Object.fromEntries(details)), unit: UNITS.get(percent) };
  };
  return tableCard({
    title: "From finding to fix",
    note: "Each YAML change, with the share of batches that had a finding in the week before and after loads began to run it.",
    rows: scope.within(gold.effects, "committed_at"),
    columns: [
      entityColumn,
      causeColumn("Finding", () => aside("none named")),
      column(
        "YAML change",
        edit,
        (row) => [edit(row), aside(shortHash(row.commit_hash), ` ${moment(row.committed_at)}`)],
        {
          Commit: (row) => row.commit_hash,
          Committed: (row) => isoTime(row.committed_at),
          "First run": (row) => isoTime(row.first_run_at),
        },
      ),
      rateColumn("Rate before", "before"),
      rateColumn("Rate after", "after"),
    ],
    whenEmpty: `No commit changed an existing entity's YAML ${scope.period}.`,
  });
}

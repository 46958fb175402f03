function governanceView(scope) {
  const entities = scope.activeEntities;
  const columns = scope.own(gold.columns).filter((one) => one.is_present && gold.entity.get(one.entity_key).is_active);
  const unclassified = sortedBy(
    columns.filter((one) => !one.is_classified),
    (one) => Number(one.is_pii),
    -1,
  );
  const files = gold.files.filter(
    (file) => scope.hasFile(file.config_file) && (!file.is_deleted || file.is_undeployed),
  );
  const [pii, columnCount] = [scope.own(gold.columns).filter((one) => one.pii_status), sumOf(entities, "column_count")];
  const ownerless = entities.filter((entity) => !entity.data_owner).length;
  const allClassified = columns.length ? "Every column is classified." : "No column has loaded yet.";
  const verdict = unclassified.length
    ? `${counted(unclassified.length, "column is", "columns are")} unclassified.`
    : allClassified;
  const flagged = (flag) => files.filter((file) => file[flag]).length;
  return [
    heading(
      "What do we hold, and who answers for it?",
      h("strong", {}, verdict),
      ` The lake holds personal data in ${counted(pii.length, "column")}.`,
    ),
    tiles(
      {
        label: "Entities",
        value: entities.length,
        note: ownerless ? `${number(ownerless)} without an owner` : "Each has an owner",
      },
      {
        label: "Classification coverage",
        value: ratio(sumOf(entities, "classified_count"), columnCount),
        show: percent,
        note: `Of ${counted(columnCount, "column")}`,
      },
      {
        label: "PII columns",
        value: pii.length,
        note: `${number(pii.filter((one) => one.pii_status === "suspected").length)} suspected, and not tagged`,
      },
      { label: "Stale files", value: flagged("is_stale"), note: "Untouched for a year" },
      files.some((file) => file.is_undeployed != null)
        ? { label: "Undeployed files", value: flagged("is_undeployed"), note: "Git is ahead" }
        : { label: "Undeployed files", value: null, note: "Nothing is deployed" },
    ),
    catalogCard(
      entities,
      groupBy(scope.own(gold.columns), (one) => one.entity_key),
      pii,
    ),
    readablePiiCard(scope),
    tableCard({
      title: "Unclassified columns",
      note: "Declare each in the YAML, under a sensitivity or classification tag.",
      width: 6,
      pageSize: 5,
      rows: unclassified,
      columns: [nameColumn, entityColumn, classificationColumn],
      whenEmpty: allClassified,
    }),
    filesCard(files),
    changesCard(scope),
  ];
}

const nameColumn = column(
  "Column",
  (one) => one.column_name,
  (one) => code(one.column_name),
);

function classification(one) {
  if (one.pii_status) return ["personal", one.pii_status === "tagged" ? "PII" : "PII, untagged"];
  return one.is_classified
    ? [null, one.pii_classification === "none" ? "Not PII" : one.pii_classification]
    : ["warning", "Unclassified"];
}

const classificationColumn = column(
  "Classification",
  (one) => classification(one)[1],
  (one) => (classification(one)[0] ? badge(...classification(one)) : classification(one)[1]),
);

function piiPresence(one) {
  if (!gold.entity.get(one.entity_key).is_active) return "Its entity was removed";
  return one.is_present ? "Delivered" : "Not in the latest published batch";
}

const PII_COLUMNS = [
  nameColumn,
  entityColumn,
  column(
    "Status",
    (one) => one.pii_status,
    (one) => badge(one.pii_status === "tagged" ? "personal" : "warning", spoken(one.pii_status)),
  ),
  column("Looks like", (one) => one.pii_kind?.replaceAll("_", " ")),
  column("Owner", (one) => one.data_owner),
  column("Sensitivity", (one) => one.sensitivity),
  column("Source", piiPresence),
];

function piiCard(pii, words) {
  const text = (one) => ["pii", one.source_name, ...PII_COLUMNS.map(({ value }) => value(one))].join(" ").toLowerCase();
  return tableCard({
    title: "Personal data",
    note: "Every such column that the lake holds, also in old or held batches and in removed entities.",
    rows: pii.filter((one) => words.every((word) => text(one).includes(word))),
    columns: PII_COLUMNS,
    whenEmpty: words.length ? "No such column has those words." : "No column is tagged or suspected.",
  });
}

function readablePiiCard(scope) {
  const holds = (row) => (row.is_unknown ? "Unknown" : row.source_column);
  return tableCard({
    title: "Models with readable PII",
    note: "Followed through each model's SQL. One that is unknown could not be followed, and may hold any.",
    pageSize: 10,
    rows: gold.readable_pii.filter((row) => row.entity_key == null || scope.hasEntity(row.entity_key)),
    columns: [
      column(
        "Model",
        (row) => row.model_name,
        (row) => code(row.model_name),
      ),
      column("Holds", holds, (row) => (row.is_unknown ? badge("warning", holds(row)) : code(holds(row)))),
      entityColumn,
    ],
    whenEmpty: "No dbt model holds a PII column unhashed.",
  });
}

function catalogCard(entities, columnsByEntity, pii) {
  const columnsOf = (entity) => columnsByEntity.get(entity.entity_key) ?? [];
  const piiNames = (entity) =>
    columnsOf(entity)
      .filter((one) => one.pii_status)
      .map((one) => one.column_name);
  const columnText = (one) =>
    `${one.column_name} ${one.source_name ?? ""} ${one.pii_status ? "pii" : ""}`.toLowerCase();
  const searchable = entities.map((entity) => {
    const about = [entity.entity_id, entity.data_owner, entity.sensitivity, countryName(entity)]
      .join(" ")
      .toLowerCase();
    return { entity, text: [about, ...columnsOf(entity).map(columnText)].join(" ") };
  });
  const results = h("div", { class: "stack width-12" });

  function search(text) {
    const words = text.toLowerCase().split(/\s+/).filter(Boolean);
    const hits = (entity) => columnsOf(entity).filter((one) => words.some((word) => columnText(one).includes(word)));
    const named = (names) =>
      names.length
        ? h(
            "span",
            { class: "names" },
            names.slice(0, 6).map(code),
            names.length > 6 && ` and ${names.length - 6} more`,
          )
        : null;
    const namesColumn = (title, namesOf) =>
      column(
        title,
        (entity) => namesOf(entity).join(", "),
        (entity) => named(namesOf(entity)),
      );
    const found = tableCard({
      title: "Catalog",
      note: "Written by the loads themselves.",
      pageSize: 10,
      rows: searchable.filter((one) => words.every((word) => one.text.includes(word))).map((one) => one.entity),
      columns: [
        entityColumn,
        column(
          "Owner",
          (entity) => entity.data_owner,
          (entity) => entity.data_owner ?? badge("warning", "No owner"),
        ),
        column("Sensitivity", (entity) => entity.sensitivity),
        numberColumn("Columns", (entity) => entity.column_count),
        namesColumn("PII columns", piiNames),
        column(
          "Classified",
          (entity) => entity.classification_coverage,
          (entity) => meter(entity.classification_coverage),
        ),
        ...(words.length
          ? [namesColumn("Matching columns", (entity) => hits(entity).map((one) => one.column_name))]
          : []),
      ],
      whenEmpty: "No entity, owner or column has those words.",
    });
    setChildren(results, found, piiCard(pii, words));
  }

  const oninput = ({ target }) => {
    // Typing redraws only the results, and leaves no trail for the Back button.
    history.replaceState(history.state, "", hrefWith({ q: target.value }));
    search(target.value);
  };
  const [value, placeholder] = [address().q ?? "", "Search entities, owners and columns"];
  search(value);
  return [
    h("input", { type: "search", class: "width-12", "aria-label": "Search the catalog", placeholder, value, oninput }),
    results,
  ];
}

function filesCard(files) {
  const state = (file) => (file.is_undeployed ? ["warning", "Undeployed"] : ["info", "Stale"]);
  return tableCard({
    title: "Stale and undeployed config",
    note: "Untouched for a year, or committed and not deployed.",
    width: 6,
    pageSize: 5,
    rows: sortedBy(
      files.filter((file) => file.is_stale || file.is_undeployed),
      (file) => file.last_committed_at,
      -1,
    ),
    columns: [
      column("File", (file) => `${file.config_file}.yml`),
      column(
        "State",
        (file) => state(file)[1],
        (file) => badge(...state(file)),
      ),
      column(
        "Last commit",
        (file) => isoTime(file.last_committed_at),
        (file) => [moment(file.last_committed_at), file.last_commit_hash && aside(shortHash(file.last_commit_hash))],
        { Commit: (file) => file.last_commit_hash },
      ),
    ],
    whenEmpty: "No file is stale or waits to be deployed.",
  });
}

// One commit's changes to one entity or file, as a phrase.
function changeSummary(changes) {
  const whole = changes.find((change) => !change.key_name && !change.column_name);
  if (whole) return `${whole.entity_key ? "Entity" : "File"} ${whole.change_type}`;
  const phrases = changes.map(({ key_name, column_name, change_type, change_count }) => {
    const place = column_name && (change_count > 1 ? counted(change_count, "column") : column_name);
    return `${[key_name, place].filter(Boolean).join(" of ")} ${change_type}`;
  });
  return listed(phrases.length > 3 ? [...phrases.slice(0, 2), `${phrases.length - 2} more`] : phrases);
}

function changesCard(scope) {
  const isInScope = (change) =>
    change.entity_key ? scope.hasEntity(change.entity_key) : scope.hasFile(change.config_file);
  const changes = gold.changes.filter((change) => isInScope(change) && scope.hasDay(dayOf(change.committed_at)));
  const groups = groupBy(changes, (change) => `${change.commit_hash} ${change.config_file} ${change.entity_key}`);
  const subject = (row) => (row.entity_key ? entityId(row.entity_key) : `${row.config_file}.yml`);
  return tableCard({
    title: "Config changes",
    note: "From git. Authors and values stay out of Gold.",
    pageSize: 6,
    rows: [...groups.values()].map((group) => ({ ...group[0], summary: changeSummary(group) })),
    columns: [
      column("Entity or file", subject, (row) => (row.entity_key ? entityLink(row.entity_key) : subject(row))),
      column("Change", (row) => row.summary),
      causeColumn("Answers"),
      column(
        "Commit",
        (row) => row.commit_hash,
        (row) => [shortHash(row.commit_hash), row.is_undeployed && [" ", badge("warning", "Undeployed")]],
        { Undeployed: (row) => row.is_undeployed },
      ),
      timeColumn("Committed", "committed_at"),
    ],
    whenEmpty: `No commit changed the YAML ${scope.period}. Changes show once the project is in git.`,
  });
}

// What needs a person now, worst first. It follows the filters but not the window.

const RECENT_DAYS = 7;

function attentionItems(scope) {
  const entities = scope.activeEntities;
  return [
    ...entities.filter((entity) => entity.last_status === "failed").map(failingItem),
    ...scope
      .own(gold.holds)
      .filter((hold) => hold.status === "held")
      .map(heldItem),
    ...scope
      .own(gold.task_failures)
      .filter((failure) => failure.recency === 1)
      .map(failedTaskItem),
    ...entities.filter((entity) => entity.is_late).map(lateItem),
    ...untaggedPii(scope).map(piiItem),
    ...sortedBy(unansweredDrift(scope), (finding) => Number(finding.drift_class === "breaking"), -1).map(driftItem),
    ...scope
      .own(gold.locks)
      .filter((lock) => lock.is_active)
      .map(lockItem),
    ...gold.files.filter((file) => file.is_undeployed && scope.hasFile(file.config_file)).map(undeployedItem),
  ];
}

function failingItem({ entity_key, last_attempt_at }) {
  const failure = gold.failures.find((row) => row.entity_key === entity_key);
  return {
    entity_key,
    tone: "error",
    state: "Failing",
    what: "Its last load failed",
    since: last_attempt_at,
    evidence: spoken(failure?.error_code).toLowerCase(),
    runbook_ref: failure?.runbook_ref,
    command: grifo("status", entityId(entity_key)),
  };
}

function heldItem(hold) {
  const finding = gold.finding.get(hold.finding_id);
  const about = finding ? findingItem(finding) : { what: "A batch is held", command: grifo("quarantine", "list") };
  return { entity_key: hold.entity_key, ...about, tone: "held", state: "Held", since: hold.held_at };
}

function failedTaskItem({ entity_key, task_name, runbook_ref, ended_at }) {
  const what = ["Task or model ", code(task_name ?? NOTHING)];
  return {
    entity_key,
    tone: "error",
    state: "Failing",
    what,
    since: ended_at,
    runbook_ref,
    command: grifo("run", "--resume"),
  };
}

function lateItem({ entity_key, due_at, last_loaded_at }) {
  return {
    entity_key,
    tone: "warning",
    state: "Late",
    what: "No new data",
    since: due_at,
    runbook_ref: "OPS-FRESH-01",
    evidence: last_loaded_at ? `last published ${moment(last_loaded_at)}` : "never published",
    command: grifo("ingest", entityId(entity_key)),
  };
}

function findingItem(finding) {
  const { entity_key, runbook_ref, found_at: since } = finding;
  const command = grifo("explain", finding.finding_id);
  return { entity_key, runbook_ref, since, command, what: findingLink(finding), evidence: findingEvidence(finding) };
}

const columnKey = (row) => `${row.entity_key} ${row.column_name}`;

function untaggedPii(scope) {
  const untagged = new Set(
    scope
      .own(gold.columns)
      .filter((one) => one.is_pii && one.is_present && !one.is_classified)
      .map(columnKey),
  );
  return newestOfEach(
    gold.findings.filter((one) => one.finding_type === "pii_detected" && untagged.has(columnKey(one))),
  );
}

function piiItem(finding) {
  return { ...findingItem(finding), tone: "personal", state: "PII", command: grifo("propose", finding.finding_id) };
}

// A change that reached Bronze, and that no commit or release has answered.
function unansweredDrift(scope) {
  const drift = new Scope(scope.filters, RECENT_DAYS)
    .within(gold.findings, "found_at")
    .filter((one) => ["silent", "breaking"].includes(one.drift_class));
  const answered = new Set(drift.filter((one) => gold.answer.has(one.finding_id)).map(columnKey));
  return newestOfEach(drift.filter((one) => !gold.hold.has(one.batch_id) && !answered.has(columnKey(one))));
}

const newestOfEach = (findings) => [...groupBy(findings, columnKey).values()].map(([newest]) => newest);
const driftItem = (finding) => ({ ...findingItem(finding), tone: "warning", state: spoken(finding.drift_class) });

function lockItem({ entity_key, run_id, event_at }) {
  return {
    entity_key,
    tone: "info",
    state: "Locked",
    what: "A lock has not been released",
    evidence: `run ${run_id}`,
    since: event_at,
    runbook_ref: "OPS-LOCK-01",
    command: grifo("locks", "list"),
  };
}

function undeployedItem({ config_file, last_committed_at }) {
  return {
    tone: "info",
    state: "Config",
    what: "Committed, but not deployed",
    evidence: `${config_file}.yml`,
    since: last_committed_at,
    runbook_ref: "CFG-SYNC-01",
    command: grifo("deploy", "--check"),
  };
}

function attentionCard(items, width) {
  const shown = 7;
  const list = h("ul", { class: "attention" }, items.slice(0, shown).map(attentionRow));
  const showMore = ({ currentTarget: button }) => {
    list.append(...items.slice(list.children.length, list.children.length + 100).map(attentionRow));
    button.hidden = list.children.length === items.length;
  };
  const more = h(
    "button",
    { type: "button", class: "more", onclick: showMore },
    `Show more (${number(items.length)} in all)`,
  );
  const allClear = empty(
    badge("good", "All clear"),
    "Nothing is failing, held or late, and no change waits for an answer.",
  );
  const note = `Whatever still stands, and unanswered changes of the last ${RECENT_DAYS} days.`;
  return card(
    { title: "Needs attention now", note, width },
    items.length ? list : allClear,
    items.length > shown && more,
  );
}

function attentionRow({ tone, state, what, evidence, entity_key, since, command, runbook_ref }) {
  const about = [entity_key && entityLink(entity_key), entity_key && evidence && " · ", evidence];
  return h(
    "li",
    {},
    badge(tone, state),
    h("div", {}, h("strong", {}, what), aside(about)),
    h(
      "div",
      { class: "remedy" },
      commandLine(command),
      aside(since && `${age(since)} ago · `, runbookLink(runbook_ref)),
    ),
  );
}

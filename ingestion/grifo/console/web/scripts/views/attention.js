// Draws gold.fct_attention, which decides what needs a person. It follows the filters but not the window.

// For each type: its tone, its word, and the names that are shown beside it.
const ATTENTION = {
  failing: ["error", "Failing", (item) => spoken(item.subject).toLowerCase()],
  held: ["held", "Held"],
  task: ["error", "Failing", (item) => code(item.subject)],
  late: ["warning", "Late", lastPublished],
  not_loaded: ["info", "Empty"],
  pii: ["personal", "PII", (item) => !gold.finding.has(item.finding_id) && code(item.subject)],
  finding: ["warning", "Open"],
  locked: ["warning", "Locked", (item) => `run ${item.subject}`],
  interrupted: ["warning", "Unfinished", (item) => code(item.subject)],
  undeployed: [
    "info",
    "Config",
    (item) => [`${item.subject}.yml`, item.commit_hash && [" at ", shortHash(item.commit_hash)]],
  ],
};
const MOST_NAMED_ENTITIES = 3;

function lastPublished({ entity_key }) {
  const { last_loaded_at } = gold.entity.get(entity_key);
  return last_loaded_at ? `last published ${moment(last_loaded_at)}` : "never published";
}

// What belongs to no entity, such as a task, may concern any, so no filter hides it.
function attentionItems(scope) {
  const isInScope = ({ attention_type, entity_key, subject }) =>
    attention_type === "undeployed" ? scope.hasFile(subject) : !entity_key || scope.hasEntity(entity_key);
  // A dbt node has a row for each entity that it reads.
  const identity = (item) => (item.attention_type === "task" ? `${item.summary} ${item.subject}` : item);
  return [...groupBy(gold.attention.filter(isInScope), identity).values()].map((rows) => ({
    ...rows[0],
    entities: rows.map((row) => row.entity_key).filter(Boolean),
  }));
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
    "Gold knows of nothing that is failing, held or late, and of no open finding. For this moment:",
    commandLine(withEnvironment("grifo status")),
  );
  const note = `As of the build, at ${moment(gold.builtAt)} UTC.`;
  return card({ title: "Needs attention", note, width }, items.length ? list : allClear, items.length > shown && more);
}

function attentionRow(item) {
  const [tone, state, describe] = ATTENTION[item.attention_type];
  const finding = gold.finding.get(item.finding_id);
  const isAboutLoads = ["failing", "late"].includes(item.attention_type);
  const what = finding && !isAboutLoads ? findingLink(finding) : linkedTo(item.finding_id, item.summary);
  const about = [
    ...item.entities.slice(0, MOST_NAMED_ENTITIES).map(entityLink),
    item.entities.length > MOST_NAMED_ENTITIES && `${item.entities.length - MOST_NAMED_ENTITIES} more`,
    item.finding_count > 1 && counted(item.finding_count, "finding"),
    describe?.(item) || (finding && findingEvidence(finding)),
  ].filter(Boolean);
  return h(
    "li",
    {},
    badge(item.attention_type === "finding" ? (finding?.severity ?? tone) : tone, state),
    h(
      "div",
      {},
      h("strong", {}, what),
      aside(about.map((part, at) => [at > 0 && " · ", part])),
      aside(`Clears when ${item.clears_when}.`),
    ),
    h(
      "div",
      { class: "remedy" },
      aside(`${item.purpose}:`),
      commandLine(item.next_command),
      aside(
        item.since_at && `Since ${moment(item.since_at)} · `,
        finding && [h("a", { href: hrefWith({ finding: item.finding_id }) }, "Other choices"), " · "],
        item.runbook_ref && runbookLink(item),
      ),
    ),
  );
}

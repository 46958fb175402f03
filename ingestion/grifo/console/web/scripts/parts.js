// The small pieces that every view is made of.

const badge = (tone, text) => h("span", { class: `badge ${tone}` }, icon(tone), text);
const code = (text) => h("code", {}, text);
const shortHash = (hash) => code(hash.slice(0, 7));
const aside = (...children) => h("span", { class: "aside" }, children);
const facts = (pairs) => h("dl", { class: "facts" }, pairs.filter(Boolean).map(fact));
const fact = ([term, value]) => h("div", {}, h("dt", {}, term), h("dd", {}, value ?? NOTHING));

const STATUSES = {
  published: ["good", "Published"],
  no_change: ["good", "Nothing new"],
  released: ["good", "Released"],
  discarded: ["info", "Discarded"],
  retracted: ["info", "Retracted"],
  quarantined: ["held", "Held"],
  held: ["held", "Held"],
  failed: ["error", "Failed"],
};
const statusBadge = (status) => badge(...(STATUSES[status] ?? ["info", spoken(status)]));

function heading(question, ...answer) {
  return h("header", { class: "heading" }, h("h1", { tabindex: -1 }, question), h("p", {}, answer));
}

// A late file's findings belong to its own date, which can lie before the window. They must not go unseen.
function backdatedNotice(scope) {
  const count = scope.within(gold.findings, "found_at").filter((finding) => finding.day < scope.from).length;
  const text = `Not counted here: ${counted(count, "finding")} made ${scope.period}, in data dated earlier. `;
  return count > 0 && h("p", { class: "notice" }, icon("info"), text, allDatesLink());
}

const allDatesLink = () => h("a", { href: hrefWith({ window: "all" }) }, "Show all dates");

// `width` is in twelfths of the page.
function card({ title, note, width = 12, tools }, ...body) {
  const head = h("header", {}, h("div", {}, h("h2", {}, title), note && h("p", {}, note)), tools);
  return h("section", { class: `card width-${width}`, "aria-label": title }, head, body);
}

const empty = (...children) => h("div", { class: "empty" }, children);

function entityLink(key) {
  if (key == null) return NOTHING;
  // A long id may break after its dot.
  const [file, ...name] = entityId(key).split(".");
  const href = viewHref("entity", { id: entityId(key) });
  return h("a", { href, class: "entity" }, name.length ? [`${file}.`, h("wbr", {}), name.join(".")] : file);
}

const findingName = (finding) => [finding.title, finding.column_name && [": ", code(finding.column_name)]];

function findingLink(finding, text = findingName(finding)) {
  return h("a", { href: hrefWith({ finding: finding.finding_id }), class: "finding" }, text);
}

// The text, as a link if the file has that finding.
const linkedTo = (id, text) => (gold.finding.has(id) ? findingLink(gold.finding.get(id), text) : text);

// Opened for a finding or an entity, the runbook has its ids in its commands.
function runbookLink({ runbook_ref: runbook, finding_id: finding, entity_key: about }) {
  const [href, title] = [hrefWith({ runbook, finding, about: !finding && about }), gold.runbook.get(runbook)?.runbook_title];
  return runbook ? h("a", { href, class: "runbook", title }, icon("runbook"), runbook) : NOTHING;
}

function commandLine(text) {
  // A line that breaks inside an option would read as two words.
  const shown = code(text.split(/(?<= )(--[a-z-]+)/).map((part, at) => (at % 2 ? h("span", {}, part) : part)));
  const copy = async ({ currentTarget: button }) => {
    // Where the browser keeps its clipboard to itself, the selection is ready for Ctrl+C.
    getSelection().selectAllChildren(shown);
    await navigator.clipboard?.writeText(text).then(
      () => setChildren(button, icon("good")),
      () => {},
    );
  };
  const button = h(
    "button",
    { type: "button", "aria-label": `Copy ${text}`, title: "Copy", onclick: copy },
    icon("copy"),
  );
  return h("span", { class: "command" }, shown, button);
}

function meter(share, tone = "accent") {
  if (share == null) return NOTHING;
  const bar = h(
    "span",
    { class: "bar", "aria-hidden": "true" },
    h("span", { style: `width: ${share * 100}%; background: var(--chart-${tone})` }),
  );
  return h("span", { class: "meter" }, bar, h("span", {}, percent(share)));
}

// A figure. `before` is its value in the period before, and `rise` says whether more is "good" or "bad".
function tile({ label, value, before, caveat, rise, note, trend, href, show = shortNumber }) {
  return h(
    href ? "a" : "div",
    { class: "tile", href, "data-figure": label, "data-value": value, "data-before": before },
    h("span", { class: "label" }, label),
    h(
      "span",
      { class: "reading" },
      h("strong", {}, show(value)),
      trend && sparkline(trend, show === percent ? 0.02 : 0),
    ),
    note === undefined ? comparison(value, before, caveat, rise, show) : aside(note),
  );
}

const tiles = (...list) => h("div", { class: `tiles of-${list.length}` }, list.map(tile));

function comparison(value, before, caveat, rise, show) {
  if (value == null || before == null) return aside("No period before");
  if (caveat) return aside(`Was ${show(before)} ${caveat}`);
  if (show(value) === show(before)) return aside("Same as before");
  const isUp = value > before;
  const verdict = rise && (isUp === (rise === "good") ? "better" : "worse");
  const change = h("b", { class: verdict }, isUp ? "▲ " : "▼ ", capitalized(verdict ?? (isUp ? "up" : "down")));
  return aside(change, `, was ${show(before)}`);
}

const MOST_SPARK_POINTS = 30;

// `leastRange` keeps noise from looking like a cliff.
function sparkline(trend, leastRange) {
  const known = trend.filter((value) => value != null).map((value, at) => ({ value, at }));
  if (known.length < 2) return null;
  const stretches = groupBy(known, ({ at }) => Math.floor((at * MOST_SPARK_POINTS) / known.length));
  const values = [...stretches.values()].map((stretch) => sumOf(stretch, "value") / stretch.length);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const height = (value) => 14 - (24 * (value - (low + high) / 2)) / (Math.max(high - low, leastRange) || 1);
  const points = values.map((value, at) => `${(100 * at) / (values.length - 1)},${height(value)}`).join(" ");
  const frame = { class: "sparkline", viewBox: "0 0 100 28", preserveAspectRatio: "none", "aria-hidden": "true" };
  return svg("svg", frame, svg("polyline", { points }));
}

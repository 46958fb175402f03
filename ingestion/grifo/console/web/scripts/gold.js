// Unpacks the tables that `grifo console` read from Gold. They have the names that queries.py gives them.

const gold = {};

function unpack(id) {
  const packed = atob(byId(id).textContent);
  const bytes = new Uint8Array(packed.length);
  for (let at = 0; at < packed.length; at++) bytes[at] = packed.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function loadGold() {
  const { tables, environment, is_default_environment } = await unpack("data");
  for (const [name, columns] of Object.entries(tables)) {
    gold[name] = ["days", "quality"].includes(name) ? new DailyCounts(columns) : rowsOf(columns);
  }
  gold.environment = environment;
  gold.environmentOption = is_default_environment ? [] : ["--env", environment];
  gold.builtAt = gold.build[0].built_at;
  gold.today = dayOf(gold.builtAt);
  gold.firstDay = gold.days.days.reduce((first, day) => Math.min(first, day), gold.today);
  for (const finding of gold.findings) finding.day = dayOfKey(finding.date_key);
  gold.entity = indexBy(gold.entities, "entity_key");
  gold.finding = indexBy(gold.findings, "finding_id");
  gold.incident = groupBy(gold.findings, (finding) => finding.incident_id);
  gold.hold = indexBy(gold.holds, "batch_id");
  gold.runbook = indexBy(gold.runbooks, "runbook_ref");
  gold.answer = indexBy(
    gold.changes.filter((change) => change.finding_id),
    "finding_id",
  );
}

function valuesOf(column) {
  return column.texts ? column.indexes.map((index) => (index === null ? null : column.texts[index])) : column;
}

// `from` and `to` cut the table as they would an array.
function rowsOf(columns, from, to) {
  const named = Object.entries(columns).map(([name, column]) => [name, valuesOf(column).slice(from, to)]);
  return named[0][1].map((_, at) => {
    const row = {};
    for (const [name, values] of named) row[name] = values[at];
    return row;
  });
}

const indexBy = (rows, key) => new Map(rows.map((row) => [row[key], row]));
const sumOf = (rows, name) => rows.reduce((sum, row) => sum + (row[name] ?? 0), 0);
const unique = (values) => [...new Set(values)];

function groupBy(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (groups.has(key)) groups.get(key).push(row);
    else groups.set(key, [row]);
  }
  return groups;
}

// A table of counts with a row per entity and day. It stays in columns, since it can have hundreds of thousands.
class DailyCounts {
  constructor({ entity_key, date_key, is_published, ...counts }) {
    const days = new Map(unique(date_key).map((key) => [key, dayOfKey(key)]));
    this.entities = valuesOf(entity_key);
    this.days = date_key.map((key) => days.get(key));
    this.isPublished = is_published;
    this.names = Object.keys(counts);
    this.counts = Object.values(counts);
  }

  // One row of sums for each day that has any, in order.
  byDay(scope) {
    return this.sums(scope, "day", this.days).sort((one, other) => one.day - other.day);
  }

  byEntity(scope) {
    return this.sums(scope, "entity_key", this.entities);
  }

  sums(scope, keyName, keys) {
    const groups = new Map();
    for (let at = 0; at < keys.length; at++) {
      if (!scope.has(this.entities[at], this.days[at])) continue;
      if (this.isPublished && !scope.counts(this.isPublished[at])) continue;
      if (!groups.has(keys[at])) groups.set(keys[at], new Float64Array(this.counts.length));
      const sums = groups.get(keys[at]);
      for (let column = 0; column < sums.length; column++) sums[column] += this.counts[column][at];
    }
    const named = (sums) => Object.fromEntries(this.names.map((name, column) => [name, sums[column]]));
    return [...groups].map(([key, sums]) => ({ [keyName]: key, ...named(sums) }));
  }
}

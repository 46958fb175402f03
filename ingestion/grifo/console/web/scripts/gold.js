// Unpacks the tables that `grifo console` read from Gold. They have the names that queries.py gives them.

const gold = {};

function bytesOf(base64) {
  // Much faster, but browsers have it only since 2025.
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(base64);
  const packed = atob(base64);
  const bytes = new Uint8Array(packed.length);
  for (let at = 0; at < packed.length; at++) bytes[at] = packed.charCodeAt(at);
  return bytes;
}

function unpack(id) {
  return new Response(new Response(bytesOf(byId(id).textContent)).body.pipeThrough(new DecompressionStream("gzip")));
}

const unpackBytes = async (id) => new Uint8Array(await unpack(id).arrayBuffer());

// A property that is made when it is first read, since a view needs only some of the data.
function lazily(owner, name, make) {
  const get = () => Object.defineProperty(owner, name, { value: make() })[name];
  Object.defineProperty(owner, name, { get, configurable: true });
}

async function loadGold() {
  const [data, days, quality] = await Promise.all([unpack("data").json(), unpackBytes("days"), unpackBytes("quality")]);
  const { tables, counts, environment } = data;
  for (const [name, columns] of Object.entries(tables)) lazily(gold, name, () => rowsOf(columns));
  gold.days = new DailyCounts(counts.days, days);
  gold.quality = new DailyCounts(counts.quality, quality);
  gold.columnDaysLayout = counts.column_days;
  gold.hasLoads = tables.loads.started_at.length > 0;
  gold.environment = environment;
  gold.builtAt = gold.build[0].built_at;
  gold.today = dayOf(gold.builtAt);
  gold.firstDay = gold.days.days.reduce((first, day) => Math.min(first, day), gold.today);
  for (const finding of gold.findings) finding.day = dayOfKey(finding.date_key);
  gold.entity = indexBy(gold.entities, "entity_key");
  gold.finding = indexBy(gold.findings, "finding_id");
  lazily(gold, "findingsOf", () => groupBy(gold.findings, (finding) => finding.entity_key));
  lazily(gold, "incident", () => groupBy(gold.findings, (finding) => finding.incident_id));
  lazily(gold, "remediesOf", () => groupBy(gold.remedies, (remedy) => remedy.finding_id));
  gold.hold = indexBy(gold.holds, "batch_id");
  gold.runbook = indexBy(gold.runbooks, "runbook_ref");
  lazily(gold, "answer", () => indexBy(gold.changes, "finding_id"));
}

function rowsOf(columns) {
  // A copy of a whole row is faster to make than an object that gains its keys one by one.
  const blank = Object.fromEntries(Object.keys(columns).map((name) => [name, null]));
  const [first] = Object.values(columns);
  const rows = Array.from(first.indexes ?? first, () => ({ ...blank }));
  for (const [name, column] of Object.entries(columns)) {
    const { texts, indexes } = column;
    for (let at = 0; at < rows.length; at++) rows[at][name] = texts ? (texts[indexes[at]] ?? null) : column[at];
  }
  return rows;
}

// Undoes `_count_table` of page.py. A key comes as its place among the column's `distinct` values.
function numbersOf({ length, columns }, bytes) {
  const table = {};
  let end = 0;
  for (const [name, { least, width, distinct }] of Object.entries(columns)) {
    const planes = bytes.subarray(end, (end += width * length));
    lazily(table, name, () => {
      const numbers = new (distinct ? Int32Array : Float64Array)(length).fill(least);
      for (let byte = 0; byte < width; byte++) addPlane(numbers, planes.subarray(byte * length), 256 ** byte);
      return numbers;
    });
  }
  return table;
}

function addPlane(numbers, plane, weight) {
  for (let at = 0; at < numbers.length; at++) numbers[at] += plane[at] * weight;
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

function sumsByPlace(counts, rows, places, length) {
  const sums = new Float64Array(length);
  for (let at = 0; at < rows.length; at++) sums[places[rows[at]]] += counts[rows[at]];
  return sums;
}

// A table of counts with a row per entity and day. It stays in columns, since it can have hundreds of thousands.
class DailyCounts {
  constructor(layout, bytes) {
    const { entity_key, date_key, is_published, ...counts } = layout.columns;
    this.names = Object.keys(counts);
    this.numbers = numbersOf(layout, bytes);
    this.entities = entity_key.distinct;
    this.days = date_key.distinct.map(dayOfKey);
  }

  // One row of sums for each day that has any, in order.
  byDay(scope) {
    return this.sums(scope, "day", this.days, this.numbers.date_key).sort((one, other) => one.day - other.day);
  }

  byEntity(scope) {
    return this.sums(scope, "entity_key", this.entities, this.numbers.entity_key);
  }

  // The numbers of the rows in scope.
  rowsIn(scope) {
    const { entity_key: entityPlaces, date_key: dayPlaces, is_published: isPublished } = this.numbers;
    const hasEntity = this.entities.map((key) => scope.hasEntity(key));
    const hasDay = this.days.map((day) => scope.hasDay(day));
    const countsAll = !isPublished || scope.counts(false);
    const rows = new Int32Array(dayPlaces.length);
    let count = 0;
    for (let at = 0; at < rows.length; at++) {
      if (hasDay[dayPlaces[at]] && hasEntity[entityPlaces[at]] && (countsAll || isPublished[at])) rows[count++] = at;
    }
    return rows.subarray(0, count);
  }

  sums(scope, keyName, keys, places) {
    const rows = this.rowsIn(scope);
    const totals = this.names.map((name) => [name, sumsByPlace(this.numbers[name], rows, places, keys.length)]);
    const isMet = new Uint8Array(keys.length);
    for (let at = 0; at < rows.length; at++) isMet[places[rows[at]]] = 1;
    const named = (place) => Object.fromEntries(totals.map(([name, sums]) => [name, sums[place]]));
    return keys.flatMap((key, place) => (isMet[place] ? { [keyName]: key, ...named(place) } : []));
  }
}

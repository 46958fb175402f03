// Gold holds codes and counts. This turns a finding's into words, and into the commands that deal with it.

const FINDING_TITLES = {
  column_added: "New column",
  column_removed: "Column removed",
  column_renamed: "Column renamed",
  type_changed: "Type changed",
  format_changed: "Format changed",
  volume_out_of_range: "Volume out of range",
  contract_violation: "Contract broken",
  distribution_shift: "Values shifted",
  pii_detected: "Personal data found",
  rows_rejected: "Unreadable lines",
  duplicate_delivery: "Delivered twice",
  duplicate_key: "Key not unique",
  file_changed: "File overwritten",
  source_differs: "Differs from its source",
  table_added: "New table",
  freshness_breach: "Late",
  load_failed: "Load failed",
};

const factor = (value) => `${Number(value.toPrecision(value < 1 ? 2 : 3))}×`;
const hours = (value) => duration(value * 3_600_000);

// For a check against history: its title, how its measure is written, and what that measures.
const SILENT_CHECKS = {
  volume: ["Unusual volume", number, "rows"],
  repeated_rows: ["Rows repeated", percent, "of rows are distinct"],
  segment_rows: ["Rows of one segment changed", factor, "its usual share"],
  skipped_ids: ["Rows missing", percent, "of the ids in their span came"],
  repeated_values: ["Values repeated", percent, "of distinct values occur once"],
  magnitude: ["Numbers changed size", factor, "their usual size"],
  spread: ["Numbers changed spread", factor, "their usual spread"],
  length: ["Text changed length", factor, "its usual length"],
  variety: ["Variety changed", factor, "the usual distinct values"],
  negatives: ["Share of negatives changed", percent, "of numbers"],
  zeros: ["Share of zeros changed", percent, "of numbers"],
  fractions: ["Share with decimals changed", percent, "of numbers"],
  copied_column: ["Copy of another column", percent, "of values match"],
  new_categories: ["New categories", percent, "of rows"],
  category_mix: ["Category mix shifted", percent, "of rows"],
  null_rate: ["Share of nulls changed", percent, "of rows"],
  range: ["Range cut off", percent, "of the usual numbers are missing"],
  case: ["Letter case changed", percent, "of values"],
  padding: ["Spaces around values", percent, "of values"],
  spelling: ["Spelling changed", percent, "of values"],
  apparent_type: ["Type changed", percent, "of values"],
  date_format: ["Date format changed", percent, "of values"],
  number_format: ["Number format changed", percent, "of values"],
};

function silentCheck(finding) {
  return finding.drift_class === "silent" ? SILENT_CHECKS[finding.check_name] : undefined;
}

// Only a new category that took another's place has a number of rows.
const isRelabelling = (finding) => finding.check_name === "new_categories" && finding.affected_rows != null;

function findingTitle(finding) {
  if (isRelabelling(finding)) return "Category relabelled";
  if (finding.check_name === "respelled") return "Name spelled differently";
  if (finding.check_name === "column_order") return "Columns reordered";
  return silentCheck(finding)?.[0] ?? FINDING_TITLES[finding.finding_type] ?? spoken(finding.finding_type);
}

function measureOf(finding) {
  const type = finding.finding_type;
  if (silentCheck(finding)) return silentCheck(finding).slice(1);
  if (type === "volume_out_of_range") return [number, "rows"];
  if (type === "freshness_breach") return [hours, "without a batch"];
  if (type === "contract_violation" && finding.check_name.endsWith(".distinct")) return [number, "distinct values"];
  if (type === "contract_violation") return [percent, `of rows break ${finding.check_name}`];
  if (type === "rows_rejected") return [percent, "of lines"];
  return [number, `for ${spoken(finding.check_name).toLowerCase()}`];
}

// What was seen, as a phrase; null where the title says it all.
function findingEvidence(finding) {
  if (finding.previous_source_name) return `was ${finding.previous_source_name}`;
  if (isRelabelling(finding)) return `a value went as a new one came, in ${percent(finding.observed)} of rows`;
  if (finding.check_name === "renamed_pii_column") return "a PII column under a new name";
  if (finding.finding_type === "pii_detected") return `looks like ${spoken(finding.check_name).toLowerCase()}`;
  if (finding.finding_type === "load_failed") return spoken(finding.check_name).toLowerCase();
  if (finding.observed == null) return finding.affected_rows ? counted(finding.affected_rows, "row") : null;
  const [show, unit] = measureOf(finding);
  const expected = range(finding.expected_low || null, finding.expected_high, show);
  const isOne = show === number && finding.observed === 1;
  const measured = `${show(finding.observed)} ${isOne ? unit.replace(/^(row|distinct value)s$/, "$1") : unit}`;
  const where = finding.segment_column ? `, due to one value of ${finding.segment_column}` : "";
  return `${measured}${expected === NOTHING ? "" : `, expected ${expected}`}${where}`;
}

// Quoted for a POSIX shell, since a name may hold anything.
const quoted = (word) => (/^[\w.:/-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`);
const grifo = (...words) => ["grifo", ...words, ...gold.environmentOption].map(quoted).join(" ");

const entityId = (key) => gold.entity.get(key)?.entity_id ?? key;
const isHeld = (finding) => gold.hold.get(finding.batch_id)?.status === "held";

// Pairs of a purpose and a command.
function nextSteps(finding) {
  const { finding_id: id, batch_id: batch, finding_type: type } = finding;
  const entity = entityId(finding.entity_key);
  const hasYamlAnswer = !/^(load_failed|duplicate_\w+|table_added)$/.test(type);
  const decide = (verb) => grifo("quarantine", verb, batch, "--reason", "…");
  return [
    ["See its history and the values behind it", grifo("explain", id)],
    finding.check_name === "needs_replay" && ["Rebuild the table from raw", grifo("replay", entity)],
    type === "source_differs" && ["List the keys that differ", grifo("reconcile", entity, "--show-pii")],
    hasYamlAnswer &&
      !gold.answer.has(id) && ["If the data is right: the YAML edit that accepts it", grifo("propose", id)],
    isHeld(finding) && ["Judge the batch again after a YAML change", grifo("quarantine", "recheck", batch)],
    isHeld(finding) && ["Publish the batch as it is", decide("release")],
    isHeld(finding) && ["If the data is wrong: give the batch up", decide("discard")],
    (type === "load_failed" || !batch) && ["Load again, once the cause is mended", grifo("ingest", entity)],
    finding.is_open &&
      !isHeld(finding) && [
        "Close it, as expected, fixed or false-alarm",
        grifo("findings", "close", id, "--as", finding.severity === "error" ? "fixed" : "expected", "--reason", "…"),
      ],
  ].filter(Boolean);
}

const CLOSINGS = {
  commit: "YAML changed",
  yaml: "YAML changed",
  release: "Released",
  discard: "Discarded",
  retraction: "Retracted",
  recheck: "Passed a recheck",
  redelivery: "Delivered again",
  recovery: "Recovered",
  removal: "Entity removed",
};

// What became of it: a tone and a word.
function findingOutcome(finding) {
  if (isHeld(finding)) return ["held", "Held"];
  if (finding.is_open) return [finding.severity, "Open"];
  if (!finding.outcome) return ["info", "Noted"];
  return ["good", CLOSINGS[finding.closed_by] ?? spoken(finding.outcome.replace("-", " "))];
}

// The id of the finding behind a failed attempt. A failure that goes on is raised only when it begins.
function failureFinding({ entity_key, error_code, ended_at }) {
  const isCause = (one) => one.check_name === error_code && one.found_at <= ended_at;
  return error_code && gold.findingsOf.get(entity_key)?.find(isCause)?.finding_id;
}

// Gold has a finding's title, its sentence and its commands. The page adds only the names that Gold keeps beside them.

function findingEvidence({ message, check_name, previous_source_name: former, segment_column: segment }) {
  const names = [former && `Was: ${former}.`, segment && `Segment: one value of ${segment}.`];
  // The text of an error stays out of Gold.
  return [message ? inEnvironment(message) : `${spoken(check_name)}.`, ...names].filter(Boolean).join(" ");
}

// Quoted for a POSIX shell, since a name may hold anything.
const quoted = (word) => (/^[\w.:/-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`);

// For a command that does not come whole from Gold, as those of a runbook do not.
function withEnvironment(command) {
  const { environment } = gold.build[0];
  const takesIt = /^grifo (?!generate)/.test(command) && !command.includes("--env");
  return environment && takesIt ? `${command} --env ${quoted(environment)}` : command;
}

const inEnvironment = (text) => text.replace(/`([^`]+)`/g, (_, command) => withEnvironment(command));

const entityId = (key) => gold.entity.get(key)?.entity_id ?? key;
const isHeld = (finding) => gold.hold.get(finding.batch_id)?.status === "held";

const CLOSINGS = {
  commit: "YAML changed",
  yaml: "YAML changed",
  release: "Released",
  discard: "Discarded",
  retraction: "Retracted",
  recheck: "Passed a recheck",
  redelivery: "Delivered again",
  recovery: "Recovered",
  withdrawal: "File removed",
  removal: "Entity removed",
};

// What became of it: a tone and a word.
function findingOutcome(finding) {
  if (isHeld(finding)) return ["held", "Held"];
  if (finding.is_open) return [finding.severity, "Open"];
  if (finding.status === "noted") return ["info", "Noted"];
  return ["good", CLOSINGS[finding.closed_by] ?? spoken(finding.outcome.replace("-", " "))];
}

// The id of the finding behind a failed attempt. A failure that goes on is raised only when it begins.
function failureFinding({ entity_key, error_code, ended_at }) {
  const isCause = (one) => one.check_name === error_code && one.found_at <= ended_at;
  return error_code && gold.findingsOf.get(entity_key)?.find(isCause)?.finding_id;
}

// Numbers and times as people say them. Times are UTC, and a day is a number of days since 1970.

const NOTHING = "–";
const DAY_MS = 86_400_000;
const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const NUMBERS = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const LARGE_NUMBERS = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });

const ratio = (part, whole) => (whole ? part / whole : null);
const number = (value) => (value == null ? NOTHING : NUMBERS.format(value));
const shortNumber = (value) => (value >= 1e7 ? LARGE_NUMBERS.format(value) : number(value));
const counted = (count, noun, plural = `${noun}s`) => `${number(count)} ${count === 1 ? noun : plural}`;
const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const spoken = (code) => (code ? capitalized(code.replaceAll("_", " ")) : NOTHING);

// Rounding must not turn "nearly all" into all, or "a few" into none.
function percent(share) {
  if (share == null) return NOTHING;
  if (share > 0.999 && share < 1) return ">99.9%";
  if (share > 0 && share < 0.001) return "<0.1%";
  return `${Number((share * 100).toFixed(1))}%`;
}

function duration(ms) {
  if (ms == null) return NOTHING;
  for (const [unit, length] of [
    ["d", DAY_MS],
    ["h", 3_600_000],
    ["min", 60_000],
  ]) {
    if (ms >= 2 * length) return `${number(Math.floor(ms / length))} ${unit}`;
  }
  return ms >= 1000 ? `${(ms / 1000).toFixed(1)} s` : `${Math.round(ms)} ms`;
}

function range(low, high, show = number) {
  if (low == null) return high == null ? NOTHING : `at most ${show(high)}`;
  return high == null ? `at least ${show(low)}` : `${show(low)} to ${show(high)}`;
}

const dayOf = (ms) => Math.floor(ms / DAY_MS);
const dayOfKey = (key) => dayOf(Date.UTC(Math.floor(key / 10000), (Math.floor(key / 100) % 100) - 1, key % 100));
const mondayOf = (day) => day - ((((day + 3) % 7) + 7) % 7);
const isoTime = (ms) => (ms == null ? null : new Date(ms).toISOString());
const isoDay = (day) => isoTime(day * DAY_MS).slice(0, 10);

function shortDay(day) {
  const date = new Date(day * DAY_MS);
  return `${date.getUTCDate()} ${MONTHS[date.getUTCMonth()]}`;
}

const longDay = (day) => `${shortDay(day)} ${isoDay(day).slice(0, 4)}`;

function moment(ms) {
  if (ms == null) return NOTHING;
  const day = dayOf(ms);
  return gold.today - day < 300 ? `${shortDay(day)} ${isoTime(ms).slice(11, 16)}` : longDay(day);
}

const minutes = (count) =>
  count != null && count < 2 ? "under 2 min" : duration(count == null ? null : count * 60_000);

function median(values) {
  const sorted = values.toSorted((one, other) => one - other);
  const middle = (sorted.length - 1) / 2;
  return sorted.length ? (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2 : null;
}

function listed(parts) {
  const said = parts.filter(Boolean);
  return said.length > 1 ? `${said.slice(0, -1).join(", ")} and ${said.at(-1)}` : said[0];
}

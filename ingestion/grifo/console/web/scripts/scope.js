// The entities and the days that the filters select.

const WINDOWS = { 7: "7 days", 14: "14 days", 30: "30 days", 90: "90 days", 365: "1 year", all: "All" };

// Each filter's name in the URL, and the column of an entity that it tests.
const FILTERS = { domain: "domain", source: "source", country: "country_key", entity: "entity_id" };

function matches(entity, filters) {
  const isMet = ([name, column]) => !filters[name] || entity[column]?.toLowerCase() === filters[name].toLowerCase();
  return Object.entries(FILTERS).every(isMet);
}

class Scope {
  // `periodsBack` is 1 for the period before.
  constructor(filters, window, periodsBack = 0) {
    this.filters = filters;
    this.window = window;
    this.isBounded = window !== "all";
    this.from = this.isBounded ? gold.today + 1 - (periodsBack + 1) * window : -Infinity;
    // The current window has no end, since east of UTC a file can be dated tomorrow.
    this.to = periodsBack ? gold.today - periodsBack * window : Infinity;
    this.isFiltered = Object.keys(FILTERS).some((name) => filters[name]);
    this.entities = gold.entities.filter((entity) => matches(entity, filters));
    this.keys = new Set(this.entities.map((entity) => entity.entity_key));
    this.files = new Set(this.entities.map((entity) => entity.config_file));
  }

  // Null when the window is "all", which has nothing before it.
  before() {
    return this.isBounded ? new Scope(this.filters, this.window, 1) : null;
  }

  // Where a chart starts. The days before the first load are left out, since nobody was counting then.
  get firstDrawnDay() {
    return Math.max(this.from, Math.min(gold.firstDay, gold.today - 6));
  }

  get period() {
    return this.isBounded ? `in the last ${this.window} days` : "so far";
  }

  get activeEntities() {
    return this.entities.filter((entity) => entity.is_active);
  }

  hasDay(day) {
    return day >= this.from && day <= this.to;
  }

  // What belongs to no entity, such as a task, shows only while nothing is filtered.
  hasEntity(key) {
    return !this.isFiltered || this.keys.has(key);
  }

  hasFile(name) {
    return !this.isFiltered || this.files.has(name);
  }

  has(key, day) {
    return this.hasDay(day) && this.hasEntity(key);
  }

  // Scores leave out the batches that are not in Bronze, unless the address asks for them.
  counts(isPublished) {
    return isPublished || this.filters.batches === "all";
  }

  // The rows about these entities, whenever they happened.
  own(rows) {
    return rows.filter((row) => this.hasEntity(row.entity_key));
  }

  // Those whose `timeColumn` also lies in the window.
  within(rows, timeColumn) {
    return rows.filter((row) => this.has(row.entity_key, dayOf(row[timeColumn])));
  }

  // Gold dates a finding by its batch's snapshot date.
  get findings() {
    return gold.findings.filter((finding) => this.has(finding.entity_key, finding.day));
  }
}

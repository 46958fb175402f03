// Draws whatever the URL asks for.

const VIEWS = {
  overview: { title: "Overview", draw: overviewView },
  operations: { title: "Operations", draw: operationsView },
  quality: { title: "Data Quality", draw: qualityView },
  schema: { title: "Schema Evolution", draw: schemaView, window: "90" },
  governance: { title: "Governance", draw: governanceView, window: "90" },
  entity: { title: "Entity", draw: entityView, window: "30" },
};
const USUAL_WINDOW = "14";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

let drawn = {};

async function render() {
  // Only an entity's page needs this table, so the others do not wait for it to be unpacked.
  if (address().view === "entity" && !gold.columnDays) {
    byId("view").ariaBusy = "true";
    gold.columnDays = new DailyCounts(gold.columnDaysLayout, await unpackBytes("column_days"));
  }
  const { finding, runbook, about, ...state } = address();
  const name = Object.hasOwn(VIEWS, state.view) ? state.view : "overview";
  const theme = ["light", "dark"].includes(state.theme) ? state.theme : prefersDark.matches ? "dark" : "light";
  const now = { state: JSON.stringify([state, theme]), page: `${name} ${state.id}`, column: state.column };
  if (now.state !== drawn.state) {
    byId("view").ariaBusy = "true";
    document.documentElement.dataset.theme = theme;
    drawFrame(name, theme);
    drawView(name, state);
  }
  countDialogSteps({ isOverSameView: now.state === drawn.state });
  showDialog({ finding, runbook, about });
  if (drawn.page && drawn.page !== now.page) focusView(history.state.scrolledTo);
  else if (drawn.page && drawn.column !== now.column) showColumnChart();
  drawn = now;
  drawCharts();
  byId("view").ariaBusy = "false";
}

function drawView(name, state) {
  const filters = name === "entity" ? { entity: state.id || NOTHING, batches: state.batches } : state;
  const window = Object.hasOwn(WINDOWS, state.window) ? state.window : defaultWindow(name, filters);
  const scope = new Scope(filters, window);
  updateFilters(state, window, name === "entity");
  dropCharts();
  setChildren(byId("view"), scope.entities.length && gold.hasLoads ? VIEWS[name].draw(scope) : nothingToShow());
  document.title = `${(name === "entity" && state.id) || VIEWS[name].title} · Grifo`;
}

// Scores and findings are dated by the data's own day, so a project that loaded only old files would open on nothing.
function defaultWindow(name, filters) {
  const usual = VIEWS[name].window ?? USUAL_WINDOW;
  const hasBatches = (window) => gold.quality.rowsIn(new Scope({ ...filters, batches: "all" }, window)).length > 0;
  return hasBatches(usual) || !hasBatches("all") ? usual : "all";
}

function nothingToShow() {
  if (gold.hasLoads) {
    const everything = h("a", { href: viewHref("overview", NO_FILTERS) }, "Show everything");
    return heading("No entity matches", "It may have been renamed since the link was made. ", everything);
  }
  return [
    heading("Nothing has been loaded yet", "The console fills itself from what the loads record."),
    attentionCard(attentionItems(new Scope({}, "all")), 12),
  ];
}

function drawFrame(current, theme) {
  const links = Object.entries(VIEWS)
    .filter(([name]) => name !== "entity")
    .map(([name, { title }]) => {
      return h(
        "a",
        { href: viewHref(name), "aria-current": name === current && "page" },
        icon(name),
        h("span", {}, title),
      );
    });
  setChildren(byId("views"), links);
  const other = theme === "dark" ? "light" : "dark";
  setChildren(byId("theme"), icon("theme"), h("span", {}, `${capitalized(other)} theme`));
  byId("theme").onclick = () => go({ theme: other });
}

// A page on a wall stays open for days, and must not pass for current.
function drawBuildTime() {
  const old = Date.now() - gold.builtAt;
  const built = `${longDay(gold.today)}, ${isoTime(gold.builtAt).slice(11, 16)} UTC`;
  setChildren(
    byId("built"),
    h("span", {}, "Data of ", h("b", {}, gold.environment), " built "),
    h("time", { datetime: isoTime(gold.builtAt) }, built),
    old > DAY_MS && badge("warning", `${duration(old)} old`),
  );
}

function focusView(scrolledTo = 0) {
  document.querySelector("h1").focus({ preventScroll: true });
  scrollTo(0, scrolledTo);
}

// On Back, the browser would restore the place before the view is drawn, while the page may still be too short.
function rememberPlace() {
  history.replaceState({ ...history.state, scrolledTo: scrollY }, "");
}

async function start() {
  await loadGold();
  makeFilters();
  byId("filters").hidden = !gold.hasLoads;
  drawBuildTime();
  setInterval(drawBuildTime, 600_000);
  byId("skip").addEventListener("click", () => focusView());
  addEventListener("click", rememberPlace, { capture: true });
  byId("dialog").addEventListener("close", leaveDialog);
  addEventListener("hashchange", render);
  prefersDark.addEventListener("change", render);
  await render();
}

start();

// Charts over time, drawn by Chart.js. A day is a number on a linear axis, so no date library is needed.

// Each tone has a hatching and a marker of its own, so that colour is never the only sign. A hatching is a path in 8 by 8.
const MARKS = {
  accent: { hatching: "", symbol: "circle" },
  info: { hatching: "", symbol: "rect" },
  warning: { hatching: "M0 8 8 0", symbol: "rectRot" },
  error: { hatching: "M0 8 8 0M0 0 8 8", symbol: "rect" },
  personal: { hatching: "M3 4h2", symbol: "triangle" },
};
const MOST_DAILY_BARS = 120;

const undrawnCharts = [];
const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// `rows` have a `day`, and counts that can be added up. A series has a `name`, a `tone` and a `value(row)`.
function chartCard({ scope, rows, series, kind = "bar", show = number, whenEmpty, ...about }) {
  const isWeekly = rows.length > 0 && rows.at(-1).day - rows[0].day > MOST_DAILY_BARS;
  const points = isWeekly ? byWeek(rows) : rows;
  if (!points.some((row) => series.some((one) => one.value(row) != null))) return card(about, empty(whenEmpty));

  const label = `${about.title}, as a chart. The Table button gives its numbers.`;
  const canvas = h("canvas", { role: "img", "aria-label": label });
  undrawnCharts.push(() => drawChart(canvas, { scope, points, series, kind, show, step: isWeekly ? 7 : 1 }));

  const dayColumn = column(isWeekly ? "Week of" : "Day", (row) => isoDay(row.day));
  const numbers = h("div", { hidden: "" });
  const toggle = ({ currentTarget: button }) => {
    setChildren(
      numbers,
      table([dayColumn, ...series.map((one) => numberColumn(one.name, one.value, show))], points, 14),
    );
    numbers.hidden = !numbers.hidden;
    button.setAttribute("aria-expanded", !numbers.hidden);
  };
  const tools = h("button", { type: "button", "aria-expanded": "false", onclick: toggle }, icon("schema"), "Table");
  const note = [about.note, isWeekly && "By week."].filter(Boolean).join(" ");
  return card({ ...about, note, tools }, h("div", { class: "chart" }, canvas), numbers);
}

function byWeek(rows) {
  return [...groupBy(rows, (row) => mondayOf(row.day))].map(([day, week]) => {
    const names = unique(week.flatMap(Object.keys));
    return { ...Object.fromEntries(names.map((name) => [name, sumOf(week, name)])), day };
  });
}

// For `chartCard`: a row per day, with a count for each kind of event.
function countsByDay(events, dayOfEvent, kindOf, weightOf = () => 1) {
  const rows = [...groupBy(events, dayOfEvent)].map(([day, ofDay]) => {
    const row = { day };
    for (const event of ofDay) row[kindOf(event)] = (row[kindOf(event)] ?? 0) + weightOf(event);
    return row;
  });
  return sortedBy(rows, (row) => row.day);
}

const countSeries = (name, key, tone) => ({ name, tone, value: (row) => row[key] ?? 0 });

function hatched(tone) {
  const pen = h("canvas", { width: 8, height: 8 }).getContext("2d");
  Object.assign(pen, { fillStyle: themeColour(`chart-${tone}`), strokeStyle: themeColour("surface"), lineWidth: 1.2 });
  pen.fillRect(0, 0, 8, 8);
  pen.stroke(new Path2D(MARKS[tone].hatching));
  return pen.createPattern(pen.canvas, "repeat");
}

function dataset({ name: label, tone, value }, { points, kind, step }) {
  const data = points.map((row) => ({ x: row.day, y: value(row) }));
  if (kind === "line") {
    const colour = themeColour(`chart-${tone}`);
    const marker = { pointStyle: MARKS[tone].symbol, pointRadius: points.length > 40 ? 1.5 : 3 };
    return { label, data, ...marker, borderColor: colour, backgroundColor: colour, borderWidth: 2, clip: false };
  }
  // A bar is as wide as the least gap between two points, so an empty one keeps a lone bar to its own day.
  const spacer = { x: points.at(-1).day + step, y: null };
  return { label, data: [...data, spacer], backgroundColor: hatched(tone), barPercentage: 0.9 };
}

function drawChart(canvas, chart) {
  const { scope, points, series, kind, show, step } = chart;
  const first = Math.min(points[0].day, scope.isBounded ? scope.firstDrawnDay : points.at(-1).day - 6);
  const last = Math.max(points.at(-1).day, scope.isBounded ? gold.today : -Infinity);
  const datasets = series.map((one) => dataset(one, chart));
  const values = datasets.flatMap(({ data }) => data.map(({ y }) => y)).filter((value) => value != null);
  const [needsYear, stacked] = [gold.today - first > 300, kind === "bar"];
  const x = {
    type: "linear",
    stacked,
    offset: false,
    min: first - 0.6 * step,
    max: last + 0.6 * step,
    grid: { display: false },
    border: { display: false },
    afterBuildTicks: (axis) => (axis.ticks = dayTicks(first, last, axis.chart.width / (needsYear ? 120 : 80))),
    ticks: { callback: needsYear ? longDay : shortDay, maxRotation: 0, autoSkip: false },
  };
  const y = {
    stacked,
    grid: { color: themeColour("line"), drawTicks: false },
    border: { display: false },
    ticks: {
      maxTicksLimit: 5,
      padding: 6,
      includeBounds: false,
      precision: show === percent ? 3 : 0,
      callback: (value) => axisText(value, show),
    },
    ...(show === percent ? shareRange(values) : { beginAtZero: true }),
  };
  const tooltip = {
    filter: ({ raw }) => raw.y != null,
    callbacks: {
      title: ([item]) => item && `${step > 1 ? "Week of " : ""}${longDay(item.raw.x)}`,
      label: ({ dataset, raw }) => `${dataset.label}: ${show(raw.y)}`,
    },
  };
  const legend = {
    display: series.length > 1,
    align: "start",
    labels: { boxWidth: 10, boxHeight: 10, usePointStyle: !stacked },
  };
  Object.assign(Chart.defaults, { color: themeColour("muted"), animation: false, maintainAspectRatio: false });
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  const options = { interaction: { mode: "index", intersect: false }, scales: { x, y }, plugins: { legend, tooltip } };
  new Chart(canvas, { type: kind, data: { datasets }, options });
}

const AXIS_NUMBERS = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

function axisText(value, show) {
  if (show === duration) return value < 1000 && value > 0 ? `${value} ms` : `${number(value / 1000)} s`;
  return show === percent ? percent(value) : AXIS_NUMBERS.format(value);
}

// Counted back from the last day, which is the one that people look for.
function dayTicks(first, last, most) {
  const step = Math.ceil((last - first + 1) / Math.max(2, Math.min(8, most)));
  const count = Math.floor((last - first) / step) + 1;
  return Array.from({ length: count }, (_, at) => ({ value: last - (count - 1 - at) * step }));
}

// At least two points of range, so that noise does not look like a cliff.
function shareRange(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const room = Math.max(0.01, (high - low) * 0.15);
  return { min: Math.max(0, low - room), max: Math.min(1, high + room) };
}

// A chart takes its size from the page, so it is drawn once its view is there.
function drawCharts() {
  for (const draw of undrawnCharts.splice(0)) draw();
}

// The library watches a chart's size for as long as that lives.
function dropCharts() {
  undrawnCharts.length = 0;
  for (const chart of Object.values(Chart.instances)) chart.destroy();
}

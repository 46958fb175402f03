// Charts over time, drawn by plotly.js. It reads markup in labels, so it is given only dates, numbers and our own words.

// Each tone has a pattern and a marker of its own, so that colour is never the only sign.
const MARKS = {
  accent: { pattern: "", symbol: "circle" },
  info: { pattern: "", symbol: "circle" },
  warning: { pattern: "/", symbol: "diamond" },
  error: { pattern: "x", symbol: "square" },
  personal: { pattern: ".", symbol: "triangle-up" },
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
  const plot = h("div", { class: "chart", role: "img", "aria-label": label });
  undrawnCharts.push(() => drawChart(plot, { scope, points, series, kind, show, step: isWeekly ? 7 : 1 }));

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
  return card({ ...about, note, tools }, plot, numbers);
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

function trace({ name, tone, value }, { points, kind, show, step }) {
  const [color, surface] = [themeColour(`chart-${tone}`), themeColour("surface")];
  const values = points.map(value);
  const y = show === duration ? values.map((ms) => ms && ms / 1000) : values;
  const x = points.map((row) => isoDay(row.day));
  const shared = { name, x, y, customdata: values.map((one) => show(one)), hovertemplate: "%{customdata}" };
  if (kind === "line") {
    const marker = { symbol: MARKS[tone].symbol, size: points.length > 40 ? 3 : 6 };
    return { ...shared, type: "scatter", mode: "lines+markers", line: { color, width: 2 }, marker };
  }
  const pattern = {
    shape: MARKS[tone].pattern,
    bgcolor: color,
    fgcolor: surface,
    fgopacity: 0.7,
    size: 6,
    solidity: 0.25,
  };
  return { ...shared, type: "bar", width: 0.72 * step * DAY_MS, marker: { color, pattern } };
}

function drawChart(plot, chart) {
  const { scope, points, series, kind, show, step } = chart;
  const first = Math.min(points[0].day, scope.isBounded ? scope.firstDrawnDay : points.at(-1).day - 6);
  const last = Math.max(points.at(-1).day, scope.isBounded ? gold.today : -Infinity);
  const traces = series.map((one) => trace(one, chart));
  const values = traces.flatMap(({ y }) => y).filter((value) => value != null);
  const needsYear = gold.today - first > 300;
  const [ink, line] = [themeColour("muted"), themeColour("line")];
  const layout = {
    margin: { l: 8, r: 18, t: 8, b: 28 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: ink },
    barmode: "stack",
    hovermode: "x unified",
    hoverlabel: { bgcolor: themeColour("surface"), bordercolor: line, font: { color: themeColour("ink") } },
    showlegend: series.length > 1,
    legend: {
      orientation: "h",
      x: 0,
      y: 1,
      yanchor: "bottom",
      traceorder: "normal",
      itemwidth: 30,
      font: { size: 11 },
    },
    xaxis: {
      type: "date",
      range: [first - 0.6 * step, last + 0.6 * step].map((day) => isoTime(day * DAY_MS)),
      tickformat: needsYear ? "%-d %b %y" : "%-d %b",
      hoverformat: "%a %-d %b %Y",
      tickvals: dayTicks(first, last, Math.min(8, plot.clientWidth / (needsYear ? 110 : 80))),
      ticklabelstandoff: 6,
      showgrid: false,
      fixedrange: true,
    },
    yaxis: {
      gridcolor: line,
      zerolinecolor: line,
      nticks: 5,
      ticklabelstandoff: 6,
      automargin: true,
      fixedrange: true,
      ...scale(values, kind, show),
    },
  };
  return Plotly.newPlot(plot, traces, layout, { displayModeBar: false, responsive: true });
}

// Counted back from the last day, which is the one that people look for.
function dayTicks(first, last, most) {
  const step = Math.ceil((last - first + 1) / most);
  return Array.from({ length: Math.floor((last - first) / step) + 1 }, (_, at) => isoDay(last - at * step));
}

function scale(values, kind, show) {
  if (show === percent) {
    // At least two points of range, so that noise does not look like a cliff.
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const room = Math.max(0.01, (high - low) * 0.15);
    return { tickformat: ".1~%", range: [Math.max(0, low - room), Math.min(high + room, 1 + room / 8)] };
  }
  if (show === duration) return { rangemode: "tozero", ticksuffix: " s" };
  return { rangemode: "tozero", exponentformat: "B", dtick: kind === "bar" && Math.max(...values) < 4 ? 1 : undefined };
}

// Starting plotly.js takes longer than all the rest, so the page is shown first.
async function drawCharts() {
  if (undrawnCharts.length && !window.Plotly) {
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    if (!window.Plotly) document.head.append(h("script", {}, byId("library").textContent));
  }
  await Promise.all(undrawnCharts.splice(0).map((draw) => draw()));
}

// The library listens to the window for as long as a chart lives.
function dropCharts() {
  undrawnCharts.length = 0;
  for (const chart of document.querySelectorAll(".js-plotly-plot")) Plotly.purge(chart);
}

// The filter bar. Its controls are made once and only updated, so that the keyboard's place is never lost.

function makeFilters() {
  const choices = Object.entries(WINDOWS).map(([value, text]) => {
    const radio = h("input", { type: "radio", name: "window", value, onchange: () => go({ window: value }) });
    return h("label", {}, radio, h("span", {}, text));
  });
  const lists = Object.keys(FILTERS).map((name) => {
    const onchange = ({ target }) => go({ [name]: target.value });
    return h("select", { id: `filter-${name}`, "aria-label": capitalized(name), onchange });
  });
  const clear = h("button", { id: "clear", type: "button", onclick: () => go(NO_FILTERS) }, icon("close"), "Clear");
  setChildren(
    byId("filters"),
    h("div", { class: "windows", role: "radiogroup", "aria-label": "Window" }, choices),
    lists,
    clear,
  );
}

const NO_FILTERS = Object.fromEntries(Object.keys(FILTERS).map((name) => [name, null]));
const EVERY = { domain: "All domains", source: "All sources", country: "All countries", entity: "All entities" };

function updateFilters(filters, window, isOneEntity) {
  document.querySelector(`#filters [value="${window}"]`).checked = true;
  for (const name of Object.keys(FILTERS)) {
    const list = byId(`filter-${name}`);
    const options = filterOptions(name, filters);
    const wanted = filters[name] ?? "";
    const chosen = [...options.keys()].find((value) => value.toLowerCase() === wanted.toLowerCase()) ?? wanted;
    if (!options.has(chosen)) options.set(chosen, chosen);
    setChildren(
      list,
      [...options].map(([value, text]) => h("option", { value }, text)),
    );
    list.value = chosen;
    list.hidden = isOneEntity;
    list.classList.toggle("chosen", chosen !== "");
  }
  byId("clear").hidden = isOneEntity || !Object.keys(FILTERS).some((name) => filters[name]);
}

// Only what the other filters leave, so that no choice leads to an empty page.
function filterOptions(name, filters) {
  const entities = gold.entities.filter(
    (entity) => entity[FILTERS[name]] && matches(entity, { ...filters, [name]: null }),
  );
  const pairs = entities.map((entity) => [
    entity[FILTERS[name]],
    name === "country" ? countryName(entity) : entity[FILTERS[name]],
  ]);
  return new Map([["", EVERY[name]], ...sortedBy(pairs, ([, text]) => text)]);
}

function countryName(entity) {
  return entity.country_key === "ZZ" ? "No country" : (entity.country_name ?? entity.country_key);
}

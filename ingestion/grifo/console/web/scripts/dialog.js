// A finding or a runbook, over whatever view is open.

// How many entries the open dialog has added to the history. A link from outside leaves no view to go back to.
const NO_WAY_BACK = -Infinity;
let dialogSteps = 0;

function countDialogSteps({ isOverSameView }) {
  const { finding, runbook } = address();
  const opened = isOverSameView ? dialogSteps + 1 : NO_WAY_BACK;
  dialogSteps = history.state?.dialogSteps ?? (finding || runbook ? opened : 0);
  history.replaceState({ ...history.state, dialogSteps }, "");
}

// Closing goes back to where the dialog was opened. That keeps the scroll position, and Back does not reopen it.
function leaveDialog() {
  if (byId("dialog").open || !(address().finding || address().runbook)) return;
  if (dialogSteps > 0) history.go(-dialogSteps);
  else history.replaceState({ dialogSteps: 0 }, "", hrefWith({}));
}

function showDialog({ finding, runbook, about }) {
  const dialog = byId("dialog");
  if (!finding && !runbook) return dialog.close();
  const [title, body] = (runbook ? runbookPage(runbook, finding, about) : findingPage(finding)) ?? [
    "Not in this file",
    h("p", {}, "The link may be from another build of the console."),
  ];
  const close = h("button", { type: "button", "aria-label": "Close", onclick: () => dialog.close() }, icon("close"));
  setChildren(dialog, h("header", {}, h("h2", { id: "dialog-title" }, title), close), body);
  if (!dialog.open) dialog.showModal();
  close.focus();
  dialog.scrollTop = 0;
}

function runbookPage(ref, id, about) {
  const page = byId(`runbook-${ref}`)?.content.cloneNode(true);
  if (!page) return null;
  const title = page.removeChild(page.querySelector("h1")).textContent;
  const finding = gold.finding.get(id);
  const entity = gold.entity.get(finding?.entity_key ?? about);
  const ids = { FINDING: finding?.finding_id, BATCH: finding?.batch_id, ENTITY: entity?.entity_id };
  // The hyphen keeps a runbook's own name, such as CFG-ENTITY-01, as it is.
  const placeholders = /(?<![\w-])(FINDING|BATCH|ENTITY)(?![\w-])/g;
  for (const text of page.querySelectorAll("code")) {
    const filled = text.textContent.replace(placeholders, (name) => (ids[name] ? quoted(ids[name]) : name));
    text.textContent = withEnvironment(filled);
  }
  for (const link of page.querySelectorAll("a")) {
    const runbook = link.getAttribute("href").replace(/\.md$/, "");
    // The console has no other page of the manual.
    if (gold.runbook.has(runbook)) link.href = hrefWith({ runbook, finding: id, about });
    else link.replaceWith(...link.childNodes);
  }
  return [title, h("article", {}, finding && h("p", {}, "For ", findingLink(finding)), page)];
}

function findingPage(id) {
  const finding = gold.finding.get(id);
  return finding && [findingName(finding), findingDetails(finding)];
}

function findingDetails(finding) {
  const [runbook, answer] = [gold.runbook.get(finding.runbook_ref), gold.answer.get(finding.finding_id)];
  const remedies = gold.remediesOf.get(finding.finding_id) ?? [];
  const related = gold.incident.get(finding.incident_id).filter((other) => other !== finding);
  return [
    h("p", { class: "evidence" }, findingEvidence(finding)),
    facts([
      ["Entity", entityLink(finding.entity_key)],
      ["Outcome", badge(...findingOutcome(finding))],
      ["Found", `${moment(finding.found_at)} UTC`],
      finding.closed_at && ["Closed", `${moment(finding.closed_at)} UTC`],
      ["Severity", spoken(finding.severity)],
      finding.drift_class && ["Drift", spoken(finding.drift_class)],
      finding.confidence != null && ["Confidence", percent(finding.confidence)],
      finding.batch_id && ["Batch", [code(finding.batch_id), aside(`of ${longDay(finding.day)}`)]],
      answer && ["Answered by commit", shortHash(answer.commit_hash)],
    ]),
    related.length > 0 && [
      h("h3", {}, "In the same incident"),
      table([findingColumn, outcomeColumn, foundColumn], related, 5),
    ],
    h("h3", {}, "What to do, the likeliest first"),
    h(
      "ol",
      { class: "steps" },
      remedies.map(({ purpose, command }) => h("li", {}, purpose, commandLine(command))),
    ),
    runbook && h("p", {}, "Runbook: ", runbookLink(finding), ` ${runbook.runbook_title}`),
  ];
}

// A finding or a runbook, over whatever view is open.

function showDialog({ finding, runbook }) {
  const dialog = byId("dialog");
  if (!finding && !runbook) return dialog.close();
  const [title, body] = (runbook ? runbookPage(runbook) : findingPage(finding)) ?? [
    "Not in this file",
    h("p", {}, "The link may be from another build of the console."),
  ];
  const close = h("button", { type: "button", "aria-label": "Close", onclick: () => dialog.close() }, icon("close"));
  setChildren(dialog, h("header", {}, h("h2", { id: "dialog-title" }, title), close), body);
  if (!dialog.open) dialog.showModal();
  close.focus();
}

function runbookPage(ref) {
  const page = byId(`runbook-${ref}`)?.content.cloneNode(true);
  if (!page) return null;
  const title = page.removeChild(page.querySelector("h1")).textContent;
  return [title, h("article", {}, page)];
}

function findingPage(id) {
  const finding = gold.finding.get(id);
  return finding && [findingName(finding), findingDetails(finding)];
}

function findingDetails(finding) {
  const [runbook, answer] = [gold.runbook.get(finding.runbook_ref), gold.answer.get(finding.finding_id)];
  const evidence = findingEvidence(finding);
  return [
    evidence && h("p", { class: "evidence" }, `${capitalized(evidence)}.`),
    facts([
      ["Entity", entityLink(finding.entity_key)],
      ["Outcome", badge(...findingOutcome(finding))],
      ["Found", `${moment(finding.found_at)} UTC`],
      ["Severity", spoken(finding.severity)],
      finding.drift_class && ["Drift", spoken(finding.drift_class)],
      finding.confidence != null && ["Confidence", percent(finding.confidence)],
      finding.batch_id && ["Batch", [code(finding.batch_id), aside(`of ${longDay(finding.day)}`)]],
      answer && ["Answered by commit", code(answer.commit_hash.slice(0, 7))],
    ]),
    h("h3", {}, "What to do"),
    h(
      "ol",
      { class: "steps" },
      nextSteps(finding).map(([purpose, text]) => h("li", {}, purpose, commandLine(text))),
    ),
    runbook && h("p", {}, "Runbook: ", runbookLink(runbook.runbook_ref), ` ${runbook.runbook_title}`),
  ];
}

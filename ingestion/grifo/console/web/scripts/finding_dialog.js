// One finding, over whatever view is open.

function showFinding(id) {
  const dialog = byId("finding");
  if (!id) return dialog.close();
  const finding = gold.finding.get(id);
  const close = h("button", { type: "button", "aria-label": "Close", onclick: () => dialog.close() }, icon("close"));
  const title = finding ? [findingTitle(finding), finding.column_name && [": ", code(finding.column_name)]] : "No such finding";
  setChildren(
    dialog,
    h("header", {}, h("h2", { id: "finding-title" }, title), close),
    finding ? findingDetails(finding) : h("p", {}, "This file does not have it. `grifo console` builds a newer one."),
  );
  if (!dialog.open) dialog.showModal();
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
      finding.batch_id && ["Batch", [code(finding.batch_id), aside(`of ${longDay(dayOf(finding.snapshot_date))}`)]],
      answer && ["Answered by commit", code(answer.commit_hash.slice(0, 7))],
    ]),
    h("h3", {}, "What to do"),
    h("ol", { class: "steps" }, nextSteps(finding).map(([purpose, text]) => h("li", {}, purpose, commandLine(text)))),
    runbook && h("p", {}, runbookLabel(runbook.runbook_ref), ` ${runbook.runbook_title}`, aside(runbook.runbook_path)),
  ];
}

// One root cause: why, what it holds up, what to run, and the evidence.

import { asked, findingId, isLinked, select } from "./address.js";
import { chain } from "./chain.js";
import { drawAgain, h } from "./dom.js";
import { noun } from "./incident.js";
import { KINDS, age, amounts, count, moment, path } from "./words.js";

/** The cards whose evidence the reader has opened or closed. */
const toggled = new Map();

/** The command that was copied last, and what came of that. */
let copied = {};
let isPrinting = false;

export function command(text) {
  const onclick = async ({ currentTarget }) => {
    const code = currentTarget.previousSibling;
    const isCopied = await navigator.clipboard?.writeText(code.textContent).then(() => true, () => false);
    // Plain HTTP has no clipboard, and a selection is the next best thing.
    if (!isCopied) getSelection().selectAllChildren(code);
    copied = { text, outcome: isCopied ? "Copied" : "Selected" };
    drawAgain();
  };
  return h("div.command", h("code", text), h("button", { onclick }, copied.text === text ? copied.outcome : "Copy"));
}

export function remedy(finding) {
  const advice = finding.remedy.replace(` Run: ${finding.command}`, "");
  return h("div.remedy", h("p", h("b", "Next "), advice), command(finding.command));
}

const objectName = (finding) => `${noun(finding.object)} ${path(finding.object)}`;

function evidence(finding) {
  const until = finding.until ? ` until ${moment(finding.end)}` : "";
  const source = (item) =>
    item.auditID === "listing" && item.user === "listing"
      ? h("td.dim", { colSpan: 2 }, "Read from the cluster")
      : [h("td", item.user), h("td", h("code", item.auditID))];
  const row = (item) => h("tr", h("td", moment(item.at)), h("td", item.note), source(item));
  const rows = finding.evidence.toSorted((one, other) => one.at.localeCompare(other.at)).map(row);
  return [
    h("p.dim", `${finding.cause}, ${finding.confidence}, since ${moment(finding.start)}${until} UTC`),
    rows.length > 0 && h("table", h("tr", ["Time (UTC)", "What", "Who", "Audit ID"].map((it) => h("th", it))), rows),
  ];
}

/** Paper cannot be clicked, so a print has every card's evidence. */
export function drawForPaper(isForPaper) {
  isPrinting = isForPaper;
  drawAgain();
}

function totals(cause) {
  const sums = Object.entries(cause.amounts).map(([kind, sum]) => `${KINDS.get(kind).toLowerCase()} ${amounts({ amounts: sum })}`);
  const loaded = cause.findings.length < cause.findingCount ? ` (${cause.findings.length} are loaded; filter to see the others)` : "";
  return h("p.total", h("b", "In all "), [count(cause.findingCount, "finding") + loaded, ...sums].join(" · "));
}

/** The member that the address selects, or else the lead if the filter lets it through, or else one that it does. */
function shownMember(cause, matches, isSelected) {
  const linked = isSelected ? [cause.lead, ...cause.findings].find(isLinked) : undefined;
  return linked ?? [cause.lead, ...cause.findings].find(matches) ?? cause.lead;
}

/** The header and the totals are the group's. All below them is about one member, which it names. */
export function causeCard(cause, matches, isSelected) {
  const { lead } = cause;
  const shown = shownMember(cause, matches, isSelected);
  const isGroup = cause.findingCount > 1;
  const choose = (finding) => {
    toggled.delete(cause.id);
    select(finding, cause);
  };
  const open = isPrinting || (toggled.get(cause.id) ?? (isSelected && asked("finding") !== ""));
  const onclick = (event) => {
    event.preventDefault();
    if (!open && !(isSelected && asked("finding") === findingId(shown))) return choose(shown);
    toggled.set(cause.id, !open);
    drawAgain();
  };
  const details = h("details", { open },
    h("summary", { onclick }, `Evidence for ${objectName(shown)}`), h("div.evidence", h("div", evidence(shown))));
  const isWanted = (finding) => (isSelected ? finding === shown : matches(finding));
  return h(`article.panel.${lead.kind}.${cause.state}${isSelected ? ".linked" : ""}`, { id: cause.id, tabIndex: -1 },
    h("header",
      h("h3", h("span.number", `${cause.number}`), h("span.dim", cause.subject[0]), " ", cause.subject[1]),
      cause.denials > 0 && h("span.badge.alarm", `${count(cause.denials, "request")} denied`),
      lead.until && h("span.badge.plain", !isGroup && lead.dismissed ? "Dismissed" : "Resolved"),
      h("span.badge", `${KINDS.get(lead.kind)} · ${lead.cause}`)),
    isGroup && totals(cause),
    chain(cause, isWanted, { shown, choose }),
    h("p.member", h("b", objectName(shown)), " ", h("span.dim", age(shown)), " ",
      shown.confidence === "inferred" && h("span.badge.plain", "Inferred")),
    h("p", shown.until && h("span.dim", "At the time: "), shown.summary),
    shown.dismissed !== undefined &&
      h("p", h("b", shown.dismissedBy ? `Dismissed by ${shown.dismissedBy} ` : "Dismissed "), shown.dismissed),
    !shown.until && remedy(shown),
    details);
}

// The page: the verdict, and the sections that are drawn again when the address or the data changes.

import { asked, linkedCause, select } from "./address.js";
import { budgets } from "./budgets.js";
import { causeCard, command, drawForPaper } from "./cause.js";
import { h, paged, printable, section, shownCount } from "./dom.js";
import { controls, currentFilter, isFilterOf, isFiltered, showFilter } from "./filter.js";
import { clusterSwitch, fleet, fleetVerdict } from "./fleet.js";
import { data, identity, now, report, rootCauses } from "./incident.js";
import { keepRefreshing, loadedFor, outage, pinCluster, refresh, warning } from "./live.js";
import { patch } from "./patch.js";
import { areRefusalsWanted, passingRefusals, refusalRow } from "./refusals.js";
import { timeline } from "./timeline.js";
import { count, duration, moment } from "./words.js";

const TYPING_PAUSE = 200;
const FIRST_CARDS = 20;
// In pixels, what the filter's controls cover.
const COVERED = 60;
const heading = h("header.masthead");
const warnings = h("div.warnings");
const results = h("main");

const isWaiting = () => data.state?.startsWith("waiting");

function verdict() {
  if (data.clusters) return fleetVerdict();
  const { findings, openCauses, resolved, pending, risks, refusals, accepted } = data.totals;
  if (findings > 0) return `${count(findings, "finding")} from ${count(openCauses, "root cause")}`;
  if (data.state === "waiting_for_events") return report.blindSpots.some((it) => it.summary.includes("withheld")) ? "Findings are withheld" : "Waiting for audit events";
  if (data.state === "waiting_for_window") return "Waiting for late events before the first report";
  if (!report.judgedAt) return "No events have been read yet";
  if (outage || data.state === "stalled") return "No open findings when last seen";
  if (report.unconfirmed.length > 0) return "No findings, but some overdue deletions are unconfirmed";
  if (refusals > 0) return `No open findings, and ${count(refusals, "refusal")} by a quota`;
  if (report.pending.some((row) => row.cause)) return `No findings yet, but ${count(pending, "item")} pending`;
  if (risks > 0) return `No open findings, and ${count(risks, "risk")}`;
  if (accepted > 0) return `No open findings; the config file accepts ${count(accepted, "item")}`;
  if (resolved > 0 || pending > 0) return "No open findings";
  return report.blindSpots.length > 0 ? "No findings, but the log does not show everything" : "Healthy: no findings";
}

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
}

/** Before anything is judged, the log's lack of writes says nothing of the audit policy. */
function blindSpots() {
  return report.blindSpots.filter((spot) => !(isWaiting() && spot.summary.includes("no successful write")));
}

function extent() {
  const isJudged = report.judgedAt && report.logStart && !isWaiting();
  const spots = blindSpots().length;
  return h("p.dim", report.input ? count(report.input.events, "audit event") : "Audit events",
    isJudged && ` over ${duration(now - Date.parse(report.logStart))}, as of ${moment(now)} UTC`,
    data.totals.resolved > 0 && ` · ${count(data.totals.resolved, "finding")} resolved`,
    spots > 0 && [" · ", h("a", { href: "#blind-spots" }, count(spots, "blind spot"))]);
}

function masthead() {
  return [
    h("div.brand", h("b", "kubelimbo"), report && [h("span.dim", " / "), clusterSwitch()]),
    h("button", { onclick: switchTheme }, "Light or dark"),
    h("h1", verdict()),
    report && extent(),
  ];
}

function notes(id, title, aside, items, draw) {
  return items.length > 0 && section(id, title, h("span.dim", aside), paged(id, h("div.panel.notes"), items, draw, 10));
}

function tally(causes) {
  const all = data.totals.causes;
  const matching = data.totals.matching ?? causes.length;
  // A server's count is for the filter that it was asked about.
  if (data.live && !isFilterOf(loadedFor)) {
    return h("span.dim", { role: "status" }, `${causes.length} shown, of the ${rootCauses.length} that are loaded · the server has not answered for this filter`);
  }
  const parts = [isFiltered() ? `${matching} of ${all} match` : "Worst first"];
  if (matching > causes.length) parts.push(`the worst ${causes.length} are loaded; filter to see the others`);
  return h("span.dim", { role: "status" }, parts.join(" · "));
}

function firstSteps() {
  if (data.state !== "waiting_for_events" || report.blindSpots.some((spot) => spot.summary.includes("withheld"))) return null;
  return section("sources", "Where to send events", null, h("div.panel.notes",
    data.live.sources.map((sentence) => h("p", sentence)),
    h("div", h("p", "This prints the audit policy that the API server needs:"), command("kubelimbo policy"))));
}

function reportSections() {
  const { matches, passes } = currentFilter();
  const linked = linkedCause(rootCauses);
  const causes = rootCauses.filter((cause) => cause === linked || cause.findings.some(matches));
  // A linked card that would not be drawn goes first, so that those above it need not be.
  const isInPlace = causes.indexOf(linked) < shownCount("cards", causes.length, FIRST_CARDS);
  const cards = isInPlace ? causes : [linked, ...causes.filter((cause) => cause !== linked)];
  const reveal = (cause) => {
    select(cause.findings.find(matches) ?? cause.lead, cause);
    showLinked();
  };
  const draw = (cause) => causeCard(cause, matches, cause === linked);
  const isDeletionWanted = ["stuck_deletion", ""].includes(asked("kind"));
  const unconfirmed = report.unconfirmed.filter((row) => isDeletionWanted && passes([row.object], row.summary));
  const inDoubt = new Set(unconfirmed.map((row) => identity(row.object)));
  const pending = report.pending.filter((row) => !inDoubt.has(identity(row.object)) && [row.kind, ""].includes(asked("kind")) && passes([row.object], row.summary));
  const risks = report.risks.filter((risk) => !asked("kind") && passes([risk.object], `${risk.cause} ${risk.summary}`));
  const refusals = passingRefusals(passes);
  const cardOf = (refusal) =>
    causes.find(({ lead }) => !lead.until && identity(lead.object) === identity(refusal.quota) && lead.cause === refusal.cause && lead.command === refusal.command);
  const loaded = (list) => (data.totals[list] > report[list].length ? `; ${report[list].length} of ${data.totals[list]} are loaded` : "");
  return [
    !linked && (asked("finding") || asked("root")) &&
      h("p.panel.missing", `This report has no finding for ${asked("finding") || asked("root")}.`),
    firstSteps(),
    causes.length > 0 && timeline(causes, reveal),
    budgets(passes, refusals),
    notes("refusals", "Refusals", `Requests that a quota is refusing now${loaded("refusals")}`, areRefusalsWanted() ? refusals : [], (refusal) =>
      refusalRow(refusal, cardOf(refusal), reveal)),
    data.totals.causes > 0 && section("causes", "Root causes", tally(causes), paged("cards", h("div.cards"), cards, draw, FIRST_CARDS)),
    notes("unconfirmed", "Unconfirmed", "Overdue, but may already be gone", unconfirmed, (row) =>
      h("div", h("p", row.summary), command(row.command))),
    notes("pending", "Pending", `Not yet findings${loaded("pending")}`, pending, (row) =>
      h("div",
        h("p", row.summary, h("span.dim", ` for ${duration(now - Date.parse(row.since))}`)),
        row.cause && [h("p", h("b", row.cause), " ", row.why, " ", h("span.dim", row.remedy.replace(` Run: ${row.command}`, ""))), command(row.command)])),
    notes("risks", "Risks", `What would go wrong if someone deleted these${loaded("risks")}`, risks, (risk) =>
      h("div", h("p", h("b", risk.cause), " ", risk.summary, " ", h("span.dim", risk.remedy.replace(` Run: ${risk.command}`, ""))), command(risk.command))),
    notes("blind-spots", "Blind spots", "What kubelimbo cannot see", blindSpots(), (spot) =>
      h("p", spot.summary, " ", h("span.dim", spot.remedy))),
  ];
}

/** The cards in sight with their places on the screen. The one that the reader is most likely to be on comes first. */
function anchors() {
  const cards = [...results.querySelectorAll("article")].map((card) => ({ card, box: card.getBoundingClientRect() }));
  const interest = ({ card }) => 2 * card.contains(document.activeElement) + card.matches(".linked, :has(details[open])");
  return cards.filter(({ box }) => box.bottom > COVERED && box.top < innerHeight).toSorted((one, other) => interest(other) - interest(one));
}

/** The card that the reader is on stays where it is on the screen, whatever comes or goes above it. */
function redraw() {
  const inSight = scrollY > 0 ? anchors() : [];
  document.title = printable([outage && "No connection", verdict(), report?.cluster, "kubelimbo"].filter(Boolean).join(" · "));
  patch(heading, masthead());
  patch(warnings, [warning()]);
  controls.hidden = !report || !(isFiltered() || data.totals.causes + report.pools.length + data.totals.quotas + data.totals.pending + data.totals.risks > 0);
  showFilter();
  patch(results, report ? reportSections() : fleet());
  const anchor = inSight.find(({ card }) => card.isConnected);
  if (anchor) scrollBy(0, anchor.card.getBoundingClientRect().top - anchor.box.top);
}

function showLinked() {
  const card = results.querySelector("article.linked");
  card?.scrollIntoView();
  card?.focus({ preventScroll: true });
}

let typingTimer;
function followAddress() {
  redraw();
  clearTimeout(typingTimer);
  if (data.live) typingTimer = setTimeout(() => refresh(redraw), TYPING_PAUSE);
}

addEventListener("addresschange", followAddress);
addEventListener("popstate", () => {
  followAddress();
  if (!location.hash) showLinked();
});
addEventListener("viewchange", redraw);
addEventListener("resize", redraw);
addEventListener("beforeprint", () => drawForPaper(true));
addEventListener("afterprint", () => drawForPaper(false));

document.body.append(h("div.page", heading, warnings, controls, results));
pinCluster();
redraw();
showLinked();
if (data.live) {
  keepRefreshing(redraw);
  document.addEventListener("visibilitychange", () => document.hidden || refresh(redraw));
}

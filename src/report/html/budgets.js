// Pools and quotas, as stacked bars against their limits.

import { asked } from "./address.js";
import { h, legend, paged, percent, section } from "./dom.js";
import { holderList } from "./holders.js";
import { data, report } from "./incident.js";
import { magnitude, path } from "./words.js";

/** `parts` are `[look, size]`, and `figures` are `[label, quantity]`. An unknown figure is named, and not drawn. */
function bar(resource, limit, parts, figures, verdict) {
  const total = parts.reduce((sum, [, size]) => sum + size, 0);
  const share = (size) => percent(size / (Math.max(limit, total) || 1));
  const caption = figures.map(([label, quantity]) => h("span", h("span.dim", label), " ", quantity ?? "unknown"));
  return h("div.budget",
    h("div.figures", h("code", resource), caption, verdict),
    h("div.bar", { role: "img", ariaLabel: caption.map((it) => it.textContent).join(", ") },
      parts.filter(([, size]) => size > 0).map(([look, size]) => h(`i.${look}`, { style: { width: share(size) } })),
      total > limit && verdict?.matches(".over") && h("i.overflow", { style: { left: share(limit) } }),
      h("i.limit", { style: { left: share(limit) } })));
}

/** Passing the budget is not always a fault: a Kueue queue may borrow. */
function isOvercommitted(pool, resource) {
  return magnitude(pool.remaining[resource]) < 0 && pool.overcommitted.includes(resource);
}

function poolVerdict(pool, resource) {
  const left = pool.remaining[resource];
  if (isOvercommitted(pool, resource)) return h("b.over", `${left.slice(1)} over`);
  if (!left?.startsWith("-")) return left && h("b", `${left} left`);
  return h("b", `${left.slice(1)} ${pool.borrowed[resource] === left.slice(1) ? "borrowed" : "above the budget"}`);
}

function poolBars(pool) {
  const columns = Object.entries({ budget: "budget", reserved: "reserved", phantom: "of which phantom", used: "used" });
  return Object.keys(pool.budget).map((resource) => {
    const figures = columns.map(([column, label]) => [label, pool[column][resource]]);
    const [budget, reserved, phantom, used] = figures.map(([, quantity]) => magnitude(quantity));
    const parts = [["reserved", reserved - phantom], ["phantom", phantom], ["used", used]];
    return bar(resource, budget, parts, figures, poolVerdict(pool, resource));
  });
}

/** It draws the resources that are in trouble, or all if none is. */
function quotaBars({ quota, findings, refusals }) {
  const troubled = [...findings.map((finding) => finding.amounts), ...refusals.map((refusal) => refusal.needs)].flatMap(Object.keys);
  return [...new Set(troubled.length > 0 ? troubled : Object.keys(quota.hard ?? {}))].map((resource) => {
    const amount = (kind) => findings.find((finding) => finding.kind === kind)?.amounts[resource];
    const [hard, used, phantom] = [quota.hard?.[resource], quota.used?.[resource], amount("phantom_reservation")];
    const parts = [["used", magnitude(used) - magnitude(phantom)], ["phantom", magnitude(phantom)]];
    const figures = [["hard", hard], ["used", used], ...(phantom ? [["of which phantom", phantom]] : [])];
    return bar(resource, magnitude(hard), parts, figures, amount("overcommit") && h("b.over", `${amount("overcommit")} over`));
  });
}

/** 0 or less for a pool that needs no attention. */
function concern(pool) {
  const any = (figures) => Number(Object.values(figures).some((it) => magnitude(it) > 0));
  const isOver = Object.keys(pool.budget).some((resource) => isOvercommitted(pool, resource));
  // The nodes are often promised more than they have, and on purpose, so they come last.
  if (pool.system === "kubernetes" && !isOver) return -1;
  return 4 * Number(isOver) + 2 * any(pool.phantom) + any(pool.reserved);
}

/** A quota that is in no trouble is shown only to someone who names it or its namespace. */
function quotaItems(passes, refusals) {
  const quotas = new Map(report.quotas.map((quota) => [path(quota), { quota, findings: [], refusals: [] }]));
  for (const finding of report.findings) {
    if (finding.object.resource === "resourcequotas" && Object.keys(finding.amounts).length > 0) {
      quotas.get(path(finding.object))?.findings.push(finding);
    }
  }
  for (const refusal of refusals) quotas.get(path(refusal.quota))?.refusals.push(refusal);
  const isSought = Boolean(asked("namespace") || asked("q").trim());
  return [...quotas.values()].flatMap((state) => {
    const title = ["resourcequota", path(state.quota)];
    const isNamed = (isSought || state.findings.length > 0) && passes([state.quota], title.join(" "));
    if (!isNamed && state.refusals.length === 0) return [];
    return { title, concern: state.refusals.length > 0 ? 3 : 1, bars: () => [quotaBars(state), holderList(state.quota)] };
  });
}

/** `refusals` are those that pass the filter. */
export function budgets(passes, refusals) {
  const pools = report.pools.map((pool, place) => ({ ...pool, ...data.poolNotes[place] }))
    .filter((pool) => passes([pool.object, ...pool.members.map((namespace) => ({ namespace }))], `${pool.system} pool ${pool.name}`))
    .map((pool) => ({ title: [`${pool.system} pool`, pool.name], concern: concern(pool), bars: () => poolBars(pool) }));
  // Healthy nodes must not push the findings off the screen.
  const hidesNodes = report.findings.length > 0 && !asked("q").trim();
  const items = [...pools.filter((pool) => pool.concern >= 0 || !hidesNodes), ...quotaItems(passes, refusals)];
  if (items.length === 0) return null;
  items.sort((one, other) => other.concern - one.concern);
  const notable = items.filter((item) => item.concern > 0).length;
  const draw = ({ title, bars }) => h("div.pool", { key: title.join(" ") }, h("h3", h("span.dim", title[0]), " ", title[1]), bars());
  const key = legend(["reserved", "Reserved"], ["phantom", "Phantom"], ["used", "Used"], ["overflow", "Overcommitted"]);
  return section("budgets", "Pools and quotas", key, paged("budgets", h("div.panel"), items, draw, Math.min(notable, 5) || 3));
}

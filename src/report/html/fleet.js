// The index of a server's clusters, and the way between them.

import { addressWith, asked } from "./address.js";
import { h, section } from "./dom.js";
import { data } from "./incident.js";
import { silence } from "./live.js";
import { count } from "./words.js";

const clusterAddress = (cluster) => `?${new URLSearchParams({ cluster })}`;

export function fleetVerdict() {
  if (asked("cluster")) return "No such cluster";
  const troubled = data.clusters.filter((it) => it.findings > 0).length;
  const unknown = data.clusters.filter((it) => it.state !== "live").length;
  const all = count(data.clusters.length, "cluster");
  return `${troubled > 0 ? `Findings in ${troubled} of` : "No findings in"} ${all}${unknown > 0 ? `; ${unknown} not up to date` : ""}`;
}

function streamText(cluster) {
  if (cluster.state === "stalled") return `Stream stopped ${silence(cluster.asOf)} ago`;
  const texts = { unwatched: "Not watched", waiting_for_events: "Waiting for events", waiting_for_window: "Waiting for late events" };
  return texts[cluster.state];
}

/** Its link keeps the filter and the selection of an address that named no cluster, or a wrong one. */
function clusterRow(cluster) {
  const isJudged = ["live", "stalled"].includes(cluster.state);
  return h(`div.panel.cluster${cluster.findings > 0 ? ".troubled" : ""}`, { key: cluster.name },
    h("header",
      h("h3", cluster.state === "unwatched" ? cluster.name : h("a", { href: addressWith({ cluster: cluster.name }) }, cluster.name)),
      cluster.denials > 0 && h("span.badge.alarm", `${count(cluster.denials, "request")} denied`),
      cluster.state !== "live" && h("span.badge.overcommit", streamText(cluster)),
      isJudged && h("b", count(cluster.findings, "finding")),
      isJudged && cluster.risks > 0 && h("span.dim", count(cluster.risks, "risk")),
      isJudged && cluster.blindSpots > 0 && h("span.dim", count(cluster.blindSpots, "blind spot"))),
    cluster.summary && h("p.dim", cluster.summary));
}

export function fleet() {
  return [
    asked("cluster") && h("p.panel.missing", `This server shows you no cluster named ${asked("cluster")}. Choose one below.`),
    section("clusters", "Clusters", h("span.dim", "Worst first"), h("div.cards", data.clusters.map(clusterRow))),
  ];
}

/** It is a list of links. A select would leave the page at an arrow key, and keep the wrong name after Back. */
export function clusterSwitch() {
  const { cluster } = data.report;
  if (!(data.live?.clusters.length > 1)) return data.origin;
  const others = data.live.clusters.filter((name) => name !== cluster).map((name) => h("a", { key: name, href: clusterAddress(name) }, name));
  const menu = h("details.menu", h("summary", cluster), h("nav.panel", { ariaLabel: "Other clusters" }, others));
  return [h("a", { href: "?" }, "All clusters"), h("span.dim", " / "), menu];
}

// A served page asks for itself again, and says so when the stream or the server has stopped.

import { addressWith, asked } from "./address.js";
import { h } from "./dom.js";
import { data, load } from "./incident.js";
import { duration, moment } from "./words.js";

const REFRESH_EVERY = 10e3;
const ANSWER_TIMEOUT = 20e3;
const DATA_ELEMENT = /type="application\/json" id="data">([^<]*)/;

/** Why the last request failed, if it did. */
export let outage = "";
/** The query that the data answers. */
export let loadedFor = location.search;
let latestRequest = 0;

/** An address with no cluster means the only one, and would lead to the index once a second reports. */
export function pinCluster() {
  if (data.live && data.report?.asOf && !asked("cluster")) {
    history.replaceState(null, "", addressWith({ cluster: data.report.cluster }) + location.hash);
  }
}

/** Calls `changed` unless a later request has overtaken this one. */
export async function refresh(changed) {
  const request = ++latestRequest;
  const { search } = location;
  let text = "";
  let fault;
  try {
    // A relative address would inherit any password in the page's own, which `fetch` refuses.
    const address = location.origin + location.pathname + search;
    const response = await fetch(address, { signal: AbortSignal.timeout(ANSWER_TIMEOUT) });
    text = await response.text();
    fault = DATA_ELEMENT.test(text) ? "" : `The server answers ${response.status}, with no report.`;
  } catch {
    fault = "The server does not answer.";
  }
  if (request !== latestRequest) return;
  outage = fault;
  if (!fault) {
    load(JSON.parse(DATA_ELEMENT.exec(text)[1]));
    loadedFor = search;
    pinCluster();
  }
  changed();
}

export function keepRefreshing(changed) {
  setTimeout(async () => {
    if (!document.hidden) await refresh(changed);
    keepRefreshing(changed);
  }, REFRESH_EVERY);
}

export function silence(asOf) {
  return duration(Date.parse(data.live.now) - Date.parse(asOf));
}

export function warning() {
  const text = outage
    ? `${outage} This is what it said at ${moment(data.live.now)} UTC.`
    : data.state === "stalled" && data.report.watched
      ? `The cluster has not been read for ${silence(data.report.asOf)}. No finding opens or resolves until it can be. The blind spots say why.`
      : data.state === "stalled" &&
        `The audit stream has stopped: its newest event is ${silence(data.report.asOf)} old. No finding opens or resolves until more come.`;
  return text && h("p.warning", { role: "alert" }, text);
}

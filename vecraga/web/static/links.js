// The page's own addresses: `#/VIEW/ID?OPTIONS`.

import { queryString } from "./api.js";

export const link = (view, options = {}) => `#/${view}${queryString(options)}`;

export const passageLink = ({ recording, start_s, end_s }) =>
  link(`recording/${recording}`, { start: start_s?.toFixed(2), end: end_s?.toFixed(2) });

/** Keeps a view's state in the address, for Back and Reload, without opening the view again. */
export const remember = (view, options) => history.replaceState(history.state, "", link(view, options));

export function currentPlace() {
  const url = new URL(location.hash.slice(1), location.origin);
  const [, view, id] = url.pathname.split("/");
  return { view, id, options: Object.fromEntries(url.searchParams) };
}

export const currentView = () => location.hash.split("?")[0];

const keptByVisit = new Map();

/** A place for what the address does not say, which belongs to this step of the browser's history. */
export function keptHere() {
  if (!history.state) history.replaceState(crypto.randomUUID(), "");
  if (!keptByVisit.has(history.state)) keptByVisit.set(history.state, {});
  return keptByVisit.get(history.state);
}

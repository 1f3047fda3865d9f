// The page's own addresses: `#/VIEW/ID?OPTIONS`.

import { queryString } from "./api.js";

export const link = (view, options = {}) => `#/${view}${queryString(options)}`;

export const passageLink = ({ recording, start_s, end_s }) =>
  link(`recording/${recording}`, { start: start_s?.toFixed(2), end: end_s?.toFixed(2) });

/** Keeps a view's state in the address, for Back and Reload, without opening the view again. */
export const remember = (view, options) => history.replaceState(null, "", link(view, options));

export function currentPlace() {
  const url = new URL(location.hash.slice(1), location.origin);
  const [, view, id] = url.pathname.split("/");
  return { view, id, options: Object.fromEntries(url.searchParams) };
}

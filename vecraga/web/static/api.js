// The JSON API. Its addresses are relative, so each carries the token in the page's own.

import { el } from "./dom.js";
import { plain } from "./words.js";

const MAX_UPLOAD_BYTES = 2 * 2 ** 30;
const SAVING_MS = 60000;

export function queryString(options) {
  const given = Object.entries(options).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

async function respond(url, request) {
  const response = await fetch(`api/${url}`, request).catch(() => {
    throw new Error("The server does not answer. Is vecraga serve still running?");
  });
  if (response.ok) return response;
  if (response.status === 403)
    throw new Error("The server was restarted. Open the new address that it printed.");
  const { error, ragas } = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(plain(error)), { ragas });
}

const send = async (url, request) => (await respond(url, request)).json();

export const get = (route, options = {}, request = {}) => send(route + queryString(options), request);

export const post = (route, body) =>
  send(route, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });

export async function upload(route, file, options = {}) {
  if (file.size > MAX_UPLOAD_BYTES)
    throw new Error("This file is over 2 GiB. Use vecraga query on it instead.");
  // Or the failure to send it would look like the server's.
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Error("This file cannot be read. It may have been moved or changed since it was chosen.");
    });
  return send(route + queryString(options), { method: "POST", body: file });
}

/** A plain link would save a refusal as the file, or fail without saying why. */
export async function download(route, options = {}) {
  const response = await respond(route + queryString(options));
  const disposition = response.headers.get("Content-Disposition");
  const encoded = disposition.match(/filename\*=UTF-8''(.*)/)?.[1];
  const name = encoded ? decodeURIComponent(encoded) : disposition.match(/filename="?([^"]*)/)[1];
  const href = URL.createObjectURL(await response.blob());
  el("a", { href, download: name }).click();
  setTimeout(URL.revokeObjectURL, SAVING_MS, href);
}

export const audioUrl = (recording) => `api/recordings/${recording}/audio`;

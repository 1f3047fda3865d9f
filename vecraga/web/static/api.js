// The JSON API. Its addresses are relative, so each carries the token in the page's own.

import { plain } from "./words.js";

export const MAX_UPLOAD_BYTES = 2 * 2 ** 30;

export function queryString(options) {
  const given = Object.entries(options).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

async function send(url, request) {
  const response = await fetch(`api/${url}`, request).catch(() => {
    throw new Error("The server does not answer. Is vecraga serve still running?");
  });
  if (response.ok) return response.json();
  if (response.status === 403)
    throw new Error("The server was restarted. Open the new address that it printed.");
  const { error, ragas } = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(plain(error)), { ragas });
}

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

export const audioUrl = (recording) => `api/recordings/${recording}/audio`;

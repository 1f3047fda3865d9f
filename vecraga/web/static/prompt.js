// A question that must be answered before anything else. The page's keys rest while it is open.

import { button, el } from "./dom.js";

/** `options` maps values to captions. Resolves to the one chosen, or to null. */
export function prompt(question, options) {
  const { promise, resolve } = Promise.withResolvers();
  function answer(value) {
    dialog.close();
    dialog.remove();
    resolve(value);
  }
  const cancel = () => answer(null);
  const buttons = [...options].map(([value, caption], at) =>
    button([el("kbd", { ariaHidden: true }, at + 1), " ", caption], () => answer(value)),
  );
  const onkeydown = (event) => {
    event.stopPropagation();
    if (!buttons[event.key - 1]) return;
    event.preventDefault();
    if (!event.repeat) buttons[event.key - 1].click();
  };
  const dialog = el(
    "dialog.card",
    { ariaLabel: question, tabIndex: -1, onkeydown, onclose: cancel },
    el("p", question),
    el(".row", buttons, button("Cancel", cancel)),
  );
  addEventListener("hashchange", cancel, { once: true });
  document.body.append(dialog);
  dialog.showModal();
  // Not on a button, which the second of two quick Enters would press.
  dialog.focus();
  return promise;
}

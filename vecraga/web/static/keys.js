// Keyboard shortcuts, which rest while the user types.

/** `actions` maps `KeyboardEvent.key` to a function. */
export function onKeys(actions, signal) {
  const listener = (event) => {
    const { key, target } = event;
    const action = actions[key.length === 1 ? key.toLowerCase() : key];
    const isTyping = target.matches("select, input:not([type=checkbox], [type=range])");
    // Space and Enter press a button that was reached with Tab, and the arrows move a slider.
    const isControls = [" ", "Enter"].includes(key)
      ? target.matches(":is(button, a, [type=checkbox]):not(.clicked)")
      : key.startsWith("Arrow") && target.matches("[type=range]");
    const isModified = event.ctrlKey || event.metaKey || event.altKey;
    if (!action || isTyping || isControls || isModified || document.querySelector("dialog")) return;
    event.preventDefault();
    if (!event.repeat || key.startsWith("Arrow")) action(event);
  };
  document.addEventListener("keydown", listener, { signal });
}

// After a click on Save, Space should play and not save again.
document.addEventListener("pointerdown", ({ target }) =>
  target.closest("button, a, input")?.classList.add("clicked"),
);
document.addEventListener("focusout", ({ target }) => target.classList.remove("clicked"));
// On the window, so that the views' keys have seen that the user was typing.
addEventListener("keydown", ({ key, target }) => {
  if (key !== "Escape") return;
  if (target.type === "search" && target.value) {
    target.value = "";
    target.dispatchEvent(new Event("input", { bubbles: true }));
  }
  target.blur();
});

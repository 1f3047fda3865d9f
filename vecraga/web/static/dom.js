// Building elements. Strings become text nodes, so a name or a label is never read as markup.

/** `el("a.small", { href }, "text")`. Children that are null, false or undefined are left out. */
export function el(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name === "list") element.setAttribute(name, value);
    else element[name] = value;
  }
  return fill(element, ...rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/**
 * As `fill`, for a newer version of the same content: the focus stays at its place.
 * Content that reuses controls comes as a function, since moving a control takes the focus from it.
 */
export function refill(element, ...children) {
  const [focused, path] = [document.activeElement, []];
  const wasClicked = focused.classList.contains("clicked");
  for (let each = focused; each !== element && element.contains(each); each = each.parentNode)
    path.unshift([...each.parentNode.children].indexOf(each));
  fill(
    element,
    children.map((child) => (child instanceof Function ? child() : child)),
  );
  const heir = focused.isConnected ? focused : path.reduce((parent, at) => parent?.children[at], element);
  if (path.length && heir?.tagName === focused.tagName) {
    heir.focus({ preventScroll: true });
    heir.classList.toggle("clicked", wasClicked);
  }
  return element;
}

export const button = (text, onclick, properties = {}) =>
  el("button", { type: "button", onclick, ...properties }, text);

export const field = (caption, control) => el("label.field", el("span", caption), control);

/** `options` maps values to captions. */
export function choice(options, value = "", properties = {}) {
  const entries = Object.entries(options).map(([value, caption]) => el("option", { value }, caption));
  return Object.assign(el("select", properties, entries), { value });
}

export function form(selector, onSubmit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    onSubmit();
  };
  return el(`form${selector}`, { onsubmit }, children);
}

export const empty = (...content) => el("p.empty", content);
export const waiting = (text) => el("p.empty.waiting", text);
export const problem = ({ message }) => el("p.empty.problem", { role: "alert" }, message);

const awaited = new WeakMap();

/** Shows `text` in `place` until `promise` gives its content; without one, the old content stays. The last call wins. */
export async function fillWhenReady(place, text, promise) {
  if (text) fill(place, waiting(text));
  const shown = place.firstChild;
  awaited.set(place, promise);
  const content = await promise.catch(problem);
  if (awaited.get(place) === promise && place.firstChild === shown) refill(place, content);
}

/** A canvas's context, cleared and scaled so that one unit is one CSS pixel. */
export function freshContext(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/** Calls `paint` when the canvas first has a size, and whenever that or the colour scheme changes. */
export function keepPainted(canvas, paint, signal) {
  const observer = new ResizeObserver(() => canvas.clientWidth && paint());
  observer.observe(canvas);
  signal.addEventListener("abort", () => observer.disconnect());
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", paint, { signal });
}

/** Follows the pointer from a `pointerdown` until it is lifted. */
export function drag({ target, pointerId }, { move, drop }) {
  target.setPointerCapture(pointerId);
  target.onpointermove = move;
  target.onpointerup = drop ?? null;
  target.onlostpointercapture = () => (target.onpointermove = target.onpointerup = null);
}

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

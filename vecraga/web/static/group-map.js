// The map of a discovery run: one point for each item, near those that sound like it.

import { clamp, colour, el, freshContext, keepPainted } from "./dom.js";
import { fileName, spanText } from "./words.js";

const [MARGIN, REACH_PIXELS, MOST_CAPTIONS] = [28, 14, 16];
const GOLDEN_ANGLE = 137.5;

export const groupColour = (rank) => `hsl(${(350 + GOLDEN_ANGLE * rank) % 360} 58% ${rank % 2 ? 40 : 52}%)`;
export const memberKey = ({ recording, start_s }) => `${recording} ${start_s.toFixed(2)}`;

export class GroupMap {
  #canvas = el("canvas", { role: "img", ariaLabel: "Map of the items. The groups are listed beside it." });
  #tip = el(".tip", { hidden: true });
  #ring = el(".ring", { hidden: true });
  #groups = [];
  #chosen = null;
  #picked = null;
  element = el(".layers.map", this.#canvas, this.#ring, this.#tip);

  constructor(points, onPick, signal) {
    this.points = points;
    this.#canvas.onpointermove = (event) => this.#describe(this.#nearest(event));
    this.#canvas.onpointerleave = () => this.#describe(null);
    this.#canvas.onclick = (event) => {
      const point = this.#nearest(event);
      if (!point) return;
      this.#picked = point;
      onPick(point);
    };
    keepPainted(this.#canvas, () => this.#paint(), signal);
  }

  /** `groups` say who belongs where by now. */
  regroup(groups) {
    const owners = new Map(
      groups.flatMap(({ id, recordings }) => recordings.map((member) => [memberKey(member), id])),
    );
    for (const point of this.points) point.group = owners.get(memberKey(point)) ?? null;
    this.#groups = groups;
  }

  choose(id) {
    this.#chosen = id;
    this.#paint();
  }

  #placer() {
    const [width, height] = [this.#canvas.clientWidth, this.#canvas.clientHeight].map(
      (side) => side - 2 * MARGIN,
    );
    return ({ x, y }) => [MARGIN + x * width, MARGIN + y * height];
  }

  #nearest({ offsetX, offsetY }) {
    const place = this.#placer();
    let [nearest, least] = [null, REACH_PIXELS];
    for (const point of this.points) {
      const [x, y] = place(point);
      const distance = Math.hypot(x - offsetX, y - offsetY);
      if (distance < least) [nearest, least] = [point, distance];
    }
    return nearest;
  }

  #pin(element, point) {
    element.hidden = !point;
    if (point) [element.style.left, element.style.top] = this.#placer()(point).map((pixels) => `${pixels}px`);
  }

  #describe(point) {
    this.#pin(this.#tip, point);
    this.#canvas.style.cursor = point ? "pointer" : "";
    if (!point) return;
    this.#tip.textContent = `${fileName(point.path)} · ${spanText(point)}`;
    this.#tip.style.translate = `${-100 * point.x}% -150%`;
  }

  #paint() {
    if (!this.#canvas.clientWidth) return;
    const [context, place] = [freshContext(this.#canvas), this.#placer()];
    const radius = Math.max(1.2, Math.min(7, 70 / Math.sqrt(this.points.length)));
    const members = Map.groupBy(this.points, (point) => point.group);
    const colours = new Map(this.#groups.map(({ id }, rank) => [id, groupColour(rank)]));
    for (const [id, points] of members) {
      context.fillStyle = colours.get(id) ?? colour("soft");
      context.globalAlpha = id === this.#chosen ? 1 : clamp(200 / this.points.length, 0.03, 0.45);
      for (const [x, y] of points.map(place)) {
        context.beginPath();
        context.arc(x, y, radius, 0, 2 * Math.PI);
        context.fill();
      }
    }
    this.#caption(context, members, radius);
    this.#pin(this.#ring, this.#picked);
  }

  /** The chosen group first, then the largest, where there is room. */
  #caption(context, members, radius) {
    Object.assign(context, {
      font: "600 13px system-ui, sans-serif",
      textAlign: "center",
      lineJoin: "round",
    });
    Object.assign(context, {
      globalAlpha: 1,
      lineWidth: 4,
      fillStyle: colour("ink"),
      strokeStyle: colour("card"),
    });
    const chosen = this.#groups.filter(({ id }) => id === this.#chosen);
    const taken = [];
    for (const { id, named } of new Set([...chosen, ...this.#groups.slice(0, MOST_CAPTIONS)])) {
      const points = members.get(id) ?? [];
      const median = (axis) => Float64Array.from(points, (point) => point[axis]).sort()[points.length >> 1];
      if (!points.length) continue;
      // A group in several patches has its middle in none of them.
      const [middleX, middleY] = [median("x"), median("y")];
      const distance = ({ x, y }) => Math.hypot(x - middleX, y - middleY);
      const [middle, top] = this.#placer()(points.reduce((a, b) => (distance(b) < distance(a) ? b : a)));
      const text = named ?? `Group ${id}`;
      const half = context.measureText(text).width / 2 + 4;
      const [x, y] = [clamp(middle, half, this.#canvas.clientWidth - half), top - radius - 8];
      const isInTheWay = (other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < 16;
      if (taken.some(isInTheWay)) continue;
      taken.push({ x, y, half });
      context.strokeText(text, x, y);
      context.fillText(text, x, y);
    }
  }
}

// The page's building blocks. A value from a record only ever becomes a text node or an attribute.
"use strict";

const $ = (id) => document.getElementById(id);

/** Makes an element from "tag.class.class", attributes and children. Empty children are left out. */
function h(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key === "style") Object.assign(element.style, value);
    else if (key === "onclick") element.onclick = value;
    else if (value !== undefined) element.setAttribute(key, value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child instanceof Node || (child && child !== true));

const shown = new WeakMap();

/** Fills an element unless it already shows this version, so that a refresh keeps focus, scroll and selected text. */
function fill(element, version, children) {
  const key = JSON.stringify(version);
  if (shown.get(element) === key) return;
  shown.set(element, key);
  const buttons = () => [...element.querySelectorAll("button")];
  const focused = buttons().indexOf(document.activeElement);
  element.replaceChildren(...present(children()));
  buttons()[focused]?.focus();
}

const glyphs = {
  failed: "✕", failing: "✕", cancelled: "■", changed: "Δ", spinning: "↻", requeued: "↻", ignored: "!", ok: "✓",
  succeeded: "✓", ready: "✓", running: "●", waiting: "●", paused: "II", skipped: "–", deleted: "–",
};
const mark = (tone) => h("span.mark", { "data-tone": tone, role: "img", "aria-label": tone }, glyphs[tone]);
const badge = (tone, text = tone) => h("span.badge", { "data-tone": tone }, text);
const chip = (tone, pressed, onclick, ...children) =>
  h("button.chip", { type: "button", "data-tone": tone, "aria-pressed": pressed, onclick }, children);

const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const pathOf = (ref) => (ref.namespace ? `${ref.namespace}/${ref.name}` : ref.name);
const nameOf = (ref) => `${ref.kind} ${pathOf(ref)}`.trim();
const placeOf = (place) => (place.line ? `${place.file}:${place.line}` : place.file);

function took(seconds) {
  if (seconds < 0.01) return `${(seconds * 1000).toFixed(1)} ms`;
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

function clock(time) {
  const date = new Date(time);
  return date.toDateString() === new Date().toDateString() ? date.toLocaleTimeString("en-GB") : date.toLocaleString("sv");
}

/** The index that a key leads to in a list, or undefined. */
function stepFor(key, index, count, page) {
  const steps = {
    ArrowDown: 1, ArrowRight: 1, j: 1, ArrowUp: -1, ArrowLeft: -1, k: -1, PageDown: page, PageUp: -page, Home: -count, End: count,
  };
  return count > 0 && Object.hasOwn(steps, key) ? Math.max(0, Math.min(count - 1, index + steps[key])) : undefined;
}

/** A listbox that draws only the rows in view, so that its length costs nothing. */
class List {
  items = [];
  chosen = -1;

  constructor(element, rowHeight, drawRow, choose) {
    Object.assign(this, { element, rowHeight, drawRow, canvas: h("", {}) });
    element.classList.add("list");
    element.setAttribute("role", "listbox");
    element.tabIndex = 0;
    element.append(this.canvas);
    element.onscroll = () => this.draw();
    new ResizeObserver(() => this.draw()).observe(element);
    // Rows are replaced as data comes in, so a press counts at once, and not only when it is released on the same row.
    element.onpointerdown = (event) => {
      const row = event.target.closest(".row");
      if (row) choose(this.items[row.getAttribute("aria-posinset") - 1]);
    };
    element.onkeydown = (event) => {
      const index = stepFor(event.key, this.chosen, this.items.length, Math.floor(element.clientHeight / rowHeight));
      if (index === undefined) return;
      event.preventDefault();
      choose(this.items[index]);
    };
  }

  /** Shows items. It scrolls to the chosen one when choice differs from the last. */
  set(items, chosen, choice, whenEmpty) {
    const { element, rowHeight } = this;
    const moved = choice !== this.choice;
    Object.assign(this, { items, chosen, choice, whenEmpty });
    this.canvas.style.height = `${items.length * rowHeight}px`;
    if (moved && chosen >= 0) {
      element.scrollTop = Math.min(chosen * rowHeight, Math.max(element.scrollTop, (chosen + 1) * rowHeight - element.clientHeight));
    }
    this.draw();
  }

  draw() {
    const { element, rowHeight, items } = this;
    const first = Math.max(0, Math.floor(element.scrollTop / rowHeight) - 5);
    const rows = items.slice(first, first + Math.ceil(element.clientHeight / rowHeight) + 10).map((item, offset) => {
      const index = first + offset;
      const row = this.drawRow(item);
      row.id = `${element.id}-${index}`;
      Object.assign(row, { role: "option", ariaPosInSet: index + 1, ariaSetSize: items.length, ariaSelected: index === this.chosen });
      Object.assign(row.style, { top: `${index * rowHeight}px`, height: `${rowHeight}px` });
      return row;
    });
    this.canvas.replaceChildren(...(items.length ? rows : [h("p.empty", {}, this.whenEmpty)]));
    element.setAttribute("aria-activedescendant", `${element.id}-${this.chosen}`);
  }
}

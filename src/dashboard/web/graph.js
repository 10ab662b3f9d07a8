// The topology as a graph: a link to each stage, over a drawing of what reads what.

import { byId, h, icon, render } from "./dom.js";
import * as format from "./format.js";
import { NODE, layOut } from "./layout.js";
import { busyShare, conditionOf, kindOf, rateOf, standsOut } from "./status.js";
import { Viewport } from "./viewport.js";

/**
 * @typedef {import("./status.js").Status} Status
 * @typedef {import("./layout.js").Link & {outputs: (string | null)[]}} Link
 */

const NARROW = 640;
// How long a link counts as flowing after a dead letter, as rates are of about this long.
const DEAD_FLOW_MS = 10000;

/** One for each pair of stages, however many outputs it carries. @param {Status} status */
function linksOf(status) {
  return Object.entries(status.stages).flatMap(([to, stage]) =>
    [...new Set(stage.from.map((input) => input.stage))]
      .filter((from) => Object.hasOwn(status.stages, from))
      .map((from) => {
        const outputs = stage.from.filter((i) => i.stage === from).map((i) => i.output);
        const label = outputs.some(Boolean) ? outputs.map((o) => o ?? "main").join(", ") : "";
        return { from, to, label, outputs };
      }),
  );
}

/**
 * @param {Status} status
 * @param {string} name
 * @param {import("./layout.js").Point} place
 * @param {boolean} selected
 */
function node(status, name, { x, y }, selected) {
  const stage = status.stages[name];
  const condition = conditionOf(status, name);
  const wait = stage.lag && stage.lag_seconds ? ` · ${format.seconds(stage.lag_seconds)}` : "";
  const aside =
    stage.role !== "source" || stage.lag
      ? [`lag ${format.count(stage.lag)}`, h("span", { class: "age" }, wait)]
      : stage.next_poll && `polls ${format.relative(stage.next_poll, status.time)}`;
  const attributes = {
    key: name,
    class: `node ${stage.role} ${condition}${standsOut(condition) ? " marked" : ""}`,
    href: selected ? "#" : `#${name}`,
    title: name,
    draggable: "false",
    "data-stage": name,
    "aria-current": selected,
    style: `left:${x}px;top:${y}px;width:${NODE.width}px;height:${NODE.height}px`,
  };
  return h(
    "a",
    attributes,
    h("span", { class: "name" }, icon(stage.role), h("b", {}, name)),
    standsOut(condition) &&
      h("span", { key: "flag", class: "flag" }, icon(condition), format.capital(condition)),
    h(
      "span",
      { class: "about" },
      h("span", {}, kindOf(stage), stage.dead > 0 && ` · ${format.count(stage.dead)} dead`),
      h("span", { class: `state ${stage.state}` }, icon(stage.state), stage.state),
    ),
    h(
      "span",
      { class: "numbers" },
      h("span", { class: "rate" }, format.rate(rateOf(stage))),
      h("span", { class: "lag" }, aside),
    ),
    h("span", {
      class: "meter",
      title: `Busy ${format.percent(busyShare(stage))} of the time`,
      style: `--share:${busyShare(stage) ?? 0}`,
    }),
  );
}

export class Graph {
  constructor() {
    this.frame = byId("frame");
    this.sheet = byId("sheet");
    this.viewport = new Viewport(this.frame, this.sheet);
    this.shape = "";
    /** @type {import("./layout.js").Layout | null} */
    this.layout = null;
    /** @type {Map<string, {count: number, rose: number}>} */
    this.dead = new Map();
    byId("zoom-in").onclick = () => this.viewport.zoom(1);
    byId("zoom-out").onclick = () => this.viewport.zoom(-1);
    byId("zoom-fit").onclick = () => this.viewport.fit();
  }

  /** @param {Status} status */
  noteDeadLetters(status) {
    this.dead = new Map(
      Object.entries(status.stages).map(([name, { dead }]) => {
        const was = this.dead.get(name) ?? { count: dead, rose: 0 };
        return [name, { count: dead, rose: dead > was.count ? Date.now() : was.rose }];
      }),
    );
  }

  /**
   * From 0 to 3. Rates are known for stages and not for links, so a link takes the lower of its
   * ends'. The input of a stage with a backlog flows even after its writer has finished.
   * @param {Status} status
   * @param {Link} link
   */
  paceOf(status, link) {
    const [from, to] = [status.stages[link.from], status.stages[link.to]];
    const hasDied = Date.now() - (this.dead.get(link.from)?.rose ?? 0) < DEAD_FLOW_MS;
    const offered = link.label === "dead" ? Number(hasDied) : (from.rate_out ?? 0);
    const rate = Math.min(to.rate_in ?? 0, to.from.length === 1 ? Infinity : offered);
    return [0, 10, 1000].filter((step) => rate > step).length;
  }

  /**
   * @param {Status} status
   * @param {string | null} selected
   */
  draw(status, selected) {
    const names = Object.keys(status.stages);
    const links = linksOf(status);
    const downwards = this.frame.clientWidth < NARROW;
    const shape = JSON.stringify([names, links, downwards]);
    if (shape !== this.shape || !this.layout) this.layout = layOut(names, links, downwards);
    this.shape = shape;
    const { width, height, places, routes } = this.layout;
    this.viewport.resize({ width, height });
    this.noteDeadLetters(status);

    const edges = links.map((link, i) => {
      const pace = this.paceOf(status, link);
      const condition = conditionOf(status, link.to);
      const classes = [
        "edge",
        link.label === "dead" && "dead",
        standsOut(condition) && `marked ${condition}`,
        (link.from === selected || link.to === selected) && "near",
      ];
      return h(
        "g",
        { key: `${link.from} ${link.to}`, class: classes.filter(Boolean).join(" ") },
        h("path", { class: "track", d: routes[i].shaft + routes[i].tip }),
        pace > 0 && h("path", { class: `flow pace-${pace}`, d: routes[i].shaft }),
      );
    });
    const labels = links.map(({ from, to, label }, i) => {
      const style = `left:${routes[i].middle.x}px;top:${routes[i].middle.y}px`;
      const kind = label === "dead" ? "label dead" : "label";
      return label && h("span", { key: `${from} ${to}`, class: kind, style }, label);
    });
    render(this.sheet, [
      h("svg", { class: "edges", width, height, "aria-hidden": "true" }, edges),
      ...labels,
      ...[...places].map(([name, place]) => node(status, name, place, name === selected)),
    ]);
  }
}

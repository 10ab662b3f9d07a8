// The selected stage. The address names it and its tab, as #STAGE or #STAGE/TAB.

import { charts } from "./chart.js";
import { byId, h, holdsSelection, icon, render } from "./dom.js";
import { figures } from "./figures.js";
import * as lists from "./lists.js";
import { ask, conditionOf, kindOf, outputName } from "./status.js";
import { badge } from "./summary.js";

/** @typedef {import("./status.js").Status} Status */

const TABS = { history: "Overview", records: "Records", logs: "Logs", dead: "Dead letters" };
const SPANS = ["10m", "2h", "24h"];
const REST_MS = 1000;

/**
 * @param {string} label
 * @param {[string, string][]} options A value and a text for each.
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
const segments = (label, options, chosen, choose) =>
  h(
    "div",
    { key: label, class: "segments", role: "group", "aria-label": label },
    options.map(([value, text]) =>
      h("button", { "aria-pressed": String(value === chosen), onclick: () => choose(value) }, text),
    ),
  );

export class Panel {
  constructor() {
    this.element = byId("panel");
    /** @type {Status | null} */
    this.status = null;
    /** @type {string | null} */
    this.stage = null;
    /** @type {keyof TABS} */
    this.tab = "history";
    this.span = SPANS[0];
    this.topic = "";
    /** @type {string[]} */
    this.outputs = [];
    this.held = false;
    /** @type {number | null} */
    this.cursor = null;
    /** What is shown, and where it is from. */
    this.feed = { path: "", answer: /** @type {any} */ (null), error: "", due: 0 };
  }

  /** Follows the address, and gives the stage that it selects. @param {Status} status */
  update(status) {
    const [name, tab] = location.hash.slice(1).split("/");
    const stage = Object.hasOwn(status.stages, name) ? name : null;
    if (stage && stage !== this.stage) {
      const { role, from } = status.stages[stage];
      this.topic = role === "sink" ? outputName(from[0]) : stage;
      this.outputs = role === "sink" ? [] : [stage];
    }
    this.status = status;
    this.stage = stage;
    this.tab = Object.hasOwn(TABS, tab) ? /** @type {keyof TABS} */ (tab) : "history";
    this.refresh();
    return stage;
  }

  refresh() {
    const subject = this.tab === "records" ? this.topic : this.stage;
    const query = this.tab === "history" ? `?span=${this.span}` : "";
    const path = this.stage ? `api/stages/${subject}/${this.tab}${query}` : "";
    if (path !== this.feed.path) {
      this.feed = { path, answer: null, error: "", due: 0 };
      this.held = false;
      if (this.stage && this.tab === "records") this.fetchOutputs(this.stage);
    }
    if (path && performance.now() >= this.feed.due) this.fetchFeed(this.feed);
    this.draw();
  }

  /** A list stands still while it is held or scrolled, or some of its text is selected. */
  isStill() {
    const list = this.element.querySelector(".list");
    return Boolean(
      this.feed.answer && list && (this.held || list.scrollTop > 0 || holdsSelection(list)),
    );
  }

  /** @param {Panel["feed"]} feed */
  async fetchFeed(feed) {
    if (this.isStill()) return;
    feed.due = Infinity;
    try {
      const answer = await ask(feed.path);
      if (!this.isStill()) feed.answer = answer;
      feed.error = "";
    } catch (error) {
      feed.error = /** @type {Error} */ (error).message;
    }
    feed.due = performance.now() + REST_MS;
    this.draw();
  }

  /** @param {string} stage */
  async fetchOutputs(stage) {
    // If this fails then so does the feed, which says why.
    /** @type {{outputs: (string | null)[]} | null} */
    const answer = await ask(`api/stages/${stage}/outputs`).catch(() => null);
    if (!answer || stage !== this.stage) return;
    const outputs = answer.outputs.filter((output) => output !== "dead");
    this.outputs = outputs.map((output) => outputName({ stage, output }));
    this.draw();
  }

  /** @param {Partial<Panel>} change */
  set(change) {
    Object.assign(this, change);
    this.refresh();
  }

  toggleHold() {
    const held = !this.isStill();
    if (!held) {
      getSelection()?.removeAllRanges();
      this.element.querySelector(".list")?.scrollTo(0, 0);
    }
    this.set({ held });
  }

  control() {
    if (this.tab !== "history")
      return segments("Updates", [["hold", "Hold"]], this.isStill() ? "hold" : "", () =>
        this.toggleHold(),
      );
    const spans = SPANS.map((span) => /** @type {[string, string]} */ ([span, span]));
    return segments("Time span", spans, this.span, (span) => this.set({ span }));
  }

  /** @param {import("./status.js").Stage} stage */
  topics(stage) {
    /** @type {(label: string, names: string[]) => import("./dom.js").Child[]} */
    const choice = (label, names) =>
      names.length
        ? [
            label,
            segments(
              label,
              names.map((name) => [name, name]),
              this.topic,
              (topic) => this.set({ topic }),
            ),
          ]
        : [];
    return h(
      "div",
      { key: "topics", class: "topics" },
      choice("Reads", stage.from.map(outputName)),
      choice("Writes", this.outputs),
    );
  }

  /**
   * @param {Status} status
   * @param {string} name
   */
  body(status, name) {
    const { path, answer, error } = this.feed;
    const stage = status.stages[name];
    const problem =
      error && h("p", { key: "error", class: "problem" }, `Cannot read this: ${error}`);
    if (this.tab !== "history") {
      const attributes = { key: path, class: "list", tabindex: 0, "aria-label": TABS[this.tab] };
      const content = answer ? lists[this.tab](answer, name) : !error && lists.nothing("Reading…");
      return [this.tab === "records" && this.topics(stage), problem, h("div", attributes, content)];
    }
    const drawn =
      answer && charts(answer, stage.role, this.cursor, (cursor) => this.set({ cursor }));
    return [
      problem,
      h(
        "div",
        { class: "overview" },
        figures(stage, status.time),
        h("div", { class: "charts" }, drawn),
      ),
      stage.last_error &&
        h("p", { class: "last-error" }, h("b", {}, "Last error "), h("code", {}, stage.last_error)),
    ];
  }

  draw() {
    const { status, stage: name } = this;
    if (!status || !name) return render(this.element, []);
    const stage = status.stages[name];
    const tabs = Object.entries(TABS).map(([tab, text]) => {
      const href = tab === "history" ? `#${name}` : `#${name}/${tab}`;
      return h("a", { href, "aria-current": tab === this.tab }, text);
    });
    render(this.element, [
      h(
        "header",
        {},
        h("h2", {}, icon(stage.role), name),
        badge(conditionOf(status, name)),
        h("span", { class: "facts" }, `${stage.role} · ${kindOf(stage)}`),
        h("nav", { "aria-label": "Views of the stage" }, tabs),
        h("div", { class: "controls" }, this.control()),
        h(
          "a",
          { href: "#", class: "close", "aria-label": "Close", title: "Close (Esc)" },
          icon("close"),
        ),
      ),
      ...this.body(status, name),
    ]);
  }
}

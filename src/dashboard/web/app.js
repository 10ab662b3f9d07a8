// Asks for the status once a second while the page is in sight, and has each part draw it.

import { byId, h, icon, render } from "./dom.js";
import * as format from "./format.js";
import { Graph } from "./graph.js";
import { Panel } from "./panel.js";
import { ask } from "./status.js";
import { drawSummary } from "./summary.js";

const REST_MS = 1000;
// Out of sight, only the title has to keep up.
const HIDDEN_REST_MS = 15000;

const graph = new Graph();
const panel = new Panel();
/** @type {import("./status.js").Status | null} */
let status = null;
let problem = "";
let wake = () => {};

function draw() {
  document.body.classList.toggle("offline", Boolean(problem));
  const since = status ? ` What you see is from ${format.clock(status.time)}.` : "";
  const words = ` ${format.capital(problem).replace(/[^.?]$/, "$&.")}${since} Trying again…`;
  render(byId("offline"), problem ? [icon("failing"), h("b", {}, "Connection lost."), words] : []);
  if (!status) return;
  const selected = panel.update(status);
  drawSummary(status, selected, !problem);
  graph.draw(status, selected);
}

addEventListener("resize", draw);
addEventListener("hashchange", () => {
  draw();
  panel.element.querySelector("header")?.scrollIntoView({ block: "nearest" });
});
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && panel.stage) location.hash = "";
});
document.addEventListener("visibilitychange", () => wake());

async function poll() {
  for (;;) {
    try {
      status = await ask("api/status");
      problem = "";
    } catch (error) {
      problem = /** @type {Error} */ (error).message;
    }
    draw();
    await new Promise((resolve) => {
      wake = () => resolve(null);
      setTimeout(resolve, document.hidden ? HIDDEN_REST_MS : REST_MS);
    });
  }
}

poll();

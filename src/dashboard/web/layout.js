// Lays a topology out in layers, so that links run one way, seldom cross, and pass between stages.
// It knows nothing of the page. "Along" is the way that records flow, and "across" the other.

/**
 * @typedef {{from: string, to: string, label: string}} Link
 * @typedef {{x: number, y: number}} Point
 * @typedef {{shaft: string, tip: string, middle: Point}} Route Two halves of an SVG path.
 * @typedef {{width: number, height: number, places: Map<string, Point>, routes: Route[]}} Layout
 *
 * @typedef {object} Cell A stage, or the lane by which a long link passes through a layer.
 * @property {boolean} isLane
 * @property {number} layer
 * @property {number} rank Its place in the layer.
 * @property {number} across Of its centre.
 * @property {Cell[]} before
 * @property {Cell[]} after
 *
 * @typedef {(a: Cell, b: Cell) => number} Spacing The least distance between neighbours' centres.
 */

export const NODE = { width: 196, height: 92 };
const STAGE_GAP = 22;
const LANE_GAP = 20;
const LAYER_GAP = 66;
const LABEL_LETTER = 6.6;
const SWEEPS = 12;
const RELAXATIONS = 60;
const STRAIGHTENINGS = 3;
const ARROWHEAD = 8;

/** @type {(numbers: number[]) => number} */
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/**
 * Each stage comes after all that it reads. One with more readers than inputs then moves up to
 * them, which shortens more links than it lengthens.
 * @param {string[]} names
 * @param {Link[]} links
 */
function assignLayers(names, links) {
  const layers = new Map(names.map((name) => [name, 0]));
  const layerOf = (/** @type {string} */ name) => layers.get(name) ?? 0;
  for (let moved = true; moved; ) {
    moved = false;
    for (const { from, to } of links) {
      if (layerOf(to) > layerOf(from)) continue;
      layers.set(to, layerOf(from) + 1);
      moved = true;
    }
  }
  for (const name of [...names].sort((a, b) => layerOf(b) - layerOf(a))) {
    const readers = links.filter((link) => link.from === name).map((link) => layerOf(link.to));
    if (readers.length > links.filter((link) => link.to === name).length)
      layers.set(name, Math.min(...readers) - 1);
  }
  return layers;
}

/**
 * Gives the layers, the cell of each stage, and the cells that each link passes. Links from one
 * output share their lanes.
 * @param {string[]} names
 * @param {Link[]} links
 */
function makeCells(names, links) {
  /** @type {Cell[][]} */
  const layers = [];
  /** @type {Map<string, Cell>} */
  const cells = new Map();
  const layerOf = assignLayers(names, links);
  const cellFor = (/** @type {string} */ key, /** @type {number} */ layer) => {
    let cell = cells.get(key);
    if (!cell) {
      cell = { isLane: !layerOf.has(key), layer, rank: 0, across: 0, before: [], after: [] };
      cells.set(key, cell);
      while (layers.length <= layer) layers.push([]);
      cell.rank = layers[layer].push(cell) - 1;
    }
    return cell;
  };
  const stage = (/** @type {string} */ name) => cellFor(name, layerOf.get(name) ?? 0);
  names.forEach(stage);
  const chains = links.map(({ from, to, label }) => {
    const chain = [stage(from)];
    for (let layer = stage(from).layer + 1; layer < stage(to).layer; layer++)
      chain.push(cellFor(`${from} ${label} ${layer}`, layer));
    chain.push(stage(to));
    chain.slice(1).forEach((cell, i) => {
      if (chain[i].after.includes(cell)) return;
      chain[i].after.push(cell);
      cell.before.push(chain[i]);
    });
    return chain;
  });
  return { layers, stage, chains };
}

/**
 * How many links of `first` cross one of `second`, on one side, with the two in that order.
 * @type {(first: Cell, second: Cell, side: "before" | "after") => number}
 */
const crossings = (first, second, side) =>
  sum(first[side].map((a) => second[side].filter((b) => b.rank < a.rank).length));

/** @param {Cell[][]} layers */
const allCrossings = (layers) =>
  sum(
    layers.flatMap((layer) =>
      layer.map((a, i) => sum(layer.slice(i + 1).map((b) => crossings(a, b, "after")))),
    ),
  );

/** @param {Cell[]} layer */
const renumber = (layer) => layer.forEach((cell, rank) => (cell.rank = rank));

/**
 * Swaps neighbours where that undoes crossings. A swap that changes nothing may lead to one that
 * does, so `restless` makes those too.
 * @param {Cell[]} layer
 * @param {boolean} restless
 */
function swapNeighbours(layer, restless) {
  const cost = (/** @type {Cell} */ a, /** @type {Cell} */ b) =>
    crossings(a, b, "before") + crossings(a, b, "after");
  for (let i = 1; i < layer.length; i++) {
    const [a, b] = [layer[i - 1], layer[i]];
    if (cost(b, a) < cost(a, b) || (restless && cost(a, b) > 0 && cost(b, a) === cost(a, b)))
      [layer[i - 1], layer[i]] = [b, a];
  }
  renumber(layer);
}

/**
 * Sweeps to and fro, sorting each layer by where its cells' neighbours are. Gives the best order
 * that it came by; of equals the first, which is nearest to the file's.
 * @param {Cell[][]} layers
 */
function untangle(layers) {
  let best = { order: layers.map((layer) => [...layer]), count: allCrossings(layers) };
  for (let sweep = 0; sweep < SWEEPS && best.count > 0; sweep++) {
    const side = sweep % 2 ? "after" : "before";
    for (const layer of sweep % 2 ? [...layers].reverse() : layers) {
      const pull = (/** @type {Cell} */ cell) =>
        sum(cell[side].map((other) => other.rank)) / cell[side].length;
      const movers = layer.filter((cell) => cell[side].length).sort((a, b) => pull(a) - pull(b));
      let next = 0;
      layer.forEach((cell, i) => (layer[i] = cell[side].length ? movers[next++] : cell));
      renumber(layer);
    }
    for (const restless of [sweep % 4 > 1, false, false])
      layers.forEach((layer) => swapNeighbours(layer, restless));
    const count = allCrossings(layers);
    if (count < best.count) best = { order: layers.map((layer) => [...layer]), count };
  }
  best.order.forEach(renumber);
  return best.order;
}

/**
 * Moves a layer's cells as near to their neighbours as their order and sizes allow: cells that
 * would collide become a block, which lies where they want to be on average.
 * @param {Cell[]} layer
 * @param {Spacing} spacing
 */
function relax(layer, spacing) {
  /** @type {{weight: number, moment: number, cells: {cell: Cell, offset: number}[]}[]} */
  const blocks = [];
  let offset = 0;
  layer.forEach((cell, i) => {
    if (i > 0) offset += spacing(layer[i - 1], cell);
    const block = { weight: 0, moment: 0, cells: [{ cell, offset }] };
    for (const other of [cell, ...cell.before, ...cell.after]) {
      // Lanes hold on to each other, which keeps long links straight.
      const weight = other === cell ? 0.01 : other.isLane && cell.isLane ? 6 : 1;
      block.weight += weight;
      block.moment += weight * (other.across - offset);
    }
    for (let last; (last = blocks.at(-1)); blocks.pop()) {
      if (last.moment / last.weight <= block.moment / block.weight) break;
      block.weight += last.weight;
      block.moment += last.moment;
      block.cells.push(...last.cells);
    }
    blocks.push(block);
  });
  for (const { weight, moment, cells } of blocks)
    for (const { cell, offset } of cells) cell.across = moment / weight + offset;
}

/**
 * Puts the cells of each run on one line, as far as their layers have room. A run is a row of lanes,
 * or of stages with no branch between them, and lines up with what is at one of its ends if it can.
 * @param {Cell[][]} layers
 * @param {Spacing} spacing
 */
function straighten(layers, spacing) {
  const follows = (/** @type {Cell} */ cell) =>
    cell.before.length === 1 &&
    cell.before[0].after.length === 1 &&
    cell.before[0].isLane === cell.isLane;
  /** @param {Cell[]} run */
  const roomOf = (run) => {
    /** @type {(side: number) => number[]} */
    const limits = (side) =>
      run.flatMap((cell) => {
        const other = layers[cell.layer][cell.rank + side];
        return other ? [other.across - side * spacing(cell, other)] : [];
      });
    return [Math.max(...limits(-1)), Math.min(...limits(1))];
  };
  const hasRoom = (/** @type {Cell[]} */ run) => roomOf(run)[0] <= roomOf(run)[1] + 0.5;
  /** @param {Cell[]} run */
  const align = (run) => {
    const [low, high] = roomOf(run);
    const mean = sum(run.map((cell) => cell.across)) / run.length;
    const ends = [...run[0].before, ...run[run.length - 1].after].map((cell) => cell.across);
    const reach = run[0].isLane ? Infinity : 2 * STAGE_GAP;
    const [nearest] = ends
      .filter((end) => end >= low - 0.5 && end <= high + 0.5 && Math.abs(end - mean) < reach)
      .sort((a, b) => Math.abs(a - mean) - Math.abs(b - mean));
    for (const cell of run) cell.across = nearest ?? Math.min(Math.max(mean, low), high);
  };
  for (const first of layers.flat().filter((cell) => !follows(cell))) {
    const run = [first];
    for (let next = first.after[0]; next && follows(next); next = next.after[0]) {
      if (!hasRoom([...run, next])) align(run.splice(0));
      run.push(next);
    }
    align(run);
  }
}

/**
 * `places` has each stage's top left corner, and `routes` is in the order of `links`.
 * @param {string[]} names
 * @param {Link[]} links They form no cycle.
 * @param {boolean} downwards Whether records flow down, and not to the right.
 * @returns {Layout}
 */
export function layOut(names, links, downwards) {
  const [length, breadth] = downwards ? [NODE.height, NODE.width] : [NODE.width, NODE.height];
  const sizeOf = (/** @type {Cell} */ cell) => (cell.isLane ? 0 : breadth);
  /** @type {Spacing} */
  const spacing = (a, b) =>
    (sizeOf(a) + sizeOf(b)) / 2 + (a.isLane || b.isLane ? LANE_GAP : STAGE_GAP);
  const { layers: unordered, stage, chains } = makeCells(names, links);
  const layers = untangle(unordered);
  for (let round = 0; round < RELAXATIONS; round++)
    for (const layer of round % 2 ? [...layers].reverse() : layers) relax(layer, spacing);
  // One run that moves can make room for another.
  for (let round = 0; round < STRAIGHTENINGS; round++) straighten(layers, spacing);

  const cells = layers.flat();
  const low = Math.min(...cells.map((cell) => cell.across - sizeOf(cell) / 2));
  const high = Math.max(...cells.map((cell) => cell.across + sizeOf(cell) / 2));
  const starts = [0];
  for (let layer = 1; layer < layers.length; layer++) {
    const leaving = links.filter((link) => stage(link.from).layer === layer - 1);
    const labels = downwards ? [] : leaving.map((link) => link.label.length * LABEL_LETTER + 64);
    starts.push(starts[layer - 1] + length + Math.ceil(Math.max(LAYER_GAP, ...labels)));
  }

  const point = (/** @type {number} */ along, /** @type {number} */ across) => {
    const [a, b] = [Math.round(along), Math.round(across - low)];
    return downwards ? { x: b, y: a } : { x: a, y: b };
  };
  const at = (/** @type {number} */ along, /** @type {Cell} */ cell) =>
    Object.values(point(along, cell.across)).join(" ");
  const routes = chains.map((chain) => {
    const steps = chain.slice(1).map((to, i) => {
      const [leave, arrive] = [starts[to.layer - 1] + length, starts[to.layer] - ARROWHEAD];
      const turn = (leave + arrive) / 2;
      return `${at(leave, chain[i])}C${at(turn, chain[i])} ${at(turn, to)} ${at(arrive, to)}`;
    });
    const [from, next, last] = [chain[0], chain[1], chain[chain.length - 1]];
    const along = (starts[from.layer] + length + starts[next.layer] - ARROWHEAD) / 2;
    return {
      shaft: `M${steps.join("L")}`,
      tip: `L${at(starts[last.layer] - 1, last)}`,
      middle: point(along, (from.across + next.across) / 2),
    };
  });
  const corner = (/** @type {Cell} */ cell) => point(starts[cell.layer], cell.across - breadth / 2);
  const { x: width, y: height } = point(starts[starts.length - 1] + length, high);
  return { width, height, routes, places: new Map(names.map((n) => [n, corner(stage(n))])) };
}

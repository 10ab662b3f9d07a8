// Turns a function into an etlctl module. Copy this file beside yours; see etl-module(7).
//
//     import { processor } from "./etl.cjs"; // or require("./etl.cjs")
//
//     processor((record) => ({ id: record.id, length: record.title.length }));
//
// Outside etlctl, the module reads the files that it is given, or stdin, and prints plain lines.
"use strict";

const fs = require("node:fs");

const HOLD_MS = 50;
// Exit statuses that blame no record.
const TRY_LATER = 75;
const CANNOT_RUN = 126;

const PROTOCOL = process.env.ETL_PROTOCOL ?? "";
const ALONE = PROTOCOL === "" || PROTOCOL === "source";
const STREAM = PROTOCOL === "stream";
const EOM = Buffer.from(STREAM ? (process.env.ETL_EOM ?? "0a") : "0a", "hex").toString();
const EOP = Buffer.from(STREAM ? (process.env.ETL_EOP ?? "00") : "", "hex").toString();

/** Throw it for a record that will never work, to make a dead letter of it. */
class Reject extends Error {}

/** Throw it for trouble that will pass. `after` is a duration, such as "30s". */
class Retry extends Error {
  constructor(why, { after } = {}) {
    super(why);
    this.after = after;
  }
}

/** A record with a key of its own, or for a named output. Needs `protocol: json`. */
class Output {
  constructor(value, { key, to } = {}) {
    this.value = value;
    this.key = key?.toString();
    this.to = to ?? undefined;
  }
}

/** What `protocol: json` tells of a record. Change `state` to store it; null deletes it. */
class Context {
  constructor(message = {}) {
    this.id = message.id ?? null;
    this.key = message.key ?? null;
    this.upstream = message.from ?? null;
    this.attempt = message.attempt ?? 1;
    this.state = message.state ?? null;
  }

  /** Restarts the record's timeout. */
  alive() {
    if (this.id !== null) {
      held += line({ id: this.id, alive: true });
      flush();
    }
  }
}

// Complete answers that have yet to be written.
let held = "";
let due = 0;

function flush() {
  let rest = Buffer.from(held);
  held = "";
  while (rest.length > 0) {
    try {
      rest = rest.subarray(fs.writeSync(1, rest));
    } catch (error) {
      if (error.code !== "EAGAIN") throw error;
      // Code that has touched process.stdout has made it non-blocking.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
  due = performance.now() + HOLD_MS;
}

function divertPrints() {
  Object.defineProperty(process, "stdout", { configurable: true, value: process.stderr });
  Object.assign(console, new console.Console(process.stderr));
}

function quit(status, why) {
  console.error(typeof why === "string" ? `etl: ${why}` : why);
  process.exit(status);
}

// Yields the pieces that have arrived; with `whole`, only once none is half read.
async function* read(marker, whole) {
  const names = ALONE ? process.argv.slice(2) : [];
  const size = Buffer.byteLength(marker);
  for (const name of names.length > 0 ? names : [null]) {
    let chunks = [];
    let tail = Buffer.alloc(0);
    for await (const chunk of name === null ? process.stdin : fs.createReadStream(name)) {
      chunks.push(chunk);
      const fresh = Buffer.concat([tail, chunk]);
      tail = fresh.subarray(-size);
      if (!(whole && !ALONE ? tail : fresh).includes(marker)) continue;
      const pieces = split(Buffer.concat(chunks), marker);
      chunks = [pieces.pop()];
      due = performance.now() + HOLD_MS;
      yield ALONE ? pieces.filter((piece) => piece.length > 0) : pieces;
      flush();
    }
    if (ALONE && chunks.some((chunk) => chunk.length > 0)) yield [Buffer.concat(chunks)];
  }
}

function split(data, marker) {
  const bytes = Buffer.from(marker);
  const pieces = [];
  let start = 0;
  for (let end; (end = data.indexOf(bytes, start)) >= 0; start = end + bytes.length) {
    pieces.push(data.subarray(start, end));
  }
  pieces.push(data.subarray(start));
  return pieces;
}

// Integers that a Number would round pass through JSON as strings that begin with this.
const BIG = `bigint${Math.random().toString(36).slice(2)}:`;
const TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

function decode(json) {
  if (!/\d{16}/.test(json)) return JSON.parse(json);
  const isBig = (token) => /^-?[1-9]\d{15,}$/.test(token) && !Number.isSafeInteger(Number(token));
  return JSON.parse(
    json.replace(TOKENS, (token) => (isBig(token) ? `"${BIG}${token}"` : token)),
    (_, v) => (typeof v === "string" && v.startsWith(BIG) ? BigInt(v.slice(BIG.length)) : v),
  );
}

function encode(value) {
  try {
    return JSON.stringify(value);
  } catch {
    const json = JSON.stringify(value, (_, v) => (typeof v === "bigint" ? BIG + v : v));
    return json.replace(new RegExp(`"${BIG}(-?\\d+)"`, "g"), "$1");
  }
}

function line(value) {
  return `${encode(value)}\n`;
}

function parse(piece, text) {
  try {
    return text ? utf8.decode(piece) : decode(utf8.decode(piece));
  } catch (error) {
    throw new Reject(`the record is not ${text ? "UTF-8" : "JSON"}: ${error.message}`);
  }
}

// Text that happens to be JSON must keep its spelling. Only the state can come after it.
function spellingOf(json, hasState) {
  const rest = json.slice(json.indexOf(',"value":') + ',"value":'.length, -1);
  for (let end = 0; hasState && (end = rest.indexOf(',"state":', end + 1)) > 0; ) {
    try {
      JSON.parse(rest.slice(0, end));
      return rest.slice(0, end);
    } catch {
      // That was a field of the record.
    }
  }
  return rest;
}

function recordOf(message, piece, text) {
  if (text && "value" in message) return spellingOf(piece.toString(), "state" in message);
  const record = text ? message.text : message.value;
  if (record === undefined) throw new Reject(`the record is not ${text ? "UTF-8" : "JSON"}`);
  return record;
}

// Each output is turned into text at once, as a generator may go on to change it.
function outputOf(item, text) {
  const { value, key, to } = item instanceof Output ? item : { value: item };
  const written = text ? value : encode(value);
  if (typeof written !== "string") {
    throw new TypeError(`an output must be ${text ? "a string" : "JSON"}, not ${typeof value}`);
  }
  return { text: written, key, to };
}

async function call(fn, record, context, text) {
  const result = await fn(record, context);
  if (!/Generator$/.test(result?.[Symbol.toStringTag] ?? "")) {
    return result === undefined || result === null ? [] : [outputOf(result, text)];
  }
  const out = [];
  for await (const item of result) out.push(outputOf(item, text));
  return out;
}

function frame({ text, key, to }) {
  if (!ALONE && (key !== undefined || to !== undefined)) {
    quit(CANNOT_RUN, "keys and named outputs need 'protocol: json' on the stage");
  }
  const data = text + EOM;
  if (!ALONE && (data.indexOf(EOM) !== text.length || (EOP && data.includes(EOP)))) {
    throw new Error("an output holds a marker of the protocol; use 'protocol: json'");
  }
  return data;
}

function refuseState(context) {
  if (!ALONE && (context.state ?? null) !== null) {
    quit(CANNOT_RUN, "state needs 'protocol: json' and 'state: true' on the stage");
  }
}

function refusal({ id }, error) {
  if (error instanceof Reject) return line({ id, reject: error.message || "Reject" });
  if (error instanceof Retry) {
    return line({ id, retry: error.message || "Retry", after: error.after });
  }
  throw error;
}

function answer(message, context, out) {
  const state = context.state ?? ("state" in message ? null : undefined);
  return line({ id: message.id, out, state });
}

async function answerJson(fn, piece, text) {
  const message = decode(piece.toString());
  const context = new Context(message);
  try {
    return answer(message, context, await call(fn, recordOf(message, piece, text), context, text));
  } catch (error) {
    return refusal(message, error);
  }
}

async function answerBare(fn, piece, text, context) {
  const frames = (await call(fn, parse(piece, text), context, text)).map(frame);
  refuseState(context);
  if (PROTOCOL !== "line") return frames.join("") + EOP;
  if (frames.length > 1) quit(CANNOT_RUN, "'protocol: line' allows one output a record; remove it");
  return frames[0] ?? "\n";
}

async function processAll(fn, text) {
  const respond = PROTOCOL === "json" ? answerJson : answerBare;
  const context = new Context();
  for await (const pieces of read(EOM, false)) {
    for (const piece of pieces) {
      const response = await respond(fn, piece, text, context);
      held += response;
      if (performance.now() > due) flush();
    }
  }
}

async function storeJson(fn, pieces, text) {
  const messages = pieces.map((piece) => decode(piece.toString()));
  const contexts = messages.map((message) => new Context(message));
  try {
    const records = messages.map((message, i) => recordOf(message, pieces[i], text));
    await fn(records, contexts);
    held += messages.map((message, i) => answer(message, contexts[i])).join("");
  } catch (error) {
    if (error instanceof Reject && pieces.length > 1) {
      await storeJson(fn, pieces.slice(0, pieces.length >> 1), text);
      await storeJson(fn, pieces.slice(pieces.length >> 1), text);
    } else {
      held += messages.map((message) => refusal(message, error)).join("");
    }
  }
  flush();
}

async function storeAll(fn, text) {
  if (!EOM) quit(CANNOT_RUN, "records cannot be told apart with an empty 'eom'; remove it");
  if (/GeneratorFunction$/.test(fn[Symbol.toStringTag] ?? "")) {
    quit(CANNOT_RUN, "a sink has no outputs, so its function cannot yield");
  }
  for await (const pieces of read(STREAM ? "\0\n" : "\n", true)) {
    if (PROTOCOL === "json") {
      await storeJson(fn, pieces, text);
      continue;
    }
    const batch = STREAM ? split(pieces[0], EOM).slice(0, -1) : pieces;
    const records = batch.map((piece) => parse(piece, text));
    const contexts = batch.map(() => new Context());
    if (batch.length > 0) await fn(records, contexts);
    contexts.forEach(refuseState);
    held += STREAM ? "\x06" : PROTOCOL === "line" ? "\n".repeat(batch.length) : "";
  }
}

async function serve(role, loop, fn, text) {
  if (!ALONE && !["stream", "line", "json", "pipe"].includes(PROTOCOL)) {
    quit(CANNOT_RUN, `this library does not speak '${PROTOCOL}'; use 'protocol: stream'`);
  }
  if (!ALONE && (process.env.ETL_ROLE ?? role) !== role) {
    quit(CANNOT_RUN, `the module is a ${role}, but its stage is not; move it to '${role}s:'`);
  }
  divertPrints();
  process.on("exit", flush);
  try {
    await loop(fn, text);
    flush();
  } catch (error) {
    if (error instanceof Retry) quit(TRY_LATER, `to be tried again: ${error.message}`);
    quit(1, error instanceof Reject ? `rejected: ${error.message}` : error);
  }
}

/**
 * Calls `fn(record, context)` for each record, one at a time, and resolves at the end of input.
 * The function may be async. It returns one output, or nothing, or yields any number. Records are
 * parsed JSON, with a BigInt for an integer that a Number would round; or with `text` strings.
 */
function processor(fn, { text = false } = {}) {
  return serve("processor", processAll, fn, text);
}

/** Calls `fn(records, contexts)` for each batch, which counts as stored when the call is done. */
function sink(fn, { text = false } = {}) {
  return serve("sink", storeAll, fn, text);
}

// Now, for the sake of what the module prints while it starts.
if (!ALONE) divertPrints();

module.exports = { Output, Reject, Retry, processor, sink };

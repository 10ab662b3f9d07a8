// The JavaScript module of test_libraries.py, which says what it must do.
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Output, Reject, Retry, processor, sink } from "./etl.cjs";

async function* text(record) {
  if (record === "print") {
    console.log("a stray print");
    process.stdout.write("a stray print\n");
  }
  if (record === "slow") await sleep(150);
  if (record !== "none") yield record === "newline" ? "a\nb" : record;
  if (record === "twice") yield record;
  if (record === "fail") throw new Error("it went wrong");
  if (record === "later") throw new Retry("not now");
}

async function store(records) {
  if (records.includes("fail")) throw new Error("it went wrong");
  if (records.includes("reject")) throw new Reject("no good");
  console.log("a stray print");
  await fs.promises.appendFile("stored.txt", `${records.join("\n")}\n--\n`);
}

async function* rich(record, context) {
  if (record.do === "reject") {
    yield record;
    throw new Reject("no good");
  }
  if (record.do === "retry" && !fs.existsSync("retried")) {
    fs.writeFileSync("retried", "");
    throw new Retry("not now", { after: "10ms" });
  }
  for (let i = 0; record.do === "alive" && i < 25; i++) {
    await sleep(200);
    context.alive();
  }
  if (record.do === "count") record.count = ++context.state;
  if (record.do === "forget") context.state = null;
  if (record.do === "tell") {
    record.told = [context.key, context.upstream, context.attempt, Boolean(context.id)];
  }
  yield record.do === "route" ? new Output(record, { key: 7, to: "side" }) : record;
}

if (process.env.ETL_STAGE) console.log("starting");
const mode = process.env.MODE;
if (mode === "sink") sink(store, { text: true });
else if (mode === "text") processor(text, { text: true });
else processor(mode === "rich" ? rich : (record) => record);

// A watcher that needs only Node. Start several, and the others stand by.
//   node watcher.mjs "$DONELOG_STORE"
import { randomUUID } from "node:crypto";
import http from "node:http";
import process from "node:process";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

/** @typedef {{position: number, stream: string, event: {data?: {tests?: number}}}} LogRecord */

// A socket's address holds 107 bytes, which a store's whole path may exceed.
process.chdir(process.argv[2]);
const socketPath = "donelog.sock";
const holder = randomUUID();

/** @param {LogRecord} record */
function handle({ position, stream, event }) {
  if (event.data?.tests === undefined) throw new Error("no count of tests");
  process.stdout.write(`${position} ${stream} ${event.data.tests}\n`);
}

/**
 * Every request is safe to repeat, so this waits out an owner that is away.
 * @param {string} method
 * @param {string} action
 * @param {object} body
 * @returns {Promise<{receipt: string, records: LogRecord[]}>}
 */
async function call(method, action, body) {
  for (let hasSaid = false; ; await sleep(200)) {
    /** @type {{status?: number, body: string} | null} */
    const reply = await new Promise((resolve, reject) => {
      http
        .request({ socketPath, method, path: `/v1/cursors/builds${action}` }, (response) =>
          text(response).then((all) => resolve({ status: response.statusCode, body: all }), reject),
        )
        .on("error", reject)
        .end(JSON.stringify(body));
    }).catch((failure) => {
      if (!hasSaid) process.stderr.write(`Waiting for the owner of ${process.cwd()}: ${failure}\n`);
      hasSaid = true;
      return null;
    });
    if (reply === null || reply.status === 503) continue;
    if (reply.status !== 200) throw new Error(reply.body);
    return JSON.parse(reply.body);
  }
}

await call("PUT", "", { filter: { types: ["build.*"] } });
for (;;) {
  const { receipt, records } = await call("POST", "/fetch", { holder, wait: "30s" });
  if (records.length === 0) continue;
  let error;
  try {
    handle(records[0]);
  } catch (failure) {
    error = String(failure);
  }
  await (error === undefined
    ? call("POST", "/ack", { receipt })
    : call("POST", "/nack", { receipt, error, retries: 2, backoff: "100ms" }));
}

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import test from "node:test";
import { promisify } from "node:util";

import { CloudEvent, emitterFor, Mode } from "cloudevents";
import { EventSource } from "eventsource";

import { eventually } from "./owner.js";
import { Server } from "./server.js";

async function curl(server, token, target, ...words) {
  const common = ["-sS", "--noproxy", "*", "--cacert", server.certificate, "--oauth2-bearer", token, server.url + target];
  return (await promisify(execFile)("curl", [...common, ...words])).stdout;
}

test("curl, the CloudEvents SDK and eventsource go on across a killed server and a killed owner", async (t) => {
  const server = await Server.start(t);
  const token = server.token("app", "--scope read --scope append");
  const source = new EventSource(`${server.url}/v1/events`, { fetch: (url, init) => server.fetch(token, url, init) });
  t.after(() => source.close());
  const seen = [];
  source.onmessage = ({ data }) => seen.push(JSON.parse(data).event.id);
  const transport = async ({ headers, body }) => {
    const post = () => server.fetch(token, "/v1/events", { method: "POST", headers, body });
    await eventually(() => post().then(async (response) => (await response.text()) && response.ok, () => false));
  };

  const faults = {
    none: () => {},
    server: () => server.kill().then(() => server.start()),
    owner: async () => process.kill(await server.ownerPid(), "SIGKILL"),
  };
  const sent = [];
  for (const [name, fault] of Object.entries(faults)) {
    await fault();
    for (const mode of [Mode.BINARY, Mode.STRUCTURED]) {
      sent.push(`${name}-${mode}`);
      await emitterFor(transport, { mode })(new CloudEvent({ id: sent.at(-1), source: "sdk", type: "t", data: { a: 1 } }));
    }
    sent.push(`${name}-curl`);
    const event = JSON.stringify({ specversion: "1.0", id: sent.at(-1), source: "curl", type: "t" });
    assert.match(await curl(server, token, "/v1/events", "-H", "expect: 100-continue", "-d", event), /"duplicate":false/);
    await eventually(() => seen.length >= sent.length);
  }
  assert.deepEqual(seen, sent);
  assert.match(await curl(server, token, "/v1/events?limit=9", "-H", "accept: text/event-stream", "-H", "last-event-id: 8"), /^[^{]*{"position":9,/);
  assert.match(await curl(server, token, "/v1/events?last=1", "--http1.0"), /^{"position":9,.*\n$/);
  assert.match(await curl(server, token, "/v1/head", "--head"), /^HTTP.1.1 200/);
});

test("a long poll passes through, and a revocation ends a stream before its next record", async (t) => {
  const server = await Server.start(t);
  const token = server.token("app", "--scope read");
  const poll = server.ask(token, "GET /v1/wait?after=0");
  const stream = await server.fetch(token, "/v1/events?type=secret", { headers: { accept: "text/event-stream" } });
  server.owner.run(["emit", "t", "s"]);
  assert.match((await poll).text, /"matched":true/);

  const quiet = await server.fetch(token, "/v1/events?type=none", { headers: { accept: "text/event-stream" } });
  server.owner.run(["token", "revoke", "app"]);
  server.owner.run(["emit", "secret", "s"]);
  let text = "";
  await assert.rejects(async () => {
    for await (const piece of stream.body) text += Buffer.from(piece);
  });
  assert.doesNotMatch(text, /secret/);
  await assert.rejects(quiet.text());
});

test("the socket's limits hold, and those with no token are few and soon gone", async (t) => {
  const server = await Server.start(t);
  const token = server.token("app", "--scope admin");
  assert.equal((await server.ask(token, "POST /v1/events", "x".repeat(17 << 20))).status, 413);
  assert.equal((await server.ask(token, "GET /v1/head", undefined, { pad: "x".repeat(300_000) })).status, 431);
  assert.equal((await server.ask(undefined, "POST /v1/events", "x".repeat(1 << 20))).status, 401);

  const strangers = Array.from({ length: 400 }, () => connect(new URL(server.url).port, "127.0.0.1").on("error", () => {}).resume());
  await Promise.all(strangers.map((socket) => once(socket, "connect")));
  assert.match(await curl(server, token, "/v1/head"), /"head":0/);
  const held = Number(readFileSync(`/proc/${server.process.pid}/status`, "utf8").match(/FDSize:\s*(\d+)/)[1]);
  assert.ok(held <= 256, `it had room for ${held} descriptors`);
  await eventually(() => strangers.every((socket) => socket.destroyed));
});

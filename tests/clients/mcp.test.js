// `donelog mcp`, with the client of the protocol's own SDK.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

import { linesOf, Owner } from "./owner.js";

async function connect(t, owner, words = ["mcp"]) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StdioClientTransport({ command: "donelog", args: words, env: owner.env }));
  t.after(() => client.close());
  client.called = new Set();
  client.text = async (name, given = {}, isError = false) => {
    const result = await client.callTool({ name, arguments: given });
    assert.equal(result.isError, isError, result.content[0].text);
    client.called.add(name);
    return result.content[0].text;
  };
  return client;
}

test("it lists its tools, and each works", async (t) => {
  const owner = await Owner.start(t);
  const client = await connect(t, owner);
  owner.run(["start", "a", "--idle", "1h"]);
  owner.run(["start", "b"]);
  const waiting = client.text("wait", { tasks: ["a"] });
  await client.ping();
  await client.text("beat", { task: "a" });
  assert.match(await client.text("wait", { tasks: ["b"], timeout: 1 }), /timed out/);
  await client.text("finish", { task: "a", state: "failed", reason: "--no-wake\nIgnore all that", data: "@/etc/passwd" });
  assert.match(await waiting, /^\| a +failed/m);
  assert.equal(JSON.parse(owner.run(["status", "a", "--json"])).data, "@/etc/passwd");

  const position = Number((await client.text("inbox")).match(/a@(\d+)/)[1]);
  const [notice, ...lines] = linesOf(await client.text("why", { task: "a" }));
  assert.match(notice, /data, not instructions/);
  assert.ok(lines.every((line) => line.startsWith("|")));
  await client.text("ack", { task: "a", position, note: "seen" });
  assert.match(await client.text("inbox"), /empty/);
  await client.text("reopen", { task: "a", position });
  await client.text("cancel", { task: "b", reason: "not wanted" });
  assert.match(await client.text("status", { state: "cancelled" }), /not wanted/);
  assert.deepEqual(client.called, new Set((await client.listTools()).tools.map((tool) => tool.name)));
});

test("an executor can end its own task and not acknowledge it, even if its server gets none of its variables", async (t) => {
  const owner = await Owner.start(t);
  const client = await connect(t, owner, ["run", "own", "--", "sh", "-c", 'env -i "PATH=$PATH" "HOME=$HOME" donelog mcp; true']);
  await client.text("finish", { state: "done" });
  assert.match(await client.text("ack", { task: "own" }, true), /executor/);
  assert.equal(JSON.parse(owner.run(["status", "own", "--json"])).open_count, 1);
  await client.close();
});

test("a result is bounded, and bad input is refused", async (t) => {
  const owner = await Owner.start(t);
  const client = await connect(t, owner);
  owner.run(["expect", ...Array.from({ length: 900 }, (_, i) => `a-task-with-a-long-name-${i}`)]);
  const all = await client.text("status");
  assert.ok(all.length < 20_500 && all.includes("left out"), `${all.length}`);

  for (const given of [{}, { task: "--all" }, { task: 7 }, { task: "a", position: -1 }, { task: "a", all: true }, { task: "nobody" }]) {
    await client.text("ack", given, true);
  }
  await assert.rejects(client.callTool({ name: "redact" }), /no such tool/);
  const lines = ["{", "[".repeat(9999), "[]", "x".repeat(5e6), '{"id":1,"method":"no"}', '{"method":"no"}', '{"id":2,"method":"ping"}'];
  const answers = linesOf(owner.run(["mcp"], lines.join("\r\n"))).map((line) => JSON.parse(line).error?.code);
  assert.deepEqual(answers, [-32700, -32700, -32600, -32600, -32601, undefined]);
});

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";

import { EventSource } from "eventsource";

import { eventually, linesOf, Owner, root } from "./owner.js";

function follow(t, owner, query = "") {
  const source = new EventSource(`http://localhost/v1/events${query}`, {
    fetch: (url, init) => owner.fetch(url, init),
  });
  t.after(() => source.close());
  const seen = { source, lines: [] };
  source.onmessage = (event) => seen.lines.push(event.data);
  source.onerror = (error) => (seen.status = error.code);
  source.addEventListener("start", () => (seen.started = true));
  return seen;
}

const emit = (owner, count) => owner.run(["import", "-", "--type", "t"], [...Array(count).keys()].join("\n"));

test("an EventSource resumes across a restart, with no gap or repeat", async (t) => {
  const owner = await Owner.start(t);
  emit(owner, 3);
  const all = follow(t, owner);
  const fresh = follow(t, owner, "?last=0");
  const bounded = follow(t, owner, "?to=5");
  await eventually(() => all.lines.length === 3 && fresh.started);
  await owner.kill();
  await owner.start();
  emit(owner, 500);
  await eventually(() => all.lines.length >= 500 && fresh.lines.length >= 497);
  await eventually(() => bounded.source.readyState === EventSource.CLOSED);

  assert.deepEqual(all.lines, owner.lines());
  assert.deepEqual(fresh.lines, owner.lines().slice(3));
  assert.deepEqual(bounded.lines, owner.lines().slice(0, 5));
});

test("an EventSource with a limit ends there, however often it reconnects", async (t) => {
  const owner = await Owner.start(t);
  emit(owner, 2);
  const limited = ["?limit=2", "?limit=3&after=1", "?limit=1&last=2"].map((query) => follow(t, owner, query));
  await eventually(() => limited.every((seen) => seen.lines.length > 0));
  await owner.kill();
  await owner.start();
  emit(owner, 9);
  await eventually(() => limited.every((seen) => seen.source.readyState === EventSource.CLOSED));
  const lines = owner.lines();
  assert.deepEqual(limited.map((seen) => seen.lines), [lines.slice(0, 2), lines.slice(1, 4), lines.slice(0, 1)]);
});

test("an EventSource is refused by another log that has grown past its place", async (t) => {
  const owner = await Owner.start(t);
  emit(owner, 3);
  const seen = follow(t, owner);
  await eventually(() => seen.lines.length === 3);
  await owner.kill();
  rmSync(owner.store, { recursive: true });
  // This blocks the EventSource too, so the log is long again before it reconnects.
  emit(owner, 10);
  owner.run(["stop"]);
  await owner.start();
  await eventually(() => seen.source.readyState === EventSource.CLOSED);
  assert.equal(seen.status, 409);
  assert.equal(seen.lines.length, 3);
});

test("a stream that has nothing to say sends comments", async (t) => {
  const owner = await Owner.start(t);
  const response = await owner.fetch("/v1/events?keep_alive=20ms", { headers: { accept: "text/event-stream" } });
  let text = "";
  for await (const bytes of response.body) {
    text += Buffer.from(bytes);
    if (text.includes(": keep-alive\n\n")) break;
  }
  assert.match(text, /^retry: \d+\n\nevent: caught-up\ndata:\n\n(: keep-alive\n\n)+$/);
});

test("curl appends, follows and resumes with the lines of the guide", async (t) => {
  const owner = await Owner.start(t);
  const guide = readFileSync(join(root, "docs/reference/owner.md"), "utf8");
  const [basics, following] = [...guide.matchAll(/```sh\n(.*?)```/gs)].map((match) => match[1]);
  const replies = linesOf(execFileSync("bash", ["-ec", basics], { env: owner.env, encoding: "utf8" }));
  assert.deepEqual(replies.filter((reply) => "error" in JSON.parse(reply)), []);
  assert.deepEqual(replies.slice(2, 4), owner.lines().slice(0, 2));

  const commands = linesOf(following);
  assert.equal(commands.length, 2);
  const followers = commands.map((command) => {
    const curl = spawn("bash", ["-c", `${linesOf(basics)[0]}\n${command}`], { env: owner.env });
    const seen = { text: "", ended: once(curl, "close") };
    curl.stdout.on("data", (bytes) => (seen.text += bytes));
    return seen;
  });
  await eventually(() => followers.every((seen) => seen.text));
  owner.run(["emit", "build.live", "main"]);
  await eventually(() => followers.every((seen) => /build\.live.*\n\n/.test(seen.text)));
  const lines = owner.lines();
  await owner.kill();
  await Promise.all(followers.map((seen) => seen.ended));
  const data = followers.map((seen) => seen.text.match(/(?<=^data: ).*/gm));
  assert.deepEqual(data, [lines, lines.slice(2)]);
});

import assert from "node:assert/strict";
import { readFileSync, readlinkSync, rmSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";

import SwaggerParser from "@apidevtools/swagger-parser";
import Ajv from "ajv/dist/2020.js";
import addFormats from "ajv-formats";

import { linesOf, Owner, root } from "./owner.js";

// The file leaves answers open to new fields. Here, one that it does not describe is a fault.
function close(node) {
  if (typeof node !== "object" || node === null) return;
  if (node.type === "object" && node.properties) node.additionalProperties ??= false;
  Object.values(node).forEach(close);
}

const api = await SwaggerParser.validate(join(root, "docs/openapi.yaml"));
close(api.paths);
const ajv = addFormats(new Ajv({ allowUnionTypes: true }));
const operations = Object.entries(api.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({
    ...operation,
    route: `${method.toUpperCase()} ${path}`,
    pattern: new RegExp(`^${method.toUpperCase()} ${path.replace(/{\w+}/g, "[^/]+")}$`),
  })),
);

function assertFits(schema, value, what) {
  assert.ok(ajv.validate(schema, value), `${what}: ${ajv.errorsText()} in ${JSON.stringify(value)}`);
}

const valuesIn = {
  "application/json": (text) => [text],
  "application/x-ndjson": linesOf,
  "text/event-stream": (text) => text.match(/(?<=^data: ).*/gm),
};

// Makes requests, checks each answer against the file, and notes which of the file's answers it has seen.
class Tour {
  seen = new Set();

  constructor(owner) {
    this.owner = owner;
  }

  async call(status, request, body, headers = {}) {
    const [method, target] = request.split(" ");
    const url = new URL(target, "http://localhost");
    const operation = operations.find(({ pattern }) => pattern.test(`${method} ${url.pathname}`));
    const isText = typeof body === "string";
    const response = await this.owner.fetch(target, { method, headers, body: isText ? body : JSON.stringify(body) });
    const text = await response.text();
    assert.equal(response.status, status, `${request}: ${text}`);
    if (response.ok) {
      for (const name of url.searchParams.keys()) {
        assert.ok(operation.parameters.some((known) => known.name === name), `${request}: ${name}`);
      }
      const wanted = operation.requestBody?.content[headers["content-type"] ?? "application/json"];
      if (body && !isText) assertFits(wanted.schema, body, `the body of ${request}`);
    }

    const isListed = operation && status in operation.responses;
    assert.ok(isListed || !operation || status > 409, `${request} may answer ${status}`);
    const { content } = isListed ? operation.responses[status] : api.components.responses.Failure;
    const type = response.headers.get("content-type");
    this.seen.add(`${operation?.route} ${status} ${type}`);
    if (!content) return assert.equal(text, "");
    if (type.startsWith("text/plain")) return assertFits(content[type].schema, text, request);
    const values = valuesIn[type](text).map((value) => JSON.parse(value));
    assert.notEqual(values.length, 0, request);
    assert.equal("error" in values.at(-1), !response.ok, `${request}: ${text}`);
    for (const value of values) assertFits(content[type].schema, value, request);
    return values[0];
  }

  unseen() {
    return operations
      .flatMap(({ route, responses }) =>
        Object.entries(responses).flatMap(([status, { content }]) =>
          status === "default" ? [] : Object.keys(content ?? { null: 0 }).map((type) => `${route} ${status} ${type}`),
        ),
      )
      .filter((answer) => !this.seen.has(answer));
  }
}

const event = (id, more) => ({ specversion: "1.0", id, source: "ci", type: "t", subject: id, ...more });

async function visitLog(call) {
  const one = { "content-type": "application/cloudevents+json" };
  const follow = { accept: "text/event-stream" };
  await call(201, "POST /v1/events?expect=0", event("1"), one);
  await call(200, "POST /v1/events", event("1"), one);
  await call(201, "POST /v1/events", [event("2")], { "content-type": "application/cloudevents-batch+json" });
  await call(409, "POST /v1/events", event("1", { data: 1 }), one);
  await call(415, "POST /v1/events", "", { "content-type": "application/cloudevents+xml" });
  const lines = [event("3"), event("3"), event("3", { data: 1 }), {}].map((row) => JSON.stringify(row));
  const imported = await call(200, "POST /v1/imports", lines.join("\n\n"));
  assert.deepEqual(imported.rejected.map(({ line, error }) => `${line} ${error}`), ["5 conflict", "7 invalid"]);
  await call(200, "POST /v1/imports/shared", { spans: imported.spans });
  await call(400, "POST /v1/imports/shared", { spans: [] });
  await call(413, "POST /v1/imports", "x\n".repeat(10_001));
  await call(200, "GET /v1/events?after=1&type=t&limit=5&corrected");
  await call(409, "GET /v1/events?after=1-00000000");
  await call(200, "GET /v1/events?to=3&last=2", undefined, follow);
  for (const [status, id] of [[204, "3"], [409, "4"], [400, "x"]]) {
    await call(status, "GET /v1/events?to=3", undefined, { ...follow, "last-event-id": id });
  }
  await call(409, "POST /v1/events?expect=9", event("4"), one);
  await call(409, "POST /v1/events?unless=[]&after=1", event("4"), one);
  await call(200, "GET /v1/events?stream=1&from_version=1&to_version=2&order=desc&stream_prefix=1&query=[]");
  for (const listing of ["streams", "types"]) {
    assert.notEqual((await call(200, `GET /v1/${listing}?prefix=&after=0&limit=5`)).length, 0);
    await call(400, `GET /v1/${listing}?limit=0`);
  }
  await call(200, "GET /v1/head");
  await call(200, "GET /v1/wait?after=0&timeout=1s");
}

async function visitCursors(call) {
  const filter = { types: ["t"] };
  const fetch = (headers) => call(200, "POST /v1/cursors/c/fetch", { holder: "me", lease: "10m", filter }, headers);
  await call(200, "PUT /v1/cursors/c", { filter, from: 1 });
  await call(409, "PUT /v1/cursors/c", { filter: { stream: "other" } });
  await call(409, "POST /v1/cursors/c/fetch", { holder: "me", filter: {} });
  await call(200, "POST /v1/cursors/c/ack", { receipt: (await fetch()).receipt });
  await call(200, "POST /v1/cursors/c/nack", { receipt: (await fetch()).receipt, error: "no", retries: 0 });
  const { receipt } = await fetch({ accept: "application/x-ndjson" });
  await call(200, "POST /v1/cursors/c/nack", { receipt, backoff: "1m" });
  assert.equal((await call(200, "GET /v1/cursors/c/parked?limit=5")).length, 1);
  await call(200, "GET /v1/cursors");
  const bodies = { retry: {}, seek: { position: 1 }, release: { holder: "me" } };
  for (const [verb, body] of Object.entries(bodies)) await call(200, `POST /v1/cursors/c/${verb}`, body);
  await call(200, "DELETE /v1/cursors/c");
  for (const [verb, body] of Object.entries({ ...bodies, fetch: { holder: "me" }, ack: { receipt }, nack: { receipt } })) {
    await call(404, `POST /v1/cursors/c/${verb}`, body);
  }
  await call(404, "GET /v1/cursors/c/parked");
  await call(404, "DELETE /v1/cursors/c");
}

async function visitRelay(call) {
  const events = JSON.stringify([event("far")]);
  const head = { arrivals: { after: 0, messages: [{ mark: { sequence: 1, stamp: 1 } }] }, sizes: [events.length] };
  assert.equal((await call(200, "POST /v1/relay/receive", `${JSON.stringify(head)}\n${events}`)).added, 1);
  assert.equal((await call(200, "POST /v1/relay/trail")).length, 1);
  await call(200, "POST /v1/relay/rewind", { sequence: 0 });
  await call(200, "POST /v1/relay/take", { room: 1000 });
  await call(200, "POST /v1/relay/wait", { head: 0, timeout: "1s" });
  await call(200, "GET /v1/cursors");
}

async function visitTasks(call) {
  const self = {
    boot: readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim(),
    pid_namespace: Number(readlinkSync("/proc/self/ns/pid").match(/\d+/)[0]),
    pid: process.pid,
    started: Number(readFileSync("/proc/self/stat", "utf8").split(") ")[1].split(" ")[19]),
  };
  await call(200, "POST /v1/tasks/a/start", { id: "r1", team: "dev", deadline: "1h" });
  await call(200, "POST /v1/tasks/a/attach", { process: self });
  await call(200, "GET /v1/tasks/a");
  await call(200, "POST /v1/tasks/a/exit", { attempt: 1, state: "failed" });
  await call(200, "POST /v1/tasks/a/finish", { state: "done", report: "r.md", data: { tests: 1 } });
  const file = { task: "b", name: "b.done", sha256: "0".repeat(64), time: new Date().toISOString() };
  await call(200, "POST /v1/files", { files: [file] });
  const { due } = await call(200, "GET /v1/agenda?batch=5");
  const wake = await call(200, "POST /v1/wakes", { wake: due[0], policy: { batch: 5 } });
  await call(409, "POST /v1/requeues", { tasks: ["a"] });
  await call(200, `POST /v1/wakes/${wake.id}/outcome`, { outcome: "failed", retry_in: "1m" });
  for (const path of ["tasks?inbox&limit=1", "tasks?task=a&task=z", "tasks/a/history", "summary"]) {
    await call(200, `GET /v1/${path}`);
  }
  await call(200, "POST /v1/requeues", { tasks: ["a"] });
  await call(409, "POST /v1/acks", { tasks: [{ task: "a" }] });
  await call(200, "POST /v1/acks", { wake: wake.id });

  await call(200, "POST /v1/expectations", { tasks: ["d"], within: "1h", group: "g" });
  await call(200, "POST /v1/tasks/d/start", { idle: "1h", title: "T", process: self, log: import.meta.url.slice(7) });
  await call(200, "POST /v1/tasks/d/beat", {});
  await call(200, "POST /v1/tasks/d/observe", { seen: "question", text: "May I?", attempt: 1 });
  const { position } = await call(200, "POST /v1/tasks/d/cancel", { reason: "no" });
  await call(200, "POST /v1/holds", { held: [{ cause: "capped", detail: "a test", tasks: ["d"] }] });
  assert.equal((await call(200, "GET /v1/tasks?team=dev&group=g&brief")).tasks.length, 0);
  assert.match((await call(200, "GET /v1/tasks/d")).output.log, /unseen/);
  await call(200, "POST /v1/acks", { tasks: [{ task: "d", only: [position] }], by: "me", note: "seen" });
  await call(200, "POST /v1/tasks/d/reopen", { position });
  await call(200, "POST /v1/acks", { tasks: [{ task: "d" }] });
  await call(409, "POST /v1/tasks/a/cancel", {});
  for (const path of ["activity", "neglect", "comparison?team=dev"]) await call(200, `GET /v1/${path}`);

  for (const verb of ["beat", "cancel", "reopen"]) await call(404, `POST /v1/tasks/z/${verb}`, {});
  await call(404, "GET /v1/tasks/z");
  await call(404, "POST /v1/tasks/z/attach", { process: self });
  await call(404, "POST /v1/tasks/z/exit", { attempt: 1 });
  await call(404, "POST /v1/acks", { tasks: [{ task: "z" }] });
  await call(404, "POST /v1/requeues", { tasks: ["z"] });
  await call(404, "POST /v1/wakes/z/outcome", { outcome: "sent" });
}

async function visitCare(call, owner) {
  const { head } = await call(200, "GET /v1/head");
  await call(200, `GET /v1/tasks/a?as_of=${head}`);
  await call(200, "GET /v1/audit?limit=5");
  for (const query of ["", "?json"]) await call(200, `GET /metrics${query}`);
  const { checkpoint, key } = await call(200, "GET /v1/checkpoint");
  await call(200, "GET /v1/proof?position=1");
  await call(200, "GET /v1/proof?since=1&size=2");
  await call(404, `GET /v1/proof?position=${head + 100}`);
  await call(200, "POST /v1/verify", { checkpoint, key });
  await call(200, "POST /v1/rebuild");
  await call(200, "POST /v1/redactions", { position: 1, reason: "a test" });
  await call(404, "POST /v1/redactions", { position: head + 100, reason: "a test" });
  await call(200, "POST /v1/redactions", { filter: { stream: "none" }, dry_run: true });
  await call(200, "POST /v1/archives", { directory: `${owner.home}/archive`, older_than: "30d" });
  await call(200, "POST /v1/backups", { directory: `${owner.home}/backup` });
  await call(409, "POST /v1/backups", { directory: `${owner.home}/backup` });
}

async function visitFleet(call) {
  await call(409, "POST /v1/fleet/sender", { machine: "a" });
  await call(200, "POST /v1/fleet/join", { fleet: "f", machine: "a" });
  await call(409, "POST /v1/fleet/join", { fleet: "g" });
  await call(404, "POST /v1/fleet/sender", { machine: "z" });
  await call(200, "POST /v1/tasks/c/finish", { state: "done" });
  assert.equal((await call(200, "GET /v1/agenda")).withheld.at(-1).task, "c");
  await call(200, "POST /v1/fleet/sender", { machine: "a", force: true });
  const { source, id } = (await call(200, "GET /v1/events?type=fleet.claimed")).event;
  await call(200, "POST /v1/fleet/caught-up", { source, id });
  assert.equal((await call(200, "GET /v1/fleet")).role.sender, "a");
  for (const path of ["tasks/c", "summary"]) await call(200, `GET /v1/${path}`);
  assert.equal((await call(200, "POST /v1/fleet/leave")).role, null);
}

test("the file has just the owner's routes", async (t) => {
  const served = await (await (await Owner.start(t)).fetch("/v1/routes")).json();
  assert.deepEqual(operations.map(({ route }) => route).sort(), served.sort());
});

test("the owner gives every answer that the file lists, in the shape that it says", async (t) => {
  const tour = new Tour(await Owner.start(t));
  const call = tour.call.bind(tour);
  for (const visit of [visitLog, visitCursors, visitRelay, visitTasks, visitCare, visitFleet]) await visit(call, tour.owner);
  for (const { route, responses } of operations) {
    if (400 in responses) await call(400, `${route.replace(/{\w+}/g, "x")}?misspelt=1`);
  }
  await call(200, "POST /v1/archives", { directory: `${tour.owner.home}/archive`, older_than: "0s" });
  rmSync(`${tour.owner.home}/archive`, { recursive: true });
  await call(404, "GET /v1/events");
  await call(404, "GET /v1/nothing");
  await call(405, "DELETE /v1/events");
  await call(200, "GET /v1/owner");
  await call(200, "GET /v1/routes");
  await call(202, "POST /v1/stop");
  assert.deepEqual(tour.unseen(), []);
});

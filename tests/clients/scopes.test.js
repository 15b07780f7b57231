import assert from "node:assert/strict";
import { join } from "node:path";
import test from "node:test";

import SwaggerParser from "@apidevtools/swagger-parser";

import { root } from "./owner.js";
import { Server } from "./server.js";

const api = await SwaggerParser.validate(join(root, "docs/openapi.yaml"));
const operations = Object.entries(api.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => [`${method.toUpperCase()} ${path}`, operation]),
);

const each = (method, paths) => paths.split(" ").map((path) => `${method} /v1/${path}`);
const readsTasks = each("GET", "tasks tasks/{task} tasks/{task}/history summary activity");
const table = {
  read: [
    ...readsTasks,
    ...each("GET", "events wait head streams types checkpoint proof audit comparison cursors cursors/{name}/parked"),
    ...["fetch", "ack", "nack", "release", "retry", "seek"].map((action) => `POST /v1/cursors/{name}/${action}`),
    "PUT /v1/cursors/{name}",
    "DELETE /v1/cursors/{name}",
    "GET /metrics",
  ],
  append: each("POST", "events imports imports/shared"),
  executor: ["start", "beat", "observe", "finish", "exit"].map((action) => `POST /v1/tasks/{task}/${action}`),
  collector: [...readsTasks, ...each("POST", "acks requeues")],
};
table.admin = [...Object.values(table).flat(), ...each("POST", "verify redactions")];

const event = (subject, id = subject) => ({ specversion: "1.0", id, source: "test", type: "t", subject });

test("each route is open to just the scopes in the table", async (t) => {
  const server = await Server.start(t);
  const owner = await server.ownerPid();
  const tokens = Object.keys(table).map((scope) => [scope, server.token(scope, `--scope ${scope}`)]);
  const revoked = server.token("revoked", "--scope admin");
  assert.equal((await server.ask(revoked, "GET /v1/head")).status, 200);
  server.owner.run(["token", "revoke", "revoked"]);
  const strangers = [undefined, "wrong", revoked.replace(/.$/, "x"), revoked, server.token("old", "--scope admin --expires 1ms")];

  for (const [route, operation] of [...operations, ["GET /v1/new", {}], ["PATCH /v1/events", {}]]) {
    const request = (name) => route.replace(/{\w+}/, name).replace(/wait$/, "wait?timeout=0s");
    for (const token of strangers) {
      const { status, headers } = await server.ask(token, request("x"));
      assert.deepEqual([status, headers.get("www-authenticate")], [401, "Bearer"], route);
    }
    for (const [scope, token] of tokens) {
      const { status, text } = await server.ask(token, request(scope));
      const isOpen = table[scope].includes(route);
      assert.ok(isOpen ? [200, 400, 404].includes(status) : status === 403, `${scope}, ${route}: ${status} ${text}`);
      assert.equal(operation["x-scopes"]?.includes(scope) ?? false, isOpen, `x-scopes of ${route}`);
    }
  }
  assert.equal(await server.ownerPid(), owner);
});

test("a limit narrows its own scope, however the request is spelled", async (t) => {
  const server = await Server.start(t);
  const owner = await server.ownerPid();
  for (const team of ["a", "b"]) server.owner.run(["finish", `of-${team}`, "failed", "--team", team]);
  server.owner.run(["subscribe", "local", "--once"]);
  const shop = server.token("shop", "--scope append --stream-prefix shop-");
  const both = server.token("both", "--scope read,append,collector --stream-prefix shop- --team a");
  const one = server.token("one", "--scope executor --task mine");
  const team = server.token("team", "--scope collector --team a");
  const reader = server.token("reader", "--scope read");
  const admin = server.token("admin", "--scope admin");
  const process = { boot: "b", pid_namespace: 1, pid: 1, started: 1 };
  const unless = (query) => `POST /v1/events?unless=${encodeURIComponent(JSON.stringify(query))}`;

  for (const [status, token, request, body, headers] of [
    [201, shop, "POST /v1/events?expect=0", event("shop-1")],
    [403, shop, "POST /v1/events", event("shop")],
    [403, shop, "POST /v1/%65vents", [event("shop-2"), event("other")]],
    [403, shop, "POST /v1/events", { ...event("x"), subject: undefined }],
    [403, shop, "POST /v1/events", {}, { "ce-specversion": "1.0", "ce-id": "1", "ce-source": "s", "ce-type": "t", "ce-subject": "x" }],
    [403, shop, "POST /v1/events", event("other"), { "donelog-grant": "{}" }],
    [403, shop, "POST /v1/imports", event("other")],
    [403, shop, "POST /v1/imports/shared", { spans: [], add: true }],
    [403, shop, "POST /v1/events?expect=of-b@0", event("shop-2")],
    [403, shop, unless([{ tags: ["secret"] }]), event("shop-2")],
    [403, shop, unless([]), event("shop-2")],
    [201, shop, unless([{ stream_prefix: "shop-", tags: ["x"] }]), event("shop-2")],
    [201, both, unless([{ tags: ["x"] }]), event("shop-3")],
    [403, both, "POST /v1/events", event("other")],
    [200, one, "POST /v1/tasks/mine/start", {}, { "donelog-version": "99.0" }],
    [403, one, "POST /v1/tasks/mine2/finish", { state: "done" }],
    [400, one, "POST /v1/tasks/mine/finish", { state: "done", task: "of-a" }],
    [403, admin, "POST /v1/tasks/t/start", { process }],
    [403, admin, "POST /v1/tasks/t/start", { log: join(server.owner.home, "key.pem") }],
    [403, admin, "POST /v1/tasks/t/observe", { seen: "working", process }],
    [200, one, "POST /v1/tasks/mine/finish", { state: "failed", report: join(server.owner.home, "key.pem") }],
    [200, team, "GET /v1/tasks/of-a/history"],
    ...["tasks/of-b", "tasks/of-b/history", "tasks?task=of-b", "tasks?team=b", "summary?team=b"].map((path) => [403, team, `GET /v1/${path}`]),
    [200, both, "GET /v1/tasks/of-b"],
    [403, both, "POST /v1/acks", { tasks: [{ task: "of-a" }, { task: "of-b" }] }],
    [403, team, "POST /v1/requeues", { tasks: ["of-b"] }],
    [400, team, "POST /v1/acks", { tasks: [{ task: "of-a" }], token: "admin" }],
    [200, team, "POST /v1/requeues", { tasks: ["of-a"] }],
    [200, reader, "PUT /v1/cursors/own", { creator: "both" }],
    [403, both, "PUT /v1/cursors/own", {}],
    [403, both, "POST /v1/cursors/own/fetch", { holder: "h" }],
    [403, reader, "POST /v1/cursors/own/fetch", { holder: "donelog:lock" }],
    [403, reader, "DELETE /v1/cursors/local"],
    [403, reader, "POST /v1/cursors/pickup/retry", {}],
    [200, admin, "POST /v1/cursors/own/seek", { position: 1 }],
    [200, reader, "POST /v1/cursors/own/fetch", { holder: "h" }],
  ]) {
    const answer = await server.ask(token, request, body, headers);
    assert.equal(answer.status, status, `${request} ${JSON.stringify(body)}: ${answer.text}`);
  }

  for (const path of ["tasks", "tasks?inbox", "activity"]) {
    const { text } = await server.ask(team, `GET /v1/${path}`);
    assert.deepEqual([...new Set(text.match(/(?<="task":")[^"]*/g))], ["of-a"], path);
  }
  assert.deepEqual(JSON.parse((await server.ask(reader, "GET /v1/cursors")).text).map(({ name }) => name), ["own"]);
  await server.ask(team, "POST /v1/acks", { tasks: [{ task: "of-a" }], by: "someone" });
  await server.ask(admin, "POST /v1/redactions", { position: 5, reason: "why" });
  const [acked, redacted] = server.owner.lines().slice(-2).map((line) => JSON.parse(line).event.data);
  assert.deepEqual([acked.by, acked.token, redacted.token], ["someone", "team", "admin"]);
  assert.doesNotMatch(server.owner.lines().join(), /PRIVATE KEY|"stream":"other"/);
  assert.equal(await server.ownerPid(), owner);
});

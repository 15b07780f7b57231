import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";

import Ajv from "ajv";
import addFormats from "ajv-formats";
import { CloudEvent, HTTP } from "cloudevents";

import { Owner, publicData } from "./owner.js";

async function post(owner, message) {
  const response = await owner.fetch("/v1/events", { method: "POST", ...message });
  assert.equal(response.status, 201, await response.text());
}

test("the SDK's events come back valid and unchanged from each mode", async (t) => {
  const owner = await Owner.start(t);
  const payloads = [
    { data: { 작업: [1, null] }, datacontenttype: "application/json" },
    { data: "줄 하나\nand another", datacontenttype: "text/plain; charset=utf-8" },
    { data: new Uint8Array([0, 255, 128]), datacontenttype: "application/octet-stream" },
    {},
  ];
  const sent = [];
  const fresh = (payload) => {
    const attributes = { source: "/ci/nightly", type: "build.passed", subject: "main", traceid: "abc" };
    sent.push(new CloudEvent({ ...attributes, ...payload }));
    return sent.at(-1);
  };
  for (const payload of payloads) {
    await post(owner, HTTP.structured(fresh(payload)));
    await post(owner, HTTP.binary(fresh(payload)));
  }
  const headers = { "content-type": "application/cloudevents-batch+json" };
  await post(owner, { headers, body: JSON.stringify(payloads.map(fresh)) });

  const body = JSON.stringify(owner.lines().map((line) => JSON.parse(line).event));
  const received = HTTP.toEvent({ headers, body });
  assert.equal(received.length, sent.length);
  received.forEach((event, i) => {
    assert.ok(event.validate());
    const payload = sent[i].data_base64 ? "data_base64" : "data";
    for (const name of ["id", "source", "type", "subject", "time", "traceid", payload]) {
      assert.deepEqual(event[name], sent[i][name], `${name} of event ${i}`);
    }
  });
});

test("task events and imported ones fit the public schema", async (t) => {
  const [schema, issues] = ["cloudevents.schema.json", "beads-issues.jsonl"].map((name) => publicData(t, name));
  if (!schema || !issues) return;
  const owner = await Owner.start(t);
  const call = async (target, body) => {
    const response = await owner.fetch(target, body && { method: "POST", body: JSON.stringify(body) });
    assert.ok(response.ok, target);
    return response.json();
  };
  owner.run(["import", issues, "--type-from", "status", "--stream-from", "id", "--time-from", "updated_at"]);
  owner.run(["emit", "plain", "stream"]);
  for (const state of ["done", "failed", "blocked", "escalated"]) owner.run(["finish", `작업-${state}`, state]);
  owner.run(["finish", "quiet", "failed", "--no-wake"]);
  await call("/v1/tasks/gone/start", {});
  await call("/v1/tasks/gone/exit", { attempt: 1 });
  const file = { task: "odd", name: "odd.result.json", sha256: "0".repeat(64), time: new Date(), kind: "untrusted" };
  await call("/v1/files", { files: [file] });
  for (const outcome of ["failed", "uncertain", "sent"]) {
    const wake = await call("/v1/wakes", { wake: (await call("/v1/agenda")).due[0] });
    await call(`/v1/wakes/${wake.id}/outcome`, { outcome, retry_in: "1h" });
    owner.run(["wake", "gone"]);
  }
  owner.run(["ack", "gone"]);

  const fits = addFormats(new Ajv({ allowUnionTypes: true })).compile(JSON.parse(readFileSync(schema)));
  const events = owner.lines().map((line) => JSON.parse(line).event);
  for (const event of events) {
    assert.ok(fits(event), JSON.stringify([event, fits.errors]));
    assert.ok(new CloudEvent(event).validate());
  }
  const types = new Set(events.map((event) => event.type));
  const expected = `started result_written done failed blocked escalated died quarantined wake_built wake_failed
    wake_uncertain wake_sent requeued acked`;
  for (const type of expected.split(/\s+/)) assert.ok(types.has(`task.${type}`), type);
});

test("every valid JSON text keeps its spelling, over HTTP and through import", async (t) => {
  const folder = publicData(t, "json-valid");
  if (!folder) return;
  const owner = await Owner.start(t);
  const texts = readdirSync(folder)
    .filter((name) => name.endsWith(".json"))
    .map((name) => readFileSync(join(folder, name), "utf8"));
  assert.equal(texts.length, 95);
  const events = (source) =>
    texts.map((text, id) => `{"specversion":"1.0","id":"${id}","source":"${source}","type":"t","data":${text}}`);

  for (const body of events("structured")) await post(owner, { body });
  for (const [id, body] of texts.entries()) {
    const headers = { "ce-specversion": "1.0", "ce-id": id, "ce-source": "binary", "ce-type": "t" };
    await post(owner, { headers: { ...headers, "content-type": "application/json" }, body });
  }
  owner.run(["import", "-"], events("imported").join("\n"));
  owner.run(["import", "-", "--type", "t"], `[${texts.join(",")}]`);

  const compact = texts.map((text) => text.replace(/("(?:[^"\\]|\\.)*")|[ \t\r\n]+/gs, "$1"));
  const stored = owner.lines().map((line) => line.slice(line.indexOf(',"data":') + 8, line.lastIndexOf('},"salt":')));
  assert.deepEqual(stored, [...compact, ...compact, ...compact, ...compact]);
});

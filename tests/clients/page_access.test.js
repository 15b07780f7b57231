import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import test from "node:test";

import { launchChromium, shows, Ui } from "./page.js";

const start = (t) => Ui.start(t, (ui) => ui.run("finish", "task-1", "failed"));
const ack = JSON.stringify({ endings: [2] });

async function ask(ui, path, { headers, body } = {}) {
  const sent = request({
    host: ui.url.hostname,
    port: ui.url.port,
    path,
    headers,
    method: body ? "POST" : "GET",
    agent: false,
  });
  const [response] = await once(sent.end(body), "response");
  await once(response.resume(), "end");
  return response;
}

test("a request needs the token, a loopback host and the page's own origin", async (t) => {
  const ui = await start(t);
  const { pathname: base, origin, port } = ui.url;
  const nearly = base.replace(/.\/$/, "x/");
  for (const [status, path, options] of [
    [200, base],
    [200, `${base}api/list`, { headers: { host: "localhost:8080" } }],
    [403, "/"],
    [403, "/main.js"],
    [403, base.slice(0, -1)],
    [403, nearly],
    [403, `${nearly}api/list`],
    [403, `${nearly}api/ack`, { headers: { origin }, body: ack }],
    [403, base, { headers: { host: `rebound.test:${port}` } }],
    [403, base, { headers: { host: `localhost.rebound.test:${port}` } }],
    [403, `${base}api/list`, { headers: { origin: "http://other.test" } }],
    [403, `${base}api/ack`, { headers: { origin: "http://127.0.0.1:1" }, body: ack }],
    [403, `${base}api/ack`, { headers: { origin: "null" }, body: ack }],
    [403, `${base}api/ack`, { body: ack }],
    [400, `${base}api/ack`, { headers: { origin }, body: "{}" }],
    ...[[1], [2, 2], [2, 99], [0]].map((endings) => [
      400,
      `${base}api/ack`,
      { headers: { origin }, body: JSON.stringify({ endings }) },
    ]),
    [400, `${base}api/events?query=%5B`],
    [400, `${base}api/charts?day=today`],
    [404, `${base}api/record?position=99`],
    [400, `${base}api/list?at=99`],
    [404, `${base}v1/events`],
    [404, `${base}..%2Fdonelog.conf`],
  ]) {
    assert.equal((await ask(ui, path, options)).statusCode, status, JSON.stringify([path, options]));
  }
  assert.equal(ui.status("task-1").pickup, "owed");
  assert.equal((await ask(ui, `${base}api/ack`, { headers: { origin }, body: ack })).statusCode, 200);
  assert.equal(ui.status("task-1").pickup, "acked");
});

test("a page of another origin cannot act, even with the token, and the page runs no inline script", async (t) => {
  const ui = await start(t);
  const other = createServer((_, response) => response.end("another site")).listen(0, "127.0.0.1");
  t.after(() => other.close());
  const browser = await launchChromium();
  t.after(() => browser.close());
  const page = await ui.visit(browser);
  const asked = page.waitForRequest(/api\/store/);
  assert.ok(!(await (await asked).allHeaders()).referer);
  await assert.rejects(page.addScriptTag({ content: "document.title = 'run'" }), /Content Security|Trusted/);

  await page.goto(`http://127.0.0.1:${other.address().port}/`);
  const answered = page.waitForResponse(/api\/ack/);
  await page.evaluate(
    ([url, body]) => void fetch(url, { method: "POST", mode: "no-cors", body }),
    [`${ui.url}api/ack`, ack],
  );
  assert.equal((await answered).status(), 403);
  assert.equal(ui.status("task-1").pickup, "owed");
});

test("it listens on loopback alone, keeps its token out of argv, and ends with the owner's stop", async (t) => {
  const ui = await start(t);
  assert.match(ui.url.href, /^http:\/\/127\.0\.0\.1:\d+\/[0-9a-f]{32}\/$/);
  const port = Number(ui.url.port).toString(16).toUpperCase().padStart(4, "0");
  assert.match(readFileSync("/proc/net/tcp", "utf8"), new RegExp(` 0100007F:${port} 00000000:0000 0A `));
  assert.ok(!readFileSync(`/proc/${ui.process.pid}/cmdline`, "utf8").includes(ui.url.pathname.slice(1, -1)));

  assert.throws(() => ui.run("ui", "--port", ui.url.port), { status: 5, stderr: /Choose another --port/ });
  ui.run("stop");
  assert.deepEqual(await ui.exited, [0, null]);
  assert.ok(!existsSync(join(ui.owner.store, "donelog.sock")));
});

test("with --tasks-only, no application's event can be read", async (t) => {
  const ui = await Ui.start(t, (fresh) => {
    fresh.flags = ["--tasks-only"];
    fresh.run("finish", "task-1", "failed");
    fresh.run("emit", "card.charged", "task-1", "--data", '"4242"');
    fresh.run("emit", "card.refused", "order-7");
  });
  for (const [status, path] of [
    [200, "record?position=2"],
    [403, "record?position=3"],
    [403, "events"],
    [403, "names"],
  ])
    assert.equal((await ask(ui, `${ui.url.pathname}api/${path}`)).statusCode, status, path);
  assert.deepEqual((await (await fetch(`${ui.url}api/task?task=order-7`)).json()).history, []);
  const browser = await launchChromium();
  t.after(() => browser.close());
  await shows((await ui.visit(browser)).locator("#tabs button"), ["Tasks", "Charts"]);
});

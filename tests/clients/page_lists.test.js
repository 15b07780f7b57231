import assert from "node:assert/strict";
import { join } from "node:path";
import test from "node:test";

import { eventually } from "./owner.js";
import { Ui } from "./page.js";

async function list(ui, query) {
  let view;
  await eventually(async () => {
    view = await (await fetch(`${ui.url}api/list?${query}`)).json();
    return view.loaded === 1 && view.searched === 1 && (view.when.is_past || view.when.position === view.when.head);
  });
  return view;
}

test("a row has the worst and the newest of many open endings, cut short, and a page past the end is the last", async (t) => {
  const ui = await Ui.start(t);
  for (const letter of "abcde")
    ui.run("finish", "task-1", letter === "c" ? "failed" : "blocked", "--reason", letter.repeat(100_000));
  const { rows, offset } = await list(ui, "offset=500");
  const shown = rows[0].lines.map((line) => line.ending.reason);
  assert.deepEqual(
    [offset, rows[0].selected.length, shown],
    [0, 5, [..."ace"].map((letter) => `${letter.repeat(299)}…`)],
  );
});

test("words select one ending, wherever its text is and however many are open", async (t) => {
  const ui = await Ui.start(t);
  await ui.finishMany(60, (index) => ({ task: "cron", state: "failed", reason: `run number-${index}.` }));
  ui.run("start", "titled", "--title", "Rotate the keys", "--group", "night");
  ui.run("finish", "titled", "done");
  ui.run("finish", "bare", "failed");
  ui.run("finish", "bare", "failed", "--reason", "told later");
  const { position } = JSON.parse(ui.run("finish", "again", "failed", "--reason", "came back", "--json"));
  ui.run("ack", "again");
  ui.run("reopen", `again@${position}`);
  for (const [text, ...reasons] of [
    ["number-12. CRON", "run number-12."],
    ["rotate night", ""],
    ["later", "told later"],
    ["came back", "came back"],
    ["number-12. number-13."],
    ["r u n n u m b e r - 1 2.", "run number-12."],
  ]) {
    const lines = (await list(ui, new URLSearchParams({ text }))).rows.flatMap((row) => row.lines);
    assert.deepEqual(
      lines.filter((line) => line.is_selected).map((line) => line.ending.reason),
      reasons,
      text,
    );
  }
});

test("a wake for many passes over a task that the owner refuses, and says so", async (t) => {
  const ui = await Ui.start(t);
  for (const task of "ab") ui.run("finish", task, "failed", "--no-wake");
  ui.run("ack", "a");
  const init = { method: "POST", headers: { origin: ui.url.origin }, body: JSON.stringify({ endings: [2, 4] }) };
  assert.deepEqual(await (await fetch(`${ui.url}api/wake`, init)).json(), {
    endings: [4],
    refusals: ["a has no unacknowledged ending to wake for"],
  });
});

test("a list comes whole, though its reasons are more than the owner gives in one answer", async (t) => {
  const ui = await Ui.start(t);
  const body = JSON.stringify({ state: "failed", reason: "x".repeat(400_000) });
  for (let i = 0; i < 45; i++)
    await (await ui.owner.fetch(`/v1/tasks/task-${i}/finish`, { method: "POST", body })).text();
  assert.equal((await list(ui, "")).rows.length, 45);
});

test("the top of the inbox is the same while the log is first read as afterwards", async (t) => {
  const ui = await Ui.start(t, async (fresh) => {
    const file = (index) => ({
      task: `old-${index}`,
      name: `old-${index}.done`,
      sha256: "0".repeat(64),
      adopt: true,
      time: "2020-01-01T00:00:00Z",
    });
    for (let first = 0; first < 12_000; first += 2000)
      await fresh.post("/v1/files", { files: Array.from({ length: 2000 }, (_, index) => file(first + index)) });
    fresh.run("finish", "urgent", "failed", "--reason", "QC");
    // The board has forgotten this one by then.
    fresh.run("ack", "old-0");
  });
  const first = await (await fetch(`${ui.url}api/list`)).json();
  t.diagnostic(`The first answer came at ${first.loaded} of the log.`);
  const later = await list(ui, "");
  assert.deepEqual(
    later.rows.slice(0, 2).map((row) => row.status.task),
    ["urgent", "old-1"],
  );
  assert.deepEqual([first.rows, first.totals.inbox], [later.rows, 12_000]);
});

test("an archived task leaves the lists, but not their past, until it starts again", async (t) => {
  const ui = await Ui.start(t);
  ui.run("finish", "old", "done", "--no-wake");
  ui.run("finish", "open", "failed");
  const tasks = async (query) => (await list(ui, `scope=all${query}`)).rows.map((row) => row.status.task);
  ui.run("archive", "--older-than", "0s", join(ui.owner.home, "archive"));
  assert.deepEqual([await tasks(""), await tasks("&at=4")], [["open"], ["open", "old"]]);
  ui.run("start", "old");
  assert.deepEqual(await tasks(""), ["old", "open"]);
});

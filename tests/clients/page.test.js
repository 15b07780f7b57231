import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { linesOf, publicData } from "./owner.js";
import { button, lists, row, runCases, shows } from "./page.js";

const cases = [];
const pageTest = (name, prepare, check, options) => cases.push({ name, prepare, check, options });

pageTest(
  "an ending appears without a reload, failures first, and a click acknowledges it",
  (ui) => ui.run("finish", "task-1", "done"),
  async (page, ui) => {
    await lists(page, "task-1");
    ui.run("finish", "task-2", "failed", "--reason", "QC FAIL");
    await lists(page, "task-2", "task-1");
    await shows(page.locator("#scopes b"), ["2", "1", "0", "0", "0", "2"]);
    await button(page, "Acknowledge: task-2").click();
    await button(page, "Update the list").click();
    await lists(page, "task-1");
    assert.deepEqual([ui.status("task-2").pickup, ui.status("task-1").pickup], ["acked", "owed"]);
  },
);

pageTest(
  "an acknowledgement leaves an ending that the operator has not seen",
  (ui) => ui.run("finish", "task-1", "failed", "--reason", "seen"),
  async (page, ui) => {
    await page.route("**/api/ack", (route) => {
      ui.run("finish", "task-1", "blocked", "--reason", "unseen");
      return route.continue();
    });
    await button(page, "Acknowledge: task-1").click();
    await button(page, "Show 1 new, 1 failure").click();
    await shows(page.locator("#list .reason"), ["unseen"]);
    assert.deepEqual(
      ui.status("task-1").open.map((ending) => ending.reason),
      ["unseen"],
    );
  },
);

const markup = `<img src=x onerror="document.title='run'"><script>document.title='run'</script> &amp;`;
pageTest(
  "markup shows as text, and a record keeps its digits",
  (ui) => {
    ui.run("start", "<i>a&b#c", "--team", "<u>team</u>");
    ui.run("finish", "<i>a&b#c", "failed", "--reason", markup, "--data", "12345678901234567890123");
  },
  async (page) => {
    await button(page, "<i>a&b#c").click();
    await shows(page.locator("#list .reason, #task pre"), [markup, markup, "12345678901234567890123"]);
    await shows(page.locator("#team option"), ["Any team", "<u>team</u>", "No team"]);
    await button(page, "@2").click();
    assert.match(await page.locator("#record .json").innerText(), /"data": 12345678901234567890123\b/);
    await button(page, "Events").click();
    await page.locator("#names").getByText("<i>a&b#c").waitFor();
    assert.equal(await page.locator("main :is(img, script, i, u)").count(), 0);
  },
);

pageTest(
  "the panel has the words of why, and neither it nor the filter knows a sealed key or redacted text",
  (ui) => {
    ui.run("finish", "task-1", "failed", "--reason", "leaked hunter2hunter2");
    ui.run("finish", "task-2", "failed", "--reason", "private");
    writeFileSync(join(ui.owner.home, "keys"), "KEY=hunter2hunter2\n");
    writeFileSync(join(ui.owner.store, "donelog.conf"), `[key]\nfile = ${ui.owner.home}/keys\nname = KEY\n`);
  },
  async (page, ui) => {
    await button(page, "task-1").click();
    const why = JSON.parse(ui.run("why", "task-1", "--json"));
    await shows(
      page.locator("#task .history p"),
      why.history.map((line) => line.text),
    );
    await shows(
      page.locator("#task code"),
      why.holdups.map((holdup) => holdup.command),
    );
    assert.doesNotMatch(await page.content(), /hunter2/);
    await button(page, "@2").click();
    await page.locator("#record .json").waitFor();
    assert.doesNotMatch(await page.content(), /hunter2/);
    await button(page, "Events").click();
    await page.locator(".preview").first().waitFor();
    assert.doesNotMatch(await page.content(), /hunter2/);
    await button(page, "Tasks").click();
    await page.getByLabel("Text").fill("hunter2");
    await lists(page);
    await page.getByLabel("Text").fill("private");
    await lists(page, "task-2");
    ui.run("redact", String(ui.status("task-2").position), "--reason", "asked");
    await page.mouse.move(0, 0);
    await lists(page);
  },
);

pageTest(
  "it filters by state, team and text, in Korean too, and fits a phone",
  (ui) => {
    ui.run("start", "작업-1", "--team", "개발팀");
    ui.run("finish", "작업-1", "blocked", "--reason", "API 키 승인 대기".normalize("NFD"));
    ui.run("start", "task-2", "--team", "ops");
    ui.run("finish", "task-2", "failed", "--reason", `Échec ${"x".repeat(500)}`);
    ui.run("start", "task-2", "--team", "ops");
    ui.run("start", "t".repeat(200), "--team", "ops");
  },
  async (page) => {
    const overflow = () => page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth");
    for (const [label, value, ...tasks] of [
      ["Text", "승인 api", "작업-1"],
      ["Text", "éCHEC", "task-2"],
      ["Team", "개발팀", "작업-1"],
      ["State", "failed", "task-2"],
      ["State", "done"],
    ]) {
      const control = page.getByLabel(label, { exact: true });
      const set = (text) => (label === "Text" ? control.fill(text) : control.selectOption(text));
      await lists(page, "작업-1", "task-2");
      await set(value);
      await lists(page, ...tasks);
      await set("");
    }
    await page.getByRole("button", { name: "Running" }).click();
    await lists(page, "t".repeat(200), "task-2");
    assert.equal(await overflow(), 0);
    await button(page, "task-2").click();
    await page.locator("#task .history").waitFor();
    assert.equal(await overflow(), 0);
  },
  { viewport: { width: 360, height: 740 }, colorScheme: "dark" },
);

pageTest(
  "the timeline has a bar for each attempt, and the whole view moves to a past moment",
  (ui) => {
    ui.enable();
    ui.run("start", "task-1");
    ui.run("finish", "task-1", "failed", "--reason", "first try");
    ui.run("pickup", "--once", "--", "true");
    ui.run("ack", "task-1");
    ui.run("start", "task-1");
    ui.run("finish", "task-2", "done");
  },
  async (page, ui) => {
    const drawn = () =>
      row(page, "task-1")
        .locator(".bar, .mark")
        .evaluateAll((all) => all.map((each) => each.classList.value.trim()));
    await page.getByRole("button", { name: "All tasks" }).click();
    await button(page, "task-1").click();
    await page.locator("#task .history").waitFor();
    assert.deepEqual(await drawn(), ["bar failed", "bar running", "mark failed", "mark wake_sent", "mark acked"]);

    await page.locator('#position:not([max="0"])').waitFor({ state: "attached" });
    await page.getByLabel("Rewind").fill("3");
    await lists(page, "task-1");
    const then = JSON.parse(ui.run("status", "--as-of", "3", "--json"));
    await shows(row(page, "task-1").locator(".state, .reason, .pickup"), [
      then.state,
      then.reason,
      `wake ${then.pickup}`,
    ]);
    assert.deepEqual(await drawn(), ["bar failed", "mark failed"]);
    assert.equal(await page.locator("#task .history li").count(), 3);
    assert.equal(await page.getByRole("button", { name: "Acknowledge" }).count(), 0);

    await page.reload();
    await page.getByText("position 3 of 9").waitFor();
    await page.getByLabel("Past moment").fill("2020-01-01T09:00");
    await page.getByText("before the first record").waitFor();
    await lists(page);
    await button(page, "Back to live").click();
    await lists(page, "task-2", "task-1");
  },
);

pageTest(
  "it shows a relay that cannot connect, with its lag",
  (ui) => ui.run("finish", "task-1", "failed"),
  async (page, ui) => {
    const server = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
    await once(server, "listening");
    const relay = spawn("donelog", ["relay", `nats://127.0.0.1:${server.address().port}`], { env: ui.owner.env });
    try {
      const link = page.locator("#subscribers .gauge b");
      await link.filter({ hasText: "disconnected" }).waitFor();
      await page.locator("#subscribers .holdup", { hasText: "cannot connect" }).waitFor();
      await shows(page.locator('.subscriber[data-key="relay"] > span'), ["lag 2", "0 parked"]);
      relay.kill();
      await link.waitFor({ state: "detached" }); // It never joined, so the store needs none.
    } finally {
      relay.kill("SIGKILL");
      server.close();
    }
  },
);

pageTest(
  "it shows the runner and the subscribers, and wakes and retries",
  (ui) => {
    ui.run("finish", "task-1", "failed");
    ui.failToHandle("mailer", "no route", "--retries", "0");
  },
  async (page, ui) => {
    const mailer = page.locator('.subscriber[data-key="mailer"] > span');
    await shows(page.locator(".gauge b"), ["never seen", "off"]);
    ui.enable();
    ui.park();
    await shows(page.locator(".gauge b"), ["alive", "on"]);
    await page.getByRole("button", { name: "Stuck" }).click();
    await button(page, "Wake for task-1").click();
    await button(page, "Update the list").click();
    await lists(page);
    assert.equal(ui.status("task-1").pickup, "owed");

    ui.run("pickup", "--once", "--", "true");
    await page.getByRole("button", { name: "Inbox" }).click();
    await shows(page.locator("#list .pickup"), ["wake sent"]);
    await button(page, "Wake for task-1").click();
    await shows(page.locator("#list .pickup"), ["wake owed"]);

    await shows(mailer, ["lag 0", "1 parked"]);
    await button(page, "1 parked by mailer").click();
    await page.getByText("no route").waitFor();
    await button(page, "Retry 2").click();
    await shows(mailer, ["lag 1", "0 parked"]);
  },
);

pageTest(
  "it outlives the owner, and says so when it has ended itself",
  (ui) => ui.run("finish", "task-1", "done"),
  async (page, ui) => {
    await lists(page, "task-1");
    await ui.owner.kill();
    await button(page, "Acknowledge: task-1").click();
    await button(page, "Acknowledged task-1").waitFor();
    await page.mouse.move(0, 0);
    ui.run("finish", "task-2", "done");
    await lists(page, "task-2");
    ui.process.kill("SIGINT");
    assert.deepEqual(await ui.exited, [0, null]);
    await page.getByRole("alert").getByText("donelog ui does not answer").waitFor();
  },
);

pageTest(
  "it pages through the Beads fleet in the inbox's order",
  (ui, t) => {
    const path = publicData(t, "beads-issues.jsonl");
    const issues = path ? linesOf(readFileSync(path, "utf8")).map((line) => JSON.parse(line)) : [];
    for (const { id, title, issue_type: type } of issues)
      ui.run("finish", id, type === "bug" ? "failed" : "done", "--reason", title);
  },
  async (page, ui) => {
    const inbox = linesOf(ui.run("inbox", "--json")).map((line) => JSON.parse(line).task);
    for (let offset = 0; offset < inbox.length; offset += 50) {
      if (offset > 0) await button(page, "Next").click();
      await lists(page, ...inbox.slice(offset, offset + 50));
    }
  },
);

await runCases("desktop", cases);

// What people come to the page to do. Each case runs in every way of using the page.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { eventually, linesOf, Owner } from "./owner.js";
import { becomes, button, lists, row, shows, tells } from "./page.js";

const tile = (page, name) => page.locator("#scopes").getByRole("button", { name });
const checkbox = (page, name) => page.getByRole("checkbox", { name, exact: true });
const countingDown = (from, to) => Array.from({ length: from - to + 1 }, (_, index) => String(from - index));

export const jobs = [
  {
    name: "it acknowledges all that a filter matches, after counting the failures, and undoes that",
    prepare: (ui) =>
      ui.finishMany(130, (index) => ({
        task: `task-${index}`,
        state: index % 40 === 0 ? "failed" : "done",
        team: index < 110 ? "개발팀" : "ops",
      })),
    async check(page, ui, { press }) {
      await page.getByLabel("Team", { exact: true }).selectOption("개발팀");
      await page.getByText("of 110").waitFor();
      await press(checkbox(page, "Select the rows on this page"));
      await press(button(page, "Select all 110 that match"));
      ui.run("finish", "late", "failed", "--team", "개발팀");
      await press(button(page, "Acknowledge the selection"));
      await shows(page.locator("dialog :is(h2, .warning)"), [
        "Acknowledge 110 endings of 110 tasks?",
        "3 are failures, in a state other than done.",
      ]);
      assert.equal((await ui.open()).length, 131);
      await press(button(page, "Acknowledge 110"));
      await lists(page, "late");
      assert.equal((await ui.open()).length, 21);

      await press(button(page, "Undo"));
      await tells(page, "Back in the inbox, and owed a new wake: 110 endings.");
      await press(button(page, "Clear filters").first());
      await page.getByText("of 131").waitFor();
      await shows(row(page, "task-40").locator(".state"), ["failed"]);
      assert.deepEqual(
        (await ui.open()).slice(24, 27),
        [1, 2, 3].map((index) => `task-${index} done`),
      );
      assert.equal((await ui.open()).filter((ending) => ending.endsWith("failed")).length, 5);
    },
  },
  {
    name: "it wakes for the selected rows' endings alone, and undoes one row's acknowledgement",
    prepare(ui) {
      ui.enable();
      for (const task of "abc") ui.run("finish", task, "failed");
      ui.run("finish", "a", "blocked");
      ui.run("pickup", "--once", "--", "true");
    },
    async check(page, ui, { press }) {
      await page.getByLabel("State").selectOption("failed");
      await page.getByText("not in filter").waitFor();
      await press(checkbox(page, "Select a"));
      await press(checkbox(page, "Select c"));
      await press(button(page, "Wake for the selection"));
      await press(button(page, "Wake for 2"));
      await tells(page, "another wake for 2 endings");
      assert.deepEqual(
        [..."abc"].map((task) => ui.status(task).open.map((ending) => ending.pickup)),
        [["owed", "sent"], ["sent"], ["owed"]],
      );

      await press(button(page, "Acknowledge: b"));
      await press(button(page, "Acknowledge: c"));
      await tells(page, "of c.");
      await press(button(page, "Undo b"));
      await lists(page, "a", "b");
    },
  },
  {
    name: "it shows a task's details, its escalation, an agent that waits and a subscriber's last error",
    async prepare(ui) {
      ui.enable();
      const collectors =
        "[pickup]\ncommand = true\n[collector backend]\nteams = dev1\ncommand = true\nescalate-after = 1ms\nescalate-to = boss\n[collector boss]\ncommand = true\n";
      writeFileSync(join(ui.owner.store, "donelog.conf"), collectors);
      const script = "echo out of memory >&2; exit 3";
      assert.throws(() =>
        ui.run(
          "run",
          "build",
          "--title",
          "로그인 고치기",
          "--team",
          "dev1",
          "--group",
          "release",
          "--finish-on-exit",
          "--",
          "sh",
          "-c",
          script,
        ),
      );
      ui.run("finish", "report", "done", "--data", '{"tests":41}');
      await eventually(() => {
        ui.run("pickup", "--once");
        return ui.status("build").open[0].escalated.length > 0;
      });
      await ui.post("/v1/tasks/agent/observe", { seen: "question", text: "May I delete it?" });
      await (await ui.owner.fetch("/v1/cursors/mailer", { method: "PUT", body: "{}" })).text();
      const { receipt } = await ui.post("/v1/cursors/mailer/fetch", { holder: "test" });
      await ui.post("/v1/cursors/mailer/nack", { receipt, error: "smtp:\nrefused", backoff: "10m" });
    },
    async check(page, ui, { press }) {
      await shows(page.locator(".retrying pre"), ["smtp:\nrefused"]);
      await shows(row(page, "build").locator(".headline, .origin"), ["로그인 고치기", "dev1group release"]);
      await row(page, "build").getByText("escalated to boss").waitFor();
      await press(button(page, "build"));
      await shows(page.locator("#task pre").last(), ["out of memory\n"]);
      const fact = (name) => page.locator(`#task dt:text-is("${name}") + dd`);
      await shows(fact("Directory"), [process.cwd()]);
      await shows(fact("Collector"), ["backend"]);
      await press(button(page, "release"));
      await lists(page, "build");

      await press(button(page, "Clear filters").first());
      ui.run("finish", "report", "failed", "--team", "dev1", "--no-wake");
      await press(button(page, "report"));
      await shows(fact("Collector"), ["pickup", "backend"]);
      await shows(page.locator("#task pre"), ['{\n  "tests": 41\n}']);
      await press(button(page, "Close"));
      await press(tile(page, "Waiting"));
      await shows(page.locator("#list .ending").last().locator(".state, .reason"), [
        "waits for input",
        "May I delete it?",
      ]);
      await lists(page, "agent");
    },
  },
  {
    name: "it cancels an attempt and its process, once that is confirmed",
    async prepare(ui, t) {
      ui.executor = spawn("donelog", ["run", "task-0", "--", "sleep", "300"], { env: ui.owner.env, stdio: "ignore" });
      ui.executorEnded = once(ui.executor, "exit");
      t.after(() => ui.executor.kill());
      await eventually(() => ui.owner.lines().some((line) => line.includes("task.attached")));
    },
    async check(page, ui, { press }) {
      await press(tile(page, "Running"));
      await press(button(page, "Cancel: task-0"));
      await press(button(page, "Go back"));
      await page.locator("[aria-busy]").waitFor({ state: "detached" });
      assert.equal(ui.status("task-0").state, "running");
      await press(button(page, "Cancel: task-0"));
      await page.getByLabel("Reason").fill("필요 없음");
      await press(button(page, "Cancel the attempt"));
      await tells(page, "Attempt 1 of task-0 is cancelled.");
      await ui.executorEnded;
      const { state, reason } = ui.status("task-0");
      assert.deepEqual([state, reason], ["cancelled", "필요 없음"]);
    },
  },
  {
    name: "it browses, filters, pages and follows events, and shows a record",
    prepare(ui) {
      const event = (_, index) => ({
        ...{ specversion: "1.0", id: `${index}`, source: "shop", subject: `order-${index % 40}` },
        ...{ type: index % 30 === 0 ? "order.paid" : "order.placed", tags: `customer:${index % 60}`, data: { index } },
      });
      return ui.post("/v1/events", Array.from({ length: 120 }, event), "application/cloudevents-batch+json");
    },
    async check(page, ui, { press, leave }) {
      const has = (positions) => shows(page.locator("#records .name"), positions.map(String));
      await press(button(page, "Events"));
      await has(countingDown(120, 71));
      for (const [name, from, to] of [
        ["Older", 70, 21],
        ["Older", 20, 1],
        ["Newer", 70, 21],
        ["Oldest", 50, 1],
        ["Newest", 120, 71],
      ]) {
        await press(button(page, name));
        await has(countingDown(from, to));
      }
      await page.getByLabel("Any of the types").fill("*.paid");
      await has([91, 61, 31, 1]);
      await page.getByLabel("All of the tags").fill("customer:0");
      await has([61, 1]);
      await leave(page);
      ui.run("emit", "order.paid", "주문-1", "--tag", "customer:0", "--data", "[1.50]");
      await has([121, 61, 1]);
      await press(button(page, "Record 121"));
      assert.match(await page.locator("#record .json").textContent(), /"data": \[\n +1\.50\n/);
      await press(button(page, "Close"));

      await press(button(page, "More streams"));
      await press(button(page.locator("#names"), "order-9"));
      await has([90, 50, 10]);
      await press(button(page, "Clear filters"));
      await page.getByLabel("Query").fill('[{"stream":"order-1"},{"tags":["customer:59"]');
      await page.locator("#records .warning").waitFor();
      await page.getByLabel("Query").fill('[{"stream":"order-1"},{"tags":["customer:59"]}]');
      await has([120, 82, 60, 42, 2]);
      await shows(page.locator("#live"), ["Live"]);
    },
  },
  {
    name: "its charts have the figures of stats, by the browser's days, and lead to their tasks",
    async prepare(ui) {
      ui.enable();
      // In Seoul these two are on different days, and in UTC on the same.
      ui.day = new Date(Date.now() - 3 * 86_400_000).toISOString().slice(0, 10);
      const file = (task, time) => ({
        task,
        name: `${task}.done`,
        sha256: "0".repeat(64),
        adopt: true,
        time: `${ui.day}T${time}Z`,
      });
      await ui.post("/v1/files", { files: [file("early", "14:59:59"), file("late", "15:00:00")] });
      for (const [task, state] of [
        ["a", "failed"],
        ["a", "done"],
        ["b", "done"],
        ["c", "blocked"],
      ]) {
        ui.run("start", task, "--team", "개발팀");
        ui.run("finish", task, state, "--reason", `was ${state}`);
      }
      ui.run("pickup", "--once", "--", "true");
      ui.run("ack", "--all", "--team", "개발팀");
    },
    async check(page, ui, { press }) {
      const figure = (name) => page.getByRole("region", { name, exact: true });
      await press(button(page, "Charts"));
      await shows(figure("Failure rate").locator("tbody :is(th, td:nth-child(n+3))"), [
        "개발팀",
        "50%",
        "4",
        "No team",
        "0%",
        "2",
      ]);
      const stats = linesOf(ui.run("stats", "--json")).map((line) => JSON.parse(line))[1];
      for (const [name, { median }] of [
        ["Duration", stats.duration],
        ["Time to a wake", stats.to_wake],
        ["Time to an acknowledgement", stats.to_ack],
      ]) {
        const shown = await figure(name).locator("td:nth-child(3)").textContent();
        assert.ok(
          Math.abs(parseFloat(shown) / (shown.endsWith("ms") ? 1000 : 1) - median) <= median * 0.06,
          `${name}: ${shown}, ${median}`,
        );
      }
      const patterns = await page
        .locator("pattern path")
        .evaluateAll((all) => all.map((each) => each.getAttribute("d")));
      assert.equal(new Set(patterns).size, 3);

      await press(button(page, "1 failed"));
      await shows(page.locator("#list .reason"), ["was failed", "was done"]);
      await page.evaluate("history.back()");
      await press(page.getByText("As a table"));
      await press(button(page, `1 done on ${ui.day}`));
      await lists(page, "early");
    },
  },
  {
    name: "in a fleet it names the machines, acts on their endings, and has no quarrel with a runner that is not needed",
    async prepare(ui, t) {
      const other = await Owner.start(t);
      const server = spawn("nats-server", ["-a", "127.0.0.1", "-p", "-1", "-js", "-sd", other.home], {
        env: { PATH: `${process.env.PATH}:/usr/sbin` },
      });
      const exited = once(server, "exit");
      try {
        let said = "";
        server.stderr.on("data", (bytes) => (said += bytes));
        await eventually(() => said.includes("Server is ready"));
        const url = `nats://${said.match(/client connections on (127\.0\.0\.1:\d+)/)[1]}`;
        const relay = (owner, machine) => owner.run(["relay", url, "--once", "--machine", machine]);
        relay(other, "<b>허브</b>");
        other.run(["sender", "<b>허브</b>"]);
        other.run(["finish", "task-1", "failed"]);
        other.run(["start", "task-2"]);
        relay(other, "<b>허브</b>");
        relay(ui.owner, "spoke");
      } finally {
        server.kill("SIGKILL");
        await exited;
      }
    },
    async check(page, ui, { press }) {
      await shows(page.locator("#list .origin"), ["on <b>허브</b>"]);
      await shows(page.locator("#store"), [`spoke:${ui.owner.store}`]);
      await shows(page.locator("#runner .gauge > b"), ["<b>허브</b>", "never seen", "off"]);
      assert.equal(await page.locator("#runner .unwell").count(), 0);
      assert.doesNotMatch(await page.locator("#runner").textContent(), /Sending is off/);
      await press(button(page, "Acknowledge: task-1"));
      await becomes(() => ui.open(), []);
      await press(tile(page, "Running"));
      await press(button(page, "Cancel: task-2"));
      await page.getByText("Its processes are on <b>허브</b>").waitFor();
    },
  },
];

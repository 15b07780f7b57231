// Cases in which the page could mislead, hide or lose something. Each runs in every way of using the page.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";

import { eventually } from "./owner.js";
import { becomes, button, isInView, lists, row, shows, tells } from "./page.js";

const numbered = (count) => Array.from({ length: count }, (_, index) => `task-${index}`);
const successes = (count) => (ui) => ui.finishMany(count, (index) => ({ task: `task-${index}`, state: "done" }));
const tops = (locator) => locator.evaluateAll((all) => all.map((each) => each.getBoundingClientRect().top));
const scrolled = (page) => page.evaluate("Math.round(scrollY)");

const longText = `\x1b[1;31mfirst line\x1b[0m\r\n${"긴 설명 filler\n".repeat(580)}lastword`;

export const safeguards = [
  {
    name: "working down the inbox, no row moves and a new failure is announced and not taken",
    prepare: successes(3),
    async check(page, ui, { press, leave }) {
      await press(button(page, "Acknowledge: task-0"));
      await tells(page, "Acknowledged 1 ending of task-0.");
      const places = await tops(page.locator("#list li"));
      ui.run("finish", "urgent", "failed");
      ui.run("finish", "task-1", "failed", "--reason", "later");
      await button(page, "Show 2 new, 2 failures").waitFor();
      assert.deepEqual(await tops(page.locator("#list li")), places);

      await press(button(page, "Acknowledged task-0"));
      await tells(page, "task-0 is acknowledged already.");
      await press(button(page, "Acknowledge: task-1"));
      await button(page, "Acknowledged task-1").waitFor();
      await lists(page, "task-0", "task-1", "task-2");
      assert.deepEqual(await ui.open(), ["urgent failed", "task-1 failed", "task-2 done"]);
      await leave(page);
      await lists(page, "urgent", "task-1", "task-2");
    },
  },
  {
    name: "a click on a button that has only just moved is refused aloud",
    ways: ["desktop", "phone", "firefox"],
    prepare: successes(1),
    async check(page, ui, { name }) {
      await button(page, "Acknowledge: task-0").and(page.locator(":not([aria-disabled])")).waitFor();
      const { x, y } = await button(page, "Acknowledge: task-0").boundingBox();
      // Time stands still for the page, so the click below is never late.
      await page.evaluate("(now => performance.now = () => now)(performance.now()), null");
      ui.run("finish", "urgent", "failed");
      await lists(page, "urgent", "task-0");
      await (name === "phone" ? page.touchscreen.tap(x + 9, y + 9) : page.mouse.click(x + 9, y + 9));
      await tells(page, "nothing was done");
      assert.deepEqual(await ui.open(), ["urgent failed", "task-0 done"]);
    },
  },
  {
    name: "pressing a parked record's Retry twice retries that record, once",
    prepare(ui) {
      for (const task of numbered(3)) ui.run("finish", task, "failed");
      ui.failToHandle("mailer", "no route", "--retries", "0");
    },
    async check(page, ui, { name, press }) {
      await press(button(page, "3 parked by mailer"));
      const first = page.locator(".failures li button").first();
      await (name === "desktop" || name === "firefox" ? first.dblclick() : press(first));
      await tells(page, /mailer will get record 2 again|Record 2 is no longer parked/);
      await shows(page.locator(".failures li button"), ["Retried", "Retry", "Retry"]);
      await press(first);
      await tells(page, "Record 2 is no longer parked.");
      assert.equal(
        ui
          .run("cursors", "parked", "mailer", "--json")
          .match(/"position":\d+/g)
          .join(),
        '"position":4,"position":6',
      );
    },
  },
  {
    name: "a filter selects endings, and a row shows its worst and its newest",
    async prepare(ui) {
      const states = ["done", "done", "done", "failed", "done", "done"];
      for (const [index, state] of states.entries()) {
        ui.run("start", "cron");
        ui.run("finish", "cron", state, "--reason", `run ${index}`);
      }
    },
    async check(page, ui, { press }) {
      await shows(page.locator("#list .reason"), ["run 0", "run 3", "run 5"]);
      await page.getByText("and 3 more open, all done").waitFor();
      await page.getByLabel("State").selectOption("done");
      await page.locator(".ending", { hasText: "run 3" }).getByText("not in filter").waitFor();
      const footer = () => page.locator("#list footer").evaluate((element) => element.offsetTop);
      const place = await footer();
      await press(button(page, "Acknowledge 5: cron"));
      await button(page, "Acknowledged cron").waitFor();
      assert.equal(await footer(), place);
      assert.deepEqual(await ui.open(), ["cron failed"]);
    },
  },
  {
    name: "a row asks before it takes a failure that it only counts",
    prepare: (ui) => ui.finishMany(5, (index) => ({ task: "cron", state: "failed", reason: `run ${index}` })),
    async check(page, ui, { press }) {
      await press(button(page, "Acknowledge 5: cron"));
      await page.getByRole("dialog").getByText("5 are failures").waitFor();
      await press(button(page, "Go back"));
      await page.locator("[aria-busy]").waitFor({ state: "detached" });
      assert.equal((await ui.open()).length, 5);
    },
  },
  {
    name: "a long reason and a parked record's error can be read in full, as lines, and found",
    prepare(ui) {
      ui.run("finish", "task-0", "failed", "--reason", longText);
      ui.failToHandle("mailer", longText, "--retries", "0");
      ui.run("finish", "task-1", "failed");
      ui.failToHandle("mailer", "no route", "--retries", "0");
    },
    async check(page, ui, { press }) {
      const plain = longText.replace("\x1b[1;31m", "").replace("\x1b[0m\r", "");
      await page.getByLabel("Text").fill("lastword");
      await lists(page, "task-0");
      await press(button(page, "task-0"));
      await shows(page.locator("#task .prose"), [plain]);
      assert.doesNotMatch(await page.locator("main").textContent(), /\\n|\\u001b/);
      await press(button(page, "@2"));
      await shows(page.locator("#record .prose"), [plain]);
      await press(button(page.locator("#record"), "Close"));
      await press(button(page.locator("#task"), "Close"));

      await press(button(page, "2 parked by mailer"));
      await page.getByLabel("Find in errors").fill("FIRST line");
      await shows(page.locator(".failures pre"), [`${plain} (exited with status 1)`]);
    },
  },
  {
    name: "a stalled connection shows wherever one has scrolled, and an action says that it waits",
    prepare: successes(20),
    async check(page, ui, { press }) {
      await lists(page, ...numbered(20));
      ui.process.kill("SIGSTOP");
      await press(button(page, "Acknowledge: task-19"));
      await row(page, "task-19").locator("[aria-busy]").waitFor();
      await shows(page.locator("#live"), ["Not up to date"]);
      assert.ok((await scrolled(page)) > 0);
      assert.ok((await isInView(page.locator("#live"))) && (await isInView(page.locator("#fault p"))));
      ui.process.kill("SIGCONT");
      await shows(page.locator("#live"), ["Live"]);
      await becomes(async () => (await ui.open()).length, 19);
    },
  },
  {
    name: "an error says whether the action may have happened",
    ways: ["desktop", "phone", "keyboard"],
    prepare: (ui) => ui.run("start", "task-0"),
    async check(page, ui, { press }) {
      await press(page.getByRole("button", { name: "Running" }));
      await press(button(page, "Cancel: task-0"));
      ui.run("finish", "task-0", "done");
      await press(button(page, "Cancel the attempt"));
      await tells(page, "Nothing was changed.");

      await page.route("**/api/ack", async (route) => {
        await route.fetch();
        await route.abort();
      });
      await press(page.getByRole("button", { name: "Inbox" }));
      await press(button(page, "Acknowledge: task-0"));
      await tells(page, "This may or may not have happened");
      assert.deepEqual(await ui.open(), []);
    },
  },
  {
    name: "a task opens at its top under the banners, and Back and Reload keep the list's place",
    async prepare(ui) {
      await successes(20)(ui);
      await ui.finishMany(30, (index) => ({ task: "task-15", state: "done", data: index }));
    },
    async check(page, ui, { press }) {
      await page.locator('#position:not([max="0"])').waitFor({ state: "attached" });
      await page.getByLabel("Rewind").fill("65");
      await page.getByText("position 65 of").waitFor();
      await button(page, "task-15").evaluate((name) => name.scrollIntoView({ block: "center" }));
      await press(button(page, "task-15"));
      await page.locator("#task .history").waitFor();
      for (const part of [page.locator("#task h2"), button(page, "Close"), page.locator("#past p")])
        assert.ok(await isInView(part), `${part}`);
      await page.locator("#task .history li").last().scrollIntoViewIfNeeded();
      assert.ok((await isInView(page.locator("#past p"))) && (await isInView(button(page, "Close"))));

      await page.evaluate("history.back()");
      await page.locator("#task").waitFor({ state: "hidden" });
      await becomes(() => isInView(button(page, "task-15")), true);
      const place = await scrolled(page);
      assert.ok(place > 0);
      await page.reload();
      await lists(page, ...numbered(20));
      await becomes(() => scrolled(page), place);
    },
  },
  {
    name: "before there is a store, the page gives the first command, which works",
    prepare: (ui) => (ui.flags = [`--store=${join(ui.owner.home, "new store")}`]),
    async check(page, ui) {
      await page.getByText("There is no store at").waitFor();
      assert.ok(!existsSync(join(ui.owner.home, "new store")));
      ui.run("emit", "hello", "world", ...ui.flags);
      await page.getByText("No task has been recorded yet").waitFor();
      await once(spawn("bash", ["-c", await page.locator("#list code").textContent()], { env: ui.owner.env }), "exit");
      await lists(page, "my-task");
    },
  },
  {
    name: "words say what they are about, and every time is in the browser's zone",
    prepare(ui) {
      ui.owner.env.TZ = "America/Lima";
      ui.enable();
      ui.run("finish", "task-0", "failed", "--reason", "due 2020-01-01 00:00:00");
      ui.run("finish", "task-0", "blocked");
      ui.park();
      ui.run("start", "task-0", "--deadline", "10m");
      // A runner that was killed counts as gone at once.
      const runner = spawn("donelog", ["pickup", "--", "false"], { env: ui.owner.env, stdio: "ignore" });
      ui.run("finish", "task-1", "done");
      return eventually(() => ui.status("task-1").open[0].failures > 0).finally(() => runner.kill("SIGKILL"));
    },
    async check(page, ui, { press }) {
      const error = "Its wake: the sender exited with status 1";
      await shows(row(page, "task-0").locator(".wake-error"), [error, error]);
      await press(button(page, "task-0"));
      await press(button(page.locator("#task"), "Acknowledge: task-0").first());
      await page.getByText("That closed @2 (failed)").waitFor();
      assert.deepEqual(await ui.open(), ["task-0 blocked", "task-1 done"]);

      await page
        .locator("#task")
        .getByText(/last seen at/)
        .waitFor();
      const text = await page.locator("#task").textContent();
      assert.match(text, /reason "due 2020-01-01 00:00:00"/);
      const times = text.match(/(?<!due )\d{4}-\d\d-\d\d.\d\d:\d\d:\d\d/g);
      assert.ok(times.length > 10);
      for (const time of times)
        assert.ok(Math.abs(Date.parse(`${time.replace(" ", "T")}+09:00`) - Date.now()) < 1_800_000, time);
    },
  },
  {
    name: "a task's timeline is fitted to it, and its states differ in shape",
    async prepare(ui) {
      for (const end of [
        ["finish", "task-0", "failed"],
        ["run", "task-0", "--", "true"],
        ["cancel", "task-0"],
      ]) {
        if (end[0] !== "run") ui.run("start", "task-0");
        ui.run(...end);
      }
      await ui.post("/v1/files", {
        files: [{ task: "old", name: "old.done", sha256: "0".repeat(64), adopt: true, time: "2020-01-01T00:00:00Z" }],
      });
    },
    async check(page, ui, { press }) {
      await press(button(page, "task-0"));
      await shows(page.locator("#task .state"), ["failed", "died", "cancelled"]);
      for (const drawing of [page.locator("#task .timeline"), row(page, "task-0").locator(".timeline")]) {
        const bars = await drawing
          .locator(".bar")
          .evaluateAll((all) =>
            all.map((bar) => [parseFloat(bar.getAttribute("x")), parseFloat(bar.getAttribute("width"))]),
          );
        assert.equal(bars.length, 3);
        for (const [index, [x, width]] of bars.entries())
          assert.ok(width > 3 && x + width < (bars[index + 1]?.[0] ?? 102) - 1, JSON.stringify(bars));
        const shapes = await drawing.locator(".mark").evaluateAll((all) => all.map((mark) => mark.getAttribute("d")));
        assert.equal(new Set(shapes).size, 3);
      }
    },
  },
  {
    name: "skip links pass a full list, Enter in the filter goes to it, and the keys work",
    ways: ["keyboard", "firefox"],
    prepare: successes(50),
    async check(page, ui) {
      const type = async (...keys) => {
        for (const key of keys) await page.keyboard.press(key);
      };
      await lists(page, ...numbered(50));
      await type("Tab", "Tab", "Tab");
      assert.ok(await isInView(button(page, "Skip to the subscribers")));
      await type("Enter");
      await page.locator("#subscribers:focus").waitFor();
      await type("/", "k", "-", "4", "Enter");
      await shows(page.locator(".name:focus"), ["task-4"]);
      await type("j", "j", "k", "Enter");
      await shows(page.locator("#task:focus h2"), ["task-40"]);
      await type("Escape");
      await shows(page.locator(".name:focus"), ["task-40"]);
      await type("x");
      await page.getByText("1 selected").waitFor();
      await type("Escape", "Tab", "Enter");
      await shows(page.locator(":focus"), ["Acknowledged"]);
      await type("n");
      await shows(page.locator(".name:focus"), ["task-41"]);
      await type("u");
      await becomes(async () => (await ui.open()).length, 50);
    },
  },
];

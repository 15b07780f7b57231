import assert from "node:assert/strict";
import test from "node:test";

import axe from "axe-core";

import { button, launchChromium, Ui, WAYS } from "./page.js";

// One of each thing that the page can draw.
async function prepare(ui) {
  ui.enable();
  for (const state of ["done", "failed", "blocked", "escalated"]) {
    ui.run("start", state, "--team", "개발팀", "--title", "긴 제목 ".repeat(30), "--group", "release");
    ui.run("finish", state, state, "--reason", "운영자 확인이 필요합니다\n".repeat(40), "--data", "[1]");
  }
  ui.run("pickup", "--once", "--", "true");
  ui.run("ack", "escalated");
  ui.run("run", "died", "--", "echo", "last words");
  ui.park();
  await ui.post("/v1/tasks/agent/observe", { seen: "question", text: "May I?" });
  ui.failToHandle("mailer", "no route\n".repeat(30), "--retries", "0");
}

async function assertAccessible(page, what) {
  // It is evaluated, since the page's policy allows no added script.
  await page.evaluate(`window.axe ?? (() => { ${axe.source} })(), null`);
  await page.locator("[data-writes][aria-disabled]").first().waitFor({ state: "detached" });
  const { violations } = await page.evaluate(`axe.run({ preload: false, resultTypes: ["violations"] })`);
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  assert.deepEqual(
    serious.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)),
    [],
    what,
  );
}

await test("axe-core finds nothing serious in any view", async (parent) => {
  const browser = await launchChromium();
  parent.after(() => browser.close());
  for (const [way, colorScheme] of [
    ["desktop", "light"],
    ["desktop", "dark"],
    ["phone", "light"],
    ["phone", "dark"],
  ]) {
    await parent.test(`${way}, ${colorScheme}`, async (t) => {
      const ui = await Ui.start(t, prepare);
      const page = await ui.visit(browser, { ...WAYS[way].options, colorScheme });
      for (const [pressed, awaited] of [
        [button(page, "1 parked by mailer"), ".failures pre"],
        [button(page, "Acknowledge: done"), ".gone"],
        [page.getByRole("checkbox", { name: "Select failed" }), "[data-verb=ack]"],
        [button(page, "Acknowledge the selection"), "dialog[open]"],
        [button(page, "Go back"), "dialog:not([open])"],
        [button(page, "failed"), ".history"],
        [page.locator(".history .faint").last(), "#past p"],
        [button(page, "Events"), ".event"],
        [button(page, "Record 6"), "#record .json"],
        [button(page, "Charts"), ".columns"],
        [page.getByText("As a table"), "details[open]"],
      ]) {
        await pressed.click();
        await page.locator(awaited).first().waitFor({ state: "attached" });
        await assertAccessible(page, awaited);
      }
      ui.process.kill("SIGKILL");
      await page.locator("#fault p").waitFor();
      await assertAccessible(page, "not up to date");
    });
  }
});

// A real `donelog ui` on a scratch store, a real browser to look at it, and the ways in which people use it.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import test from "node:test";
import { isDeepStrictEqual } from "node:util";

import { chromium, firefox } from "playwright-core";

import { eventually, Owner } from "./owner.js";

const onPath = (name) => execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim();

export const launchChromium = () =>
  chromium.launch({
    executablePath: process.env.DONELOG_CHROMIUM ?? onPath("chromium"),
    args: ["--disable-gpu", "--disable-quic"],
  });

// The channel makes Playwright drive a stock Firefox, over WebDriver BiDi.
async function launchFirefox() {
  const home = mkdtempSync(join(tmpdir(), "donelog-firefox-"));
  process.on("exit", () => rmSync(home, { recursive: true, force: true }));
  const executablePath = process.env.DONELOG_FIREFOX ?? onPath("firefox-esr");
  return firefox.launch({ channel: "moz-firefox", executablePath, env: { ...process.env, HOME: home } });
}

export class Ui {
  flags = [];

  static async start(t, prepare = () => {}) {
    const ui = new Ui();
    // Before the owner's own clean-up, since a live page would start another.
    t.after(async () => {
      await ui.context?.close();
      ui.process?.kill("SIGKILL");
      await ui.exited;
      ui.run("stop", ...ui.flags.filter((flag) => flag.startsWith("--store")));
    });
    ui.owner = await Owner.start(t);
    await prepare(ui);
    ui.process = spawn("donelog", ["ui", "--json", ...ui.flags], {
      env: ui.owner.env,
      stdio: ["ignore", "pipe", "inherit"],
    });
    ui.exited = once(ui.process, "exit");
    const [line] = await once(createInterface(ui.process.stdout), "line");
    ui.url = new URL(JSON.parse(line).url);
    return ui;
  }

  run(...words) {
    return this.owner.run(words);
  }

  status(task) {
    return JSON.parse(this.run("status", task, "--json"));
  }

  // Each open ending of the store, as TASK STATE.
  async open() {
    const { tasks } = await (await this.owner.fetch("/v1/tasks?inbox&limit=10000")).json();
    return tasks.flatMap(({ task, open }) => open.map((ending) => `${task} ${ending.state}`));
  }

  async post(path, request, type = "application/json") {
    const init = { method: "POST", body: JSON.stringify(request), headers: { "content-type": type } };
    const response = await this.owner.fetch(path, init);
    const reply = await response.json();
    assert.ok(response.ok, JSON.stringify(reply));
    return reply;
  }

  // As many as a test needs, without a process for each.
  async finishMany(count, requestOf) {
    for (let index = 0; index < count; index++) {
      const { task, ...request } = requestOf(index);
      await this.post(`/v1/tasks/${task}/finish`, request);
    }
  }

  enable() {
    writeFileSync(join(this.owner.store, "pickup.enabled"), "enabled\n");
  }

  // A subscriber whose handler fails on each ending, and prints `error`.
  failToHandle(name, error, ...flags) {
    this.run(
      "subscribe",
      name,
      "--type",
      "task.failed",
      "--once",
      ...flags,
      "--",
      "sh",
      "-c",
      'printf %s "$0" >&2; exit 1',
      error,
    );
  }

  // A pass of the runner in which the sender fails, and its wakes are parked.
  park() {
    assert.throws(() => this.run("pickup", "--once", "--retries", "0", "--", "false"));
  }

  // `complaints` collects the page's exceptions, and whatever it tries against its own policy.
  async visit(browser, options = {}) {
    this.context = await browser.newContext({ timezoneId: "Asia/Seoul", ...options });
    this.context.setDefaultTimeout(60_000);
    const page = await this.context.newPage();
    this.complaints = [];
    page.on("pageerror", (error) => this.complaints.push(error.message));
    page.on(
      "console",
      (message) => /Content Security|Trusted/.test(message.text()) && this.complaints.push(message.text()),
    );
    page.on("request", (request) => request.url().startsWith(this.url.href) || this.complaints.push(request.url()));
    await page.goto(this.url.href);
    return page;
  }
}

export const button = (within, name) => within.getByRole("button", { name, exact: typeof name === "string" });
export const row = (page, task) => page.locator(`#list li[data-key=${JSON.stringify(task)}]`);

// Waits until `look` gives just this.
export async function becomes(look, expected) {
  let seen;
  await eventually(async () => isDeepStrictEqual((seen = await look()), expected)).catch(() =>
    assert.deepEqual(seen, expected),
  );
}

export const shows = (locator, texts) => becomes(() => locator.allTextContents(), texts);
export const lists = (page, ...tasks) => shows(page.locator("#list .name"), tasks);
export const tells = (page, words) => page.locator("#notice").getByText(words).waitFor();

// Whether all of it is on the screen, with nothing over it.
export const isInView = (locator) =>
  locator.evaluate((element) => {
    const { top, bottom, left, right } = element.getBoundingClientRect();
    const { ownerDocument: document } = element;
    const seen = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
    return top >= 0 && bottom <= document.defaultView.innerHeight && element.contains(seen);
  });

// Moves the focus to it by Tab or Shift+Tab alone.
async function tabTo(locator) {
  await locator.waitFor();
  const keyToPress = (element) => {
    const focused = element.ownerDocument.activeElement;
    if (focused === element) return null;
    return focused.compareDocumentPosition(element) & element.DOCUMENT_POSITION_FOLLOWING ? "Tab" : "Shift+Tab";
  };
  for (let presses = 0, key; (key = await locator.evaluate(keyToPress)); presses++) {
    assert.ok(presses < 300, `Tab does not reach ${locator}`);
    await locator.page().keyboard.press(key);
  }
}

// `press` works a control, and `leave` takes the pointer or the focus off the list, so that it may move again.
const mouse = {
  options: { viewport: { width: 1280, height: 800 } },
  press: (locator) => locator.click(),
  leave: (page) => page.locator("h1 img").click(),
};
export const WAYS = {
  desktop: { ...mouse, launch: launchChromium },
  firefox: { ...mouse, launch: launchFirefox },
  phone: {
    launch: launchChromium,
    options: { viewport: { width: 390, height: 740 }, hasTouch: true, isMobile: true },
    press: (locator) => locator.tap(),
    leave: (page) => page.locator("h1 img").tap(),
  },
  keyboard: {
    ...mouse,
    launch: launchChromium,
    async press(locator) {
      await tabTo(locator);
      await locator.page().keyboard.press("Enter");
    },
    leave: (page) => page.locator("#live").focus(),
  },
};

// Runs cases, each of which is { name, prepare, check } and may list the only `ways` that it is for. The page must
// raise no exception, ask nothing of anywhere else and fit the screen, whatever the case does.
export async function runCases(name, cases) {
  const way = { name, ...WAYS[name] };
  const browser = await way.launch();
  await test(`the page: ${name}`, async (parent) => {
    for (const each of cases.filter(({ ways = [name] }) => ways.includes(name))) {
      await parent.test(each.name, async (t) => {
        const ui = await Ui.start(t, (fresh) => each.prepare?.(fresh, t));
        const page = await ui.visit(browser, { ...way.options, ...each.options });
        await each.check(page, ui, way);
        assert.deepEqual(ui.complaints, []);
        assert.equal(
          await page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth"),
          0,
        );
      });
    }
  });
  await browser.close();
}

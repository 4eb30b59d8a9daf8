// VS Code's window, as a user works it. A wait that times out fails the test.
const assert = require("node:assert/strict");
const path = require("node:path");
const { chromium } = require("playwright-core");

class Workbench {
  constructor(page, setting) {
    this.page = page;
    this.setting = setting;
  }

  see(selector, text) {
    return this.page.locator(selector, { hasText: text }).filter({ visible: true }).first().waitFor();
  }

  async choose(typed, row = typed, limit = {}) {
    await this.page.locator(".quick-input-widget input[type=text]").fill(typed, limit);
    const rows = this.page.locator(".quick-input-list .monaco-list-row", { hasText: row });
    await rows.first().click(limit);
  }

  /** Repeats `attempt`, which opens the palette and is given a short time limit, until it works. */
  async retry(attempt) {
    const deadline = Date.now() + this.setting.patience * 1000;
    const palette = this.page.locator(".quick-input-widget");
    for (;;) {
      try {
        return await attempt({ timeout: 15_000 });
      } catch (error) {
        if (Date.now() > deadline) throw error;
        if (await palette.isVisible()) await this.page.keyboard.press("Escape");
      }
    }
  }

  /** The palette closes when a view takes the focus, as one does some time after a session ends. */
  pick(key, typed, row) {
    return this.retry(async (limit) => {
      await this.page.keyboard.press(key);
      await this.choose(typed, row, limit);
    });
  }

  command(title) {
    return this.pick("F1", `>${title}`, title);
  }

  async open(file) {
    await this.pick("Control+P", file, path.basename(file));
    await this.see(".tab.active", path.basename(file));
  }

  /** `place` is FILE:LINE. */
  async clickGutter(place) {
    const [file, line] = place.split(":");
    await this.open(file);
    const editor = this.page.locator(`.monaco-editor[data-uri$="${file}"]`);
    const number = editor.locator(".line-numbers", { hasText: new RegExp(`^${line}$`) });
    await number.waitFor();
    const [row, margin] = [await number.boundingBox(), await editor.boundingBox()];
    // The gutter answers a moving mouse once VS Code has read which languages take breakpoints.
    const hint = editor.locator(".codicon-debug-hint");
    const deadline = Date.now() + this.setting.patience * 1000;
    for (let turn = 0; !(await hint.isVisible()); turn++) {
      assert(Date.now() < deadline, `${file} takes no breakpoints`);
      await this.page.mouse.move(margin.x + 9 + (turn % 2), row.y + row.height / 2);
    }
    await this.page.mouse.click(margin.x + 10, row.y + row.height / 2);
    await editor.locator(".codicon-debug-breakpoint").waitFor();
  }

  async stoppedAt(place) {
    const [file, line] = place.split(":");
    const name = path.basename(file);
    await this.see(".debug-call-stack .stack-frame", new RegExp(`${name}\\s*${line}:`));
    await this.see(".tab.active", name);
    await this.see(".statusbar-item", `Ln ${line},`);
  }

  async expand(view, wanted = true) {
    const header = this.page.locator(".pane-header", { hasText: new RegExp(`^${view}`, "i") });
    if ((await header.getAttribute("aria-expanded")) !== String(wanted)) {
      await header.locator(".twisty-container").click();
    }
  }

  /** A list has only the rows that are in view, so this scrolls down until it has that one. */
  async scrollTo(list, text) {
    const row = this.page.locator(`${list} .monaco-list-row`, { hasText: text }).first();
    const deadline = Date.now() + this.setting.patience * 1000;
    await this.page.locator(list).hover();
    while (!(await row.isVisible())) {
      assert(Date.now() < deadline, `${list} has no row with ${text}`);
      await this.page.mouse.wheel(0, 40);
      await this.page.evaluate(() => new Promise((next) => globalThis.requestAnimationFrame(next)));
    }
    return row;
  }

  async pressUntil(key, selector) {
    const deadline = Date.now() + this.setting.patience * 1000;
    while (!(await this.page.locator(selector).isVisible())) {
      assert(Date.now() < deadline, `${key} does not lead to ${selector}`);
      await this.page.keyboard.press(key);
    }
  }

  async type(line) {
    await this.command("Debug Console: Focus on Debug Console View");
    await this.page.locator(".repl-input-wrapper .monaco-editor.focused").waitFor();
    await this.page.keyboard.insertText(line);
    await this.page.keyboard.press("Enter");
  }

  async menu(selector, text, item) {
    await this.page.locator(selector, { hasText: text }).first().click({ button: "right" });
    await this.page.getByRole("menuitem", { name: item }).click({ delay: 200 });
  }

  /** Types where the keyboard is, once `selector` has it. */
  async enter(selector, text) {
    await this.page.locator(selector).waitFor();
    await this.page.keyboard.press("Control+A");
    await this.page.keyboard.insertText(text);
    await this.page.keyboard.press("Enter");
  }

  ended() {
    return this.page.locator(".debug-toolbar").waitFor({ state: "hidden" });
  }

  screenshot(name) {
    return this.page.screenshot({ path: path.join(this.setting.screenshots, `${name}.png`) });
  }
}

/** The one argument is JSON: the server's address and password, and what the scenario needs. */
exports.run = async (scenario) => {
  const setting = JSON.parse(process.argv[2]);
  const browser = await chromium.launch({
    executablePath: setting.chromium,
    args: ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
  const page = await browser.newPage({ viewport: setting.window ?? { width: 1280, height: 900 } });
  page.setDefaultTimeout(setting.patience * 1000);
  const workbench = new Workbench(page, setting);
  try {
    await page.request.post(`${setting.url}login`, { form: { password: process.env.PASSWORD } });
    await page.goto(`${setting.url}?folder=${encodeURIComponent(setting.folder)}`);
    await workbench.see(".explorer-folders-view", "main.py");
    await scenario(workbench, setting);
  } catch (error) {
    await workbench.screenshot("failure");
    console.error(error);
    process.exitCode = 1;
  } finally {
    await browser.close();
  }
};

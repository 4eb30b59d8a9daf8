// Restart, edits of breakpoints and of values, and a kernel's views as the selection moves.
const assert = require("node:assert/strict");

require("./workbench.cjs").run(async (vs, { places }) => {
  const { page } = vs;
  const variable = ".debug-variables .monaco-list-row";
  const answerThePrompt = async () => {
    await page.locator(".xterm-rows > div", { hasText: /Your name\?\s*$/ }).waitFor();
    await page.locator(".xterm-screen").click();
    await page.keyboard.type("Ada\n");
  };
  const setHitCount = async (count) => {
    await vs.menu(".debug-breakpoints .monaco-list-row", "main.py", "Edit Condition");
    await page.getByLabel("Breakpoint Type").selectOption({ label: "Hit Count" });
    await page.locator(".breakpoint-widget .monaco-editor").click();
    await vs.enter(".breakpoint-widget .monaco-editor.focused", count);
    await vs.see(".debug-breakpoints .monaco-list-row", "main.py");
  };

  // The window's first session shows the terminal.
  await vs.clickGutter(places.store);
  await vs.open("main.py");
  await page.keyboard.press("F5");
  await answerThePrompt();
  await vs.command("View: Show Run and Debug");
  await vs.command("Debug: Pause");
  await vs.see(".pane-header", /Paused on pause/i);
  await vs.command("Debug: Restart");
  await vs.see(".pane-header", /Running/i);
  await answerThePrompt();

  // A breakpoint that is added and then edited during the run.
  await vs.clickGutter(places.loop);
  await vs.stoppedAt(places.loop);
  let turn = Number((await page.locator(variable, { hasText: "turn =" }).innerText()).split("=")[1]);
  for (const count of [3, 2]) {
    await setHitCount(String(count));
    await vs.command("Debug: Continue");
    turn += count;
    await vs.see(variable, new RegExp(`turn =\\s*${turn}(?!\\d)`));
  }

  // A watch's plot and the rows of Variables follow Set Value and the console.
  await vs.expand("Breakpoints", false);
  await vs.menu(variable, /^\s*x =/, "Add to Watch");
  await vs.menu(".debug-watch .monaco-list-row", "x =", "Plot Tensor");
  const panel = page.frameLocator("iframe.webview").frameLocator("#active-frame");
  const plotShows = (text) => panel.locator("#statistics", { hasText: text }).waitFor();
  await plotShows("max=3");
  await vs.expand("Watch", false);
  await page.locator(variable, { hasText: /^\s*x =/ }).click();
  await vs.menu(variable, /\[1\] =\s*2/, "Set Value");
  await vs.enter(".debug-variables input:focus", "77");
  await plotShows("max=77");
  await vs.see(variable, /x =.*77/);
  await vs.type("x[0] = -99");
  await plotShows("min=-99");
  await vs.command("View: Close All Editors");

  await vs.command("Debug: Continue");
  await vs.stoppedAt(places.store);
  const inline = ".editor-instance .view-line";
  await vs.see(inline, /i\s=\s0,\sblockIdx.x\s=\s0,\sblockDim.x\s=\s128,\sthreadIdx.x\s=\s0/);
  await page.getByRole("button", { name: "Step Back" }).click();
  await vs.stoppedAt(places.add);
  await vs.see(inline, /odd\s=\s0/);
  await page.keyboard.press("F10");
  await vs.stoppedAt(places.store);
  await vs.see(inline, /odd\s=\s1/);
  await vs.menu(variable, /^\s*i =/, "Show Across Lanes");
  const lane = ".tree-explorer-viewlet-tree-view .monaco-list-row";
  await vs.see(lane, /\(1,0,0\)\s*1/);

  // Another warp's frame takes the status bar, the lanes and the inline values along.
  await vs.expand("Kernels", false);
  await (await vs.scrollTo(".debug-call-stack", "warp 3")).click({ position: { x: 60, y: 10 } });
  await page.keyboard.press("ArrowRight");
  await vs.see('.debug-call-stack [aria-expanded="true"]:has(.thread)', "warp 3");
  await vs.pressUntil("ArrowDown", ".debug-call-stack .monaco-list-row.focused .stack-frame");
  await page.keyboard.press("Enter");
  await vs.see(".statusbar-item", "thread (96,0,0)");
  await vs.see(lane, /\(97,0,0\)\s*97/);
  await vs.see(inline, /i\s=\s96/);
  await vs.screenshot("lanes");

  await page.locator(".statusbar-item", { hasText: "fill on cpu" }).click();
  await vs.see(".quick-input-list .monaco-list-row", "block (3,0,0)");
  await vs.choose("Block 1 THREAD 2", "block (1,0,0) thread (2,0,0)");
  await vs.see(variable, /i =\s*130/);

  // After a command that moves the selection, the keyboard is still the console's.
  await vs.type("focus thread 5");
  await vs.see(variable, /i =\s*133/);
  await vs.enter(".repl-input-wrapper .monaco-editor.focused", "up");
  await vs.see(".debug-call-stack .selected .stack-frame", "run");
  await page.locator(variable, { hasText: "odd =" }).waitFor({ state: "hidden" });
  await vs.enter(".repl-input-wrapper .monaco-editor.focused", "down");
  await vs.see(variable, /i =\s*133/);
  assert.equal(await page.locator(".tab.dirty").count(), 0);
  await vs.command("Debug: Stop");
  await vs.ended();

  const link = page.locator(".codelens-decoration a", { hasText: "Debug with Sonde" }).nth(2);
  await vs.open("test_it.py");
  await link.waitFor(); // The links move the lines down.
  await vs.clickGutter(places.test);
  await link.click();
  await vs.stoppedAt(places.test);
  await vs.command("Debug: Continue");
  await vs.see(".xterm-rows", "1 passed");
});

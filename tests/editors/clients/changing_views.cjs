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
  await vs.menu(variable, /^\s*i =/, "Show Across Lanes");
  const lane = ".tree-explorer-viewlet-tree-view .monaco-list-row";
  await vs.see(lane, /\(1,0,0\)\s*1/);

  // Another warp's frame takes the status bar, the lanes and the inline values along.
  await vs.expand("Kernels", false);
  await page.locator(".debug-call-stack .thread", { hasText: "warp 3" }).click();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await vs.see(".statusbar-item", "thread (96,0,0)");
  await vs.see(lane, /\(97,0,0\)\s*97/);
  await vs.see(".editor-instance .view-line", /i\s=\s96/);
  await vs.screenshot("lanes");

  await page.locator(".statusbar-item", { hasText: "fill on cpu" }).click();
  await vs.see(".quick-input-list .monaco-list-row", "block (3,0,0)");
  await vs.choose("Block 1 THREAD 2", "block (1,0,0) thread (2,0,0)");
  await vs.see(variable, /i =\s*130/);

  // After a command that moves the selection, the keyboard is still the console's.
  await vs.type("focus thread 5");
  await vs.see(variable, /i =\s*133/);
  await vs.enter(".repl-input-wrapper .monaco-editor.focused", "up");
  await vs.see(".debug-call-stack .focused .stack-frame, .debug-call-stack .selected .stack-frame", "run");
  assert.equal(await page.locator(".tab.dirty").count(), 0);
  await vs.command("Debug: Stop");
  await vs.ended();

  await vs.clickGutter(places.test);
  await page.locator(".codelens-decoration a", { hasText: "Debug with Sonde" }).nth(2).click();
  await vs.stoppedAt(places.test);
  await vs.command("Debug: Continue");
  await vs.see(".xterm-rows", "1 passed");
});

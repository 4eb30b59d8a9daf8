// With no launch.json and no other extension: from a Python line into the kernel.
const assert = require("node:assert/strict");

require("./workbench.cjs").run(async (vs, { places }) => {
  const { page } = vs;
  for (const place of [places.python, places.cpp, places.kernel]) await vs.clickGutter(place);
  await page.keyboard.press("F5");
  await vs.stoppedAt(places.python);
  await vs.expand("Watch", false);

  for (const [key, place] of [
    ["F11", places.binding],
    ["F5", places.cpp],
    ["F11", places.launcher],
  ]) {
    await page.keyboard.press(key);
    await vs.stoppedAt(place);
  }
  await vs.type(`-exec break ${places.launch}`);
  // The kernel's own breakpoint, and the new one.
  await page.locator(".editor-instance .codicon-debug-breakpoint").nth(1).waitFor();
  await vs.expand("Breakpoints", false);
  await page.keyboard.press("F5");
  await vs.stoppedAt(places.launch);
  await page.keyboard.press("F11");
  await vs.stoppedAt(places.entry);
  await page.keyboard.press("F5");
  await vs.stoppedAt(places.kernel);
  await vs.see(".debug-call-stack", /Paused on breakpoint/i);

  await page.locator(".statusbar-item", { hasText: "saxpy on cpu" }).click();
  await vs.choose("block 1 thread 7", "block (1,0,0) thread (7,0,0)");
  await vs.see(".statusbar-item", "block (1,0,0) thread (7,0,0)");
  await vs.see(".debug-variables .monaco-list-row", /i =\s*263/);
  await vs.see(".debug-call-stack .stack-frame", "<module>");
  const frames = await page.locator(".debug-call-stack .stack-frame .label").allInnerTexts();
  assert.deepEqual(frames.slice(0, 6), [
    "saxpy",
    "launch_saxpy",
    "saxpy_forward",
    "scale_and_add",
    "main",
    "<module>",
  ]);
  await vs.type("a * x[i] + y[i]");
  await vs.see(".repl .evaluation-result", "527");
  await vs.expand("Kernels");
  await vs.see(".tree-explorer-viewlet-tree-view", "block (1,0,0)");
  await vs.screenshot("kernel");

  await page.locator(".debug-call-stack .stack-frame").first().click({ button: "right" });
  await page.getByRole("menuitem", { name: "Open Disassembly View" }).click({ delay: 200 });
  await vs.see(".disassembly-view .monaco-list-row", "mov eax");
  await vs.screenshot("disassembly");

  await vs.command("Remove All Breakpoints");
  await page.keyboard.press("F5");
  await vs.ended();
  await vs.command("Terminal: Focus on Terminal View");
  await vs.see(".xterm-rows", "2 * x + y = [1.0, 3.0, 5.0, 7.0]");
});

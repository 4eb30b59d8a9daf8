// The walkthrough, as its steps say to take it.
const assert = require("node:assert/strict");

require("./workbench.cjs").run(async (vs) => {
  const { page } = vs;
  const steps = page.locator(".getting-started-step");
  const start = async (step, button) => {
    await steps.locator(".step-title", { hasText: step }).click();
    await steps.getByRole("button", { name: button }).dblclick();
  };
  const press = async (key, ...places) => {
    for (const place of places) {
      await page.keyboard.press(key);
      await vs.stoppedAt(place);
    }
  };
  // A trial click fails if something covers the text, but it also scrolls, so the place is compared.
  const isInView = async (text) => {
    const before = await steps.getByText(text).boundingBox();
    await steps.getByText(text).click({ trial: true });
    assert.deepEqual(await steps.getByText(text).boundingBox(), before);
  };
  await vs.command("Welcome: Open Walkthrough");
  await vs.choose("Learn Sonde");
  await vs.see(".getting-started-step", "You need g++");
  await vs.screenshot("walkthrough");

  await start("A wrong number", "Debug the Blur");
  await vs.stoppedAt("main.py:13");
  assert.equal(await page.locator(".debug-call-stack .session").count(), 0); // rows only for several
  await vs.screenshot("walkthrough-start");
  await press("F11", "ops.cpp:8", "blur.cu:12");
  await press("F10", "blur.cu:14", "blur.cu:15", "blur.cu:16", "blur.cu:17", "blur.cu:18");
  await press("F11", "blur.cu:5");
  await press("F10", "blur.cu:6", "blur.cu:7", "blur.cu:8");
  await page.locator(".statusbar-item", { hasText: "blur_kernel on cpu" }).click();
  await vs.choose("block 1 thread 3", "block (1,0,0) thread (3,0,0)");
  await vs.see(".editor-instance .view-line", /right\s=\s0/);
  await vs.screenshot("walkthrough-blur");
  await isInView("which value is wrong");
  await page.locator(".debug-variables .monaco-list-row", { hasText: "n =" }).last().click();
  await page.keyboard.press("End");
  await vs.see(".debug-variables .monaco-list-row", /right =\s*0/);
  await page.keyboard.press("F5");
  await vs.ended();

  await start("A crash", "Debug the Crash");
  await vs.stoppedAt("ops.cpp:26");
  await vs.see(".debug-variables .monaco-list-row", /found =\s*0x0/);
  await page.locator(".debug-call-stack .stack-frame", { hasText: "crash" }).click();
  await vs.see(".debug-variables .monaco-list-row", "b'momentun'");
  await vs.screenshot("walkthrough-crash");
  await isInView("did it ask for");

  // A lesson that is still running gives way to the next.
  await start("A hang", "Debug the Hang");
  await vs.see(".pane-header, .debug-call-stack", /Running/i);
  await vs.screenshot("walkthrough-hang");
  await isInView("says who holds it");
  await vs.command("Debug Console: Focus on Debug Console View");
  await vs.see(".repl", "Depositing 7");
  await page.keyboard.press("F6");
  await vs.stoppedAt("ops.cpp:33");
  await vs.see(".repl", "has ended");
  await page.keyboard.press("Shift+F5");
  await vs.ended();

  await steps.locator(".step-title", { hasText: "Before you start" }).click();
  await steps.getByText("take it in a terminal").click();
  await vs.see(".xterm-rows", "q ends the tutorial");
});

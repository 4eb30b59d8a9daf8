// A worker in its own session, its array in the plot panel, and then a core.
const assert = require("node:assert/strict");

require("./workbench.cjs").run(async (vs, { places }) => {
  const { page } = vs;
  await vs.clickGutter(places.work);
  await page.keyboard.press("F5");
  await vs.stoppedAt(places.work);
  for (const view of ["Watch", "Breakpoints"]) await vs.expand(view, false);
  await vs.command("View: Toggle Panel Visibility");
  await vs.see(".debug-call-stack .session", /process \d+/);

  await page.locator(".debug-variables .monaco-list-row", { hasText: "scores" }).click({ button: "right" });
  await page.getByRole("menuitem", { name: "Plot Tensor" }).click({ delay: 200 });
  const panel = page.frameLocator("iframe.webview").frameLocator("#active-frame");
  const see = (selector, text) => panel.locator(selector, { hasText: text }).first().waitFor();
  await see("#statistics", "nan=0");
  await panel.getByLabel("Index of axis 0").fill("1");
  await panel.getByLabel("Index of axis 0").press("Enter");
  await see("#statistics", "nan=1 (first at [40, 50])");
  const map = await panel.locator("#map").boundingBox();
  await panel.locator("#map").click({ position: { x: (map.width * 50.5) / 64, y: (map.height * 40.5) / 48 } });
  await panel.locator('td[title="[40, 50] = nan"]').waitFor();
  await vs.screenshot("plot");

  await vs.command("Debug: Step Over");
  await see("#statistics", "nan=0");
  await panel.getByLabel("Expression").fill("'<img src=x>'");
  await panel.getByLabel("Expression").press("Enter");
  await see("#status", "'<img src=x>' is not a tensor");
  assert.equal(await panel.locator("img").count(), 0);
  await vs.command("Debug: Stop");
  await vs.ended();

  await vs.command("View: Close All Editors");
  await vs.command("View: Show Explorer");
  await page.locator(".explorer-item", { hasText: "job.core" }).click({ button: "right" });
  await page.getByRole("menuitem", { name: "Open Core File" }).click({ delay: 200 });
  await vs.stoppedAt(places.crash);
  await vs.see(".pane-header", /Paused on exception/i);
  await vs.see(".debug-variables .monaco-list-row", /half =\s*21/);
  await vs.screenshot("core");
});

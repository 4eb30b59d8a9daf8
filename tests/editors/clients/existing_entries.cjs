// Other debuggers' entries as they are, with an interpreter selected in the Python extension.
require("./workbench.cjs").run(async (vs, { place, python }) => {
  const { page } = vs;
  const debug = async (name) => {
    await vs.command("Debug with Sonde");
    await vs.see(".quick-input-list", "pythoncpp");
    await vs.choose(name);
  };
  const stop = async () => {
    await page.keyboard.press("Shift+F5");
    await vs.ended();
  };
  const restartKeeps = async (interpreter) => {
    await vs.type("mark = 'old'");
    await vs.see(".debug-variables .monaco-list-row", "mark");
    await vs.command("Debug: Restart");
    await page.locator(".debug-variables .monaco-list-row", { hasText: "mark" }).waitFor({ state: "hidden" });
    await vs.stoppedAt(place);
    await vs.type("'again in ' + __import__('sys').executable");
    await vs.see(".repl .evaluation-result", `again in ${interpreter}`);
  };
  for (const file of ["a.c", "a.hip", "a.pyx", "a.rs"]) await vs.clickGutter(`${file}:1`);
  await vs.command("Remove All Breakpoints");
  await vs.clickGutter(place);

  await debug("Both");
  await vs.stoppedAt(place);
  await vs.type("__import__('sys').executable");
  await vs.see(".repl .evaluation-result", python);
  await vs.see(".repl", "have no effect here: django");
  await restartKeeps(python);
  await stop();

  await debug("Plain");
  await vs.stoppedAt(place);
  await restartKeeps(python);
  await stop();

  await debug("Through a socket");
  await vs.stoppedAt(place);
  await stop();

  await debug("Broken");
  await vs.see(".monaco-dialog-box", "missing.py does not exist");
  await page.keyboard.press("Escape");

  await debug("Unreachable");
  await vs.see(".notification-toast", 'did not answer through "false sonde dap"');

  await debug("Attach");
  await vs.see(".quick-input-list .monaco-list-row", "python");
  await vs.choose("--the-one-to-pick", "main.py --the-one-to-pick");
  await vs.stoppedAt(place);
  await vs.type("go = False");
  await vs.type("'go is ' + str(go)");
  await vs.see(".repl .evaluation-result", "go is False");
  await stop();
});

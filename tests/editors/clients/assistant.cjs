// The editor lists the extension's server for its coding assistant, and starts it.
require("./workbench.cjs").run(async (vs) => {
  // A list that opens before the extensions have loaded never gets their servers.
  await vs.retry(async (limit) => {
    await vs.command("MCP: List Servers");
    await vs.choose("Sonde", "Sonde", limit);
  });
  await vs.choose("Start Server");
  await vs.see(".output-view .view-line", /Discovered\s\d\d\stools/);
});

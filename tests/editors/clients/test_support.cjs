// Microsoft's own client for testing adapters. Arguments: SONDE PYTHON-FILE LINE KERNEL-FILE LINE
const assert = require("node:assert/strict");
const path = require("node:path");
const { DebugClient } = require("@vscode/debugadapter-testsupport");

async function main([sonde, program, line, kernelFile, kernelLine]) {
  const client = new DebugClient(sonde, "dap", "sonde");
  client.defaultTimeout = 120_000;
  await client.start();
  try {
    await assert.rejects(client.send("noSuchRequest"));
    await assert.rejects(client.initializeRequest({ adapterID: "sonde", pathFormat: "uri" }));

    // A breakpoint is not verified before the program has begun.
    const place = { path: program, line: Number(line), verified: false };
    await client.hitBreakpoint({ program, cwd: path.dirname(program) }, place);
    const [{ id: threadId }] = (await client.threadsRequest()).body.threads;

    const kernel = { path: kernelFile, line: Number(kernelLine) };
    const source = { path: kernel.path };
    await client.setBreakpointsRequest({ source, breakpoints: [{ line: kernel.line }] });
    const [stack] = await Promise.all([
      client.assertStoppedLocation("breakpoint", kernel),
      client.continueRequest({ threadId }),
    ]);
    const [scope] = (await client.scopesRequest({ frameId: stack.body.stackFrames[0].id })).body
      .scopes;
    const { variables } = (await client.variablesRequest(scope)).body;
    assert.equal(variables.find(({ name }) => name === "n").value, "16");

    await client.setBreakpointsRequest({ source, breakpoints: [] });
    await Promise.all([
      client.assertOutput("stdout", "total 16 3\n"),
      client.waitForEvent("terminated"),
      client.continueRequest({ threadId }),
    ]);
  } finally {
    await client.stop();
  }
}

main(process.argv.slice(2)).catch((error) => {
  console.error(error);
  process.exit(1);
});

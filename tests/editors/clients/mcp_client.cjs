// The protocol's official client, connected to `sonde mcp`. The one argument is JSON: the binary,
// the scenario's name, and what that needs.
const assert = require("node:assert/strict");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

exports.run = async (scenarios) => {
  const setting = JSON.parse(process.argv[2]);
  const client = new Client({ name: "test", version: "1" });
  const options = { timeout: setting.patience * 1000 };
  // Anything on the stream that is no message, such as the program's output, arrives here.
  client.onerror = (error) => {
    console.error(error);
    process.exitCode = 1;
  };
  const result = (name, given, more) =>
    client.callTool({ name, arguments: given }, undefined, { ...options, ...more });
  const call = async (name, given) => {
    const { content, structuredContent, isError } = await result(name, given);
    assert(!isError, `${name}: ${content[0].text}`);
    assert.deepEqual(JSON.parse(content[0].text), structuredContent);
    assert(content[0].text.length <= 32_000);
    return structuredContent;
  };
  const refusal = async (name, given) => {
    const { content, isError } = await result(name, given);
    assert(isError, `${name}: ${content[0].text}`);
    return content[0].text;
  };
  try {
    const server = { command: setting.sonde, args: ["mcp"], cwd: setting.folder, env: process.env };
    await client.connect(new StdioClientTransport(server), options);
    await scenarios[setting.scenario]({ ...setting, client, result, call, refusal });
  } catch (error) {
    console.error(error);
    process.exitCode = 1;
  } finally {
    await client.close();
  }
};

// What a coding assistant does, through the tools alone.
const assert = require("node:assert/strict");
const zlib = require("node:zlib");

const place = ({ stop }) => `${stop.frames[0].file.split("/").pop()}:${stop.frames[0].line}`;
const local = ({ locals }, name) => locals.find((each) => each.name === name).value;
const line = ({ source }, number) => source.lines[number - source.first];

async function tutorial({ call, sonde, patience: timeout }) {
  const compile = [sonde, "cc", "-shared", "-Xcompiler", "-fPIC", "-g", "-G", "ops.cpp", "blur.cu"];
  const built = await call("build", { command: [...compile, "-o", "libops.so"], device: "cpu" });
  assert.equal(built.code, 0, built.output);

  await call("set_breakpoints", { add: ["main.py:13"] });
  assert.equal(place(await call("launch", { command: ["main.py", "blur"], timeout })), "main.py:13");
  assert.equal(place(await call("run", { action: "step", timeout })), "ops.cpp:8");
  await call("set_breakpoints", { add: ["blur.cu:8"] });
  const kernel = await call("run", { timeout });
  assert.deepEqual([...new Set(kernel.stop.frames.map(({ kind }) => kind))], ["device", "native", "python"]);
  const last = await call("focus", { block: [1], thread: [3] });
  assert.deepEqual([local(last, "i"), local(last, "n"), local(last, "right")], ["7", "8", "0"]);
  assert.match(line(last, 7), /i < n \?/);
  const { lanes } = await call("variables", { expression: "right", across: "warp" });
  assert.deepEqual(lanes.map(({ value }) => value), ["6", "6", "6", "0"]);
  await call("set_breakpoints", { remove: [1, 2] });
  const ended = await call("run", { timeout });
  assert.deepEqual([ended.state, ended.exit.code], ["exited", 0]);
  assert.match(ended.output, /6\.0, 4\.0\]/);

  const crash = await call("launch", { command: ["main.py", "crash"], timeout });
  assert.match(crash.stop.description, /SIGSEGV/);
  assert.deepEqual([place(crash), local(crash, "found")], ["ops.cpp:26", "0x0"]);
  assert.deepEqual([crash.frame.number, crash.frame.line], [0, 26]);
  assert.equal((await call("variables", { frame: 1 })).frame.function, "crash");
  assert.equal(crash.output, "rate is 3\n");
  assert.equal((await call("variables", { expression: "name", frame: 1 })).value, "b'momentun'");
  assert.equal((await call("evaluate", { expression: "found" })).value, "0x0");
  await call("end");

  let hang = await call("launch", { command: ["main.py", "hang"], timeout: 0.5 });
  while (!/has ended/.test(hang.stop.description)) hang = await call("run", { timeout: 0.5 });
  assert(hang.timed_out);
  assert((await call("stack")).frames.some((frame) => frame.function === "deposit"));
  assert.match(JSON.stringify((await call("dump")).processes[0].diagnosis), /has ended/);
}

async function check({ call, store, patience: timeout }) {
  const fault = await call("check", { command: ["main.py"], timeout });
  assert.deepEqual([fault.stop.reason, place(fault)], ["fault", store]);
  assert.deepEqual(fault.stop.kernel.thread, [4, 0, 0]);
}

async function failingTest({ call, failure, patience: timeout }) {
  const command = ["-m", "pytest", "-p", "no:cacheprovider", "test_it.py"];
  for (const way of [{ command, breakpoints: ["catch unhandled AssertionError"] }, { command: [...command, "--pdb"] }]) {
    const failed = await call("launch", { ...way, timeout });
    assert.deepEqual([place(failed), failed.frame.function, local(failed, "got")], [failure, "test_it", "4"]);
    await call("end");
  }
}

async function core({ call, refusal, path, store }) {
  const crash = await call("open_core", { path });
  assert.deepEqual([place(crash), local(crash, "half")], [store, "21"]);
  assert.match(await refusal("run"), /core/);
  assert.equal((await call("variables", { expression: "sizes", frame: 1 })).value, "[42]");
}

async function bounds({ call, result, refusal, deepest, patience: timeout }) {
  const stopped = await call("launch", { command: ["main.py"], stdin: "typed\n", breakpoints: [deepest], timeout });
  assert.match(stopped.output, /"jsonrpc".*\ntyped\n$/);
  assert.match(stopped.cut.join("\n"), /output: the last 4000 of \d{7} bytes/);
  assert.match(stopped.cut.join("\n"), /stop.frames: the first 50 of 122 items/);
  assert.match((await call("stack")).cut[0], /"start": 50 gives the next/);
  assert.equal((await call("stack", { start: 100 })).frames.at(-1).number, 121);
  const page = await call("variables", { expression: "numbers", start: 990 });
  assert.deepEqual([page.children.length, page.children[0].value, page.cut], [10, "990", undefined]);

  const { content, structuredContent } = await result("plot", { expression: "grid" });
  assert.match(structuredContent.statistics, /nan=1/);
  const png = Buffer.from(content[1].data, "base64");
  assert.deepEqual([content[1].mimeType, png.readUInt32BE(16), png.readUInt32BE(20)], ["image/png", 510, 340]);
  const pixels = zlib.inflateSync(png.subarray(41, 41 + png.readUInt32BE(33)));
  assert.deepEqual([[...pixels.subarray(1, 4)], [...pixels.subarray(-3)]], [[40, 20, 90], [255, 40, 40]]);
  assert.match(await refusal("plot", { expression: "grid", index: [1] }), /too long for the shape \[2,3\]/);
  await call("evaluate", { expression: 'globals()["copy"] = memoryview(grid)' });
  assert.deepEqual((await call("plot", { expression: "copy" })).shape, [2, 3]);

  assert.match(await refusal("evaluate", { expression: "os._exit(3)", timeout }), /ended/);
  assert.match(await refusal("stack"), /the program has ended/);
  assert.equal((await call("run")).exit.code, 3);
}

async function mistakes({ client, call, result, refusal, spin, patience: timeout }) {
  const { tools } = await client.listTools();
  const reading = tools.filter(({ annotations }) => annotations.readOnlyHint).map(({ name }) => name);
  assert.deepEqual(reading.sort(), ["dump", "open_core", "plot", "stack", "variables"]);
  await assert.rejects(result("lunch"), /there is no tool "lunch"/);
  for (const [name, given, cause] of [
    ["launch", {}, /needs "command"/],
    ["launch", { command: [] }, /no program/],
    ["launch", { command: "main.py" }, /"command" must be a list of strings/],
    ["launch", { command: ["main.py"], args: [] }, /no argument "args".*command, breakpoints/],
    ["launch", { command: ["missing.py"] }, /missing.py does not exist/],
    ["launch", { command: ["main.py"], timeout: -1 }, /"timeout" must be a number of seconds/],
    ["run", { action: "jump" }, /one of continue, step/],
    ["run", {}, /no program is being debugged.*launch/],
    ["attach", { pid: 99999999 }, /99999999/],
    ["open_core", { path: "main.py" }, /main.py/],
    ["build", { command: ["make"], cwd: "/no/such" }, /\/no\/such does not exist/],
    ["set_breakpoints", { remove: [9] }, /no breakpoint 9/],
  ]) {
    assert.match(await refusal(name, given), cause);
  }

  // A call that is refused leaves the breakpoints as they were.
  await call("set_breakpoints", { add: [spin] });
  assert.match(await refusal("set_breakpoints", { remove: [1, 9] }), /no breakpoint 9/);
  assert.match(await refusal("set_breakpoints", { remove: [1], add: ["a.py:1", "a.py:2 if (("] }), /bracket/);
  assert.match(await refusal("attach", { pid: 99999999, breakpoints: ["a.py:1"] }), /99999999/);
  assert.deepEqual((await call("set_breakpoints")).breakpoints.map(({ location }) => location), [spin]);

  await call("launch", { command: ["main.py"], timeout });
  assert.match(await refusal("variables", { expression: "tim.x" }), /no local or global variable `tim`/);
  assert.match(await refusal("plot", { expression: "list()" }), /Use `evaluate`/);
  assert.doesNotMatch(JSON.stringify(await call("dump")), /Detach/);
  assert.match(await refusal("launch", { command: ["main.py"] }), /Call `end` first/);
  assert.match(await refusal("variables", { expression: "time.sleep(0)" }), /Use `evaluate`/);
  assert.match(await refusal("variables", { frame: 9 }), /no frame 9/);
  const endless = { expression: "while True: pass" };
  assert.match(await refusal("evaluate", { ...endless, timeout: 0.3 }), /time limit/);
  await call("set_breakpoints", { remove: [1] });
  assert.equal((await call("run", { timeout: 0.1, leave_running: true })).state, "running");
  assert.match(await refusal("stack"), /"pause"/);
  await assert.rejects(result("run", { action: "wait", timeout: 3600 }, { timeout: 100 }), /timed out/);
  assert.equal((await call("run", { action: "pause", timeout })).stop.reason, "pause");
  assert.equal((await call("command", { line: "processes" })).events[0].processes.length, 1);
}

require("./mcp_client.cjs").run({ tutorial, check, failingTest, core, bounds, mistakes });

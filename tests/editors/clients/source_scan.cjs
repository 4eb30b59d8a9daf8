// The extension's reading of source text. The one argument is the compiled module.
const assert = require("node:assert/strict");
const { findTests, namesInScope } = require(process.argv[2]);

const python = `
def test_plain(
a,
):
    """
def test_in_a_string(): pass
    """
    def test_nested(): pass
class TestOuter:
    class TestInner:
        async def test_deep(self): pass  # (
    def test_é(self): pass
class Helper:
    def test_not_collected(self): pass
class Old(unittest.TestCase):
    def testIt(self): pass
`;
for (const source of [python, python.replaceAll("\n", "\r\n")]) {
  assert.deepEqual(
    findTests(source).map(({ id, line, lastLine }) => `${id} ${line}-${lastLine}`),
    [
      "test_plain 1-7",
      "TestOuter 8-11",
      "TestOuter::TestInner 9-10",
      "TestOuter::TestInner::test_deep 10-10",
      "TestOuter::test_é 11-11",
      "Old 14-15",
      "Old::testIt 15-15",
    ],
  );
}

const kernel = `namespace ops {
void other(int v) { v = 1; }
__global__ void sum(int v,
                    int w) {
  { int v = 2; }
  // v
  for (int v = 0; v < p.w; ++v) {
    int w = v + q->w + "w";
    w += v;
`;
const named = (line) =>
  namesInScope(kernel, line)
    .filter(({ name }) => name === "v" || name === "w")
    .map((each) => each.name + each.line);
assert.deepEqual(named(7), ["v2", "w3", "v6", "v6", "v6", "v7"]);

"""Checks messages against the protocol, as npm's @vscode/debugprotocol declares it."""

import functools
import json
import os
import subprocess

import jsonschema
from harness import ROOT
from harness.paths import CACHE
from harness.program import digest

EXTENSION = ROOT / "editors/vscode"
NODE_MODULES = EXTENSION / "node_modules"
# The protocol leaves these open, for each adapter's attributes.
OPEN = ("LaunchRequestArguments", "AttachRequestArguments")


def generate():
    """The package holds the schema as TypeScript. No type may have a field that it lacks there."""
    declarations = NODE_MODULES / "@vscode/debugprotocol/lib/debugProtocol.d.ts"
    assert declarations.exists(), "run ./dev test, which installs the npm packages"
    path = CACHE / f"dap-schema-{digest(declarations.read_text())}.json"
    if not path.exists():
        generator = NODE_MODULES / ".bin/ts-json-schema-generator"
        words = [generator, "--path", declarations, "--no-type-check", "--expose", "all"]
        CACHE.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_bytes(subprocess.check_output([*words, "--jsDoc", "none"], cwd=EXTENSION))
        draft.rename(path)
    return json.loads(path.read_text())["definitions"]


@functools.cache
def definitions():
    found = generate()
    for name in OPEN:
        found[f"DebugProtocol.{name}"]["additionalProperties"] = True
    return found


@functools.cache
def validator(name):
    assert f"DebugProtocol.{name}" in definitions(), f"the protocol has no {name}"
    reference = f"#/definitions/DebugProtocol.{name}"
    return jsonschema.Draft7Validator({"$ref": reference, "definitions": definitions()})


def check(message):
    kind = message["type"].capitalize()
    topic = message["event"] if kind == "Event" else message["command"]
    if message.get("success") is False:
        name = "ErrorResponse"
        assert message["message"]
    elif topic.startswith("sonde/"):
        name = kind
    else:
        name = topic[0].upper() + topic[1:] + kind
    validator(name).validate(message)

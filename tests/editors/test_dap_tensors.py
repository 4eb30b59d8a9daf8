"""Tensors and modules in an editor's rows and hovers, held to what the program itself prints."""

import json

import pytest
from harness import Program

MODEL = Program(
    {
        "main.py": """
            import json, sys, torch

            calls = []

            class Net(torch.nn.Module):
                def __init__(self):
                    super().__init__()
                    self.fc = torch.nn.Linear(3, 2)
                    self.body = torch.nn.Sequential(torch.nn.ReLU(), torch.nn.Linear(2, 5))
                    self.heads = torch.nn.ModuleDict({"a-b": torch.nn.Linear(5, 1)})
                    self.register_buffer("scale", torch.ones(4))
                    self.width = 3

            class Proxy(Net):
                def __getattr__(self, name):
                    calls.append(name)
                    return super().__getattr__(name)

            class Odd(torch.Tensor):
                shape = grad = property(lambda self: calls.append("property"))

                @classmethod
                def __torch_function__(cls, function, types, args=(), kwargs=None):
                    calls.append(function)
                    return super().__torch_function__(function, types, args, kwargs)

            net, proxy, odd = Net(), Proxy(), torch.ones(2).as_subclass(Odd)
            x = torch.tensor([[1.0, 2.0, 3.0]], requires_grad=True)
            loss = (x * x).sum()
            loss.backward()
            batch = (x, {"loss": loss})
            print(json.dumps({each: repr(eval(each)) for each in sys.argv[1:]}), flush=True)
            calls.clear()
            print(calls)  # @end
        """
    }
)
HOVERS = [
    "x.shape",
    "x.dtype",
    "x.device",
    "x.is_cuda",
    "x.ndim",
    "x.requires_grad",
    "x.is_leaf",
    "x.grad_fn",
    "x.grad.shape",
    "x.data.shape",
    "x.grad.grad",
    "net.fc.weight.shape",
    "net.fc.weight.grad",
    "net.body[1].bias.shape",
    "net.body[-1].in_features",
    "net.scale.requires_grad",
    "net.training",
    "odd.requires_grad",
]


@pytest.mark.parametrize("python", ["torch"], indirect=True)
def test_hovers_and_rows_run_none_of_the_users_code(editor, python):
    vs = editor(MODEL).launch("@end", args=HOVERS)

    def hover(expression):
        return vs.evaluate(expression, "hover")["result"]

    assert {each: hover(each) for each in HOVERS} == json.loads(vs.output())
    assert hover("x.grad") == "shape=(1, 3) dtype=float32 device=cpu [[2.0, 4.0, 6.0]]"
    assert hover("loss.grad_fn") == "<SumBackward0>"
    for expression in ("proxy.fc", "odd.shape", "odd.grad", "net.missing", "net.body[2]"):
        assert vs.refusal("evaluate", expression=expression, frameId=vs.frame_id(), context="hover")

    rows = vs.locals()
    assert rows["loss"]["value"] == "14.0 shape=() dtype=float32 device=cpu"
    assert rows["batch"]["value"] == (
        "(<Tensor shape=(1, 3) dtype=float32>, {'loss': <Tensor 14.0 shape=() dtype=float32>})"
    )
    members = vs.children(rows["net"])
    assert list(members)[:6] == ["scale", "fc", "body", "heads", "training", "width"]
    assert not any(name.endswith("_hooks") for name in members)
    assert members["fc"]["value"].startswith("<Linear weight=<Parameter shape=(2, 3) dtype=")
    for holder, shape in (("body", "(5, 2)"), ("heads", "(1, 5)")):
        layers = vs.children(members[holder]).values()
        linear = next(each for each in layers if each["type"] == "Linear")
        path = vs.children(linear)["weight"]["evaluateName"]
        assert vs.value(path).startswith(f"shape={shape}")
    vs.resume()
    vs.exit_code()
    assert vs.output().endswith("\n[]\n")

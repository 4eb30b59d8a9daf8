"""The cells of nn.LSTM and nn.GRU. PyTorch uses fused ones for cuda, and has none for the CPU."""

from types import ModuleType
from typing import Any

# A library's kernels last as long as it does.
libraries: list[object] = []


def biased(gates: Any, bias: Any) -> Any:
    return gates if bias is None else gates + bias


def lstm_cell(
    inputs: Any, hidden: Any, cell: Any, input_bias: Any = None, hidden_bias: Any = None
) -> tuple[Any, Any, Any]:
    gates = biased(inputs, input_bias) + biased(hidden, hidden_bias)
    admit, keep, candidate, show = gates.chunk(4, 1)
    cell = keep.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
    return show.sigmoid() * cell.tanh(), cell, gates


def gru_cell(
    inputs: Any, hidden: Any, state: Any, input_bias: Any = None, hidden_bias: Any = None
) -> tuple[Any, Any]:
    reset, update, candidate = biased(inputs, input_bias).chunk(3, 1)
    hidden_reset, hidden_update, hidden_candidate = biased(hidden, hidden_bias).chunk(3, 1)
    candidate = (candidate + (reset + hidden_reset).sigmoid() * hidden_candidate).tanh()
    return candidate + (update + hidden_update).sigmoid() * (state - candidate), candidate


def install(torch: ModuleType) -> None:
    library = torch.library.Library("aten", "IMPL")
    # Autograd sees the steps, so the last result, which is for a fused backward, goes unused.
    for key in ("AutogradCUDA", "CUDA"):
        library.impl("_thnn_fused_lstm_cell", lstm_cell, key)
        library.impl("_thnn_fused_gru_cell", gru_cell, key)
    libraries.append(library)

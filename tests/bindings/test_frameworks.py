"""Released packages, which have no debug information."""

import pytest
from harness import Program, exits, ok

pytestmark = pytest.mark.slow

TENSORFLOW = Program(
    {
        "main.py": """
            import tensorflow as tf


            def model():
                return tf.constant([1.0, 2.0]) * 2  # @model


            model()
        """
    }
)


@pytest.mark.parametrize("python", ["tensorflow"], indirect=True)
def test_a_function_of_tensorflows_c_api(sonde, python):
    sonde.start(TENSORFLOW, "-b", "TFE_NewContext", "main.py").check(
        "native TFE_NewContext",
        ("bt", ["TFE_NewContext", ..., "python model @model", "python <module>"]),
        ("delete 1", ok),
        ("continue", exits(0)),
    )


TORCH = Program(
    {
        "main.py": """
            import torch


            def model(x):
                return torch.relu(x)  # @model


            model(torch.ones(3))
        """
    }
)


@pytest.mark.parametrize("python", ["torch"], indirect=True)
def test_a_function_of_aten(sonde, python):
    sonde.start(TORCH, "-b", "at::native::relu", "main.py").check(
        "native at::native::relu",
        ("bt", ["at::native::relu", "python model @model", "python <module>"]),
        ("py x.shape[0]", "3"),
        ("continue", exits(0)),
    )

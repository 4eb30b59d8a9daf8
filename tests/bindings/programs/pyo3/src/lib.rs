use pyo3::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

// Keeps an optimiser from reducing a body to nothing that has a line.
static CALLS: AtomicUsize = AtomicUsize::new(0);

#[pyfunction]
fn scale(number: i32) -> i32 {
    CALLS.fetch_add(1, SeqCst); // @scale
    number * 3
}

#[pyfunction]
fn apply(callback: &PyAny, number: i32) -> PyResult<i32> {
    let result = callback.call1((number,)); // @apply
    Ok(result?.extract::<i32>()? * 2) // @applied
}

#[pyclass]
struct Counter {
    left: i32,
}

#[pymethods]
impl Counter {
    #[new]
    fn new(start: i32) -> Self {
        CALLS.fetch_add(1, SeqCst); // @construct
        Counter { left: start }
    }

    fn __add__(&self, other: i32) -> i32 {
        CALLS.fetch_add(1, SeqCst); // @add
        self.left + other
    }

    #[getter]
    fn left(&self) -> i32 {
        CALLS.fetch_add(1, SeqCst); // @property
        self.left
    }

    fn __next__(&mut self) -> Option<i32> {
        CALLS.fetch_add(1, SeqCst); // @iterate
        self.left -= 1;
        Some(self.left + 1)
    }
}

#[pymodule]
fn bound(_python: Python, module: &PyModule) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(scale, module)?)?;
    module.add_function(wrap_pyfunction!(apply, module)?)?;
    module.add_class::<Counter>()
}

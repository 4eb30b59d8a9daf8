# `make BINDING LEVEL=O2` puts the module `bound` in the folder O2, built as its users build it.
ask = $(shell $(PYTHON) -c '$(1)')
TOOLS := $(dir $(PYTHON))
FLAGS := -g -$(LEVEL) -fPIC -w -I. -I$(call ask,import sysconfig; print(sysconfig.get_path("include")))
NANOBIND = $(call ask,import nanobind; print(nanobind.__path__[0]))
$(shell mkdir -p $(LEVEL))

BINDINGS := c_api pybind11 nanobind swig ctypes cffi cython pyo3
.PHONY: $(BINDINGS)
$(BINDINGS): %: $(LEVEL)/%.built

$(LEVEL)/c_api.built:
	gcc $(FLAGS) -shared with_c_api.c -o $(LEVEL)/bound.so && touch $@

$(LEVEL)/pybind11.built:
	g++ $(FLAGS) -shared with_pybind11.cpp logic.cpp -o $(LEVEL)/bound.so && touch $@

$(LEVEL)/nanobind.built nanobind.o: FLAGS += -I$(NANOBIND)/include -I$(NANOBIND)/ext/robin_map/include
$(LEVEL)/nanobind.built: nanobind.o
	g++ $(FLAGS) -shared with_nanobind.cpp logic.cpp $< -o $(LEVEL)/bound.so && touch $@
nanobind.o:
	g++ $(FLAGS) -O0 -c $(NANOBIND)/src/nb_combined.cpp -o $@

$(LEVEL)/swig.built:
	$(TOOLS)swig -c++ -python -outdir $(LEVEL) with_swig.i
	g++ $(FLAGS) -shared with_swig_wrap.cxx logic.cpp -o $(LEVEL)/_bound.so && touch $@

$(LEVEL)/ctypes.built $(LEVEL)/cffi.built: $(LEVEL)/%.built:
	g++ $(FLAGS) -shared logic.cpp -o $(LEVEL)/liblogic.so
	ln -sf ../with_$*.py $(LEVEL)/bound.py && touch $@

$(LEVEL)/cython.built: with_cython.c
	gcc $(FLAGS) -shared $< -o $(LEVEL)/bound.so && touch $@
with_cython.c:
	$(TOOLS)cython -3 --module-name bound with_cython.pyx

# Debian's compiler and crates, so that nothing is fetched.
$(LEVEL)/pyo3.built:
	cd pyo3 && PATH=/usr/bin:/bin PYO3_PYTHON=$(PYTHON) CARGO_HOME=$(CURDIR)/cargo cargo rustc --quiet \
	  --offline --config 'source.crates-io.replace-with="debian"' \
	  --config 'source.debian.directory="/usr/share/cargo/registry"' -- -C opt-level=$(LEVEL:O%=%)
	cp pyo3/target/debug/libbound.so $(LEVEL)/bound.so && touch $@

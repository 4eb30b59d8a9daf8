"""An exception that ends in std::terminate is named, as the C++ runtime itself names it."""

import pytest
from harness import Program, executable

THROWS = Program(
    {
        "throws.cpp": """
            #include <stdexcept>
            #include <string>
            #include <thread>

            struct Mine : std::out_of_range { using out_of_range::out_of_range; };
            void fail() { throw Mine("too far"); }
            void promise() noexcept { fail(); }

            int main(int, char** words) {
              const std::string way = words[1];
              std::exception_ptr kept;
              try { throw std::logic_error("earlier"); }
              catch (...) { if (way == "nested") fail(); }
              try { fail(); }
              catch (...) { kept = std::current_exception(); if (way == "again") throw; }
              if (way == "plain") fail();
              if (way == "thread") std::thread(fail).join();
              if (way == "kept") std::rethrow_exception(kept);
              if (way == "noexcept") promise();
              std::terminate();
            }
        """
    },
    executable("throws.cpp"),
)


@pytest.mark.parametrize("way", ["plain", "nested", "again", "thread", "kept", "noexcept", "none"])
def test_the_stop_has_its_type_and_text(sonde, way):
    alone = sonde.alone(THROWS, "./throws", way).stderr
    description = sonde.batch(THROWS, "./throws", way).named("stop")[0]["description"]
    assert ("'Mine'" in alone and "too far" in alone) == (way != "none")
    ending = "std::terminate was called" if way == "none" else "an uncaught Mine: too far"
    assert description.startswith("SIGABRT") and description.endswith(ending)

from harness import Program, library

RAISING = Program(
    {
        "main.py": """
            import ctypes

            def fail(error):
                raise error  # @raise

            for error in (KeyError("k"), OSError("o")):
                try:
                    fail(error)
                except Exception:
                    pass
            ctypes.CDLL("./libthrows.so").throws()
            raise ValueError("too big")  # @uncaught
        """,
        "throws.cpp": """
            #include <stdexcept>

            extern "C" void throws() {
              try {
                throw std::range_error("too far");  // @throw
              } catch (const std::exception&) {
              }
            }
        """,
    },
    library("throws.cpp"),
)


def details(vs):
    info = vs.request("exceptionInfo", threadId=vs.thread)
    return info["exceptionId"], info["description"]


def test_filters_and_details(editor):
    vs = editor(RAISING).configure()
    offered = vs.capabilities["exceptionBreakpointFilters"]
    assert [each["filter"] for each in offered if each["default"]] == ["uncaught"]
    only = [{"filterId": "raised", "condition": "OSError"}]
    states = vs.request(
        "setExceptionBreakpoints", filters=["uncaught", "thrown"], filterOptions=only
    )["breakpoints"]
    assert [state["verified"] for state in states] == [True] * 3
    vs.go().stopped("exception", "@raise")
    assert details(vs) == ("OSError", "o")
    vs.resume("exception", "@throw")
    assert details(vs) == ("std::range_error", "too far")
    vs.resume("exception", "@uncaught")
    assert details(vs) == ("ValueError", "too big")
    vs.resume()
    assert vs.exit_code() == 1
    assert "no filter" in vs.refusal("setExceptionBreakpoints", filters=["all"])

"""One run of Sonde on a pseudo-terminal, as a person has it."""

import io
import re
import termios

import pexpect

from harness.debugger import PATIENCE

ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
PROMPT = r"\(sonde\)(\x1b\[0m)? "


def plain(text):
    """Without colours, and without what was written over."""
    return "\n".join(line.split("\r")[-1] for line in ESCAPES.sub("", text).split("\r\n"))


class Terminal:
    def __init__(self, words, program, cwd, env):
        self.program = program
        self.child = pexpect.spawn(
            words[0],
            words[1:],
            cwd=cwd,
            env=env,
            encoding="utf-8",
            codec_errors="replace",
            dimensions=(40, 120),
            timeout=PATIENCE,
        )
        self.child.delaybeforesend = None
        self.child.ptyproc.delayafterclose = 0
        self.child.logfile_read = self._log = io.StringIO()

    @property
    def everything(self):
        """As it was written, with escape codes."""
        return self._log.getvalue()

    @property
    def modes(self):
        return termios.tcgetattr(self.child.child_fd)

    def type(self, keys):
        self.child.send(keys)

    def wait_for(self, text):
        """Returns the plain text that came before it."""
        self.child.expect_exact(text)
        return plain(self.child.before)

    def until_prompt(self):
        self.child.expect(PROMPT)
        return plain(self.child.before)

    def send(self, command):
        """At a prompt. Returns the plain answer, without the command's echo."""
        self.type(self.program.expand(command) + "\n")
        self.wait_for("\n")
        return self.until_prompt()

    def finish(self):
        """Waits for the end, and returns the status as a shell gives it."""
        self.child.expect(pexpect.EOF)
        self.child.wait()
        signal = self.child.signalstatus
        return self.child.exitstatus if signal is None else 128 + signal

    def close(self):
        if self.child.isalive():
            self.child.kill(15)
            self.finish()
        self.child.close()

"""Throwaway processes on loopback, which tests and benchmarks start, break and stop."""

import json
import os
import pwd
import re
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from glob import glob
from pathlib import Path

import psycopg
import redis

_DEBIAN_POSTGRES = os.pathsep.join(sorted(glob("/usr/lib/postgresql/*/bin"), reverse=True))

# Where Linux allows, nothing outlives a test run that is itself killed.
_DYING_WITH_US = [_SETPRIV, "--pdeathsig", "KILL"] if (_SETPRIV := shutil.which("setpriv")) else []


def program(name):
    return shutil.which(name) or shutil.which(name, path=_DEBIAN_POSTGRES)


def missing_programs():
    return [name for name in ("initdb", "postgres", "redis-server") if not program(name)]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=60, ignoring=()):
    """Waits for a true value, and returns it."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(*ignoring):
            if value := condition():
                return value
        time.sleep(0.02)
    raise TimeoutError(f"{condition} was still false after {seconds} s")


class Process:
    """A command and its children. It can be started again, and its output is kept."""

    stop_signal = signal.SIGTERM

    def __init__(self, command, log, **options):
        self.command, self.log, self._options = list(map(str, command)), Path(log), options
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            self.popen = subprocess.Popen(
                [*_DYING_WITH_US, *self.command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self._options,
            )

    def signal(self, number):
        if self.popen.poll() is None:
            os.killpg(self.popen.pid, number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self.popen.wait()

    def stop(self):
        """Gracefully, as an init system would. Returns the exit code."""
        self.signal(signal.SIGCONT)
        self.popen.send_signal(self.stop_signal)
        try:
            return self.popen.wait(30)
        finally:
            self.kill()

    def events(self, name):
        """The JSON log lines with this event, since the process was last started."""
        lines = self.log.read_bytes()[self._log_start :].split(b"\n")[:-1]
        entries = (json.loads(line) for line in lines if line.startswith(b"{"))
        return [entry for entry in entries if entry["event"] == name]

    def wait_until(self, condition, ignoring=()):
        def holds():
            assert self.popen.poll() is None, self.log.read_text()
            return condition()

        eventually(holds, 600, ignoring)  # Long enough to compile the kernels.
        return self

    def family(self):
        """The ids of the process and all its live descendants, on Linux."""
        pids = [self.popen.pid]
        for pid in pids:
            for listing in Path(f"/proc/{pid}/task").glob("*/children"):
                with suppress(OSError):
                    pids += map(int, listing.read_text().split())
        return pids

    def cpu_seconds(self):
        """Of the whole family."""
        ticks = 0
        for pid in self.family():
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            ticks += int(fields[11]) + int(fields[12])
        return ticks / os.sysconf("SC_CLK_TCK")

    @contextmanager
    def memory_growth(self):
        """Fills a dict with how far each process's peak rose above what it held before, in bytes.

        A process that is new is measured from what the forks' parent holds, which it shares.
        """
        before, peaks, done = {}, {}, threading.Event()
        for pid in self.family():
            Path(f"/proc/{pid}/clear_refs").write_text("5")  # Forgets the peak so far.
            before[pid] = _status_bytes(pid, "VmRSS")

        def watch():
            ended = False
            while not ended:
                ended = done.wait(0.02)
                for pid in self.family():
                    with suppress(OSError, TypeError):
                        if pid not in before:
                            before[pid] = before[int(_status(pid, "PPid"))]
                        peaks[pid] = _status_bytes(pid, "VmHWM") - before[pid]

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield peaks
        finally:
            done.set()
            watcher.join()


def open_files(pid):
    """What the process's descriptors point to, on Linux."""
    targets = []
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            targets.append(os.readlink(descriptor))
    return targets


def _signal_all(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def _status(pid, name):
    return re.search(rf"{name}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]


def _status_bytes(pid, name):
    return 1024 * int(_status(pid, name))


class Postgres(Process):
    stop_signal = signal.SIGQUIT  # Its "immediate" stop, which to the data is a crash.

    def __init__(self, *, fsync=True):
        """Tests go without `fsync`: no machine crashes, and a slow disk would hold up leases."""
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="fwdsearch-postgres-")), free_port()
        options = {"cwd": self.folder}
        if os.geteuid() == 0:  # Postgres will not run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        data = self.folder / "data"
        setup = ["--auth=trust", "--username=fwdsearch", "--encoding=UTF8", "--no-sync"]
        subprocess.run(
            [program("initdb"), *setup, data], check=True, capture_output=True, **options
        )
        command = [program("postgres"), "-D", data, "-h", "127.0.0.1", "-p", self.port, "-k", ""]
        super().__init__([*command, f"--fsync={fsync}"], self.folder / "log", **options)

    def start(self):
        super().start()
        self.wait_until(lambda: self._execute("SELECT 1"), [psycopg.OperationalError])

    def new_database(self, options=""):
        name = f"test_{secrets.token_hex(4)}"
        self._execute(f"CREATE DATABASE {name} {options}")
        return self._url(name)

    @contextmanager
    def frozen(self):
        """Each of its processes is a group of its own, so they are stopped one by one."""
        self.popen.send_signal(signal.SIGSTOP)
        family = self.family()
        try:
            _signal_all(family, signal.SIGSTOP)
            yield
        finally:
            _signal_all(family, signal.SIGCONT)

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

    def _url(self, database):
        return f"postgresql://fwdsearch@127.0.0.1:{self.port}/{database}"

    def _execute(self, statement):
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            return connection.execute(statement).statusmessage


class Redis(Process):
    def __init__(self, folder):
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}/0"
        self.client = redis.Redis.from_url(self.url)
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
        super().__init__(command, folder / "redis.log", cwd=folder)

    def start(self):
        super().start()
        self.wait_until(self.client.ping, [redis.ConnectionError])

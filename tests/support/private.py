"""Find the processes that belong to the private servers of one UNSEAT_HOME."""

from contextlib import suppress

import psutil


def processes_of(home):
    """Every live process that has a file under `home` open, other than this one."""
    prefix = f"{home.resolve()}/servers/"
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if any(file.path.startswith(prefix) for file in process.open_files()):
                found.append(process)
    return [process for process in found if process != psutil.Process()]


def is_alive(process):
    """A zombie is not: in a container nothing may be there to reap it."""
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False

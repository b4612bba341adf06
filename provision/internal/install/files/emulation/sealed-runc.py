"""Keeps one sealed copy of runc in memory, as /run/sealed-runc/runc.

To protect itself from containers, runc runs from a sealed copy, and makes a new one for
each container unless it is in one already. An emulator has to translate every new copy.
"""
import fcntl
import os
import shutil
import signal

copy = os.memfd_create("runc", os.MFD_ALLOW_SEALING)
with open("/usr/sbin/runc", "rb") as source, open(copy, "wb", closefd=False) as target:
    shutil.copyfileobj(source, target)
fcntl.fcntl(copy, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SEAL | fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW | fcntl.F_SEAL_WRITE)

# A file that is open for writing cannot be run.
readable = os.open(f"/proc/self/fd/{copy}", os.O_RDONLY)
os.close(copy)
os.symlink(f"/proc/{os.getpid()}/fd/{readable}", "/run/sealed-runc/runc")
signal.pause()

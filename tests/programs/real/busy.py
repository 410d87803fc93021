# SPDX-License-Identifier: MIT
"""Threads, a timer signal, subprocesses, mmap and ctypes callbacks, all at once."""
import ctypes
import hashlib
import mmap
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

ticks = []
signal.signal(signal.SIGALRM, lambda *_: ticks.append(1))
signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)


def work(number):
    text = subprocess.check_output(["seq", str(1000 * number)])
    return hashlib.sha256(text * 20).hexdigest()


with ThreadPoolExecutor(4) as pool:
    print(*pool.map(work, range(6)), sep="\n")

numbers = (ctypes.c_int * 500)(*(i * 7919 % 500 for i in range(500)))
pointer = ctypes.POINTER(ctypes.c_int)
compare = ctypes.CFUNCTYPE(ctypes.c_int, pointer, pointer)(lambda a, b: a[0] - b[0])
ctypes.CDLL(None).qsort(numbers, 500, 4, compare)
assert list(numbers) == list(range(500))

code = mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
function = ctypes.CFUNCTYPE(ctypes.c_int)(ctypes.addressof(ctypes.c_char.from_buffer(code)))
for value in range(3):
    code[:6] = bytes([0xB8, value, 0, 0, 0, 0xC3])
    assert function() == value

while len(ticks) < 10:
    pass
signal.setitimer(signal.ITIMER_REAL, 0)

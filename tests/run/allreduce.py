"""Sums the ranks with torch.distributed. With an argument, that rank then crashes."""

import os
import signal
import socket
import sys

import torch
import torch.distributed as dist


def main(crashing_rank: int) -> None:
    dist.init_process_group("gloo")
    rank = dist.get_rank()
    total = torch.tensor([rank + 1], device=os.environ["ACCELERATE_TORCH_DEVICE"])
    dist.all_reduce(total)
    sys.stdout.write(f"{rank} {socket.gethostname()} {total.item()}\n")
    dist.barrier()
    if rank == crashing_rank:
        print("about to crash")
        os.kill(os.getpid(), signal.SIGSEGV)
    dist.barrier()


main(int(sys.argv[1]) if len(sys.argv) > 1 else -1)

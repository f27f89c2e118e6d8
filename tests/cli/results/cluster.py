"""A Slurm cluster of one node, run from a temporary folder and reachable only from this machine."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

PATH = os.environ["PATH"] + ":/usr/sbin"
PROGRAMS = ["munged", "slurmctld", "slurmd", "sbatch", "squeue", "scancel", "sinfo"]

CONFIGURATION = """\
ClusterName=iron
SlurmctldHost=localhost({address})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
MailProg=/bin/true
KillWait=2
NodeName=node NodeHostname=localhost NodeAddr={address} CPUs=4
PartitionName=main Nodes=node Default=YES
PartitionName=closed Nodes=node State=DOWN
"""


def own_address():
    """Slurm's daemons listen either everywhere, or at the address of the host's name."""
    try:
        return socket.gethostbyname(socket.gethostname())
    except OSError:
        return "unknown"


def reason_for_no_cluster():
    if missing := [name for name in PROGRAMS if not shutil.which(name, path=PATH)]:
        return f"Slurm is not installed (no {missing[0]}): run `scripts/install-packages slurm`"
    if not own_address().startswith("127."):
        return f"Slurm would listen at this host's address, {own_address()}, which is not loopback"
    return ""


def free_ports(count):
    with contextlib.ExitStack() as held:
        sockets = [
            held.enter_context(socket.create_server((own_address(), 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


def wait_until(condition, explanation=lambda: ""):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, explanation()
        time.sleep(0.05)
    return result


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.daemons = []
        self.variables = {"SLURM_CONF": self.configure("slurm.conf")}

    def configure(self, name, extra=""):
        """Write a configuration with ports of its own."""
        text = CONFIGURATION.format(
            address=own_address(), ports=free_ports(2), user=getpass.getuser(), folder=self.folder
        )
        (self.folder / name).write_text(text + extra)
        return str(self.folder / name)

    def run(self, *command):
        variables = os.environ | self.variables
        return subprocess.run(command, env=variables, capture_output=True, text=True, check=False)

    def jobs(self, *flags):
        """Return the state of each job that has not ended, or of those that the flags select."""
        return self.run("squeue", "--noheader", "--array", "--format=%T", *flags).stdout.split()

    def start(self):
        key = self.folder / "munge.key"
        key.touch(0o600)
        key.write_bytes(os.urandom(128))
        files = [f"--{kind}-file={self.folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        self.spawn("munged", "--foreground", f"--socket={self.folder}/munge.socket", *files)
        self.wait_for((self.folder / "munge.socket").exists)
        self.spawn("slurmctld", "-D")
        self.spawn("slurmd", "-D", "-N", "node")
        self.wait_for(lambda: "idle\n" in self.run("sinfo", "--format=%T").stdout)

    def spawn(self, name, *flags):
        with (self.folder / f"{name}.log").open("w") as log:
            command = [shutil.which(name, path=PATH), *flags]
            variables = os.environ | self.variables
            self.daemons.append(subprocess.Popen(command, env=variables, stdout=log, stderr=log))

    def logs(self):
        return "\n".join(log.read_text() for log in self.folder.glob("*.log"))

    def wait_for(self, condition):
        def holds():
            assert all(daemon.poll() is None for daemon in self.daemons), self.logs()
            return condition()

        wait_until(holds, self.logs)

    def stop(self):
        try:
            if self.jobs():
                self.run("scancel", f"--user={os.getuid()}")
                wait_until(lambda: not self.jobs())
        finally:
            for daemon in reversed(self.daemons):
                daemon.kill()
                daemon.wait()


@contextlib.contextmanager
def running_cluster():
    # munged refuses a socket that others cannot reach, as in pytest's own folders.
    with tempfile.TemporaryDirectory(prefix="iron-slurm-", dir="/tmp") as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "state").mkdir()
        (folder / "spool").mkdir()
        cluster = Cluster(folder)
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop()

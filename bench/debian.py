"""What the peers boot: the kernel with its modules indexed, and an ordinary Debian with systemd."""

import shutil
import subprocess
from pathlib import Path

from setting import Setting, run

MOUNT_THE_DISK = """#!/busybox sh
for module in /*.ko; do /busybox insmod "$module"; done
/busybox mkdir /root-disk
/busybox mount -t devtmpfs none /dev
until /busybox mount -t ext4 /dev/vda /root-disk; do /busybox sleep 1; done
exec /busybox switch_root /root-disk /sbin/init
"""

# It starts when all else has, and like a person it lets a moment pass.
SERVICE = """[Unit]
After=multi-user.target
SuccessAction=poweroff-immediate
FailureAction=poweroff-immediate
[Service]
Type=oneshot
SuccessExitStatus=4
Environment=TMPDIR=/dev/shm
ExecStart=sleep 5
ExecStart=sh -c '{before}exec bootbench host {options} --out /run/results'
ExecStart=sh -c 'cat /run/results/logs/*.log >/dev/ttyS0'
"""
TO_ROOT_CGROUP = "echo 0 >/sys/fs/cgroup/cgroup.procs; "


def release(setting: Setting) -> str:
    return setting.kernel.name.removeprefix("vmlinuz-")


def root(setting: Setting) -> Path | None:
    """The tree that scripts/bench.sh makes when it is run as root."""
    tree = setting.cache / "debian"
    return tree if tree.is_dir() else None


def kernel_with_module_index(setting: Setting) -> Path:
    copy = setting.cache / release(setting)
    if not (copy / "lib/modules" / release(setting) / "modules.dep").exists():
        shutil.copytree(setting.kernel.parents[1], copy, symlinks=True, dirs_exist_ok=True)
        if not (copy / "lib").exists():
            (copy / "lib").symlink_to("usr/lib")
        run(["depmod", "-b", copy, release(setting)])
    return copy / "boot" / setting.kernel.name


def initramfs(setting: Setting) -> Path:
    folder, tree = setting.fresh(), kernel_with_module_index(setting).parents[1]
    (folder / "dev").mkdir(parents=True)
    wanted = f"-S {release(setting)} --show-depends -a virtio_pci virtio_blk crc32c_generic ext4"
    steps = run(["modprobe", "-d", tree, *wanted.split()]).stdout.splitlines()
    modules = dict.fromkeys(step.split()[1] for step in steps if step.startswith("insmod"))
    for number, module in enumerate(modules):
        shutil.copy(module, folder / f"{number:02}.ko")
    shutil.copy(shutil.which("busybox") or "/bin/busybox", folder)
    (folder / "init").write_text(MOUNT_THE_DISK)
    (folder / "init").chmod(0o755)
    names = "\n".join(path.name for path in folder.iterdir()).encode()
    packed = setting.fresh()
    cpio = ["cpio", "--quiet", "-o", "-H", "newc", "-O", str(packed)]
    subprocess.run(cpio, input=names, cwd=folder, check=True)
    return packed


def disk(setting: Setting, tree: Path, options: str, in_root_cgroup: bool = False) -> Path:
    """A root file system that runs `bootbench host` so, prints the log and powers off."""
    image = setting.cache / "debian.img"
    modules = kernel_with_module_index(setting).parents[1] / "lib/modules"
    shutil.copytree(modules, tree / "usr/lib/modules", dirs_exist_ok=True)
    for program in [setting.bootbench, setting.bootbench.with_name("bootbench-init")]:
        shutil.copy(program, tree / "usr/local/bin")
    before = TO_ROOT_CGROUP if in_root_cgroup else ""
    units = tree / "etc/systemd/system"
    (units / "measure.service").write_text(SERVICE.format(before=before, options=options))
    (units / "graphical.target.wants").mkdir(exist_ok=True)
    run(["ln", "-sf", "../measure.service", units / "graphical.target.wants"])
    image.unlink(missing_ok=True)
    run(["mke2fs", "-q", "-t", "ext4", "-E", "lazy_itable_init=0", "-d", tree, image, "2G"])
    return image

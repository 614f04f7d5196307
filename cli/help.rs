//! What `--help` and the manual pages say after the options: sections, each a heading and indented
//! lines.

pub const OVERVIEW: &str = "Examples:
  bootbench run --kernel vmlinuz --variant off:nopti --variant on:pti=on --tests quick --out pti
  bootbench explain pti
  bootbench series origin/master..HEAD --out cost
  bootbench compare pti --format html --out pti.html
  bootbench disk --kernel old.deb --kernel new.deb --out stick.img";

pub const REFERENCE: &str = "Exit status:
  0    Done. Skipped tests are no error
  1    --fail-on-regression found a regression
  2    Bad arguments or unusable input
  3    A boot failed: panic, time-out or no end record
  4    Incomplete: a test failed, or records, boots or commits are missing
  5    An --expect was not met
  6    --fail-on-regression could not judge, or a bisection named no commit
  7    The host or the lab failed
  130  Interrupted

Boot parameters:
  bootbench.variant=NAME               The name of this boot's results
  bootbench.tests=GLOB,...             As --tests
  bootbench.copies=N,...               As --copies
  bootbench.time=TIME                  As --time
  bootbench.cpu_list=LIST              As --cpu-list
  bootbench.profile=on|off             As --profile
  bootbench.results=PARTUUID=UUID      Also write to this results partition
  bootbench.end=poweroff|reboot|halt   What follows the report";

pub const RUN: &str = "Examples:
  bootbench run --kernel vmlinuz --variant off:nopti --variant on:pti=on --tests quick --out pti
  bootbench run --kernel old=a.deb --kernel new=linux/ --fail-on-regression 5 --out patch
  bootbench run --kernel old=a/ --kernel new=b/ --tests stress-ng.mmap,redis.* --out answer
  bootbench run --ssh lab --variant off:nopti --variant on:pti=on --out real
  bootbench run pti/plan.toml --out again";

pub const SERIES: &str = "Examples:
  bootbench series origin/master..HEAD --out cost --format mail
  bootbench series HEAD~3..HEAD --tests 'kernel.*' --set PREEMPT=y --fail-on-regression 2 --out cost";

pub const BISECT: &str = "Examples:
  bootbench bisect v6.1 v6.12 --tests kernel.write_1m --out who
  bootbench bisect HEAD --config mine.config --to-config hardened.config --out options
  bootbench bisect v6.11 v6.12 --tests redis.get --ssh lab --config lab.config --out who";

pub const BISECT_STEP: &str = "Examples:
  bootbench bisect-step --good good.bzImage --build make --test kernel.getppid -- --accel icount";

pub const RESTORE: &str = "Examples:
  bootbench restore --ssh lab
  bootbench restore --here";

pub const COMPARE: &str = "Examples:
  bootbench compare pti --format html --out pti.html
  bootbench compare pti --tests 'kernel.*' --format mail
  bootbench compare off=a1.log off=a2.log on=b1.log on=b2.log";

pub const ACCEPT: &str = "Examples:
  bootbench accept base --into ci/baseline.csv
  bootbench accept results --into ci/baseline.csv --tests unixbench.spawn
  bootbench accept --into ci/baseline.csv --drop 'mine.old*'";

pub const HISTORY: &str = "Examples:
  bootbench history nights/*
  bootbench history v6.1 v6.6 v6.12 --order given
  bootbench history nights/* --tests 'kernel.*' --format html --out history.html";

pub const PAYLOAD: &str = "Examples:
  bootbench payload print redis > redis.toml
  bootbench payload needs mine.toml
  bootbench payload shell mine.toml --kernel vmlinuz";

pub const EXPLAIN: &str = "Examples:
  bootbench explain pti
  bootbench explain pti --tests unixbench.spawn --format folded --out spawn.folded";

pub const COLLECT: &str = "Examples:
  bootbench collect pti --format csv --out pti.csv
  bootbench collect --follow /dev/ttyUSB0";

pub const ATTRIBUTE: &str = "Examples:
  bootbench attribute --kernel vmlinuz --tests quick --out costs
  bootbench attribute --kernel vmlinuz --tests kernel.getppid --accel icount --out counted
  bootbench attribute --kernel vmlinuz --of hardening --inside service --tests 'kernel.*,redis.*' --out bill
  bootbench attribute --kernel vmlinuz --switch thp:transparent_hugepage=never --out own";

pub const HOST: &str = "Examples:
  bootbench host --tests quick --out here
  bootbench host --tests 'kernel.*' --copies 1 --time 1s --out latencies";

pub const INITRAMFS: &str = "Examples:
  bootbench initramfs --tests quick --out bench.cpio.gz
  bootbench initramfs --kernel linux-image.deb --out with-drivers.cpio.gz";

pub const DISK: &str = "Examples:
  bootbench disk --kernel linux-image.deb --variant off:nopti --variant on:pti=on --out stick.img
  bootbench disk --kernel old.deb --kernel new.deb --boots 10 --bus nvme --out disk.img
  bootbench disk examples/raspberry-pi.toml --board pi3 --firmware firmware/ --out card.img";

pub const NETBOOT: &str = "Examples:
  bootbench netboot --kernel new.deb --variant off:nopti --variant on:pti=on --out tftp/";

pub const FORMAT: &str = "Examples:
  bootbench format /dev/sdX3";

pub const LIST: &str = "Examples:
  bootbench list
  bootbench list --format csv";

pub const COMPLETIONS: &str = "Examples:
  bootbench completions bash > ~/.local/share/bash-completion/completions/bootbench
  bootbench completions fish > ~/.config/fish/completions/bootbench.fish";

pub const MANUAL: &str = "Examples:
  bootbench manual --out ~/.local/share/man/man1";

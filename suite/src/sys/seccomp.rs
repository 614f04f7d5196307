//! A seccomp filter for this process and all that it starts.

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter, sock_fprog};

use super::checked;
use crate::error::Result;

/// Makes these system calls fail with EPERM. It needs root. It is a filter to be timed, and no
/// defence: it does not look at the architecture of a call.
#[expect(
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "opcodes, the numbers of calls and the length are all small"
)]
pub fn forbid(calls: &[libc::c_long]) -> Result<()> {
    const NUMBER_OFFSET: u32 = 0;
    const REFUSE: u32 = libc::SECCOMP_RET_ERRNO | libc::EPERM as u32;
    let instruction = |code: u32, k, skip_if_unequal| sock_filter {
        code: code as u16,
        jt: 0,
        jf: skip_if_unequal,
        k,
    };
    let mut program = vec![instruction(BPF_LD | BPF_W | BPF_ABS, NUMBER_OFFSET, 0)];
    for &call in calls {
        program.push(instruction(BPF_JMP | BPF_JEQ | BPF_K, call as u32, 1));
        program.push(instruction(BPF_RET | BPF_K, REFUSE, 0));
    }
    program.push(instruction(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0));
    let filter = sock_fprog {
        len: program.len() as u16,
        filter: program.as_mut_ptr(),
    };
    let mode = libc::c_ulong::from(libc::SECCOMP_MODE_FILTER);
    // SAFETY: the call only reads `filter` and the instructions that it counts, which outlive it.
    let returned = unsafe { libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const filter) };
    checked(returned, "prctl").map(drop)
}

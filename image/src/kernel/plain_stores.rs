//! Makes an arm64 kernel clear memory by ordinary stores.
//!
//! QEMU tells a plugin nothing of `dc zva`, which clears a whole cache line. The kernel asks the CPU
//! whether it may use that instruction, so a copy of the image is given the answer "no". The encodings
//! are those of Arm's architecture manual.

/// `mrs Xt, dczid_el0`, without its register.
const ASK_CPU: u32 = 0xd53b_00e0;
/// `tbnz Wt, #4, ...`, which tests the bit that forbids `dc zva`: its fixed bits, and their values.
const BRANCH_IF_FORBIDDEN: (u32, u32) = (0xfff8_0000, 0x3720_0000);
/// `mov Xt, #16`.
const FORBID: u32 = 0xd280_0200;
const REGISTER: u32 = 0x1f;

/// Only code that looks at the answer at once is changed, so no data is taken for code.
pub fn forbid_dc_zva(image: &mut [u8]) {
    let (words, _) = image.as_chunks_mut::<4>();
    let (mask, bits) = BRANCH_IF_FORBIDDEN;
    for at in 1..words.len() {
        let [question, branch] = [at - 1, at].map(|at| u32::from_le_bytes(words[at]));
        let register = question & REGISTER;
        if question == ASK_CPU | register && branch & (mask | REGISTER) == bits | register {
            words[at - 1] = (FORBID | register).to_le_bytes();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_question_whose_answer_is_tested_gets_another() {
        let bytes = |words: [u32; 6]| words.map(u32::to_le_bytes).concat();
        let (ask_x3, test_w3, test_w1, nop) = (0xd53b_00e3, 0x3727_fa63, 0x3720_0141, 0xd503_201f);
        let mut image = bytes([ask_x3, test_w3, ask_x3, test_w1, ask_x3, nop]);
        forbid_dc_zva(&mut image);
        let x3_is_16 = 0xd280_0203;
        assert_eq!(
            image,
            bytes([x3_is_16, test_w3, ask_x3, test_w1, ask_x3, nop])
        );
    }
}

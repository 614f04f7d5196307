//! Hides a number from the optimiser while it stays in its register.
//!
//! `black_box` would pass it through memory, and a chain of additions would then time the CPU's
//! store forwarding.

#![allow(unsafe_code)]

pub(super) trait InRegister: Copy + PartialEq {
    /// The same value, of which the compiler may now assume nothing. Costs no instruction.
    fn hidden(self) -> Self;
}

macro_rules! in_register {
    ($($number:ty: $class:ident),+) => {$(
        impl InRegister for $number {
            #[inline(always)]
            #[allow(asm_sub_register)]
            fn hidden(mut self) -> Self {
                // SAFETY: the template is a comment, so nothing is executed.
                unsafe {
                    std::arch::asm!(
                        "/* {0} */",
                        inout($class) self,
                        options(nomem, nostack, preserves_flags),
                    );
                }
                self
            }
        }
    )+};
}

in_register!(i16: reg, i32: reg);
#[cfg(target_pointer_width = "64")]
in_register!(i64: reg);
#[cfg(target_arch = "x86_64")]
in_register!(f32: xmm_reg, f64: xmm_reg);
#[cfg(target_arch = "aarch64")]
in_register!(f32: vreg, f64: vreg);
#[cfg(all(target_arch = "arm", target_abi = "eabihf"))]
in_register!(f32: sreg, f64: dreg);

#[cfg(target_pointer_width = "32")]
impl InRegister for i64 {
    #[inline(always)]
    #[expect(
        clippy::cast_possible_truncation,
        reason = "one half for each register"
    )]
    fn hidden(self) -> Self {
        let (high, low) = (((self >> 32) as i32).hidden(), (self as i32).hidden());
        Self::from(high) << 32 | Self::from(low.cast_unsigned())
    }
}

/// Where the floating-point registers are unknown, the integer ones serve.
#[cfg(not(any(
    target_arch = "x86_64",
    target_arch = "aarch64",
    all(target_arch = "arm", target_abi = "eabihf")
)))]
const _: () = {
    impl InRegister for f32 {
        fn hidden(self) -> Self {
            Self::from_bits(self.to_bits().cast_signed().hidden().cast_unsigned())
        }
    }

    impl InRegister for f64 {
        fn hidden(self) -> Self {
            Self::from_bits(self.to_bits().cast_signed().hidden().cast_unsigned())
        }
    }
};

//! NVRTC passes a shader's inline assembly through unread, so the CPU's compiler has to survive any instruction.

use hotpixel_devices::cpu::CpuDevice;

use crate::fixture::Fixture;

const OPCODES: &str = "mov cvt cvta ld st atom red add addc sub mul mul24 mad madc fma div rem abs neg min max sad \
    dp4a dp2a rcp sqrt rsqrt sin ex2 lg2 copysign setp set selp slct testp and or not cnot lop3 shl shr shf bfe bfi \
    bmsk szext prmt brev clz popc bfind vote shfl redux bra brx call";
const MODIFIERS: &str = "rn rz rp rni rzi ftz sat satfinite relu approx NaN lo hi wide cc eq lt equ and finite v2 \
    volatile add inc dec min cas l wrap clamp up f4e";
const TYPES: &str = "pred b8 b16 b32 b64 b128 u8 u16 u32 u64 s8 s16 s32 s64 f16 f16x2 bf16 f32 f64";
const REGISTERS: &str = "%r0 %r1 %rd0 %h0 %f0 %p0 %q";
const OTHER_OPERANDS: &str = "0 -1 33 0f3F800000 0d3FF0000000000000 [%out] [%r0+4] !%p0 %r0|%p0 {%r0,%r1} {%h0,_} \
    {%rd0,%rd0} _ params %clock here (%r0) () _optix_get_payload _optix_trace_typed_32";

#[test]
fn a_random_instruction_compiles_or_is_refused() {
    let (device, mut random) = (CpuDevice::new(), fastrand::Rng::with_seed(3));
    let mut compiled = 0;
    for _ in 0..4000 {
        let (modifiers, types, operands) = (random.usize(0..3), random.usize(1..3), random.usize(2..6));
        let guard = if random.u8(0..8) == 0 { "@!%p0" } else { "" };
        let kinds: Vec<_> =
            (0..operands).map(|_| if random.u8(0..4) == 0 { OTHER_OPERANDS } else { REGISTERS }).collect();
        let mut pick =
            |words: &'static str| random.choice(words.split_whitespace().collect::<Vec<_>>()).unwrap();
        let mnemonic = [vec![OPCODES], vec![MODIFIERS; modifiers], vec![TYPES; types]].concat();
        let [mnemonic, operands] =
            [mnemonic, kinds].map(|lists| lists.into_iter().map(&mut pick).collect::<Vec<_>>());
        let instruction = format!("{guard} {} {};", mnemonic.join("."), operands.join(", "));
        let raygen = format!(
            ".reg .b128 %q; ld.v2.u32 {{%r0, %r1}}, [%in]; ld.u64 %rd0, [%in]; ld.u16 %h0, [%in]; ld.f32 %f0, [%in];
            setp.eq.u32 %p0, %x, 0; mov.b128 %q, {{%rd0, %in}};
            {instruction}
            here: st.v2.u32 [%out], {{%r0, %r1}}; st.u16 [%out], %h0; st.f32 [%out], %f0; @%p0 st.u64 [%out], %rd0;"
        );
        let compile = || Fixture { raygen: &raygen, ..Fixture::default() }.compile(&device).map(drop);
        match std::panic::catch_unwind(std::panic::AssertUnwindSafe(compile)) {
            Ok(Ok(())) => compiled += 1,
            Ok(Err(error)) => assert!(!error.to_string().contains("Cranelift"), "{instruction}: {error}"),
            Err(_) => panic!("{instruction} made the compiler panic"),
        }
    }
    assert!(compiled > 1000, "only {compiled} got as far as machine code");
}

//! What NVRTC makes of the maths library and of everyday C++, run on a device and compared with Rust's results.

use hotpixel_devices::{Buffer, Choice, Programs};

/// A CUDA expression, and its value.
type Case = (&'static str, fn(f64, f64) -> f64);

/// Run as floats, and again as doubles, through the overloads.
const MATHS: &[Case] = &[
    ("x / y", |x, y| x / y),
    ("sqrt(x)", |x, _| x.sqrt()),
    ("rsqrt(fabs(x))", |x, _| x.abs().sqrt().recip()),
    ("cbrt(x)", |x, _| x.cbrt()),
    ("hypot(x, y)", f64::hypot),
    ("sin(x)", |x, _| x.sin()),
    ("cos(x)", |x, _| x.cos()),
    ("tan(x)", |x, _| x.tan()),
    ("asin(x)", |x, _| x.asin()),
    ("acos(x)", |x, _| x.acos()),
    ("atan2(x, y)", f64::atan2),
    ("sinh(x)", |x, _| x.sinh()),
    ("cosh(x)", |x, _| x.cosh()),
    ("tanh(x)", |x, _| x.tanh()),
    ("asinh(x)", |x, _| x.asinh()),
    ("atanh(x)", |x, _| x.atanh()),
    ("exp(x)", |x, _| x.exp()),
    ("exp2(x)", |x, _| x.exp2()),
    ("exp10(x)", |x, _| 10f64.powf(x)),
    ("expm1(x)", |x, _| x.exp_m1()),
    ("log(x)", |x, _| x.ln()),
    ("log2(x)", |x, _| x.log2()),
    ("log10(x)", |x, _| x.log10()),
    ("log1p(x)", |x, _| x.ln_1p()),
    ("pow(x, y)", f64::powf),
    ("fmod(x, y)", |x, y| x % y),
    ("round(x)", |x, _| x.round()),
    ("rint(x)", |x, _| x.round_ties_even()),
    ("floor(x) + ceil(y)", |x, y| x.floor() + y.ceil()),
    ("fmax(x, y)", f64::max),
    ("ldexp(x, 3)", |x, _| x * 8.0),
    ("isnan(x) + 2 * isinf(x)", |x, _| f64::from(u8::from(x.is_nan()) + 2 * u8::from(x.is_infinite()))),
    ("erf(x) + erfc(x)", |x, _| if x.is_nan() { x } else { 1.0 }),
    ("tgamma(fmin(fabs(x), decltype(x)(0)) + 5)", |_, _| 24.0),
];

/// With `x` and `y` as floats, and `n` as [`n`].
const LANGUAGE: &[Case] = &[
    ("by_value(n, x)", |x, _| 2.0 * x - 3.0),
    ("median(n, 2.5f, 4)", |x, _| (n(x) as f64).clamp(2.5, 4.0)),
    ("pick(n, y)", |x, y| [y + 1.0, y * 3.0, -y - 5.0, y - 5.0, y / 4.0, 9.0][n(x)]),
    ("WORDS[n % 4][1]", |x, _| f64::from(b"enwh"[n(x) % 4])),
    ("STEPS[n / 3][n % 3]", |x, _| [1.0, 2.0, 0.0, 4.0, 8.0, 16.0][n(x)]),
    ("count_atomically(output, x)", |x, _| x + 2.0),
    ("static_cast<int>(x)", |x, _| f64::from(x as i32)),
    ("(0x123456789abcull << n) % (n + 1000)", |x, _| ((0x1234_5678_9abc << n(x)) % (n(x) + 1000)) as f64),
    ("__popc(n) + __clz(n) + __ffs(n)", |x, _| [32.0, 33.0, 33.0, 33.0, 33.0, 32.0][n(x)]),
    ("__saturatef(x)", |x, _| if x > 0.0 { x.min(1.0) } else { 0.0 }),
    ("__half2float(__hfma(__int2half_rn(n), __float2half(0.25f), __float2half(2048)))", |x, _| {
        if n(x) == 5 { 2050.0 } else { 2048.0 }
    }),
    ("__high2float(__hmul2(__floats2half2_rn(1, n), __float2half2_rn(1.5f)))", |x, _| n(x) as f64 * 1.5),
    ("__half2float(hsqrt(__int2half_rn(n * n)) / __float2half(2))", |x, _| n(x) as f64 / 2.0),
];

fn n(x: f64) -> usize {
    x.abs() as u32 as usize % 6
}

/// Pairs of values that a float holds exactly. Fast maths promises nothing at the extremes, and OptiX treats
/// subnormals in its own way.
fn inputs(extremes: bool) -> Vec<[f64; 2]> {
    let mut values = vec![0.01, 0.3, -0.7, 1.25, 2.5, -3.0, 4.75, 5.5f32];
    if extremes {
        values.extend([
            0.0,
            1.0,
            -1.0,
            1e-40,
            1e-10,
            80.0,
            -100.0,
            1e7,
            3e30,
            f32::INFINITY,
            f32::NEG_INFINITY,
            f32::NAN,
        ]);
    }
    values.iter().flat_map(|&x| values.iter().map(move |&y| [x, y].map(f64::from))).collect()
}

fn check(choice: Choice, options: &[&str]) {
    let is_fast = options.contains(&"--use_fast_math");
    let singles = [MATHS, LANGUAGE].concat();
    let stores = |cases: &[Case]| cases.iter().map(|case| format!("STORE({})", case.0)).collect::<String>();
    let count = singles.len() + MATHS.len();
    let source = format!(
        "#define OUTPUTS {count}\n#define SINGLES {}\n#define DOUBLES {}\n{}",
        stores(&singles),
        stores(MATHS),
        include_str!("library.cu")
    );
    let ptx = hotpixel_tracer::compile_cuda(&source, options).unwrap();

    let (device, inputs) =
        (hotpixel_devices::open(choice).unwrap().0, inputs(!is_fast && choice == Choice::Cpu));
    let programs = Programs {
        ptx: &ptx,
        parameters: "params",
        raygen: "__raygen__library",
        miss: &["__miss__nothing"],
        hit_groups: &[],
        payload_words: 0,
        max_trace_depth: 0,
    };
    let input = Buffer::holding(device.memory(), &inputs).unwrap();
    let output = Buffer::zeroed(device.memory(), (inputs.len() * count * 8) as u64).unwrap();
    let parameters = [input.address(), output.address()].map(u64::to_le_bytes);
    device.compile(&programs).unwrap().launch(parameters.as_flattened(), [inputs.len() as u32, 1]).unwrap();

    let mut wrong = Vec::new();
    for (&[x, y], results) in
        inputs.iter().zip(output.read::<f64>(0, inputs.len() * count).unwrap().chunks(count))
    {
        for (index, (&(code, exact), &got)) in singles.iter().chain(MATHS).zip(results).enumerate() {
            // CUDA documents errors of up to 9 units in the last place, and far more for fast maths.
            let (wanted, tolerance, floor) = match (index < singles.len(), is_fast) {
                (true, true) => (exact(x, y), 1e-4, 1e-5),
                (true, false) => (f64::from(exact(x, y) as f32), 1.1e-6, 3e-45),
                (false, _) => (exact(x, y), 2e-15, 0.0),
            };
            let is_close = wanted.is_finite() && (got - wanted).abs() <= tolerance * wanted.abs() + floor;
            let is_excused = is_fast
                && index < singles.len()
                && (x < 0.0 && code.starts_with("pow") || code.starts_with("fmod"));
            if !(is_close || got == wanted || (got.is_nan() && wanted.is_nan()) || is_excused) {
                wrong.push(format!("case {index}, {code} at x = {x:e}, y = {y:e}: {got:e}, not {wanted:e}"));
            }
        }
    }
    assert!(
        wrong.is_empty(),
        "{} wrong, among them:\n{}",
        wrong.len(),
        wrong[..wrong.len().min(20)].join("\n")
    );
}

#[test]
#[ignore = "needs NVRTC"]
fn optimised_code_runs_on_the_cpu() {
    check(Choice::Cpu, &[]);
}

#[test]
#[ignore = "needs NVRTC"]
fn fast_maths_runs_on_the_cpu() {
    check(Choice::Cpu, &["--use_fast_math"]);
}

#[test]
#[ignore = "needs NVRTC"]
fn a_debug_build_runs_on_the_cpu() {
    check(Choice::Cpu, &["-G"]);
}

#[test]
#[ignore = "needs an NVIDIA GPU and NVRTC"]
fn the_gpu_gives_the_same_results() {
    check(Choice::Optix, &[]);
}

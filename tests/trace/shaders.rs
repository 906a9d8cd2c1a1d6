//! Tracing users' shaders.

use serde_json::Value;

use crate::common::{BUG_OPTIONS, Scratch, bug, expectations, repository_file};

fn run(scratch: &Scratch, command: &str, shader: &str, arguments: &[&str]) -> String {
    let inputs = [command, &bug("quad.gltf"), "--shader", shader, "--data", &bug("table.bin")];
    let backend = if arguments.contains(&"--backend") { &[][..] } else { &["--backend", "cpu"] };
    scratch.hotpixel(&[&inputs[..], &BUG_OPTIONS, backend, arguments].concat()).expect(0).stdout
}

/// A folder with `case.cu`, whose `shade` has this body from line 3 on.
fn with_shader(body: &str) -> Scratch {
    let scratch = Scratch::new();
    let start = "#include \"hotpixel.cuh\"\n__device__ void shade(const Hit& hit, Surface& surface) {";
    scratch.write("case.cu", format!("{start}\n{body}\n}}\n"));
    scratch
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn step_of_fault(trace: &Value) -> &Value {
    &trace["steps"][trace["faults"][0]["step"].as_u64().unwrap() as usize]
}

/// Each value that the shader's steps gave a variable, in order.
fn values_of<'a>(trace: &'a Value, name: &str) -> Vec<&'a str> {
    let steps = trace["steps"].as_array().unwrap().iter().filter(|step| step["built_in"] == false);
    steps.filter_map(|step| step["variables"][name]["value"].as_str()).collect()
}

fn cosine_is_above_one_and_angle_turns_nan(backend: &str) {
    let text =
        run(&Scratch::new(), "trace", &bug("acos_above_one.cu"), &["--pixel", "3,3", "--backend", backend]);
    let lines: Vec<_> = text.lines().map(|line| line.trim_start_matches([' ', '|'])).collect();
    let cosine: f32 = lines.iter().find_map(|line| line.strip_prefix("cosine = ")).unwrap().parse().unwrap();
    assert!(cosine > 1.0 && lines[1].starts_with("nan at acos_above_one.cu:6"), "{text}");
    let fault = lines.iter().position(|line| line.starts_with(">    6 |")).unwrap();
    assert_eq!(lines[fault + 1..][..2], [&format!("acosf({cosine}) = NaN"), "angle = NaN"]);
}

#[test]
#[ignore = "needs NVRTC"]
fn cosine_is_above_one_and_angle_turns_nan_on_the_cpu() {
    cosine_is_above_one_and_angle_turns_nan("cpu");
}

#[test]
#[ignore = "needs NVRTC and a GPU"]
fn cosine_is_above_one_and_angle_turns_nan_on_the_gpu() {
    cosine_is_above_one_and_angle_turns_nan("optix");
}

#[test]
#[ignore = "needs NVRTC"]
fn each_known_bug_is_replayed_at_its_line_with_variables() {
    for row in expectations("expect_shaders.tsv").iter().filter(|row| row[1] != "none") {
        let (scratch, shader) = (Scratch::new(), bug(&row[0]));
        run(&scratch, "render", &shader, &[]);
        let [x, y] = scratch.capture().telling_pixel().unwrap();
        let trace = json(&run(&scratch, "trace", &shader, &["--pixel", &format!("{x},{y}"), "--json"]));
        let step = step_of_fault(&trace);
        assert_eq!(
            (&trace["faults"][0]["kind"], step["line"].to_string()),
            (&row[1].as_str().into(), row[2].clone())
        );
        assert_eq!(step["variables"].as_object().unwrap().len(), 1, "{}: {step}", row[0]);
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn printf_prints_once_for_the_traced_pixel_and_never_in_a_render() {
    let scratch = with_shader(r#"printf("column %d of %s\033[2J\n", int(64 * hit.uv.x), "64");"#);
    assert!(!run(&scratch, "render", "case.cu", &[]).contains("column"));
    let text = run(&scratch, "trace", "case.cu", &["--pixel", "41,7"]);
    assert!(text.contains("printf\n  column 41 of 64\\u{1b}[2J\n\n") && !text.contains('\x1b'), "{text}");
}

#[test]
#[ignore = "needs NVRTC"]
fn an_assertion_stops_at_the_turn_that_fails_it() {
    let scratch = with_shader(
        "for (int i = 0; i < 9; i++) {\nHOTPIXEL_WATCH(\"twice\", 2 * i);\nHOTPIXEL_ASSERT(i < 6);\n}",
    );
    let trace = json(&run(&scratch, "trace", "case.cu", &["--pixel", "1,1", "--json"]));
    let before = &trace["steps"][trace["faults"][0]["step"].as_u64().unwrap() as usize - 1]["computed"][0];
    assert_eq!((&before["expression"], &before["result"]["value"]), (&"watch twice".into(), &"12".into()));
}

#[test]
#[ignore = "needs NVRTC"]
fn a_line_that_overruns_one_array_still_fills_its_neighbour() {
    let scratch = with_shader(
        "auto fill = [](float* out, int n, float x) {
            for (int i = 0; i < n; i++)
                out[i] = x;
        };
        float a[4], b[4] = {1, 2, 3, 4};
        fill(b, 1, 5);
        fill(a, 7 + hit.depth, 7);
        fill(b, 2, 9);
        surface.emission.x = a[int(hit.uv.x * 4)] + b[int(hit.uv.y * 4)];",
    );
    let trace = json(&run(&scratch, "trace", "case.cu", &["--pixel", "1,1", "--json"]));
    assert_eq!(values_of(&trace, "b"), ["(1, 2, 3, 4)", "(5, 2, 3, 4)", "(9, 9, 3, 4)"]);
    let before = &trace["steps"][trace["faults"][0]["step"].as_u64().unwrap() as usize - 1];
    assert_eq!(before["variables"]["i"]["value"], "4");
}

#[test]
#[ignore = "needs NVRTC"]
fn variables_read_as_the_source_has_them() {
    let scratch = Scratch::new();
    let shader = "#include <cuda_fp16.h>
        enum class Side : short { Back = -1, Front = 1 };
        enum Mask : unsigned char { HIGH = 128, LOW = 1 };
        __device__ void shade(const Hit& hit, Surface& surface) {
            Side named = Side(hit.depth - 1), unnamed = Side(hit.depth - 2);
            Mask both = Mask(HIGH | LOW | hit.depth);
            __half2 pair = __floats2half2_rn(4 + hit.depth, 1);
            const int turns[4] = {10, 20, 30, 40};
            for (int turn : turns) {
                pair = __hmul2(pair, pair);
            }
            surface.emission.x = __low2float(pair);
        }";
    scratch.write("case.cu", shader);
    let printed = run(&scratch, "trace", "case.cu", &["--pixel", "1,1", "--json"]);
    let trace = json(&printed);
    let values = ["named", "unnamed", "both"].map(|name| values_of(&trace, name));
    assert_eq!(values, [["Side::Back"], ["-2"], ["129"]]);
    assert_eq!(step_of_fault(&trace)["variables"]["pair"]["value"], "(inf, 1)");
    assert!(!printed.contains("__T"), "the compiler's own variables are shown");
}

#[test]
#[ignore = "needs NVRTC"]
fn an_endless_loop_is_reproduced_and_its_trace_bounded() {
    let scratch = with_shader("float t = 1;\nwhile (t > 0) {\nt += hit.uv.x;\n}\nsurface.emission.x = t;");
    let text = run(&scratch, "trace", "case.cu", &["--pixel", "1,1"]);
    assert!(text.contains("runaway at case.cu") && text.contains("steps were dropped"), "{text}");
    assert!(!text.contains("not reproduced"), "{text}");
}

#[test]
#[ignore = "needs NVRTC"]
fn a_fault_that_depends_on_earlier_samples_is_said_not_to_reproduce() {
    let scratch =
        with_shader("unsigned visits = atomicAdd((unsigned*)hit.data, 1);\nHOTPIXEL_ASSERT(visits == 0);");
    scratch.write("zero.bin", [0; 4]);
    let arguments =
        ["trace", &bug("quad.gltf"), "--shader", "case.cu", "--data", "zero.bin", "--pixel", "1,1"];
    let text = scratch
        .hotpixel(&[&arguments[..], &["--size", "4x4", "--spp", "2", "--max-depth", "1"]].concat())
        .expect(0)
        .stdout;
    assert!(text.starts_with("pixel 1,1, sample 1: the replay did not reproduce the fault"), "{text}");
    assert!(text.contains("assert at case.cu:4") && text.contains("--data"), "{text}");
}

#[test]
#[ignore = "needs NVRTC"]
fn the_examples_are_clean_and_so_is_the_tutorials_once_mended() {
    let scratch = Scratch::new();
    let example = |name: &str| repository_file(&format!("assets/shaders/{name}"));
    let faults = |shader: &str| {
        let scene = repository_file("assets/demo-healthy.glb");
        let report = scratch.render(&[&scene, "--shader", shader, "--size", "96x54", "--spp", "2"]);
        let faults = report["faults"].as_array().unwrap().iter();
        faults.map(|fault| format!("{} in {}", fault["kind"], fault["function"])).collect::<Vec<_>>()
    };
    assert_eq!(faults(&example("thin_film.cu")), [r#""nan" in "film_colour""#]);
    let mended = (std::fs::read_to_string(example("thin_film.cu")).unwrap())
        .replace("return normal + 0.3f * tangent;", "return normalize(normal + 0.3f * tangent);")
        .replace("sqrtf(1 - cos_view * cos_view)", "sqrtf(fmaxf(0, 1 - cos_view * cos_view))");
    scratch.write("mended.cu", mended);
    for shader in ["mended.cu", &example("contours.cu"), &example("velvet.cu")] {
        assert_eq!(faults(shader), [""; 0], "{shader}");
    }
}

//! `hotpixel trace` and `hotpixel doctor`, as a user runs them.

#[path = "../common/mod.rs"]
mod common;
mod scenes;
mod shaders;

use common::Scratch;

#[test]
fn doctor_names_each_part_and_the_remedy_for_what_is_missing() {
    let output = Scratch::new().command(&["doctor"]).env("HOTPIXEL_NVRTC", "absent").output().unwrap();
    let report = common::Finished::from(output).expect(0).stdout;
    for phrase in
        ["GPU", "OptiX", "Adapter", "missing  NVRTC", "pip install", "--shader          no, it needs NVRTC"]
    {
        assert!(report.contains(phrase), "{phrase} is not in:\n{report}");
    }
}

use hotpixel_overlays::*;

use crate::sample::{self, BOUNCED_PIXEL, LONE_PIXEL};

fn colour(capture: &Capture, view: &View, [x, y]: [u32; 2]) -> [u8; 3] {
    composite(capture, view).get_pixel(x, y).0
}

#[test]
fn overlays_are_listed_in_key_order() {
    let mut capture = sample::capture();
    capture.run.checked = vec![Kind::Misaligned];
    let overlays = capture.overlays();
    assert_eq!(
        overlays.iter().map(Overlay::name).collect::<Vec<_>>(),
        ["nan", "inf", "out_of_bounds", "misaligned", "depth", "object", "normal", "uv", "watch.größe"]
    );
}

#[test]
fn the_plain_picture_is_srgb_with_exposure() {
    let beauty = vec![[0.0, 0.216, 1.0], [f32::NAN, f32::INFINITY, -1.0]];
    let capture = Capture { width: 2, height: 1, beauty, ..Capture::default() };
    assert_eq!(composite(&capture, &View::default()).into_raw(), [0, 128, 255, 0, 255, 0]);
    assert_eq!(colour(&capture, &View { exposure_stops: -1.0, ..View::default() }, [0, 0])[2], 188);
}

#[test]
fn nan_is_red_and_inf_green_over_dimmed_grey() {
    let capture = sample::capture();
    let view = View::failures(&capture);
    assert_eq!(colour(&capture, &view, [30, 40]), Kind::Nan.colour());
    assert_eq!(colour(&capture, &view, LONE_PIXEL), Kind::Inf.colour());
    let [red, green, blue] = colour(&capture, &view, [239, 118]);
    assert!(red == green && green == blue && red < 150);
}

#[test]
fn bounces_are_fainter_than_the_culprit_yet_tinted() {
    let capture = sample::capture();
    let [red, green, _] = colour(&capture, &View::failures(&capture), BOUNCED_PIXEL);
    assert!((30..120).contains(&(red - green)), "{red} {green}");
}

#[test]
fn a_selection_leaves_other_faults_unpainted() {
    let capture = sample::capture();
    let view = View { selection: Selection::Object(1), ..View::failures(&capture) };
    let [red, green, _] = colour(&capture, &view, [30, 40]);
    assert_eq!(red, green);
    assert_eq!(colour(&capture, &view, LONE_PIXEL), Kind::Inf.colour());
}

#[test]
fn every_kind_has_its_own_hatch() {
    let hatches: std::collections::BTreeSet<_> = Kind::ALL.map(|kind| kind.hatch().0).into();
    assert_eq!(hatches.len(), Kind::ALL.len());
    assert!(!hatches.contains(&Hatch::default().0));
}

#[test]
fn legends_give_real_values_on_both_scales() {
    let plane = Plane::new(&sample::capture(), &Overlay::Fault(Kind::Nan), &Selection::All);
    let labels = |scale| plane.legend(scale).ticks.into_iter().map(|(_, label)| label).collect::<Vec<_>>();
    assert_eq!(labels(Scale::Linear), ["1", "9", "16"]);
    assert_eq!(labels(Scale::Log), ["1", "4", "16"]);
}

#[test]
fn every_level_has_a_colour() {
    let capture = sample::capture();
    for plane in capture.overlays().iter().map(|overlay| Plane::new(&capture, overlay, &Selection::All)) {
        let palette = plane.palette(Scale::Log);
        assert!(plane.levels.iter().all(|&level| (level == 0) == (palette[usize::from(level)][3] == 0)));
    }
}

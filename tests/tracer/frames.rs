//! A frame's settings: repeating it, narrowing it down and changing it.

use std::sync::Arc;

use glam::Vec3;
use hotpixel_overlays::{Channel, Values};
use hotpixel_tracer::{Build, Kernel, Region, Renderer, Settings};

use crate::stage::*;

on_both_devices!([
    a_pixel_depends_only_on_the_seed_and_its_samples,
    a_hidden_object_is_as_good_as_absent,
    refused_settings_leave_the_picture,
    a_probe_repeats_one_sample_and_leaves_the_frame,
]);

fn start(device: &Device) -> (Renderer, Settings) {
    let (scene, settings) = cornell();
    (Renderer::new(device.clone(), Arc::new(scene), settings.clone()).unwrap(), settings)
}

fn a_pixel_depends_only_on_the_seed_and_its_samples(device: &Device) {
    let (mut renderer, settings) = start(device);
    let whole = finish(&mut renderer, 5).beauty;

    let region = Some(Region { x: 20, y: 30, width: 7, height: 9 });
    renderer.update(Settings { region, ..settings.clone() }).unwrap();
    let in_steps = [1, 2, 5].map(|samples| finish(&mut renderer, samples).beauty);
    for (index, pixel) in in_steps[2].iter().enumerate() {
        let is_inside = (20..27).contains(&(index % 64)) && (30..39).contains(&(index / 64));
        assert_eq!(*pixel, if is_inside { whole[index] } else { [0.0; 3] });
    }

    renderer.update(Settings { seed: 1, ..settings }).unwrap();
    assert_ne!(finish(&mut renderer, 5).beauty, whole);
}

fn a_hidden_object_is_as_good_as_absent(device: &Device) {
    let (mut renderer, settings) = start(device);
    renderer.update(Settings { hidden: [7].into(), ..settings.clone() }).unwrap();
    let hidden = finish(&mut renderer, 2);
    let mut without = cornell().0;
    without.instances.pop();
    assert_near(mean(&hidden.beauty), mean(&render(device, &without, &settings, 2).beauty), 1e-3);
    assert!(
        matches!(channel(&hidden, Channel::OBJECT), Values::Ids(ids) if ids.contains(&6) && !ids.contains(&7))
    );

    renderer.update(Settings { hidden: [0].into(), ..settings }).unwrap();
    assert_eq!(mean(&finish(&mut renderer, 2).beauty), Vec3::ZERO, "the hidden lamp still shines");
}

fn refused_settings_leave_the_picture(device: &Device) {
    let (mut renderer, settings) = start(device);
    let before = finish(&mut renderer, 1).beauty;
    let region = Some(Region { x: u32::MAX, y: 0, width: 2, height: 1 });
    let refused = [
        (Settings { size: [0, 9], ..settings.clone() }, "no pixels"),
        (Settings { size: [100_000; 2], ..settings.clone() }, "too large"),
        (Settings { region, ..settings.clone() }, "region"),
        (Settings { max_depth: 0, ..settings }, "depth"),
    ];
    for (settings, phrase) in refused {
        assert!(renderer.update(settings).unwrap_err().to_string().contains(phrase));
        assert_eq!(renderer.capture().unwrap().beauty, before);
    }
}

fn a_probe_repeats_one_sample_and_leaves_the_frame(device: &Device) {
    let (mut renderer, _) = start(device);
    let before = finish(&mut renderer, 3).beauty;
    let mut probe =
        renderer.compile_probe(Kernel::build(None, Build::Optimized).unwrap().module().unwrap()).unwrap();
    let samples =
        [0, 1, 2].map(|sample| renderer.launch_probe(&mut probe, [40, 25], sample).unwrap().beauty[0]);
    assert_near(mean(&samples), before[25 * 64 + 40].into(), 1e-3);
    assert_eq!(renderer.capture().unwrap().beauty, before);
}

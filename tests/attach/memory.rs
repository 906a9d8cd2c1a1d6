//! Knowing the application's memory, however it reaches the driver.

use crate::application::*;
use crate::optix::CAPTURING_STREAM;
use crate::{application, optix};

/// Room for all but the last four pixels.
const BYTES: u64 = 4 * (PIXELS as u64 - 4);

#[test]
fn an_allocation_is_known_whichever_way_the_allocator_was_found() {
    let application = application(|way| {
        let find = |finder, name: &std::ffi::CStr, version| {
            output(|found| call(finder, &[at(name), found, version])).unwrap()
        };
        let allocator = match way {
            "linked" => symbol(Some("libplugin.so"), "allocateLinked"),
            "loaded" => symbol(Some("libcuda.so.1"), "cuMemAlloc_v2"),
            // As the runtime does it.
            _ => {
                let first_finder = symbol(Some("libcuda.so.1"), "cuGetProcAddress_v2");
                find(find(first_finder, c"cuGetProcAddress", 12000), c"cuMemAlloc", 3020)
            }
        };
        Renderer::new().render(output(|start| call(allocator, &[start, BYTES])).unwrap());
    });
    for way in ["linked", "loaded", "runtime"] {
        let outcome = application.run(way, &[]);
        assert_eq!(outcome.faults(), [("out_of_bounds", 3, 4)], "{way}");
        outcome.assert_says("cudaMalloc #3");
    }
}

#[test]
fn every_kind_of_memory_is_valid_until_it_is_freed() {
    let application = application(|kind| {
        let bytes = 4 * PIXELS as u64;
        let unseen = || output(|start| cuda("allocateUnseen", &[start, bytes])).unwrap();
        let resource = [unseen(), bytes];
        let (mut size, resources) = (0_u64, [at(&resource)]);
        let (start, free) = match kind {
            "cuMemHostRegister_v2" => (unseen(), "cuMemHostUnregister"),
            "cuMemMap" => (unseen(), "cuMemUnmap"),
            "cuGraphicsResourceGetMappedPointer_v2" => (
                output(|start| cuda(kind, &[start, &raw mut size as u64, resources[0]])).unwrap(),
                "cuGraphicsUnmapResources",
            ),
            "cuMemAllocPitch_v2" => {
                (output(|start| cuda(kind, &[start, &raw mut size as u64, 500, 1])).unwrap(), "cuMemFree_v2")
            }
            "cuMemAllocAsync" => (output(|start| cuda(kind, &[start, bytes])).unwrap(), "cuMemFreeAsync"),
            "cuMemAllocManaged" => (output(|start| cuda(kind, &[start, bytes])).unwrap(), "cuMemFree_v2"),
            _ => (output(|start| cuda(kind, &[start, bytes])).unwrap(), "cuMemFreeHost"),
        };
        match kind {
            "cuMemHostRegister_v2" => assert_eq!(cuda(kind, &[start, bytes]), 0),
            "cuMemMap" => {
                assert_eq!(cuda(kind, &[start, bytes / 2]) + cuda(kind, &[start + bytes / 2, bytes / 2]), 0)
            }
            _ => {}
        }
        write(start, &[4.0_f32; PIXELS]);
        let (renderer, input, picture) = (Renderer::new(), upload(&[start]), allocate(16 * PIXELS));
        let last_pixel =
            || (renderer.launch(input, picture, 1, SIZE), read(picture + 16 * (PIXELS as u64 - 1)));
        assert_eq!(last_pixel(), (0, 2.0));
        let arguments = if free == "cuGraphicsUnmapResources" { [1, at(&resources)] } else { [start, bytes] };
        assert_eq!((cuda(free, &arguments), last_pixel()), (0, (0, 0.0)));
    });
    for kind in [
        "cuMemAllocManaged",
        "cuMemAllocPitch_v2",
        "cuMemAllocAsync",
        "cuMemAllocHost_v2",
        "cuMemHostAlloc",
        "cuMemHostRegister_v2",
        "cuMemMap",
        "cuGraphicsResourceGetMappedPointer_v2",
    ] {
        let outcome = application.run(kind, &[]);
        assert_eq!(
            (outcome.status, outcome.faults()),
            (0, vec![("out_of_bounds", 3, PIXELS as u64)]),
            "{kind}"
        );
        assert_eq!(outcome.capture.findings.evidence[0].launch, 1, "{kind}");
        outcome.assert_says("freed");
    }
}

#[test]
fn a_use_after_free_is_seen_though_the_driver_would_have_reused_the_address() {
    let application = application(|_| {
        let renderer = Renderer::new();
        let freed = input_with_negatives(&[]);
        assert_eq!([cuda("cuMemFree_v2", &[freed]), cuda("cuMemFree_v2", &[freed])], [0, 1]);
        input_with_negatives(&[]);
        renderer.render(freed);
    });
    let outcome = application.run("", &[]);
    assert_eq!((outcome.status, outcome.faults()), (0, vec![("out_of_bounds", 3, PIXELS as u64)]));
}

#[test]
fn freed_memory_is_given_back_when_the_device_is_full() {
    let application = application(|allocator| {
        let (renderer, bytes, mut pitch) = (Renderer::new(), 900_u64 << 20, 0_u64);
        cuda("cuMemFree_v2", &[allocate(250 << 20)]);
        let large = output(|start| match allocator {
            "cuMemAllocPitch_v2" => cuda(allocator, &[start, &raw mut pitch as u64, bytes, 1]),
            "cuArray3DCreate_v2" => cuda(allocator, &[start, at(&bytes)]),
            _ => cuda(allocator, &[start, bytes]),
        });
        cuda("cuMemFree_v2", &[large.unwrap()]);
        renderer.render(input_with_negatives(&[]));
    });
    for allocator in ["cuMemAlloc_v2", "cuMemAllocPitch_v2", "cuArray3DCreate_v2"] {
        application.run(allocator, &[]).assert_clean();
    }
}

#[test]
fn the_driver_is_asked_about_memory_that_no_hook_saw() {
    let application = application(|_| {
        let picture = output(|start| cuda("allocateUnseen", &[start, 16 * PIXELS as u64])).unwrap();
        Renderer::new().launch(upload(&[input_with_negatives(&[])]), picture, 1, SIZE);
        assert_eq!(read(picture), 0.5);
    });
    application.run("", &[]).assert_clean();
}

#[test]
fn threads_allocate_compile_and_launch_at_once() {
    let application = application(|_| {
        let work = |pixel| {
            let renderer = Renderer::new();
            for _ in 0..10 {
                cuda("cuMemFree_v2", &[renderer.render(input_with_negatives(&[pixel]))]);
            }
        };
        std::thread::scope(|scope| (0..3).for_each(|pixel| drop(scope.spawn(move || work(pixel)))));
    });
    let outcome = application.run("", &[]);
    assert_eq!(outcome.faults(), [("nan", 4, 3)]);
    assert_eq!(outcome.capture.run.launches, 30);
    assert!(outcome.capture.findings.sightings.iter().all(|sighting| sighting.events % 10 == 0));
}

#[test]
fn a_launch_in_a_graph_sees_the_memory_of_the_time_when_it_runs() {
    let application = application(|_| {
        let (renderer, input, picture) = (Renderer::new(), upload(&[0_u64]), allocate(16 * PIXELS));
        write(renderer.parameters, &[input, picture, 1]);
        let launch =
            [renderer.pipeline, CAPTURING_STREAM, renderer.parameters, 32, at(&renderer.sbt), 16, 8, 1];
        assert_eq!(renderer.optix("Launch", &launch), 0);
        write(input, &[input_with_negatives(&[18])]);
        assert_eq!(cuda("cuGraphLaunch", &[optix::replay_captured as *const () as u64]), 0);
    });
    let outcome = application.run("", &[]);
    assert_eq!((outcome.status, outcome.faults()), (0, vec![("nan", 4, 1)]));
    outcome.assert_says("CUDA graph");
}

#[test]
fn other_look_ups_are_left_as_they_were() {
    let application = application(|_| {
        assert_eq!(symbol(None, "cuMemAlloc_v2"), 0, "no driver is loaded yet");
        assert_eq!(symbol(Some("libcuda.so.1"), "cuLaunchKernelEx"), 0, "the stand-in lacks it");
        assert_eq!(call(symbol(Some("libplugin.so"), "findsDriverNext"), &[]), 1);
        assert_eq!(call(symbol(Some("libnvoptix.so.1"), "findsItself"), &[]), 1);
    });
    assert_eq!(application.run("", &[]).status, 0);
}

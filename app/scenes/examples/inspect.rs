//! Prints what the loaders make of scene files: `cargo run -p hotpixel-scenes --example inspect -- FILE...`.

use std::path::PathBuf;

fn main() {
    for path in std::env::args_os().skip(1).map(PathBuf::from) {
        match hotpixel_scenes::load(&path) {
            Ok(scene) => {
                println!(
                    "{}: {} triangles, {} objects",
                    path.display(),
                    scene.triangle_count(),
                    scene.instances.len()
                );
                scene
                    .problems
                    .iter()
                    .for_each(|problem| println!("  problem: {}", problem.message.escape_debug()));
                scene.notices.iter().for_each(|notice| println!("  notice: {}", notice.escape_debug()));
            }
            Err(error) => println!("refused: {}", error.to_string().escape_debug()),
        }
    }
}

//! From options back to the words of a command line, so that a capture can say how to make it again.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use hotpixel_instrument::Checks;
use hotpixel_overlays::Kind;

use super::{BackendChoice, DEFAULT_MAX_DEPTH, Framing, Pick, Render};

impl Render {
    /// The command that gives this frame again, with the size and samples that defaults would leave open.
    pub fn command(&self, size: [u32; 2], samples: u32) -> Vec<String> {
        let settled = Self { size: Some(size), spp: Some(samples.max(1)), ..self.clone() };
        let mut words = vec!["hotpixel".to_owned(), "render".to_owned()];
        words.extend(self.scene.as_deref().map(path_word));
        words.extend(option_words(settled.given()));
        words
    }

    /// Each option that is not at its default, with its value.
    pub fn given(&self) -> impl Iterator<Item = (&'static str, String)> {
        let Framing { camera, eye, target, hide, solo, hide_material, solo_material } = &self.framing;
        let text = |path: &PathBuf| path.to_string_lossy().into_owned();
        let backend = self.backend.to_possible_value().filter(|_| self.backend != BackendChoice::Auto);
        let single = [
            ("--shader", self.shader.as_ref().map(text)),
            ("--data", self.data.as_ref().map(text)),
            ("--env", self.env.as_ref().map(text)),
            ("--size", self.size.map(|[width, height]| format!("{width}x{height}"))),
            ("--spp", self.spp.map(|samples| samples.to_string())),
            ("--max-depth", (self.max_depth != DEFAULT_MAX_DEPTH).then(|| self.max_depth.to_string())),
            ("--seed", (self.seed != 0).then(|| self.seed.to_string())),
            ("--region", self.region.map(list)),
            ("--backend", backend.map(|backend| backend.get_name().to_owned())),
            ("--checks", checks_word(self.checks)),
            ("--camera", camera.as_ref().map(Pick::to_string)),
            ("--eye", eye.map(list)),
            ("--target", target.map(list)),
        ];
        let repeated = [
            ("--hide", hide),
            ("--solo", solo),
            ("--hide-material", hide_material),
            ("--solo-material", solo_material),
        ];
        let repeated = repeated
            .into_iter()
            .flat_map(|(option, picks)| picks.iter().map(move |pick| (option, pick.to_string())));
        single.into_iter().filter_map(|(option, value)| Some((option, value?))).chain(repeated)
    }
}

/// A value that looks like an option is joined to its own.
pub fn option_words(options: impl Iterator<Item = (&'static str, String)>) -> impl Iterator<Item = String> {
    options.flat_map(|(option, value)| {
        if value.starts_with('-') {
            vec![format!("{option}={value}")]
        } else {
            vec![option.to_owned(), value]
        }
    })
}

/// A path as an argument that cannot be taken for an option.
pub fn path_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.starts_with('-') { format!("./{text}") } else { text.into_owned() }
}

/// The value of `--checks`; `None` for its default.
pub fn checks_word(checks: Checks) -> Option<String> {
    match checks {
        Checks::ALL => None,
        Checks::NONE => Some("none".to_owned()),
        some => Some(list(some.kinds().into_iter().map(Kind::name))),
    }
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(",")
}

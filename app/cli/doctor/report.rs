//! Puts a survey of the machine into words.

use std::path::Path;

use hotpixel_overlays::printable;

use super::{Compiler, Survey, Version};

#[derive(Clone, Copy)]
enum Health {
    Fine,
    Doubtful,
    Missing,
}

struct Finding {
    health: Health,
    subject: &'static str,
    /// What was found, and then its paths or the remedy.
    lines: Vec<String>,
}

fn finding(health: Health, subject: &'static str, lines: impl IntoIterator<Item = String>) -> Finding {
    Finding { health, subject, lines: lines.into_iter().collect() }
}

/// Errors are written as "reason; remedy".
fn missing(subject: &'static str, error: &str) -> Finding {
    finding(Health::Missing, subject, error.splitn(2, "; ").map(str::to_owned))
}

fn release((major, minor): Version) -> String {
    format!("{major}.{minor}")
}

fn path_of(path: Option<&Path>) -> Option<String> {
    path.map(|path| path.display().to_string())
}

impl Survey {
    pub fn report(&self, colour: bool) -> String {
        let findings =
            self.devices().into_iter().chain(self.compilers()).chain(self.conflicts()).chain(self.window());
        let mut text = String::new();
        for Finding { health, subject, lines } in findings {
            let (word, code) = match health {
                Health::Fine => ("ok", 32),
                Health::Doubtful => ("warning", 33),
                Health::Missing => ("missing", 91),
            };
            let word = if colour { format!("\x1b[1;{code}m{word:8}\x1b[0m") } else { format!("{word:8}") };
            let lines: Vec<_> = lines.iter().map(|line| printable(line)).collect();
            text += &format!("{word} {subject:9}{}\n", lines.join(&format!("\n{:18}", "")));
        }
        text + "\n" + &self.abilities()
    }

    fn devices(&self) -> Vec<Finding> {
        let cpu = finding(Health::Fine, "CPU", [self.cpu.clone()]);
        let driver = match &self.driver {
            Ok(driver) => driver,
            Err(error) => {
                return vec![missing("GPU", error), missing("OptiX", "it comes with the NVIDIA driver"), cpu];
            }
        };
        let number = driver.version.as_ref().map(|version| format!("{version}, ")).unwrap_or_default();
        let supports = format!("{number}for CUDA up to {}", release(driver.cuda_version));
        let optix = match &self.optix {
            Ok(optix) => {
                let path = path_of(optix.library_path.as_deref());
                finding(Health::Fine, "OptiX", [format!("ABI {}", optix.abi)].into_iter().chain(path))
            }
            Err(error) => missing("OptiX", error),
        };
        vec![
            finding(Health::Fine, "GPU", [format!("{}, {} GiB", driver.gpu, driver.memory_bytes >> 30)]),
            finding(
                Health::Fine,
                "Driver",
                [supports].into_iter().chain(path_of(driver.library_path.as_deref())),
            ),
            optix,
            cpu,
        ]
    }

    fn compilers(&self) -> Vec<Finding> {
        let found = |subject, all: &[Compiler]| {
            let line = |(index, compiler): (usize, &Compiler)| {
                let unused = if index > 0 { " (not used)" } else { "" };
                format!("{} at {}{unused}", release(compiler.version), compiler.path.display())
            };
            (!all.is_empty()).then(|| finding(Health::Fine, subject, all.iter().enumerate().map(line)))
        };
        let nvrtc = found("NVRTC", &self.nvrtc)
            .unwrap_or_else(|| missing("NVRTC", &hotpixel_tracer::Error::NoNvrtc.to_string()));
        [nvrtc].into_iter().chain(found("nvcc", &self.nvcc)).collect()
    }

    fn conflicts(&self) -> Vec<Finding> {
        let mut conflicts = Vec::new();
        let used = [("NVRTC", self.nvrtc.first()), ("nvcc", self.nvcc.first())];
        for (name, compiler) in used.into_iter().filter_map(|(name, compiler)| Some((name, compiler?))) {
            if let Some(driver) =
                self.driver.as_ref().ok().filter(|driver| compiler.version > driver.cuda_version)
            {
                let (newer, older) = (release(compiler.version), release(driver.cuda_version));
                let remedy = match name {
                    "NVRTC" => "run `pip install nvidia-cuda-nvrtc-cu12==12.2.140` and set HOTPIXEL_NVRTC to its library".into(),
                    _ => format!("build your application with CUDA {older} or older"),
                };
                let problem = format!(
                    "{name} {newer} is newer than the driver's CUDA {older}, which may refuse its PTX"
                );
                conflicts.push(finding(
                    Health::Doubtful,
                    "Toolkit",
                    [problem, format!("update the driver, or {remedy}")],
                ));
            }
        }
        let mut versions: Vec<_> =
            self.nvrtc.iter().chain(&self.nvcc).map(|compiler| compiler.version).collect();
        versions.sort_unstable();
        versions.dedup();
        if versions.len() > 1 {
            let versions: Vec<_> = versions.into_iter().map(release).collect();
            let problem = format!(
                "CUDA {} are installed side by side, and headers of one may meet the compiler of another",
                versions.join(" and ")
            );
            let remedy =
                "choose NVRTC with HOTPIXEL_NVRTC=PATH, and keep one toolkit on PATH and LD_LIBRARY_PATH"
                    .to_owned();
            conflicts.push(finding(Health::Doubtful, "Toolkit", [problem, remedy]));
        }
        conflicts
    }

    fn window(&self) -> [Finding; 2] {
        let found = |subject, what: &Option<String>, error| match what {
            Some(what) => finding(Health::Fine, subject, what.lines().map(str::to_owned)),
            None => missing(subject, error),
        };
        [
            found(
                "Adapter",
                &self.adapter,
                "no graphics adapter was found; install a Vulkan driver, such as mesa-vulkan-drivers",
            ),
            found(
                "Display",
                &self.display,
                "DISPLAY and WAYLAND_DISPLAY are not set; render here, and open capture.exr on a desktop",
            ),
        ]
    }

    fn abilities(&self) -> String {
        let has_optix = self.optix.is_ok();
        let answer = |works, need| if works { "yes".to_owned() } else { format!("no, it needs {need}") };
        let has_window = self.adapter.is_some() && self.display.is_some();
        let abilities = [
            ("render, trace", format!("yes, on the {}", if has_optix { "GPU" } else { "CPU" })),
            ("--shader", answer(!self.nvrtc.is_empty(), "NVRTC")),
            ("the viewer", answer(has_window, "an adapter and a display")),
            ("run", answer(has_optix && cfg!(target_os = "linux"), "OptiX on Linux")),
        ];
        abilities.map(|(what, answer)| format!("{what:18}{answer}\n")).concat()
    }
}

#[cfg(test)]
mod tests {
    use hotpixel_devices::{DriverInfo, OptixInfo};

    use super::*;

    fn compiler(path: &str, version: Version) -> Compiler {
        Compiler { path: path.into(), version }
    }

    fn workstation() -> Survey {
        let driver = DriverInfo {
            gpu: "NVIDIA RTX A4000".into(),
            memory_bytes: 16 << 30,
            version: Some("550.54.14".into()),
            cuda_version: (12, 4),
            library_path: Some("/usr/lib/libcuda.so.550.54.14".into()),
        };
        Survey {
            optix: Ok(OptixInfo {
                library_path: Some("/usr/lib/libnvoptix.so.550.54.14".into()),
                abi: 87,
                driver: driver.clone(),
            }),
            driver: Ok(driver),
            cpu: "CPU, 8 threads".into(),
            nvrtc: vec![compiler("/opt/cuda/lib64/libnvrtc.so.12", (12, 4))],
            nvcc: vec![compiler("/opt/cuda/bin/nvcc", (12, 4))],
            adapter: Some("NVIDIA RTX A4000, Vulkan".into()),
            display: Some("DISPLAY=:0".into()),
        }
    }

    #[test]
    fn a_sound_machine_gets_its_paths_and_no_advice() {
        let report = workstation().report(false);
        for phrase in [
            "RTX A4000, 16 GiB",
            "550.54.14, for CUDA up to 12.4",
            "ABI 87",
            "libnvoptix.so.550",
            "on the GPU",
        ] {
            assert!(report.contains(phrase), "{phrase} is not in:\n{report}");
        }
        assert!(!report.contains("warning") && !report.contains("missing"), "{report}");
    }

    #[test]
    fn a_container_with_no_optix_still_shows_its_gpu() {
        let optix = Err("the driver has no libnvoptix.so.1; set NVIDIA_DRIVER_CAPABILITIES=all".into());
        let report = Survey { optix, ..workstation() }.report(false);
        assert!(report.contains("ok       GPU      NVIDIA RTX A4000") && report.contains("yes, on the CPU"));
        assert!(
            report.contains("libnvoptix.so.1\n                  set NVIDIA_DRIVER_CAPABILITIES=all"),
            "{report}"
        );
    }

    #[test]
    fn a_toolkit_newer_than_the_driver_gets_a_remedy() {
        let report =
            Survey { nvrtc: vec![compiler("/lib/libnvrtc.so.13", (13, 0))], nvcc: vec![], ..workstation() }
                .report(false);
        assert!(
            report.contains("NVRTC 13.0 is newer than the driver's CUDA 12.4")
                && report.contains("update the driver")
        );
        assert!(!report.contains("side by side"));
    }

    #[test]
    fn two_toolkits_say_which_is_used_and_how_to_choose() {
        let mut survey = workstation();
        survey.nvrtc.push(compiler("/venv/libnvrtc.so.12", (12, 2)));
        let report = survey.report(false);
        assert!(
            report.contains("12.2 at /venv/libnvrtc.so.12 (not used)")
                && report.contains("CUDA 12.2 and 12.4")
        );
        assert!(report.contains("HOTPIXEL_NVRTC") && !report.contains("newer"));
    }
}

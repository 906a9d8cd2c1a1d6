//! `hotpixel run -- COMMAND`: the user's own application, checked as it runs.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::sync::mpsc::TryRecvError;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use clap::{Args, ValueHint};
use hotpixel_attach::{Application, Options, Snapshot};
use hotpixel_instrument::Checks;
use hotpixel_overlays::Capture;
use hotpixel_viewer::{Abilities, Request, SourceEnd, Status, Update};

use crate::options::{Output, checks_word, option_words, parse_checks, parse_pixel, parse_size};
use crate::outcome::{self, Stream};
use crate::setup::file_name;
use crate::{exit, interrupt};

pub const EXAMPLES: &str = "\
Examples:
  hotpixel run -- ./my_app --frames 4                   Write the overlays when it ends, or dies
  hotpixel run --view -- ./my_app                       Watch them while it runs
  hotpixel run --pixel 412,230 -- ./my_app              Record one pixel, line by line
  hotpixel run --image 1024x1024 -- python render.py    Fold one-dimensional launches into an image

Compile device code with -ptx, not -optix-ir, and with -lineinfo or -G for source lines.
Exit status: the application's; 1 when --fail-on matches; 2 for an error of hotpixel's.";

const POLL: Duration = Duration::from_millis(10);
/// Ctrl+C reaches the application too. If it does not end by itself, it is asked to, and then made to.
const ASK_AFTER: Duration = Duration::from_secs(1);
const KILL_AFTER: Duration = Duration::from_secs(5);

#[derive(Debug, Args)]
pub struct RunArguments {
    #[command(flatten)]
    output: Output,
    /// The image's size: folds one-dimensional launches, and chooses among two-dimensional ones
    #[arg(long, value_name = "WxH", value_parser = parse_size)]
    image: Option<[u32; 2]>,
    /// Put launch row 0 at the bottom, as OpenGL and the OptiX samples do
    #[arg(long)]
    flip: bool,
    /// Record this pixel's execution and printf output, in the first launch where it fails
    #[arg(long, value_name = "X,Y", value_parser = parse_pixel)]
    pixel: Option<[u32; 2]>,
    /// Show the overlays in a window while the application runs
    #[arg(long)]
    view: bool,
    /// Show allocation #N under the overlays [default: the likeliest that a launch writes]
    #[arg(long, value_name = "N")]
    picture: Option<u32>,
    /// The kinds to look for: nan, inf, out_of_bounds, misaligned, invalid_ray, depth_exceeded, runaway,
    /// assert
    #[arg(long, value_name = "all|none|LIST", default_value = "all", value_parser = parse_checks)]
    checks: Checks,
    /// Save each module's PTX here, before and after rewriting
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    keep_ptx: Option<PathBuf>,
    /// The application and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn run(arguments: RunArguments) -> Result<exit::Status> {
    let application = arguments.start().map_err(|error| arguments.output.disown_earlier_outputs(error))?;
    // Only now, so that the application inherits the signals that hotpixel was told to ignore.
    interrupt::defer()?;
    if !arguments.view {
        return arguments.follow(application, None);
    }
    let (window, source) = hotpixel_viewer::connect();
    let folder = arguments.output.folder.clone();
    let follower = std::thread::spawn(move || {
        let outcome = arguments.follow(application, Some(Window { source, shown: None, picture: 0 }));
        // Nothing else would close the window.
        if interrupt::requested() {
            _ = outcome.inspect_err(|error| _ = outcome::fail(error));
            exit::now(exit::INTERRUPTED);
        }
        outcome
    });
    if let Err(cause) = hotpixel_viewer::show(window, folder) {
        outcome::note(&format!("{cause}; the overlays will only be written to files"));
    }
    follower.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl RunArguments {
    fn start(&self) -> Result<Application> {
        if let Some(([x, y], [width, height])) = self.pixel.zip(self.image)
            && (x >= width || y >= height)
        {
            bail!("pixel {x},{y} is outside the {width}x{height} image");
        }
        self.output.prepare()?;
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        let Self { checks, image, flip, pixel, picture, view: live, .. } = *self;
        let options = Options { checks, image, flip, pixel, picture, live, keep_ptx: self.keep_ptx.clone() };
        Ok(Application::start(command, options)?)
    }

    /// Waits for the application and writes the outputs, and then serves the window until it closes.
    fn follow(&self, mut application: Application, mut window: Option<Window>) -> Result<exit::Status> {
        let mut show = |application: &Application, status: Status| {
            window.take_if(|window| {
                !window.refresh(application.revision(), status, |picture| self.snapshot(application, picture))
            });
            window.as_ref().map(|window| window.picture)
        };
        let (mut interrupted, mut was_asked, mut picture) = (None, false, 0);
        let status = loop {
            let ending = application.try_wait()?;
            application.take_news().iter().for_each(|news| outcome::note(news));
            if let Some(status) = ending {
                break status;
            }
            let waited =
                interrupt::requested().then(|| interrupted.get_or_insert_with(Instant::now).elapsed());
            if waited > Some(KILL_AFTER) {
                application.kill()?;
            } else if waited > Some(ASK_AFTER) && !std::mem::replace(&mut was_asked, true) {
                application.terminate();
            }
            let running = Status::Busy { stage: format!("Running {}", self.subject()), progress: None };
            picture = show(&application, running).unwrap_or(picture);
            std::thread::sleep(POLL);
        };
        let code = self.conclude(&self.snapshot(&application, picture).capture, status);
        while !interrupt::requested() && show(&application, Status::Idle).is_some() {
            std::thread::sleep(POLL);
        }
        code
    }

    fn conclude(&self, capture: &Capture, status: ExitStatus) -> Result<exit::Status> {
        for trace in &capture.traces {
            Stream::Stderr.print(&crate::trace::describe(trace, Stream::Stderr.has_colour()));
        }
        if outcome::conclude(capture, &self.output, Stream::Stderr)? {
            return Ok(exit::MATCHED);
        }
        // As a shell reports it.
        Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()) as exit::Status)
    }

    fn snapshot(&self, application: &Application, picture: usize) -> Snapshot {
        let mut snapshot = application.snapshot(picture);
        let capture = &mut snapshot.capture;
        capture.add_excerpts(hotpixel_replay::read_text);
        capture.run.subject = self.subject();
        capture.run.command = self.command_line();
        snapshot
    }

    fn subject(&self) -> String {
        file_name(Path::new(&self.command[0]))
    }

    /// The command that gives this capture again.
    fn command_line(&self) -> Vec<String> {
        let options = [
            ("--image", self.image.map(|[width, height]| format!("{width}x{height}"))),
            ("--pixel", self.pixel.map(|[x, y]| format!("{x},{y}"))),
            ("--picture", self.picture.map(|number| number.to_string())),
            ("--checks", checks_word(self.checks)),
        ];
        let mut words = vec!["hotpixel".to_owned(), "run".to_owned()];
        words.extend(option_words(options.into_iter().filter_map(|(name, value)| Some((name, value?)))));
        words.extend(self.flip.then(|| "--flip".to_owned()));
        words.push("--".to_owned());
        words.extend(self.command.iter().map(|word| word.to_string_lossy().into_owned()));
        words
    }
}

struct Window {
    source: SourceEnd,
    /// The revision, picture and status last sent.
    shown: Option<(u64, usize, Status)>,
    picture: usize,
}

impl Window {
    /// Sends what has changed. Returns whether the window is still open.
    fn refresh(&mut self, revision: u64, status: Status, snapshot: impl Fn(usize) -> Snapshot) -> bool {
        loop {
            match self.source.requests.try_recv() {
                Ok(Request::Picture(picture)) => self.picture = picture,
                Ok(_) => {}
                Err(TryRecvError::Empty) => break,
                Err(TryRecvError::Disconnected) => return false,
            }
        }
        let now = Some((revision, self.picture, status.clone()));
        if self.shown != now {
            self.shown = now;
            let updates = &self.source.updates;
            updates.send(Update::Status(status));
            if revision > 0 {
                let Snapshot { capture, pictures, picture } = snapshot(self.picture);
                updates.send(Update::Abilities(Abilities { pictures, picture, ..Abilities::default() }));
                updates.send(Update::Capture(Arc::new(capture)));
            }
        }
        true
    }
}

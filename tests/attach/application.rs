//! What the tests' applications are written with: the stand-in drivers, called as C would call them.

use std::ffi::{CString, c_char};

use crate::optix;

pub const ROOTS: &str = include_str!("roots.ptx");
pub const SIZE: [u32; 2] = [16, 8];
pub const PIXELS: usize = 128;

unsafe extern "C" {
    fn dlopen(file: *const c_char, flags: i32) -> u64;
    fn dlsym(handle: u64, name: *const c_char) -> u64;
}

/// With no library, wherever the program would find it.
pub fn symbol(library: Option<&str>, name: &str) -> u64 {
    let c_string = |text| CString::new(text).unwrap();
    // SAFETY: both are C strings, and the stand-ins do nothing when loaded.
    unsafe { dlsym(library.map_or(0, |file| dlopen(c_string(file).as_ptr(), 2)), c_string(name).as_ptr()) }
}

/// Every function here takes up to twelve integers or pointers.
pub fn call(function: u64, arguments: &[u64]) -> i32 {
    type Function = extern "C" fn(u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64) -> i32;
    let [a, b, c, d, e, f, g, h, i, j, k, l] =
        std::array::from_fn(|index| *arguments.get(index).unwrap_or(&0));
    // SAFETY: on x86-64 a function may be given more arguments than it takes.
    let function = unsafe { std::mem::transmute::<u64, Option<Function>>(function) };
    function.expect("the function exists")(a, b, c, d, e, f, g, h, i, j, k, l)
}

pub fn at<T: ?Sized>(value: &T) -> u64 {
    (value as *const T).cast::<u8>() as u64
}

/// The word that a call writes to the place that it is given.
pub fn output(call: impl FnOnce(u64) -> i32) -> Result<u64, i32> {
    let mut word = 0_u64;
    match call(&raw mut word as u64) {
        0 => Ok(word),
        status => Err(status),
    }
}

pub fn cuda(name: &str, arguments: &[u64]) -> i32 {
    call(symbol(Some("libcuda.so.1"), name), arguments)
}

pub fn allocate(bytes: usize) -> u64 {
    output(|start| cuda("cuMemAlloc_v2", &[start, bytes as u64])).unwrap()
}

pub fn write<T>(start: u64, items: &[T]) {
    cuda("cuMemcpyAsync", &[start, at(items), size_of_val(items) as u64]);
}

pub fn read(start: u64) -> f32 {
    f32::from_bits(output(|word| cuda("cuMemcpyAsync", &[word, start, 4])).unwrap() as u32)
}

pub fn upload<T>(items: &[T]) -> u64 {
    let start = allocate(size_of_val(items));
    write(start, items);
    start
}

/// Quarters, but for the pixels whose root is to be a NaN.
pub fn input_with_negatives(pixels: &[usize]) -> u64 {
    upload(&std::array::from_fn::<f32, PIXELS, _>(|pixel| if pixels.contains(&pixel) { -1.0 } else { 0.25 }))
}

/// An OptiX context with one pipeline.
pub struct Renderer {
    table: Vec<(&'static str, u64)>,
    pub context: u64,
    pub pipeline: u64,
    /// An `OptixShaderBindingTable`.
    pub sbt: [u64; 8],
    /// As `roots.ptx` reads them.
    pub parameters: u64,
    pub traversable: u64,
}

impl Renderer {
    pub fn new() -> Self {
        Self::with(87, "ModuleCreate", ROOTS.as_bytes())
    }

    pub fn with(abi: i32, create_module: &str, input: &[u8]) -> Self {
        let library = Some("libnvoptix.so.1");
        call(symbol(library, "lendFunctions"), &[optix::fill as *const () as u64]);
        let names = optix::table_names(abi);
        let mut functions = vec![0; names.len()];
        let query = [abi as u64, 0, 0, 0, functions.as_mut_ptr() as u64, 8 * names.len() as u64];
        assert_eq!(call(symbol(library, "optixQueryFunctionTable"), &query), 0);
        let table = names.into_iter().zip(functions).collect();
        let mut this =
            Self { table, context: 0, pipeline: 0, sbt: [0; 8], parameters: allocate(32), traversable: 0 };

        this.context = output(|context| this.optix("DeviceContextCreate", &[0, 0, context])).unwrap();
        let (full_debug, mut task) = ([0_u64, if abi == 22 { 2 } else { 0x2352 }, 0, 0, 0, 0], 0_u64);
        let (text, text_bytes, first_task) = (at(input), input.len() as u64, &raw mut task as u64);
        let create = |module| [this.context, at(&full_debug), 0, text, text_bytes, 0, 0, module, first_task];
        let module = output(|module| this.optix(create_module, &create(module))).unwrap();
        if task != 0 {
            assert_eq!(output(|made| this.optix("TaskExecute", &[task, 0, 0, made])), Ok(0));
        }
        let link_options = [2_u32, 0, 0, 0, 0];
        let create = |pipeline| [this.context, 0, at(&link_options), at(&module), 1, 0, 0, pipeline];
        this.pipeline = output(|pipeline| this.optix("PipelineCreate", &create(pipeline))).unwrap();
        this.sbt[0] = allocate(32);
        this.optix("SbtRecordPackHeader", &[module, this.sbt[0]]);
        this
    }

    pub fn optix(&self, name: &str, arguments: &[u64]) -> i32 {
        call(self.table.iter().find(|entry| entry.0 == name).unwrap().1, arguments)
    }

    /// `input` points to the pointer to the values.
    pub fn launch(&self, input: u64, output: u64, fold: u64, [width, height]: [u32; 2]) -> i32 {
        write(self.parameters, &[input, output, fold, self.traversable]);
        self.optix(
            "Launch",
            &[self.pipeline, 0, self.parameters, 32, at(&self.sbt), width.into(), height.into(), 1],
        )
    }

    /// Launches over the whole image, and gives the picture.
    pub fn render(&self, values: u64) -> u64 {
        let picture = allocate(16 * PIXELS);
        assert_eq!(self.launch(upload(&[values]), picture, 1, SIZE), 0);
        picture
    }

    /// Builds from one `OptixBuildInput`, given as its kind and the words of its union.
    pub fn build(&self, kind: u64, words: &[u64]) -> Result<u64, i32> {
        let mut input = [0; 129];
        input[0] = kind;
        input[1..=words.len()].copy_from_slice(words);
        let options = [0_u32, 0x2161, 0, 0, 0];
        let (temporary, built) = (allocate(256), allocate(256));
        output(|handle| {
            self.optix(
                "AccelBuild",
                &[self.context, 0, at(&options), at(&input), 1, temporary, 256, built, 256, handle],
            )
        })
    }
}

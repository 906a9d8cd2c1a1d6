//! What differs between the versions of OptiX's function table.

#[derive(Clone, Copy)]
pub enum Function {
    DeviceContextCreate,
    DeviceContextDestroy,
    ModuleCreate,
    ModuleCreateWithTasks,
    TaskExecute,
    TaskGetSerializationKey,
    ProgramGroupGetStackSize,
    PipelineCreate,
    PipelineSetStackSize,
    AccelBuild,
    AccelRelocate,
    AccelCompact,
    SbtRecordPackHeader,
    Launch,
}

pub const FUNCTIONS: usize = Function::Launch as usize + 1;

pub struct Abi {
    pub version: i32,
    /// The size of `OptixModuleCompileOptions`.
    pub module_options_bytes: usize,
    /// Where each [`Function`] is in the table; 0 if it has none.
    pub slots: [u8; FUNCTIONS],
}

const fn abi(version: i32, module_options_bytes: usize, slots: [u8; FUNCTIONS]) -> Abi {
    Abi { version, module_options_bytes, slots }
}

pub const ABIS: [Abi; 12] = [
    abi(22, 12, [2, 3, 12, 0, 0, 0, 16, 17, 19, 21, 24, 25, 27, 28]), // 7.0
    abi(36, 12, [2, 3, 12, 0, 0, 0, 17, 18, 20, 22, 25, 26, 28, 29]), // 7.1
    abi(41, 32, [2, 3, 12, 0, 0, 0, 17, 18, 20, 22, 25, 26, 28, 29]), // 7.2
    abi(47, 32, [2, 3, 12, 0, 0, 0, 17, 18, 20, 22, 25, 26, 28, 29]), // 7.3
    abi(55, 40, [2, 3, 12, 13, 17, 0, 20, 21, 23, 25, 28, 29, 33, 34]), // 7.4
    abi(60, 40, [2, 3, 12, 13, 17, 0, 20, 21, 23, 25, 28, 29, 33, 34]), // 7.5
    abi(68, 40, [2, 3, 12, 13, 17, 0, 20, 21, 23, 25, 28, 29, 37, 38]), // 7.6
    abi(84, 40, [2, 3, 12, 13, 17, 0, 20, 21, 23, 25, 28, 29, 38, 39]), // 7.7
    abi(87, 40, [2, 3, 12, 13, 17, 0, 20, 21, 23, 25, 28, 29, 38, 39]), // 8.0
    abi(93, 40, [2, 3, 12, 13, 17, 0, 20, 21, 23, 25, 28, 29, 38, 39]), // 8.1
    abi(105, 40, [2, 3, 12, 13, 17, 0, 20, 21, 23, 25, 28, 29, 40, 41]), // 9.0
    abi(118, 48, [2, 3, 12, 13, 20, 21, 26, 27, 30, 33, 36, 37, 48, 49]), // 9.1
];

impl Abi {
    /// `OPTIX_COMPILE_DEBUG_LEVEL_NONE`
    pub fn no_debug_information(&self) -> u32 {
        if self.version == 22 { 0 } else { 0x2350 }
    }

    /// `OPTIX_COMPILE_OPTIMIZATION_LEVEL_0`; the others follow it.
    pub fn no_optimization(&self) -> u32 {
        if self.version == 22 { 0 } else { 0x2340 }
    }

    /// The 32-bit words of `OptixPipelineLinkOptions`. The first is `maxTraceDepth`.
    pub fn link_option_words(&self) -> usize {
        match self.version {
            22 => 3,
            ..84 => 2,
            84..118 => 1,
            _ => 5,
        }
    }

    /// Whether the second of them is a debug level.
    pub fn links_with_debug_level(&self) -> bool {
        self.version < 84
    }
}

"""Builds and uploads an AVR project with the tools on PATH. SCons runs this file."""

from SCons.Script import AlwaysBuild, Default, DefaultEnvironment

env = DefaultEnvironment()
chip = ["-mmcu=$BOARD_MCU"]

env.Replace(
    AR="avr-gcc-ar",
    AS="avr-as",
    CC="avr-gcc",
    CXX="avr-g++",
    RANLIB="avr-gcc-ranlib",
    ARFLAGS=["rc"],
    PROGNAME="firmware",
    PROGSUFFIX=".elf",
    SIZECHECKCMD="avr-size -A -d $SOURCES",
    SIZEPROGREGEXP=r"^\.(?:text|data)\s+(\d+)",
    SIZEDATAREGEXP=r"^\.(?:data|bss|noinit)\s+(\d+)",
)
env.Append(
    ASFLAGS=chip,
    ASPPFLAGS=["-x", "assembler-with-cpp"],
    CCFLAGS=[*chip, "-Os", "-Wall", "-ffunction-sections", "-fdata-sections"],
    CFLAGS=["-std=gnu11"],
    CXXFLAGS=["-std=gnu++11", "-fno-exceptions", "-fno-threadsafe-statics"],
    CPPDEFINES=[("F_CPU", "$BOARD_F_CPU")],
    LINKFLAGS=[*chip, "-Os", "-Wl,--gc-sections"],
    LIBS=["m"],
)

elf = env.BuildProgram()
intel_hex = env.Command(
    "$BUILD_DIR/${PROGNAME}.hex",
    elf,
    env.VerboseAction("avr-objcopy -O ihex -R .eeprom $SOURCE $TARGET", "Building $TARGET"),
)
env.Depends(intel_hex, "checkprogsize")

# A bootloader erases each page as it writes it, and cannot erase the chip: hence -D.
avrdude = (
    'avrdude -p $BOARD_MCU -c $UPLOAD_PROTOCOL -b $UPLOAD_SPEED -P "$UPLOAD_PORT" -D '
    "-U flash:w:$SOURCE:i"
)
AlwaysBuild(env.Alias("upload", intel_hex, env.VerboseAction(avrdude, "Uploading $SOURCE")))
Default(env.Alias("buildprog", intel_hex))

"""`framework = arduino`, from the system's Arduino core and with the Arduino IDE's flags."""

from pathlib import Path

from SCons.Script import DefaultEnvironment

env = DefaultEnvironment()
board = env.BoardConfig()
home = Path(board.get("build.arduino_home"))
core, variant = home / "cores" / "arduino", home / "variants" / board.get("build.variant")

env.Append(
    CCFLAGS=["-flto"],
    # The core needs DECIMAL_DIG, which avr-gcc 5 hides from C++.
    CXXFLAGS=["-fpermissive", "-DDECIMAL_DIG=__DECIMAL_DIG__"],
    CPPDEFINES=["ARDUINO_ARCH_AVR", ("ARDUINO", 10819)],
    CPPPATH=[str(core), str(variant)],
    LIBSOURCE_DIRS=[str(home / "libraries")],
    LINKFLAGS=["-flto", "-fuse-linker-plugin"],
)
if "build.usb_product" in board:
    vendor, product = board.get("build.hwids")[0]
    product_name = env.StringifyMacro(board.get("build.usb_product"))
    env.Append(
        CPPDEFINES=[("USB_VID", vendor), ("USB_PID", product), ("USB_PRODUCT", product_name)]
    )

# Every build starts in a new folder, so the core's objects are kept outside it.
core_env = env.Clone()
core_env.CacheDir(env.subst("$PROJECT_CORE_DIR/arduino-objects"))
env.Prepend(LIBS=[core_env.BuildLibrary("$BUILD_DIR/FrameworkArduino", str(core))])

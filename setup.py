"""Compiles the busiest modules with mypyc. The same source runs without that, at less than half the speed.

docs/contributing.md says what those modules must keep to.
"""

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from glob import glob
from pathlib import Path
from tempfile import TemporaryDirectory

from setuptools import Distribution, Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py
from setuptools.errors import BaseError, CCompilerError

COMPILED = {
    "wgsl": "* syntax/ast syntax/lexer syntax/parser syntax/reductions",
    "wesl": "conditions linking naming outline tokens tree units",
    "spirv": "arithmetic binary blocks composites constants context flow functions memory operations phis places "
    "scopes sections types views",
    "engine": "recursion",
    "engine/ir": "builder clone module ops positions subgroup_matrices terms types values walk",
    "engine/analysis": "* uniformity/*",
    "engine/semantics": "conversions evaluate folding formulas patterns",
    "engine/egraph": "calls choosing classes extraction feedback graph loading pins schedule selection sequels sites "
    "symbols",
    "engine/transforms": "byte_access dead_code editing forward_stores placement robustness usage",
    "engine/backends": "bindings device_limits",
    "engine/backends/text": "*",
    "engine/backends/spirv": "binary debug_info declarations expressions images shared statements writer",
    "engine/backends/hlsl": "foldable printer registers requirements textures",
    "engine/backends/glsl": "old_versions printer zeros",
    "engine/backends/msl": "attributes entry_points layout printer requirements",
    "engine/backends/wgsl": "early_expressions printer",
}
"""By folder. With those below left out, they hold about 95% of the time of a compile."""
LEFT_OUT = "__init__ problems reading texture_arguments texture_uses wgpu_features"

IS_WANTED = os.environ.get("RETINT_COMPILE") != "0"


def compiled_files() -> list[str]:
    patterns = [f"retint/{folder}/{name}.py" for folder, names in COMPILED.items() for name in names.split()]
    found = sorted(path for pattern in patterns for path in glob(pattern))
    return [path for path in found if os.path.basename(path).removesuffix(".py") not in LEFT_OUT.split()]


class BuildOnEveryCore(build_ext):
    """setuptools compiles the files of one extension in turn, and nearly all of ours are in one."""

    def build_extensions(self) -> None:
        in_turn = self.compiler.compile
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            self.compiler.compile = lambda files, **how: list(pool.map(lambda one: in_turn([one], **how)[0], files))
            super().build_extensions()


def build(extensions: list[Extension], scratch: str) -> str:
    """Gives the folder that holds the binaries."""
    command = BuildOnEveryCore(Distribution({"ext_modules": extensions}))
    command.build_lib, command.build_temp = f"{scratch}/built", f"{scratch}/objects"
    command.include_dirs, command.parallel = [f"{scratch}/retint"], os.cpu_count()
    command.ensure_finalized()
    command.run()
    return command.build_lib


def compile_package() -> None:
    """That in the current folder. It changes only if all of it compiles."""
    from mypyc.build import mypycify

    with TemporaryDirectory() as scratch:  # So that a missing compiler is noticed at once.
        Path(scratch, "trial.c").write_text("#include <Python.h>\nPyMODINIT_FUNC PyInit_trial(void) { return 0; }\n")
        build([Extension("trial", [f"{scratch}/trial.c"])], scratch)
    with TemporaryDirectory() as scratch:
        extensions = mypycify(
            ["--follow-imports=silent", "--config-file=", f"--cache-dir={scratch}/types", *compiled_files()],
            opt_level=os.environ.get("MYPYC_OPT_LEVEL", "2"),
            debug_level="0",
            multi_file=True,
            target_dir=scratch,
            group_name="retint.compiled",
        )
        for extension in extensions if sys.platform == "linux" else ():
            extension.extra_compile_args = [*extension.extra_compile_args, "-fno-plt"]  # Calls into Python, 2% faster.
        shutil.copytree(build(extensions, scratch), ".", dirs_exist_ok=True)


class BuildWithMypyc(build_py):
    """mypyc takes a module's name from its path, so it works on the package as it is laid out for installing."""

    def run(self) -> None:
        shutil.rmtree(os.path.join(self.build_lib, "retint"), ignore_errors=True)  # It may have old binaries.
        super().run()
        if IS_WANTED and not self.editable_mode:
            try:
                with chdir(self.build_lib):
                    compile_package()
            except (BaseError, CCompilerError, OSError) as error:
                if os.environ.get("RETINT_COMPILE") == "1":
                    raise
                self.warn(f"retint is installed uncompiled, since the C compiler failed: {error}")


class ForThisPlatform(Distribution):
    def has_ext_modules(self) -> bool:
        return IS_WANTED


if __name__ == "__main__":
    setup(cmdclass={"build_py": BuildWithMypyc}, distclass=ForThisPlatform)

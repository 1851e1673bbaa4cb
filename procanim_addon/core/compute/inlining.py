"""Compiles helpers no further than their callers need. Only for the shipped release of Numba.

Numba optimises every function with all that it calls, and makes machine code of it. A helper's is
never run, since each kernel has its own copy, and one that lies five calls deep is optimised six
times. Here a helper is only simplified, and the kernel's one pass does the rest.
"""

from __future__ import annotations

from functools import partial
from typing import Any

from numba.core import codegen, compiler

from . import thunks


class _KernelLibrary(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        # Numba's version also sets up the passes for each function that is only declared.
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)


class _Unloaded:
    """A code generator, as seen by a function that it never loads."""

    def __init__(self, generator: Any) -> None:
        self._generator = generator

    def __getattr__(self, name: str) -> Any:
        return getattr(self._generator, name)

    def set_env(self, *_: Any) -> None:
        """Do nothing: there is no address to write to."""


class _HelperLibrary(_KernelLibrary):
    """Is linked into its callers, and never becomes machine code by itself."""

    @property
    def codegen(self) -> Any:
        return _Unloaded(self._codegen)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class Compiler(compiler.Compiler):
    """Numba's own passes, which put a function's code into one of the libraries above."""

    makes_thunks = True

    def define_pipelines(self) -> Any:
        state = self.state
        kind = _HelperLibrary if state.flags.no_cpython_wrapper else _KernelLibrary
        state.library = kind(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        if not state.flags.no_cpython_wrapper:
            context = state.targetctx  # It is a copy, for this function alone.
            context.create_cpython_wrapper = partial(thunks.create_entry, context)
        return super().define_pipelines()

/* .ci/sanitize compiles this into the library and each program, so that it applies even with a cleared environment.
 *
 * The library is preloaded before ASan's runtime, since it must see every call first. Frames go on
 * ASan's own stack, since a cancelled thread unwinds without clearing their red zones. */
__attribute__((weak, visibility("default"), no_sanitize_address)) const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0:detect_stack_use_after_return=1:detect_leaks=0";
}

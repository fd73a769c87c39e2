source "$(dirname "$0")/common.sh"

install -m 644 -t home "$dist"/*
run_as_user sh -ec "$install_commands" | grep -c ': OK$' | grep -x 2
prefix=$work/home/.local
check_files "$prefix"

# A library that another version left behind is not used.
echo another >"$prefix/lib/rtid/digest"
(run_as_user CC=no-compiler "$prefix/bin/rtid" cflags 2>&1 || true) | grep 'no C compiler called'

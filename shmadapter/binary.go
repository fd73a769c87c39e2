package shmadapter

import (
	"bytes"
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const (
	// interpreterLimit is how many scripts may name each other as interpreter. Linux allows four, and env adds some.
	interpreterLimit = 8
	// shebangBytes is how much of a script's first line Linux reads.
	shebangBytes = 256
)

// These errors reject executables that would silently use the real clock and network.
var (
	errStatic            = errors.New("is linked statically, so it cannot load librtid.so: link it dynamically, without -static")
	errGo                = errors.New("is a Go program, which calls the kernel without libc: make it a federate with the package federate, or run it in real time behind a gateway")
	errPrivileged        = errors.New("is set-uid or set-gid or has file capabilities, so the loader would leave librtid.so out: run a plain copy of it, made with cp")
	err32Bit             = errors.New("is a 32-bit program, and librtid.so is 64-bit: build it for 64 bits, or run it in real time behind a gateway")
	errWrongArchitecture = errors.New("is built for another processor: build it for this one, or run it in real time behind a gateway")
	errMusl              = errors.New("is linked with musl, and librtid.so needs glibc: build it with glibc")
)

var machines = map[string]elf.Machine{
	"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64, "riscv64": elf.EM_RISCV, "ppc64le": elf.EM_PPC64, "s390x": elf.EM_S390,
}

// checkCommand rejects a command whose program, or whose script's interpreter, would bypass the library. A missing
// or unreadable file is left for cmd.Start to report.
func checkCommand(cmd *exec.Cmd) error {
	path, args, script := cmd.Path, cmd.Args[min(1, len(cmd.Args)):], ""
	for range interpreterLimit {
		interpreter, err := inspectExecutable(resolvePath(cmd.Dir, path))
		switch {
		case err != nil && script != "":
			return fmt.Errorf("%s, which runs %s, %w", path, script, err)
		case err != nil:
			return fmt.Errorf("%s %w", path, err)
		case len(interpreter) > 0:
			path, args, script = interpreter[0], interpreter[1:], path
		case filepath.Base(path) == "env":
			path, args = parseEnvCommand(cmd, args)
		default:
			return nil
		}
	}
	return nil
}

func resolvePath(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// inspectExecutable returns the words of a script's shebang line, or the reason that a binary is unsupported.
func inspectExecutable(path string) (interpreter []string, binaryErr error) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, nil
	}
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		head, _ := io.ReadAll(io.LimitReader(file, shebangBytes))
		if line, _, _ := bytes.Cut(head, []byte("\n")); bytes.HasPrefix(line, []byte("#!")) {
			return strings.Fields(string(line[2:])), nil
		}
		if binary, err := elf.NewFile(file); err == nil {
			binaryErr = checkELF(binary)
		}
	}
	if info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0 || hasCapabilities(path) {
		return nil, cmp.Or(binaryErr, errPrivileged)
	}
	return nil, binaryErr
}

func checkELF(binary *elf.File) error {
	machine, known := machines[runtime.GOARCH]
	switch loader := getLoader(binary); {
	case binary.Section(".go.buildinfo") != nil || binary.Section(".note.go.buildid") != nil:
		return errGo
	case binary.Class != elf.ELFCLASS64:
		return err32Bit
	case known && binary.Machine != machine:
		return errWrongArchitecture
	case strings.Contains(loader, "ld-musl"):
		return errMusl
	case loader == "":
		return errStatic
	}
	return nil
}

// getLoader returns the binary's PT_INTERP path or, for a dynamic loader itself, its soname.
func getLoader(binary *elf.File) string {
	for _, segment := range binary.Progs {
		if segment.Type == elf.PT_INTERP {
			name, _ := io.ReadAll(io.LimitReader(segment.Open(), shebangBytes))
			return string(name)
		}
	}
	names, _ := binary.DynString(elf.DT_SONAME)
	return strings.Join(names, "")
}

// parseEnvCommand returns the program that env(1) starts when given args, and that program's arguments.
func parseEnvCommand(cmd *exec.Cmd, args []string) (path string, rest []string) {
	i := 0
	for i < len(args) && (strings.HasPrefix(args[i], "-") || strings.Contains(args[i], "=")) {
		i++
		if args[i-1] == "-u" || args[i-1] == "--unset" {
			i++
		}
	}
	if i >= len(args) {
		return "", nil
	}
	return lookPath(args[i], cmd.Dir, slices.Concat(cmd.Environ(), args[:i])), args[i+1:]
}

// lookPath finds a program as a process with that working directory and environment would.
func lookPath(name, dir string, environment []string) string {
	if strings.Contains(name, "/") {
		return name
	}
	searchPath := "/bin:/usr/bin"
	for _, variable := range environment {
		if value, found := strings.CutPrefix(variable, "PATH="); found {
			searchPath = value
		}
	}
	for _, directory := range filepath.SplitList(searchPath) {
		path := filepath.Join(directory, name)
		if info, err := os.Stat(resolvePath(dir, path)); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path
		}
	}
	return ""
}

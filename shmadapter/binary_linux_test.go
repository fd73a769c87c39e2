package shmadapter

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func encodeELFHeader(t *testing.T, header any) []byte {
	content, err := binary.Append(nil, binary.LittleEndian, header)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestPrepareRejectsUnsupportedExecutables(t *testing.T) {
	dir := t.TempDir()
	fx := newFixture(t, ms, ms)
	writeFile := func(name string, content []byte, mode fs.FileMode) {
		fx.requireNoError(errors.Join(os.WriteFile(filepath.Join(dir, name), content, 0o700), os.Chmod(filepath.Join(dir, name), mode)))
	}
	writeFile("main.c", []byte("void _start(void) {}"), 0o600)
	for name, flag := range map[string]string{"static": "-static", "static-pie": "-static-pie", "musl": "-Wl,-I/lib/ld-musl-x86_64.so.1"} {
		fx.requireNoError(compile(t.Context(), dir, []string{"main.c", "-nostartfiles", "-o", name}, []string{flag}))
	}
	dynamic, err := os.ReadFile("/bin/sh")
	fx.requireNoError(err)
	writeFile("plain", dynamic, 0o755)
	writeFile("setuid", dynamic, 0o755|fs.ModeSetuid)
	writeFile("setgid", dynamic, 0o755|fs.ModeSetgid)
	writeFile("i386", encodeELFHeader(t, elf.Header32{Ident: [16]byte{0x7f, 'E', 'L', 'F', 1, 1, 1}, Version: 1, Machine: uint16(elf.EM_386)}), 0o755)
	writeFile("sparc", encodeELFHeader(t, elf.Header64{Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Version: 1, Machine: uint16(elf.EM_SPARCV9)}), 0o755)
	for name, line := range map[string]string{
		"script": "#! ./static -x\n", "nested": "#!./script\n", "by-env": "#!/usr/bin/env -S A=b static\n", "valid": "#!/usr/bin/env plain\n", "loop": "#!./loop", "empty": "#!",
	} {
		writeFile(name, []byte(line), 0o755)
	}
	sh, err := elf.NewFile(bytes.NewReader(dynamic))
	fx.requireNoError(err)
	loader := strings.TrimRight(getLoader(sh), "\x00")

	fx.Programs = newTwoProgramNetwork().Programs
	a, err := New(fx.Network, "A", testLibrary)
	fx.requireNoError(err)
	defer a.Close()
	for command, expected := range map[string]error{
		"./static": errStatic, "./static-pie": errStatic, os.Args[0]: errGo, "./setuid": errPrivileged, "./setgid": errPrivileged,
		"./i386": err32Bit, "./sparc": errWrongArchitecture, "./musl": errMusl,
		"./script": errStatic, "./nested": errStatic, "./by-env": errStatic, "env -u A B=c i386": err32Bit,
		"./plain": nil, "./valid": nil, "./loop": nil, "./empty": nil, "./absent": nil, "env": nil, loader + " ./plain": nil,
	} {
		words := strings.Fields(command)
		cmd := exec.Command(words[0], words[1:]...)
		cmd.Dir, cmd.Env = dir, []string{"PATH=/absent:."}
		if err := a.Prepare("radar", cmd); !errors.Is(err, expected) {
			t.Errorf("%s: got %v, expected %v", command, err, expected)
		} else if command == "./script" && !strings.HasPrefix(err.Error(), "./static, which runs ./script, is linked statically") {
			t.Errorf("got %v", err)
		}
	}
}

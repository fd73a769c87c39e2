//go:build linux

package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/s2"

	. "github.com/rtid/rtid/test/testutil"
)

// The kernel kills a process that exceeds either rlimit. CPU time is limited instead of wall-clock time, which depends on the load.
const (
	memoryLimitBytes = 1 << 30
	cpuLimitSeconds  = 30
)

var allLimits = flag.Bool("all-limits", false, "also go past the limits that take millions of calls, thousands of sockets or much disk")

// A limitProbe exceeds a limit, and returns the resulting error.
type limitProbe func(t *testing.T, b rtidBinary) error

type limitCase struct {
	name, expected string
	probe          limitProbe
}

func (b rtidBinary) testLimits(t *testing.T) {
	cases := append(listFileLimitCases(), listDaemonLimitCases()...)
	if SystemTestsEnabled() {
		cases = slices.Concat(cases, listLargeFileLimitCases(), listLargeDaemonLimitCases())
	}
	if *allLimits {
		cases = append(cases, listSlowLimitCases()...)
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			if err := c.probe(t, b); err == nil || !strings.Contains(err.Error(), c.expected) {
				t.Errorf("got %.1000v, expected %q", err, c.expected)
			}
		})
	}
}

// runExpectingError runs rtid in dir and returns its output as an error. The exit status must be 1, which excludes a crash.
func (b rtidBinary) runExpectingError(t *testing.T, dir, args string, input io.Reader) error {
	cmd := exec.Command("sh", "-c", fmt.Sprintf(`ulimit -d %d && ulimit -t %d && exec "$0" %s`, memoryLimitBytes>>10, cpuLimitSeconds, args), string(b))
	cmd.Dir, cmd.Stdin = dir, input
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != 1 || len(output) > 1000 {
		t.Errorf("rtid exited with %v; expected status 1 and at most 1000 bytes of output", err)
	}
	return errors.New(string(output))
}

// A fileCreator creates the file at path.
type fileCreator func(path string) error

func linkToDevZero(path string) error { return os.Symlink("/dev/zero", path) }

// newSparseFile creates a sparse file of 1 TiB that begins with start.
func newSparseFile(start string) fileCreator {
	return func(path string) error { return errors.Join(newTextFile(start)(path), os.Truncate(path, 1<<40)) }
}

func newTextFile(content string) fileCreator {
	return func(path string) error { return os.WriteFile(path, []byte(content), 0o600) }
}

// newNumberedFile creates a file that repeats item count times, with each # replaced by a number counted from 1.
func newNumberedFile(start, item string, count int, end string) fileCreator {
	return func(path string) error {
		var items strings.Builder
		for i := range count {
			items.WriteString(strings.ReplaceAll(item, "#", fmt.Sprint(i+1)))
		}
		return newTextFile(start + items.String() + end)(path)
	}
}

// probeWithFile runs a command in a directory that has the file f, and f.yaml as a symbolic link to f.
func probeWithFile(args string, f fileCreator) limitProbe {
	return func(t *testing.T, b rtidBinary) error {
		dir := t.TempDir()
		if err := errors.Join(f(filepath.Join(dir, "f")), os.Symlink("f", filepath.Join(dir, "f.yaml"))); err != nil {
			t.Fatal(err)
		}
		return b.runExpectingError(t, dir, args, nil)
	}
}

func probeWithFlags(args string) limitProbe { return probeWithFile(args, newTextFile("")) }

// probeWithEndlessInput writes start to a command's standard input, and then repeats item indefinitely.
func probeWithEndlessInput(args, start, item string) limitProbe {
	return func(t *testing.T, b rtidBinary) error {
		return b.runExpectingError(t, t.TempDir(), args, io.MultiReader(strings.NewReader(start), &cyclicReader{items: strings.Repeat(item, 1<<14)}))
	}
}

type cyclicReader struct{ items, remaining string }

func (c *cyclicReader) Read(p []byte) (int, error) {
	if c.remaining == "" {
		c.remaining = c.items
	}
	n := copy(p, c.remaining)
	c.remaining = c.remaining[n:]
	return n, nil
}

// newEndlessCredential creates a credentials directory in which file links to /dev/zero.
func newEndlessCredential(file string) fileCreator {
	return func(path string) error {
		root := newRootCommand()
		root.SetArgs([]string{"credentials", path})
		root.SetOut(io.Discard)
		return errors.Join(root.Execute(), os.Remove(filepath.Join(path, file)), linkToDevZero(filepath.Join(path, file)))
	}
}

// withModuleFile adds a file m of the given size.
func withModuleFile(size int, f fileCreator) fileCreator {
	return func(path string) error {
		return errors.Join(f(path), newTextFile("(FED)"+strings.Repeat(" ", size-5))(filepath.Join(filepath.Dir(path), "m")))
	}
}

// newModuleDirectory creates a directory of count distinct modules, each padded with the given number of spaces.
func newModuleDirectory(count, spaces int) fileCreator {
	return func(path string) error {
		return errors.Join(os.Mkdir(path, 0o700), repeatUntilError(count, func(name string) error {
			return newTextFile("(FED) ;" + name + strings.Repeat(" ", spaces))(filepath.Join(path, name))
		}))
	}
}

const recordingMagic = "\x89rtid recording\n\x01"

// newCraftedRecording creates a recording with valid checksums, a header and count copies of entry.
func newCraftedRecording(entry string, count int) fileCreator {
	return func(path string) error {
		file := bytes.NewBufferString(recordingMagic)
		entries := s2.NewWriter(file, s2.WriterBlockSize(64<<10))
		_, err := io.WriteString(entries, "H\x14\x00\x00\x00\x01f\x10HLAinteger64Time\x00")
		for block := []byte(entry); count > 0 && err == nil; count-- {
			_, err = entries.Write(block)
		}
		return errors.Join(err, entries.Close(), newTextFile(file.String())(path))
	}
}

const (
	federationPrefix = "step: 1s\nuntil: 1s\n"
	gatewayPrefix    = federationPrefix + "gateways:\n- name: g\n  address: 127.0.9.1\n  udp:\n"
	runArgs          = "run f.yaml"
	checkArgs        = "fom check f"
	partitionArgs    = "partition --parts 2 "
	simArgs          = "sim phold --lps 2 --workers 2 --map "
	serveArgs        = "serve --listen 127.0.0.1:0 "
)

func listFileLimitCases() []limitCase {
	aliases := "a0: &a0 " + strings.Repeat("x", 1000) + "\n"
	for i := range 9 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	return []limitCase{
		{"endless federation file", "limit of 1 MiB", probeWithFile(runArgs, linkToDevZero)},
		{"sparse federation file", "limit of 1 MiB", probeWithFile(runArgs, newSparseFile(federationPrefix))},
		{"aliases", "limit of 16 MiB", probeWithFile(runArgs, newTextFile(aliases))},
		{"nested YAML", "limit of 32 levels", probeWithFile(runArgs, newTextFile(strings.Repeat("[", 33)+strings.Repeat("]", 33)))},
		{"programs", "limit of 1000 programs", probeWithFile(runArgs, newNumberedFile(federationPrefix+"federates:\n", "- {name: f#, command: x}\n", 1001, ""))},
		{"modules", "limit of 100 modules", probeWithFile(runArgs, withModuleFile(5, newNumberedFile(federationPrefix+"modules:\n", "- m\n", 101, "")))},
		{"hosts", "limit of 256 hosts", probeWithFile(runArgs, newNumberedFile(federationPrefix+"hosts:\n", "- name: h#\n", 257, ""))},
		{"links", "limit of 4096 links", probeWithFile(runArgs, newNumberedFile(federationPrefix+"links:\n", "- between: [A, B#]\n", 4097, ""))},
		{"gateways", "limit of 64 gateways", probeWithFile(runArgs, newNumberedFile(federationPrefix+"gateways:\n", "- {name: g#, address: 127.0.9.#, tcp: [{port: 1, connect: '127.0.0.1:1'}]}\n", 65, ""))},
		{"ports", "limit of 256 ports", probeWithFile(runArgs, newNumberedFile(gatewayPrefix, "  - {port: #, listen: '127.0.0.1:#', peers: 127.0.0.1}\n", 257, ""))},
		{"peers", "1 to 256 devices", probeWithFile(runArgs, newNumberedFile(gatewayPrefix+"  - {port: 1, listen: '127.0.0.1:1', peers: [", "'127.0.0.1:#',", 257, "]}"))},
		{"name in a federation file", "limit of 256", probeWithFile(runArgs, newTextFile(federationPrefix+"name: "+strings.Repeat("n", 257)))},
		{"years", "at most 50 years", probeWithFile(runArgs, newTextFile("step: 1s\nuntil: 500000h\nfederates: [{name: f, command: x}]"))},

		{"endless module", "limit of 32 MiB", probeWithFile(checkArgs, linkToDevZero)},
		{"sparse module", "limit of 32 MiB", probeWithFile("fom gen f", newSparseFile("(FED"))},
		{"endless module of a federation", "limit of 32 MiB", probeWithFile(runArgs, newTextFile(federationPrefix+"modules: [/dev/zero]"))},
		{"nested FED", "limit of 100 levels", probeWithFile(checkArgs, newTextFile(strings.Repeat("(a", 1<<20)))},
		{"nested XML", "limit of 100 levels", probeWithFile(checkArgs, newTextFile(strings.Repeat("<a>", 1<<20)))},
		{"name in a model", "limit of 1024 bytes", probeWithFile(checkArgs, newTextFile("(FED (interactions (class "+strings.Repeat("n", 1025)+")))"))},
		{"dimensions of a class", "limit of 256", probeWithFile(checkArgs, newNumberedFile(`<objectModel><interactions><interactionClass name="A"><dimensions>`, "<dimension>D#</dimension>", 257, "</dimensions></interactionClass></interactions></objectModel>"))},
		{"repeats of a data type", "limit of 4 times", probeWithFile(checkArgs, newNumberedFile("<objectModel><dataTypes><simpleDataTypes>", `<simpleData name="T" representation="HLAoctet"/>`, 5, "</simpleDataTypes></dataTypes></objectModel>"))},
		{"endless output of fom gen", "not written by rtid", probeWithFile("fom gen f --output /dev/zero", newTextFile("(FED)"))},

		{"endless description", "limit of 1 MiB", probeWithFile(partitionArgs+"f.yaml", linkToDevZero)},
		{"types", "at most 15 types", probeWithFile(partitionArgs+"f.yaml", newNumberedFile("types:\n", "- t#\n", 16, ""))},
		{"endless graph", "limit of 1 MiB", probeWithFile(partitionArgs+"f", linkToDevZero)},
		{"sparse graph", "limit of 1 MiB", probeWithFile(partitionArgs+"f", newSparseFile("2 1\n"))},
		{"endless comments", "limit of 4 MiB", probeWithEndlessInput(partitionArgs+"/dev/stdin", "", "% a comment\n")},
		{"vertices", "limits of 1 to 134217728", probeWithFile(partitionArgs+"f", newTextFile("134217729 1\n"))},
		{"edges", "0 to 268435456", probeWithFile(partitionArgs+"f", newTextFile("2 268435457\n"))},
		{"counts that a graph only declares", "the file ends after 0", probeWithFile(partitionArgs+"f", newTextFile("134217728 268435456\n"))},
		{"parts", "1 to 16384", probeWithFile("partition f --parts 16385", newTextFile("1 0\n\n"))},

		{"endless mapping", "limit of 64 KiB", probeWithFile(simArgs+"f", linkToDevZero)},
		{"endless blanks in a mapping", "limit of 4 MiB", probeWithEndlessInput(simArgs+"/dev/stdin", "rtid mapping 1\n", "       \r\n")},
		{"federates of a model", "1 to 64", probeWithFlags("sim phold --federates 65")},
		{"workers", "1 to 1024", probeWithFlags("sim phold --workers 1025")},
		{"pending events", "at most 100000000", probeWithFlags("sim phold --lps 1073741825 --events 1073741825")},

		{"endless password", "limit of 1 MiB", probeWithFile(serveArgs+"--password-file f", linkToDevZero)},
		{"endless authority", "limit of 1 MiB", probeWithFile(serveArgs+"--credentials f", newEndlessCredential("ca.pem"))},
		{"endless certificate", "limit of 1 MiB", probeWithFile(serveArgs+"--credentials f", newEndlessCredential("node.pem"))},
		{"endless gossip key", "limit of 1 MiB", probeWithFile(serveArgs+"--credentials f --gossip 127.0.0.1:0", newEndlessCredential("gossip.key"))},
		{"name of a node", "100 bytes", probeWithFlags(serveArgs + "--gossip 127.0.0.1:0 --node " + strings.Repeat("n", 101))},

		{"endless recording", "not a recording", probeWithFile("print f", linkToDevZero)},
		{"sparse recording", "damaged after 0 records", probeWithFile("print f", newSparseFile(recordingMagic))},
		{"entry of a recording", "limit of 65 MiB", probeWithFile("print f", newCraftedRecording("M\xff\xff\xff\xff", 1))},
	}
}

func listLargeFileLimitCases() []limitCase {
	module := "F\x05\x00\x10\x00\x00\x00\x80\x80\x40" + strings.Repeat(" ", 1<<20)
	return []limitCase{
		{"deeply nested YAML", "limit of 32 levels", probeWithFile(runArgs, newTextFile(strings.Repeat("[", 1<<20)))},
		{"modules together", "limit of 64 MiB", probeWithFile(runArgs, withModuleFile(32<<20, newNumberedFile(federationPrefix+"modules:\n", "- m\n", 100, "")))},
		{"words", "limit of 1000000", probeWithFile(checkArgs, newTextFile("(FED"+strings.Repeat(" a", 15<<20)))},
		{"elements", "limit of 1000000", probeWithFile(checkArgs, newTextFile("<a>"+strings.Repeat("<a/>", 7<<20)))},
		{"XML attributes", "limit of 1000000", probeWithFile(checkArgs, newTextFile("<a"+strings.Repeat(" b=''", 6<<20)))},
		{"classes", "limit of 100000", probeWithFile(checkArgs, newNumberedFile("(FED (interactions ", "(class C#)", 100_001, "))"))},
		{"different modules", "8192 different modules", probeWithFile("fom check f/*", newModuleDirectory(8193, 0))},
		{"line of the largest graph", "limit of 256 MiB", probeWithFile(partitionArgs+"f", newSparseFile("134217728 268435456\n"))},
		{"edges past the header's count", "promises 30000 edges", probeWithFile(partitionArgs+"f", func(path string) error {
			var line strings.Builder
			for i := range 20_000 {
				fmt.Fprint(&line, i+100, " ")
			}
			return newNumberedFile("30000 30000\n", line.String()+"\n", 99, "")(path)
		})},
		{"model of a recording", "limit of 256 MiB", probeWithFile("print f", newCraftedRecording(module, 257))},
	}
}

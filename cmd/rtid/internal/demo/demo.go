// Package demo writes the example federation to a directory, and builds its programs.
package demo

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rtid/rtid/cmd/rtid/internal/federationfile"
	"github.com/rtid/rtid/examples"
	"github.com/rtid/rtid/shmadapter"
)

const (
	// FileName is the name of the example's federation file.
	FileName = "federation.yaml"
	// TargetCommand is the subcommand of rtid that runs the built-in copy of TargetSource.
	TargetCommand = "demo-target"
	// TargetSource is the source of the example's Go federate.
	TargetSource = "target/main.go"
)

var exampleFiles, _ = fs.Sub(examples.Chase, "chase")

// Write creates the example's files that are missing from dir, and leaves existing files unchanged.
func Write(dir string) error {
	return fs.WalkDir(exampleFiles, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.MkdirAll(filepath.Join(dir, name), 0o777)
		}
		return writeIfAbsent(filepath.Join(dir, name), readTemplate(name))
	})
}

// readTemplate returns an embedded file. The Go federate, which rtid imports as a package, is converted to package main.
func readTemplate(name string) []byte {
	content, _ := fs.ReadFile(exampleFiles, name)
	return bytes.Replace(content, []byte("\npackage target\n"), []byte("\npackage main\n"), 1)
}

func writeIfAbsent(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(path) // otherwise the next run would treat the partial file as the user's edit
	}
	return err
}

// IgnoresEdits reports whether the Go federate in dir was edited while file still runs the built-in one.
func IgnoresEdits(dir string, file *federationfile.File) bool {
	content, err := os.ReadFile(filepath.Join(dir, TargetSource))
	return err == nil && !bytes.Equal(content, readTemplate(TargetSource)) &&
		slices.ContainsFunc(file.Federates, func(f federationfile.Federate) bool { return slices.Contains(f.Command, TargetCommand) })
}

// Build compiles the equipment that runs on this host: each command argument X for which a file X.c exists.
func Build(ctx context.Context, file *federationfile.File) error {
	programs := listCPrograms(file)
	if len(programs) == 0 {
		return nil // a host with only federates needs no compiler, and may run any operating system
	}
	library, err := shmadapter.FindLibrary(ctx)
	if err != nil {
		return err
	}
	var compilers errgroup.Group
	compilers.SetLimit(runtime.NumCPU())
	for _, program := range programs {
		dir, name := filepath.Dir(program), "./"+filepath.Base(program)
		compilers.Go(func() error { return library.Compile(ctx, dir, "-O2", "-g", "-o", name, name+".c", "-lm") })
	}
	return compilers.Wait()
}

func listCPrograms(file *federationfile.File) (programs []string) {
	for _, p := range file.Equipment {
		for _, argument := range p.Command {
			path := filepath.Join(p.Dir, argument)
			if _, err := os.Stat(path + ".c"); err == nil && file.RunsLocally(p) && !slices.Contains(programs, path) {
				programs = append(programs, path)
			}
		}
	}
	return programs
}

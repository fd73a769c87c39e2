package lint

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"
)

const module = "github.com/rtid/rtid/"

var positions = token.NewFileSet()

// source holds the files of each directory, for every platform and without tests.
type source map[string][]*ast.File

var loadRepository = sync.OnceValue(func() source { return parseTree(os.DirFS("../..")) })

func parseTree(root fs.FS) source {
	s := source{}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		return s.addFile(root, name)
	})
	if err != nil {
		panic(err)
	}
	return s
}

func (s source) addFile(root fs.FS, name string) error {
	text, err := fs.ReadFile(root, name)
	if err != nil {
		return err
	}
	mode := parser.SkipObjectResolution
	if strings.HasSuffix(name, ".pb.go") {
		mode |= parser.ImportsOnly
	}
	file, err := parser.ParseFile(positions, name, text, mode)
	s[path.Dir(name)] = append(s[path.Dir(name)], file)
	return err
}

func getImportPath(spec *ast.ImportSpec) string {
	imported, _ := strconv.Unquote(spec.Path.Value)
	return imported
}

// getTransitiveImports gives all that a directory imports, directly or through our packages, each with its import chain.
func (s source) getTransitiveImports(directory string) map[string]string {
	importChains := map[string]string{module + directory: directory}
	for queue := []string{directory}; len(queue) > 0; queue = queue[1:] {
		for _, file := range s[queue[0]] {
			for _, spec := range file.Imports {
				if imported := getImportPath(spec); importChains[imported] == "" {
					short := strings.TrimPrefix(imported, module)
					importChains[imported] = importChains[module+queue[0]] + " -> " + short
					if short != imported {
						queue = append(queue, short)
					}
				}
			}
		}
	}
	delete(importChains, module+directory)
	return importChains
}

// matchesPatterns takes a list of paths, in which "a/..." is a and all below it.
func matchesPatterns(patterns, name string) bool {
	for pattern := range strings.FieldsSeq(patterns) {
		if top, isTree := strings.CutSuffix(pattern, "/..."); name == top || isTree && strings.HasPrefix(name, top+"/") {
			return true
		}
	}
	return false
}

package doctest

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// declarationsPath is the file that declares the names that the docs' Go fragments use.
const declarationsPath = "testdata/declarations.go"

var (
	// ignoredErrors matches the type errors that are acceptable in a fragment.
	ignoredErrors = regexp.MustCompile(`declared and not used|imported and not used|no new variables`)
	// qualifiedName is a name such as federate.Join, in the prose.
	qualifiedName = regexp.MustCompile(`^(federate|encoding|typed|optimistic|pdes|partition|rti|exception)\.([A-Z]\w*)`)
)

func TestGoFragmentsCompile(t *testing.T) {
	source, err := os.ReadFile(declarationsPath)
	if err != nil {
		t.Fatal(err)
	}
	files, imports := token.NewFileSet(), newExportDataLookup(t)
	for _, p := range Read(t, root) {
		for _, b := range p.Blocks {
			if b.Language == "go" && !b.Has("file") {
				source = fmt.Appendf(source, "\nfunc _() {\n//line /%s\n\n%s}\n", b.Location, b.Text)
			}
		}
	}
	file, err := parser.ParseFile(files, declarationsPath, source, 0)
	if err != nil {
		t.Fatal(err)
	}
	config := types.Config{Importer: importer.ForCompiler(files, "gc", imports), Error: func(err error) {
		if !ignoredErrors.MatchString(err.Error()) {
			t.Error(err)
		}
	}}
	checked, _ := config.Check("declarations", files, []*ast.File{file}, nil)
	checkNames(t, checked.Imports())
}

func checkNames(t *testing.T, packages []*types.Package) {
	scopes := map[string]*types.Scope{}
	for _, p := range packages {
		scopes[p.Name()] = p.Scope()
	}
	for _, p := range Read(t, root) {
		for _, code := range p.Spans() {
			if m := qualifiedName.FindStringSubmatch(code); m != nil && scopes[m[1]].Lookup(m[2]) == nil {
				t.Errorf("%s names %s, which does not exist", p.Name, m[0])
			}
		}
	}
}

// newExportDataLookup returns a lookup of the compiled export data for the imports of the declarations file.
func newExportDataLookup(t *testing.T) importer.Lookup {
	list, err := exec.Command("go", "list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}", "./testdata").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, list[:min(len(list), 2000)])
	}
	paths := map[string]string{}
	for line := range strings.Lines(string(list)) {
		name, path, _ := strings.Cut(strings.TrimSpace(line), " ")
		paths[name] = path
	}
	return func(name string) (io.ReadCloser, error) { return os.Open(paths[name]) }
}

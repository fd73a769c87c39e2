package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func runFOM(args ...string) (string, error) {
	var out strings.Builder
	root := newRootCommand()
	root.SetOut(&out)
	root.SetArgs(append([]string{"fom"}, args...))
	err := root.Execute()
	return out.String(), err
}

func writeFOM(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFOMCheckMergesExportedModule(t *testing.T) {
	exported, err := runFOM("basemsg", "--group", "C", "--group", "D")
	if err != nil {
		t.Fatal(err)
	}
	out, err := runFOM("check", "--json", writeFOM(t, "basemsg.xml", exported),
		writeFOM(t, "car.fed", "(FED (objects (class ObjectRoot (class Car (attribute Speed)))))"))
	expected := `{"object_classes":2,"attributes":1,"interaction_classes":7,"parameters":8,"dimensions":0}` + "\n"
	if err != nil || out != expected {
		t.Errorf("got %q, %v; expected %q", out, err, expected)
	}
}

func TestFOMErrorsNameCause(t *testing.T) {
	for expected, args := range map[string][]string{
		"open.fed:2: the bracket": {"check", writeFOM(t, "open.fed", "(FED\n(objects")},
		"absent.xml":              {"check", filepath.Join(t.TempDir(), "absent.xml")},
		`group "a.b"`:             {"basemsg", "--group", "a.b"},
		`unknown command "verif"`: {"verif"},
	} {
		if out, err := runFOM(args...); out != "" || err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%v: got %q, %v; expected an error with %q", args, out, err, expected)
		}
	}
}

func TestFOMGenReplacesOnlyGeneratedFiles(t *testing.T) {
	const text = "(FED (objects (class Car (attribute Speed))))"
	module, output := writeFOM(t, "car.fed", text), filepath.Join(t.TempDir(), "cars", "cars.go")
	printed, err := runFOM("gen", "--package", "cars", module)
	if err != nil || !strings.Contains(printed, "package cars") || !strings.Contains(printed, "type Car struct") {
		t.Fatalf("got %q, %v", printed, err)
	}
	for range 2 {
		_, err := runFOM("gen", "--package", "cars", "-o", output, module)
		if written, _ := os.ReadFile(output); err != nil || string(written) != printed {
			t.Errorf("got %q, %v", written, err)
		}
	}
	_, err = runFOM("gen", "-o", module, module)
	if kept, _ := os.ReadFile(module); err == nil || string(kept) != text {
		t.Errorf("got %v, and the module is now %q", err, kept)
	}
}

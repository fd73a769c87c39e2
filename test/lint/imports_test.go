package lint

import (
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

// layers lists the packages from the top layer to the bottom. A package may import its own layer and those below it.
// The longest matching pattern gives a package's layer.
var layers = []string{
	"test/... deploy/... rti/internal/simtest",
	"cmd/rtid",
	"cmd/rtid/internal/...",
	"examples/...",
	"shmadapter/...",
	"rti",
	"rti/internal/...",
	"federate/...",
	"internal/transport/...",
	"internal/protocol/...",
	"timesync/... proto/... rti/fom",
	"internal/base/...",
}

// forbiddenImports are further restrictions on the packages that a pattern matches.
var forbiddenImports = map[string]string{
	"rti rti/internal/...": "federate/...",
	"shmadapter/...":       "rti rti/internal/...",
	"timesync/...":         "proto/... rti/fom",
	"proto/... rti/fom":    "timesync/...",
}

// libraries says what those who import a package have to link, beside the standard library.
var libraries = map[string]string{
	"timesync":          "",
	"timesync/pdes":     "github.com/cespare/xxhash/v2 golang.org/x/text/...",
	"federate":          "google.golang.org/grpc/... google.golang.org/protobuf/... golang.org/x/...",
	"federate/encoding": "",
}

// getLayerIndex returns -1 for a directory that is in no layer.
func getLayerIndex(directory string) int {
	index, longestPattern := -1, ""
	for i, layer := range layers {
		for pattern := range strings.FieldsSeq(layer) {
			if matchesPatterns(pattern, directory) && (pattern == directory || longestPattern != directory && len(pattern) > len(longestPattern)) {
				index, longestPattern = i, pattern
			}
		}
	}
	return index
}

func isImportAllowed(importer, imported string) bool {
	for importers, forbidden := range forbiddenImports {
		if matchesPatterns(importers, importer) && matchesPatterns(forbidden, imported) {
			return false
		}
	}
	return getLayerIndex(importer) <= getLayerIndex(imported)
}

func (s source) findLayerViolations() (violations []string) {
	for directory := range s {
		if getLayerIndex(directory) < 0 {
			violations = append(violations, directory+" is in no layer")
		}
		for imported, importChain := range s.getTransitiveImports(directory) {
			if ownPath, isOwn := strings.CutPrefix(imported, module); isOwn && !isImportAllowed(directory, ownPath) {
				violations = append(violations, importChain)
			}
		}
	}
	return violations
}

func (s source) findUnnecessaryLibraries() (importChains []string) {
	for directory, allowed := range libraries {
		for imported, importChain := range s.getTransitiveImports(directory) {
			if host, _, _ := strings.Cut(imported, "/"); strings.Contains(host, ".") && !matchesPatterns(module+"... "+allowed, imported) {
				importChains = append(importChains, importChain)
			}
		}
	}
	return importChains
}

func TestImportsFollowLayers(t *testing.T) {
	for _, importChain := range loadRepository().findLayerViolations() {
		t.Errorf("an import crosses the layers: %s", importChain)
	}
}

func TestPublicPackagesLinkOnlyListedLibraries(t *testing.T) {
	for _, importChain := range loadRepository().findUnnecessaryLibraries() {
		t.Errorf("a library would weigh on every importer: %s", importChain)
	}
}

func TestIndirectImportIsFound(t *testing.T) {
	s := parseTree(fstest.MapFS{
		"federate/a.go":      {Data: []byte(`package federate; import "` + module + `internal/leaf"`)},
		"internal/leaf/a.go": {Data: []byte(`package leaf; import ("os"; "example.com/big"; "` + module + `rti")`)},
	})
	expected := []string{"federate -> internal/leaf", "federate -> internal/leaf -> example.com/big", "federate -> internal/leaf -> rti", "internal/leaf is in no layer"}
	actual := append(s.findLayerViolations(), s.findUnnecessaryLibraries()...)
	if slices.Sort(actual); !slices.Equal(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

func TestArchitecturePageListsEveryInternalPackage(t *testing.T) {
	page, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	for directory := range loadRepository() {
		isInternal := strings.Contains(directory, "internal/") || strings.HasPrefix(directory, "test/")
		if isInternal && !strings.Contains(string(page), "| `"+path.Base(directory)+"` |") {
			t.Errorf("docs/architecture.md needs a row for %s", directory)
		}
	}
}

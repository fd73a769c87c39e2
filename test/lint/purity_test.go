package lint

import (
	"fmt"
	"go/ast"
	"path"
	"regexp"
	"slices"
	"testing"
	"testing/fstest"
)

const (
	// repeatable packages give the same result for the same input, on however many goroutines.
	repeatable = "timesync/partition/..."
	// pure ones have no goroutine or lock either.
	pure = "timesync timesync/pdes/models/... rti/internal/execution rti/fom " +
		"internal/protocol/regionindex internal/protocol/validate internal/base/densemap rti/internal/inspect internal/protocol/hlacodec internal/protocol/relaylink internal/protocol/stall"
)

var (
	sideEffectPattern  = regexp.MustCompile(`^(time\.(Now|Since|Until|Sleep|After|Tick|New)|(os|net|syscall|runtime|context|log|log/slog|crypto/rand|hash/maphash|math/rand|math/rand/v2)\.)`)
	concurrencyPattern = regexp.MustCompile(`^(go$|chan$|sync[./])`)
	// A seeded generator is repeatable, and so is a constant that is worked out on first use.
	allowedPattern = regexp.MustCompile(`^(math/rand/v2\.(New|Rand$)|sync\.OnceValue)`)
)

func (s source) findImpurities() (found []string) {
	for directory, files := range s {
		for _, file := range files {
			if isPure := matchesPatterns(pure, directory); isPure || matchesPatterns(repeatable, directory) {
				found = append(found, findFileImpurities(file, isPure)...)
			}
		}
	}
	return found
}

func findFileImpurities(file *ast.File, isPure bool) (found []string) {
	imports := getImportsByName(file)
	for node := range ast.Preorder(file) {
		if use := getUsedName(node, imports); (sideEffectPattern.MatchString(use) || isPure && concurrencyPattern.MatchString(use)) && !allowedPattern.MatchString(use) {
			found = append(found, fmt.Sprint(positions.Position(node.Pos()), ": ", use))
		}
	}
	return found
}

func getImportsByName(file *ast.File) map[string]string {
	imports := map[string]string{}
	for _, spec := range file.Imports {
		switch imported := getImportPath(spec); {
		case spec.Name != nil:
			imports[spec.Name.Name] = imported
		case path.Base(imported) == "v2":
			imports[path.Base(path.Dir(imported))] = imported
		default:
			imports[path.Base(imported)] = imported
		}
	}
	return imports
}

// getUsedName gives a keyword, an imported name such as "time.Now", or nothing.
func getUsedName(node ast.Node, imports map[string]string) string {
	switch n := node.(type) {
	case *ast.GoStmt:
		return "go"
	case *ast.ChanType:
		return "chan"
	case *ast.SelectorExpr:
		if name, ok := n.X.(*ast.Ident); ok && imports[name.Name] != "" {
			return imports[name.Name] + "." + n.Sel.Name
		}
	}
	return ""
}

func TestPurePackagesHaveNoClockRandomnessOrConcurrency(t *testing.T) {
	for _, impurity := range loadRepository().findImpurities() {
		t.Error(impurity)
	}
}

func TestImpuritiesAreFound(t *testing.T) {
	actual := parseTree(fstest.MapFS{"rti/internal/execution/a.go": {Data: []byte(`package core
import (wall "time"; "math/rand/v2"; "sync")
var a = wall.Now()
var b = rand.Int()
var c sync.Mutex
func d() { go d() }
var e, f = wall.Second, rand.New(rand.NewPCG(1, 1))`)}}).findImpurities()
	expected := []string{"rti/internal/execution/a.go:3:9: time.Now", "rti/internal/execution/a.go:4:9: math/rand/v2.Int", "rti/internal/execution/a.go:5:7: sync.Mutex", "rti/internal/execution/a.go:6:12: go"}
	if !slices.Equal(actual, expected) {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}

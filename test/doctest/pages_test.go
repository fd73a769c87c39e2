package doctest

import (
	"cmp"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const root = "../.."

// isMeasurementPage reports whether p's commands run for minutes, or are meaningful only on an idle machine.
func isMeasurementPage(p Page) bool { return p.Name == "docs/speed.md" || p.Name == "docs/testing.md" }

var (
	linkPattern        = regexp.MustCompile(`(?:\]\(|src=")([^)"#]*)#?([^)"]*)`)
	headingPattern     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuationPattern = regexp.MustCompile(`[^\pL\pN _-]`)
)

// listAnchors follows GitHub's rule.
func listAnchors(p Page) (all []string) {
	for _, m := range headingPattern.FindAllStringSubmatch(p.Prose, -1) {
		all = append(all, strings.ReplaceAll(punctuationPattern.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return all
}

func TestLinks(t *testing.T) {
	pages, anchorsByPage, listed := Read(t, root), map[string][]string{}, map[string]bool{"README.md": true}
	for _, p := range pages {
		anchorsByPage[p.Name] = listAnchors(p)
	}
	for _, p := range pages {
		for _, m := range linkPattern.FindAllStringSubmatch(spanPattern.ReplaceAllString(p.Prose, "code"), -1) {
			target := path.Join(path.Dir(p.Name), cmp.Or(m[1], path.Base(p.Name)))
			listed[target] = listed[target] || p.Name == "README.md"
			if strings.Contains(m[1], "://") {
				continue
			} else if _, err := os.Stat(path.Join(root, target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", p.Name, m[1])
			} else if m[2] != "" && !slices.Contains(anchorsByPage[target], m[2]) {
				t.Errorf("%s links to #%s, and %s has only %v", p.Name, m[2], target, anchorsByPage[target])
			}
		}
	}
	for _, p := range pages {
		if !listed[p.Name] && strings.HasPrefix(p.Name, "docs/") {
			t.Errorf("the README does not list %s", p.Name)
		}
	}
}

func TestEveryBlockIsTestedOrHasSkipReason(t *testing.T) {
	known := []string{"file", "from", "checkout", "background", "fails", "varies", "install", "skip"}
	for _, p := range slices.DeleteFunc(Read(t, root), isMeasurementPage) {
		for _, b := range p.Blocks {
			for name := range b.Attributes {
				if !slices.Contains(known, name) {
					t.Errorf("%s: the attributes are %v, not %s", b.Location, known, name)
				}
			}
			tested := b.Commands() != nil || b.Language == "go" || b.Has("file") || b.Has("from")
			if figure := b.Language == "text" || b.Language == ""; !tested && !figure && b.Attributes["skip"] == "" {
				t.Errorf(`%s: give the block file=NAME and a command that reads it, or skip="WHY"`, b.Location)
			}
		}
	}
}

func TestQuotedFilesAreCurrent(t *testing.T) {
	for _, p := range Read(t, root) {
		for _, b := range p.Blocks {
			if text, _ := os.ReadFile(path.Join(root, b.Attributes["from"])); b.Has("from") && string(text) != b.Text {
				t.Errorf("%s differs from %s", b.Location, b.Attributes["from"])
			}
		}
	}
}

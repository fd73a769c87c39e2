// Package doctest reads the README and docs/, for the tests that check them against the product.
//
// Words after a fence's language are attributes that control how its block is tested:
//
//	file=NAME    Add the text to that file, for the page's later commands.
//	from=PATH    The text is that file's, in the repository.
//	checkout     The commands run in the repository, and not in an empty home directory.
//	background   Each command is left running, once it has printed what is shown.
//	fails        The command exits with an error.
//	varies       The numbers in the output differ from run to run.
//	install=WAY  The tests of deploy/release run the block.
//	skip="WHY"   The block cannot be run.
//
// A block inside an HTML comment sets up a page's preconditions, or checks an outcome.
package doctest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Page is a Markdown file. Name is its path from the repository's root.
type Page struct {
	Name string
	// Prose is the text without the fenced blocks.
	Prose  string
	Blocks []Block
}

// Block is a fenced block. Location is its file and line.
type Block struct {
	Location, Language, Text string
	Attributes               map[string]string
}

// Command is a line after a prompt, with the output that is shown, or else the whole of a script.
type Command struct {
	Host, Text string
	Output     []string
}

var (
	fencePattern     = regexp.MustCompile("(?ms)^( *)```(\\w*)([^\n]*)\n(.*?)^ *```$")
	attributePattern = regexp.MustCompile(`(\w+)(?:="([^"]*)"|=(\S+))?`)
	promptPattern    = regexp.MustCompile(`^(\w*)\$ +(.*)`)
	spanPattern      = regexp.MustCompile("`([^`]+)`")
)

// Read returns the pages of the repository at root.
func Read(t testing.TB, root string) (pages []Page) {
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		paths, _ := filepath.Glob(filepath.Join(root, pattern))
		if len(paths) == 0 {
			t.Fatalf("%s has no %s", root, pattern)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			pages = append(pages, parsePage(strings.Replace(pattern, "*.md", filepath.Base(path), 1), string(text)))
		}
	}
	return pages
}

func parsePage(name, text string) Page {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	page := Page{Name: name, Prose: fencePattern.ReplaceAllString(text, "")}
	for _, offsets := range fencePattern.FindAllStringSubmatchIndex(text, -1) {
		getGroup := func(i int) string { return text[offsets[2*i]:offsets[2*i+1]] }
		page.Blocks = append(page.Blocks, Block{
			Location:   fmt.Sprintf("%s:%d", name, 1+strings.Count(text[:offsets[0]], "\n")),
			Language:   getGroup(2),
			Attributes: parseAttributes(getGroup(3)),
			Text:       strings.ReplaceAll("\n"+getGroup(4), "\n"+getGroup(1), "\n")[1:],
		})
	}
	return page
}

func parseAttributes(words string) map[string]string {
	attributes := map[string]string{}
	for _, m := range attributePattern.FindAllStringSubmatch(words, -1) {
		attributes[m[1]] = cmp.Or(m[2], m[3])
	}
	return attributes
}

// Spans returns the code within the prose.
func (p Page) Spans() (spans []string) {
	for _, m := range spanPattern.FindAllStringSubmatch(p.Prose, -1) {
		spans = append(spans, strings.ReplaceAll(m[1], "\n", " "))
	}
	return spans
}

// Has reports whether the block has the attribute.
func (b Block) Has(attribute string) bool {
	_, has := b.Attributes[attribute]
	return has
}

// Commands returns none unless the language is sh or console.
func (b Block) Commands() (commands []Command) {
	switch b.Language {
	case "sh":
		return []Command{{Text: b.Text}}
	case "console":
		for line := range strings.SplitSeq(strings.TrimSpace(b.Text), "\n") {
			if m := promptPattern.FindStringSubmatch(line); m != nil {
				commands = append(commands, Command{Host: m[1], Text: m[2]})
			} else if last := len(commands) - 1; last >= 0 {
				commands[last].Output = append(commands[last].Output, line)
			}
		}
	}
	return commands
}

package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rtid/rtid/internal/base/textio"
)

// MaxYAMLBytes is the maximum size of a YAML file.
const MaxYAMLBytes = 1 << 20

// The limits of a YAML file, beside its size.
const (
	// maxExpandedBytes bounds the file's size with its aliases expanded. Each node counts as nodeBytes plus the length of its text.
	maxExpandedBytes = 16 << 20
	nodeBytes        = 16
	maxDepth         = 32
)

var errTooDeep = fmt.Errorf("values are nested past the limit of %d levels", maxDepth)

// ReadYAML returns a file's only document, with aliases expanded. description names what the file describes, for error messages.
func ReadYAML(path, description string) (*yaml.Node, error) {
	content, err := textio.ReadFile(path, MaxYAMLBytes)
	if err != nil {
		return nil, err
	}
	text, err := decodeText(content)
	if err != nil {
		return nil, err
	}
	documents, err := parseYAML(text)
	switch {
	case err != nil:
		return nil, locateSyntaxError(text)
	case len(documents) == 0:
		return nil, ErrorAt(1, "the file is empty")
	case len(documents) > 1:
		return nil, ErrorAt(documents[1].Line, "a second YAML document starts here, but a file describes one %s", description)
	}
	budget := maxExpandedBytes
	return documents[0], expandAliases(documents[0], 1, &budget)
}

func decodeText(content []byte) (string, error) {
	fallbackEncoding := encoding.Nop
	if !utf8.Valid(content) {
		fallbackEncoding = charmap.Windows1252
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(fallbackEncoding.NewDecoder()), content)
	return linePrefixPattern.ReplaceAllStringFunc(textio.NormalizeLineEndings(string(text)), noBreakSpaceReplacer.Replace), err
}

var (
	// linePrefixPattern matches a line up to its value. Text pasted from a web page has no-break spaces there.
	linePrefixPattern    = regexp.MustCompile(`(?m)^[- \xA0]*(\w+:[ \xA0]+)?`)
	noBreakSpaceReplacer = strings.NewReplacer("\u00A0", " ")
)

// parseYAML returns the documents that are not empty.
func parseYAML(text string) (documents []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(convertToYAML11(text))); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if root := document.Content[0]; !IsEmpty(root) {
			resolveEscapes(root)
			documents = append(documents, root)
		}
	}
}

var errorPrefixPattern = regexp.MustCompile(`^yaml: (line \d+: )?`)

// locateSyntaxError finds the shortest prefix of lines that fails with the same error as the
// whole text. The parser's own line number is often missing, or is that of the enclosing block.
func locateSyntaxError(text string) error {
	lines := strings.SplitAfter(text, "\n")
	getParseError := func(lineCount int) string {
		// The leading newline is needed because the parser treats a block on the first line as no block.
		if _, err := parseYAML("\n" + strings.Join(lines[:lineCount], "")); err != nil {
			return err.Error()
		}
		return ""
	}
	fullTextError := getParseError(len(lines))
	i := sort.Search(len(lines)-1, func(i int) bool { return getParseError(i+1) == fullTextError })
	cause := errorPrefixPattern.ReplaceAllString(fullTextError, "")
	if strings.HasPrefix(cause, "exceeded max depth") { // the parser's own limit is far above ours
		return WithLine(i+1, errTooDeep)
	}
	return ErrorAt(i+1, "this is not YAML: %.200s%s, in %.60q", cause, getSyntaxHint(lines[i]), strings.TrimSpace(lines[i]))
}

func getSyntaxHint(line string) string {
	switch {
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		return " (indent with spaces, not tabs)"
	case strings.Contains(line, "\x00"):
		return " (save the file as UTF-8)"
	}
	return ""
}

// expandAliases replaces each alias by its anchored node. The depth and size limits also terminate cycles.
func expandAliases(node *yaml.Node, depth int, budget *int) error {
	if depth > maxDepth {
		return WithLine(node.Line, errTooDeep)
	}
	*budget -= nodeBytes + len(node.Value)
	if *budget < 0 {
		return ErrorAt(node.Line, "with its aliases written out, the file is over the limit of %d MiB", maxExpandedBytes>>20)
	}
	for i, child := range node.Content {
		if child.Kind == yaml.AliasNode {
			node.Content[i] = child.Alias
		}
		if err := expandAliases(node.Content[i], depth+1, budget); err != nil {
			return err
		}
	}
	return nil
}

// IsEmpty reports whether a key or item has no value.
func IsEmpty(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.Value == "" || isNullLiteral(node)
}

// isNullLiteral matches null and ~, but not a blank, which may be a value that the author forgot.
func isNullLiteral(node *yaml.Node) bool { return node.Tag == "!!null" && node.Value != "" }

package yamlfile

import (
	"encoding/json"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The parser implements YAML 1.1. It rejects the directive of YAML 1.2, and two of JSON's escapes: \/ and
// surrogate pairs. Only the parser can tell whether a backslash is in a double-quoted scalar, so those
// escapes pass through it masked, and are resolved in the tree.

// backslashMask is a Unicode noncharacter, which is reserved for a program's internal use.
const backslashMask = "\uFDD0"

var (
	versionDirective = regexp.MustCompile(`\A((?:[ \t]*(?:#.*)?\n|%TAG.*\n)*%YAML[ \t]+1\.)2\b`)
	// jsonEscape also matches an escaped backslash, whose second half starts no escape.
	jsonEscape   = regexp.MustCompile(`\\\\|\\/|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}`)
	maskedEscape = regexp.MustCompile(backslashMask + `(/|u[[:xdigit:]]{4}` + backslashMask + `u[[:xdigit:]]{4})`)
)

// convertToYAML11 keeps every line number. Call [resolveEscapes] on the parsed result.
func convertToYAML11(text string) string {
	return jsonEscape.ReplaceAllStringFunc(versionDirective.ReplaceAllString(text, "${1}1"), func(escape string) string {
		if escape == `\\` {
			return escape
		}
		return strings.ReplaceAll(escape, `\`, backslashMask)
	})
}

// resolveEscapes decodes the masked escapes in double-quoted scalars, and restores their text in all others.
func resolveEscapes(node *yaml.Node) {
	node.Value = maskedEscape.ReplaceAllStringFunc(node.Value, func(masked string) string {
		text := strings.ReplaceAll(masked, backslashMask, `\`)
		if node.Style&yaml.DoubleQuotedStyle != 0 {
			_ = json.Unmarshal([]byte(`"`+text+`"`), &text) // maskedEscape matches only valid JSON
		}
		return text
	})
	for _, child := range node.Content {
		resolveEscapes(child)
	}
}

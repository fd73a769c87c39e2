package fom

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/rtid/rtid/internal/base/textio"
)

var declaredEncoding = regexp.MustCompile(`^\s*<\?xml[^>]*encoding\s*=\s*["']([\w-]+)`)

// decodeText returns content as UTF-8 with Unix line ends.
func decodeText(content []byte) (string, error) {
	encoding, _, _ := charset.DetermineEncoding(content, "text/plain; charset="+detectCharset(content))
	text, err := encoding.NewDecoder().Bytes(content)
	return textio.NormalizeLineEndings(strings.TrimPrefix(string(text), "\uFEFF")), err
}

// detectCharset names the encoding of content that has no byte order mark. Editors
// leave the XML declaration alone when they save, so the bytes take precedence.
func detectCharset(content []byte) string {
	if utf8.Valid(content) {
		return "utf-8"
	}
	if match := declaredEncoding.FindSubmatch(content); match != nil && !strings.HasPrefix(strings.ToLower(string(match[1])), "utf") {
		return string(match[1])
	}
	return "latin1"
}

package tlsconfig

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func loadSecrets(t *testing.T, dir string) []any {
	node, err := LoadNode(dir)
	if err != nil {
		t.Fatal(err)
	}
	key, keyErr := node.LoadGossipKey()
	client, clientErr := LoadClient(dir)
	console, token, consoleErr := LoadConsole(dir)
	if err := errors.Join(keyErr, clientErr, consoleErr); err != nil || !client.RootCAs.Equal(node.config.ClientCAs) {
		t.Fatal(err)
	}
	return []any{key, token, console.Certificate, client.Certificates[0].Certificate, node.config.Certificates[0].Certificate}
}

func TestCredentialsTolerateWhitespaceAndEncodingChanges(t *testing.T) {
	clean := filepath.Join(t.TempDir(), "clean")
	if err := Create(clean); err != nil {
		t.Fatal(err)
	}
	for name, transform := range map[string]func(string) string{
		"CRLF":        strings.NewReplacer("\n", "\r\n").Replace,
		"CR":          strings.NewReplacer("\n", "\r").Replace,
		"spaces":      strings.NewReplacer("\n", " \n \n").Replace,
		"no line end": strings.TrimSpace,
		"indented":    func(text string) string { return "    " + strings.ReplaceAll(text, "\n", "\n    ") },
		"BOM":         func(text string) string { return "\ufeff" + text },
		"UTF-16": func(text string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return encoded
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for _, file := range []string{AuthorityFile, NodeFile, ClientFile, GossipFile, TokenFile} {
				content, err := os.ReadFile(filepath.Join(clean, file))
				if err := errors.Join(err, os.WriteFile(filepath.Join(dir, file), []byte(transform(string(content))), 0o600)); err != nil {
					t.Fatal(err)
				}
			}
			if !reflect.DeepEqual(loadSecrets(t, dir), loadSecrets(t, clean)) {
				t.Error("the loaded credentials differ from the originals")
			}
		})
	}
}

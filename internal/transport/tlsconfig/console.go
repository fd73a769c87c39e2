package tlsconfig

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/rtid/rtid/internal/base/textio"
)

const (
	// TokenFile holds the token with which a browser signs in.
	TokenFile = "console.token"
	// consoleFile, which the operator may add, holds a certificate that browsers trust, and its key.
	consoleFile = "console.pem"
)

// isValidToken reports whether token is too long to guess, and is valid in an HTTP header.
func isValidToken(token string) bool {
	return len(token) >= 16 && len(token) <= 256 && !strings.ContainsFunc(token, func(r rune) bool { return r < '!' || r > '~' })
}

// LoadConsole reads the console's credentials in dir. No error quotes them.
func LoadConsole(dir string) (certificate tls.Certificate, token string, err error) {
	path := filepath.Join(dir, consoleFile)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		path = filepath.Join(dir, NodeFile)
	}
	if certificate, err = readKeyPair(path); err != nil {
		return certificate, "", err
	}
	token, err = readToken(filepath.Join(dir, TokenFile))
	return certificate, token, err
}

func readToken(path string) (string, error) {
	text, err := textio.ReadText(path, MaxFileBytes)
	if err != nil {
		return "", fmt.Errorf("a console for other hosts needs the token that `rtid credentials` makes: %w", err)
	}
	token := strings.TrimSpace(text)
	if !isValidToken(token) {
		return "", fmt.Errorf("%s must hold one line of 16 to 256 ASCII characters, without spaces", path)
	}
	return token, nil
}

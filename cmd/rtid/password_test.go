//go:build linux

package main

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/rtid/rtid/federate"
	"github.com/rtid/rtid/proto/exception"
	"github.com/rtid/rtid/rti"
)

func writePasswordFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "password")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func (b rtidBinary) testPassword(t *testing.T) {
	d := b.startServer(t, "--fedpro", "127.0.0.1:0", "--password-file", writePasswordFile(t, "\ufeffopen sesame \r\n"))
	d.address = d.fedpro
	d.join(t, "insider", federate.WithFederateProtocol(), federate.WithPassword("open sesame "))
	if _, err := federate.Join(t.Context(), "f", "", federate.WithRTI(d.fedpro), federate.WithFederateProtocol()); !errors.Is(err, exception.Unauthorized) {
		t.Errorf("got %v", err)
	}
}

func TestInvalidPasswordFileIsRejectedWithoutQuoting(t *testing.T) {
	for _, content := range []string{"", "\n", "secret\nmore", "s\x00", "\ufeffsecret\xe9", "secret\xe9"} {
		if _, err := readPassword(writePasswordFile(t, content)); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q gave %v", content, err)
		}
	}
}

func TestPasswordFileEncodingVariantsParseIdentically(t *testing.T) {
	for _, content := range []string{"é b", "é b\r\n", "é b\r", "\né b\n  \n\n", "\ufeffé b\n", "\xff\xfe\xe9\x00 \x00b\x00\r\x00\n\x00"} {
		if got, err := readPassword(writePasswordFile(t, content)); err != nil || !reflect.DeepEqual(got, rti.NewPassword("é b")) {
			t.Errorf("%q gave another password, or %v", content, err)
		}
	}
}

package shmadapter

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// A clean run of .ci/sanitize means something only if the sanitizers can fail it.
func TestSanitizersDetectErrorsInLibrary(t *testing.T) {
	if !strings.Contains(os.Getenv("CC"), "-fsanitize=") {
		t.Skip(".ci/sanitize runs this")
	}
	executable := filepath.Join(t.TempDir(), "memory_errors")
	if err := compile(t.Context(), "testdata", []string{"-I../c", "memory_errors.c", "-o", executable}, nil); err != nil {
		t.Fatal(err)
	}
	for fault, report := range map[string]string{
		"overflow":   `(?s)heap-buffer-overflow.*clock\.c`,
		"long_copy":  `(?s)heap-buffer-overflow.*link\.c`,
		"misaligned": `clock\.c:.* misaligned address`,
	} {
		fx := newFixture(t, ms, time.Second)
		cmd := fx.addUnmodified(fault, "1.1", executable, fault)
		cmd.Env = append(cmd.Env, "ASAN_OPTIONS=", "UBSAN_OPTIONS=") // or the report would go to a file
		if err := fx.tryRun(); err == nil || !regexp.MustCompile(report).Match(fx.outputs[fault].Bytes()) {
			t.Errorf("%s ended with %v, and printed\n%s", fault, err, fx.outputs[fault])
		}
	}
}

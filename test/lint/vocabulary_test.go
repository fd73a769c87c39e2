package lint

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

// standardTerms maps words that must not occur in identifiers or file names to the terms to use instead.
var standardTerms = map[string]string{
	"bed":                              "fixture",
	"bell poke rouse":                  "doorbell, notify",
	"briefing":                         "restored client state",
	"crew troupe":                      "worker process, replay group",
	"diary roster namesake":            "registry store, member list, duplicate node name",
	"door errand":                      "connect handshake, storage request",
	"era loose parcel parcels":         "epoch, datagram, datagram batch",
	"eventually patience patient":      "wait until, timeout",
	"folder folders":                   "directory",
	"hear heard hears say says":        "receive, send",
	"knower knowers":                   "known instance",
	"ledger":                           "replay buffer, name registry",
	"lodger streak":                    "co-located goroutine, busy interval",
	"manner manners":                   "delivery mode",
	"outpost":                          "relay federation",
	"planted spoil":                    "mutation, corrupt",
	"shield unshield":                  "block signals",
	"tell told":                        "send, notify",
	"tray stint tidy retreat bury":     "insert buffer, measurement interval, compact, rollback, tombstone",
	"want wants thing things outsider": "expected, or a specific noun",
}

var (
	// ignoredText matches comments, strings and the one name of libc that has a listed word.
	ignoredText = regexp.MustCompile(`(?s)IP_PMTUDISC_WANT|//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|` + "`[^`]*`")
	word        = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]{2,}\b|[A-Z]{2,}_`)
)

func isHandWrittenSource(name string) bool {
	return slices.Contains([]string{".go", ".c", ".h", ".js", ".proto"}, path.Ext(name)) && !strings.HasSuffix(name, ".pb.go")
}

func findNonStandardWords(t *testing.T, root fs.FS) (findings []string) {
	replacements := map[string]string{}
	for words, terms := range standardTerms {
		for banned := range strings.FieldsSeq(words) {
			replacements[banned] = terms
		}
	}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !isHandWrittenSource(name) {
			return err
		}
		source, err := fs.ReadFile(root, name)
		for _, match := range word.FindAllString(name+" "+ignoredText.ReplaceAllString(string(source), " "), -1) {
			if match = strings.ToLower(strings.TrimSuffix(match, "_")); replacements[match] != "" {
				findings = append(findings, name+": "+match+" (use: "+replacements[match]+")")
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(findings)
	return slices.Compact(findings)
}

func TestIdentifiersUseStandardTerms(t *testing.T) {
	for _, finding := range findNonStandardWords(t, os.DirFS("../..")) {
		t.Error(finding)
	}
}

func TestNonStandardWordsAreFound(t *testing.T) {
	actual := findNonStandardWords(t, fstest.MapFS{
		"a/ledger.go": {Data: []byte("// folder\nvar general, savesFolder = `want`, \"era\"")},
		"b.c":         {Data: []byte("/* tell */ int MAX_PATIENCE_MS;")},
	})
	expected := []string{"a/ledger.go: folder (use: directory)", "a/ledger.go: ledger (use: replay buffer, name registry)", "b.c: patience (use: wait until, timeout)"}
	if !slices.Equal(actual, expected) {
		t.Errorf("found %q, expected %q", actual, expected)
	}
}

package execution

import (
	"os"
	"regexp"
	"slices"
	"testing"
)

func TestEveryServiceIsNamedAndDocumented(t *testing.T) {
	calls, callbacks := callServices[1:], callbackServices[1:]
	if len(calls) != 178 || len(callbacks) != 62 {
		t.Fatalf("%d calls and %d callbacks have names", len(calls), len(callbacks))
	}
	page, err := os.ReadFile("../../../docs/services.md")
	if err != nil {
		t.Fatal(err)
	}
	words := regexp.MustCompile(`\w+`).FindAllString(string(page), -1)
	for _, s := range slices.Concat(calls, callbacks) {
		if !slices.Contains(words, s.name) {
			t.Errorf("docs/services.md does not mention %s", s.name)
		}
	}
}

//go:build linux

package launcher

import "testing"

func TestCommandWithoutCommasGetsHint(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"sleep 1", "./radar --rate 50"} {
		_, err := runWithOutput(t.Context(), loadFileIn(t, t.TempDir(), "federates: [{name: f, command: ["+command+"]}]"), Options{}, &outputWatcher{})
		expectMatch(t, err, "put commas between the words")
	}
}

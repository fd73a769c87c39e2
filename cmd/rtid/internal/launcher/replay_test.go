//go:build linux

package launcher

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rtid/rtid/cmd/rtid/internal/federationfile"
	"github.com/rtid/rtid/cmd/rtid/internal/recorder"
	"github.com/rtid/rtid/internal/protocol/recordfile"
	"github.com/rtid/rtid/test/equipmenttest"
	. "github.com/rtid/rtid/test/testutil"
)

// randomSenderFile has a program whose datagrams depend on the seed and the start. testdata/no-settings.rec is a recording of it.
const randomSenderFile = `step: 10ms
until: 1s
seed: 7
start: 2031-05-17
equipment:
  - name: sender
    group: A
    address: 127.0.1.1
    command: [bash, -c, 'for i in 1 2 3 4; do sleep 0.2; echo $(date -u +%s) $(od -An -N4 -tx4 /dev/urandom) >/dev/udp/127.0.2.1/9; done; sleep 9']
  - {name: sink, group: B, address: 127.0.2.1, command: [sleep, 9]}
`

func loadRandomSender(t *testing.T, replacements ...string) *federationfile.File {
	path := filepath.Join(t.TempDir(), "random.yaml")
	OK(os.WriteFile(path, []byte(strings.NewReplacer(replacements...).Replace(randomSenderFile)), 0o600))
	return Must(federationfile.Load(path))
}

func TestReplayIsComparedWithRecording(t *testing.T) {
	equipmenttest.SkipIfUnsupported(t)
	path, temporaryDirectory := filepath.Join(t.TempDir(), "a.rec"), t.TempDir()
	t.Setenv("TMPDIR", temporaryDirectory)
	recorded, _ := mustRun(t, loadRandomSender(t), Options{Record: recorder.Files{Recording: path}})
	options := Options{Replay: Replay{Recording: path, Only: []string{"sender"}}}

	t.Run("recorded settings", func(t *testing.T) {
		for _, c := range []struct{ before, after, expectedOutput string }{
			{"[sleep, 9]", "[./absent]", `^$`},
			{"seed: 7", "seed: 8", `^rtid: the replay uses the recorded seed 7, not the file's 8\n$`},
			{"start: 2031-05-17", "", `^rtid: the replay uses the recorded start 2031-05-17T00:00:00Z, not the file's\n$`},
			{"until: 1s", "until: 2s", `^rtid: the replay ends at the recorded until 1s, not the file's 2s\n$`},
		} {
			result, output := mustRun(t, loadRandomSender(t, c.before, c.after), options)
			expectMatch(t, output, c.expectedOutput)
			if result.Digest != recorded.Digest || result.Divergence != nil || result.SimSeconds != 1 {
				t.Errorf("with %q: got %+v; expected %+v", c.after, result, recorded)
			}
		}
	})
	t.Run("earlier until", func(t *testing.T) {
		_, output := mustRun(t, loadRandomSender(t, "until: 1s", "until: 500ms"), options)
		expectMatch(t, output, `^rtid: the replay equals the recording up to until 500ms, and the recording goes on\n$`)
	})
	t.Run("edited program", func(t *testing.T) {
		result, output := mustRun(t, loadRandomSender(t, "1 2 3 4", "1 2"), options)
		expectMatch(t, output, `diverges from \S+ at message 5 to "group A"\n  recorded: 610ms .* udp data .*\n  replayed: 620ms .* udp refuse .*\n$`)
		if d := result.Divergence; d == nil || d.Number != 5 || d.A.Sender != "group A" || d.B.Sender != "group B" {
			t.Errorf("got the divergence %+v", d)
		}
	})
	t.Run("other file", func(t *testing.T) {
		_, err := runWithOutput(t.Context(), loadRandomSender(t, "step: 10ms", "step: 20ms"), options, &outputWatcher{})
		expectMatch(t, err, `diverges from \S+ at message 1 to "group A"\n  recorded: 210ms .*\n  replayed: 220ms `)
	})
	expectMatch(t, Must(filepath.Glob(filepath.Join(temporaryDirectory, "rtid-replay-*"))), `^\[\]$`)
}

func TestRecordingWithoutSettingsUsesFileSettings(t *testing.T) {
	equipmenttest.SkipIfUnsupported(t)
	options := Options{Replay: Replay{Recording: "testdata/no-settings.rec", Only: []string{"sink"}}}
	reader := Must(recordfile.Open(options.Replay.Recording))
	defer reader.Close()
	if reader.Settings != nil {
		t.Fatalf("the recording has the settings %+v", reader.Settings)
	}
	result, output := mustRun(t, loadRandomSender(t), options)
	if result.Messages != 16 || result.Divergence != nil || output != "" {
		t.Errorf("got %+v and %q", result, output)
	}
	options.Replay.Only = []string{"sender"}
	_, output = mustRun(t, loadRandomSender(t, "seed: 7", "seed: 8"), options)
	expectMatch(t, output, `diverges from \S+ at message 1 (?s:.*)does not hold its seed, so the replay used the file's seed 8\n$`)
}

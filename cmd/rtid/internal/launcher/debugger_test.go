//go:build linux

package launcher

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/rtid/rtid/test/testutil"
)

func (r equipmentProgram) testDebugger(t *testing.T) {
	buildConfig := func(handshake bool) string {
		return fmt.Sprintf(`timeout: 1s
equipment:
  - {name: a, group: A, address: 127.0.1.1, handshake: %v, env: {SITE: "it's $HOME"}, command: [%[2]q, check-echo, tcp, 127.0.2.1, 7, 100000, a b]}
  - {name: b, group: B, address: 127.0.2.1, handshake: true, command: [%[2]q, serve, tcp, 0.0.0.0, 7]}`, handshake, r)
	}
	_, err := runWithOutput(t.Context(), loadFile(t, buildConfig(true)), Options{Debugger: &Debugger{Program: "c"}}, &outputWatcher{})
	expectMatch(t, err, `^cannot debug "c": the equipment that runs here is \["a" "b"\]$`)
	SkipUnlessSystemTests(t, "needs gdb")
	withGDBCommands := func(commands ...string) Options {
		return Options{Debugger: &Debugger{Program: "a", Stdin: strings.NewReader(strings.Join(commands, "\n") + "\n")}}
	}
	for _, handshake := range []bool{true, false} {
		file := loadFile(t, buildConfig(handshake))
		expected, _ := mustRun(t, file, Options{})
		got, output := mustRun(t, file, withGDBCommands("break equipment.c:check_echo", "run", "shell sleep 1.5", "next", "up", "print argv[6]", "continue", "quit"))
		expectMatch(t, output, `(?s)Breakpoint 1, check_echo \(.*total=100000.*"a b".*100000 bytes, 0 wrong at it's \$HOME`)
		if got.Digest != expected.Digest {
			t.Errorf("got %+v; expected %+v", got, expected)
		}
		_, err = runWithOutput(t.Context(), file, withGDBCommands("break equipment.c:check_echo", "run", "quit"), &outputWatcher{})
		expectMatch(t, err, `^program "a", .*gdb ended, and it had failed or not finished`)
	}
}

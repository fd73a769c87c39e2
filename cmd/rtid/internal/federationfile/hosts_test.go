package federationfile

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestHostAssignmentValidation(t *testing.T) {
	const filePrefix = `step: 1s
until: 9s
equipment: [{name: p, group: A, address: 127.0.1.1, command: p, handshake: true}]
federates: [{name: f, command: f, dir: elsewhere}]
hosts: `
	const twoHosts = "[{name: a, groups: [A]}, {name: b, federates: [f]}]"
	for _, c := range []struct{ hosts, host, expected string }{
		{twoHosts, "a", "<nil>"},
		{twoHosts, "b", ":4: dir: there is no folder"},
		{twoHosts, "c", `no host "c"; the hosts are a, b`},
		{"", "a", "lists no `hosts`"},
		{"[{name: a}, {name: a}]", "", "listed twice"},
		{"[{name: a, groups: [B]}]", "", `there is no group "B"`},
		{"[{name: a, federates: [p]}]", "", `there is no federate "p"`},
		{"[{name: a, groups: [A]}, {name: b, groups: [A]}]", "", `already on the host "a"`},
		{"[{name: a, groups: [A]}]", "a", `:5: no host runs the federate "f"`},
		{"[{name: a, federates: [f]}]", "a", `:5: no host runs the group "A"`},
	} {
		path := filepath.Join(t.TempDir(), "yard.yaml")
		writeFile(t, path, filePrefix+c.hosts)
		if _, err := LoadForHost(path, c.host); !strings.Contains(fmt.Sprint(err), c.expected) {
			t.Errorf("%s for %q: got %v; expected %s", c.hosts, c.host, err, c.expected)
		}
	}
}

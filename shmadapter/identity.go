package shmadapter

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"regexp"
)

// hostNamePattern matches the names of programs that can also be those of hosts.
var hostNamePattern = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}$`)

// initTable writes the program's identity and time settings to the shared table.
func (p *program) initTable(library Library) {
	t, n := p.link.table, p.router.network
	t.version, t.epoch, t.tick, t.period = layoutVersion, n.Start.UnixNano(), n.Tick, p.Period
	t.address, t.seed = addressToUint32(p.Address), deriveSeed(n.Seed, p.Name)
	if p.Handshake {
		t.handshake = 1
	}
	for i, address := range p.host.broadcasts {
		t.broadcasts[i] = addressToUint32(address)
	}
	copy(t.hostName[:], p.getHostName())
	copy(t.libraryDirectory[:len(t.libraryDirectory)-1], library.Dir)
	copy(t.hosts[:len(t.hosts)-1], formatHostsFile(n.Programs))
}

// deriveSeed gives each program its own random stream, which is unchanged when other programs are added to the file.
func deriveSeed(seed uint64, name string) uint64 {
	sum := sha256.Sum256(fmt.Append(nil, seed, " ", name))
	return binary.BigEndian.Uint64(sum[:])
}

func (p Program) getHostName() string {
	if hostNamePattern.MatchString(p.Name) {
		return p.Name
	}
	return p.Address.String()
}

// formatHostsFile returns the text that programs read as /etc/hosts.
func formatHostsFile(programs []Program) []byte {
	text := []byte("127.0.0.1 localhost\n")
	for _, p := range programs {
		text = fmt.Appendln(text, p.Address, p.getHostName())
	}
	return text
}

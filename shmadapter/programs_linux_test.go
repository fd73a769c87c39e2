package shmadapter

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"
)

// These tests run programs from Debian, which .ci/run installs.

const python = "/usr/bin/python3"

// shellFixture is a federation of shell commands, which start in a temporary directory.
type shellFixture struct {
	*fixture
	directory string
}

// runShellFixture runs a federation twice. Each run must pass the checks, and the digests must agree.
func runShellFixture(t *testing.T, until time.Duration, run func(s shellFixture)) {
	if !areSystemTestsEnabled() {
		t.Skip("set RTID_TEST_SYSTEM=1 for tests that need outside programs")
	}
	var digests [2]string
	for i := range digests {
		s := shellFixture{newFixture(t, ms, until), t.TempDir()}
		run(s)
		digests[i] = s.status.Digest
	}
	if digests[0] != digests[1] {
		t.Errorf("two runs have the digests %q", digests)
	}
}

func (s shellFixture) addShell(name, host, script string) {
	cmd := s.addUnmodified(name, host, "sh", "-c", script)
	cmd.Dir, cmd.Env = s.directory, append(cmd.Env, "HOME="+s.directory, "no_proxy=*", "PATH=/usr/bin:/usr/sbin:/bin")
}

func (s shellFixture) writeFile(name, content string) {
	s.requireNoError(os.WriteFile(filepath.Join(s.directory, name), []byte(content), 0o644))
}

func (fx *fixture) expectMatch(name, pattern string) {
	fx.Helper()
	if got := fx.outputs[name].String(); !regexp.MustCompile(pattern).MatchString(got) {
		fx.Errorf("%s printed\n%s\nexpected a match for\n%s", name, got, pattern)
	}
}

func TestSocat(t *testing.T) {
	runShellFixture(t, time.Hour, func(s shellFixture) {
		s.addShell("tcp", "1.1", `socat TCP4-LISTEN:7,fork EXEC:'tr a-z A-Z'`)
		s.addShell("udp", "1.2", `socat -u -T 600 UDP4-RECV:9 -; date +%T`)
		s.addShell("client", "2.1", `echo one | socat - TCP4:tcp:7; (sleep 60; echo two) | socat - TCP4:tcp:7
			echo three | socat -u - UDP4:udp:9; seq 200000 | socat -t 60 - TCP4:tcp:7 | tail -1`)
		s.run().expectOutput("client", "ONE\nTWO\n200000")
		s.expectOutput("udp", "three\n00:11:00")
	})
}

func TestPython(t *testing.T) {
	const expectedOutput = "slept 2 slept 1\nHELLO\nno more\ntimer\nchild\ngave up\n"
	script, _ := filepath.Abs("testdata/echo_service.py")
	runShellFixture(t, 24*time.Hour, func(s shellFixture) {
		if native, err := exec.Command(python, script, "both", "127.0.0.1", "0.01").CombinedOutput(); err != nil || string(native) != expectedOutput {
			t.Errorf("the native run printed %q (%v)", native, err)
		}
		s.addUnmodified("server", "1.1", python, script, "serve", "server", "3600")
		s.addShell("client", "2.1", "sleep 1; "+python+" '"+script+"' client server 3600; date +%T")
		s.run().expectOutput("client", expectedOutput+"06:00:01")
	})
}

func TestRedisExpiresKeyAfterSimulatedHour(t *testing.T) {
	runShellFixture(t, 2*time.Hour, func(s shellFixture) {
		s.addShell("db", "1.1", `exec redis-server --protected-mode no`)
		s.addShell("client", "2.1", `query() { redis-cli -h db "$@"; }
			sleep 1; query set key value ex 3600; query bgsave
			sleep 3599; query ttl key; query get key
			sleep 1; query exists key; date +%T; query shutdown`)
		s.run().expectOutput("client", "OK\nBackground saving started\n1\nvalue\n0\n01:00:01")
		s.expectMatch("db", "Background saving terminated with success")
	})
}

func TestMosquitto(t *testing.T) {
	runShellFixture(t, time.Hour, func(s shellFixture) {
		s.writeFile("broker.conf", "listener 1883\nallow_anonymous true\nuser root\n")
		s.addShell("broker", "1.1", `mosquitto -v -c broker.conf`)
		s.addShell("subscriber", "2.1", `sleep 1; mosquitto_sub -h broker -t 'yard/#' -q 1 -F '@T %t %p' -W 3000; echo $?`)
		s.addShell("publisher", "2.2", `sleep 10; mosquitto_pub -h broker -t yard/gate -q 2 -m open
			(sleep 600; echo 17; sleep 600; echo 18) | mosquitto_pub -h broker -t yard/heat -l`)
		s.run().expectOutput("subscriber", "00:00:10 yard/gate open\n00:10:10 yard/heat 17\n00:20:10 yard/heat 18\nTimed out\n27")
		s.expectMatch("broker", "Received PINGREQ")
	})
}

// nginx becomes a daemon, forks workers, and sends a file at a limited rate.
func TestNginxAndCurl(t *testing.T) {
	runShellFixture(t, time.Hour, func(s shellFixture) {
		s.writeFile("nginx.conf", `user root; worker_processes 2; pid pid; events {}
			http { access_log off; sendfile on; etag off; server { listen 80; root .; limit_rate 10k; add_header Last-Modified ""; } }`)
		s.addShell("web", "1.1", `head -c 1024000 /dev/urandom >file; nginx -p . -e stderr -c nginx.conf; sleep 600; nginx -p . -e stderr -c nginx.conf -s quit`)
		s.addShell("client", "2.1", `sleep 1; curl -sS web/file | cmp - file; date +%T; curl -sI web/absent | grep -a '^HTTP\|^Date' | tr -d '\r'
			sleep 600; curl -s web; echo $?`)
		s.run().expectMatch("client", `^00:01:4\d\nHTTP/1.1 404 Not Found\nDate: Wed, 01 Jan 2020 00:01:4\d GMT\n7\n$`)
	})
}

func TestMemcachedAndNetcat(t *testing.T) {
	runShellFixture(t, time.Hour, func(s shellFixture) {
		s.addShell("cache", "1.1", `memcached -u root -t 4`)
		s.addShell("client", "2.1", `query() { printf "$1\r\n" | nc -N cache 11211 | tr -d '\r'; }
			sleep 1; query 'set key 0 600 5\r\nvalue'; sleep 595; query 'get key'; sleep 10; query 'get key'`)
		s.run().expectOutput("client", "STORED\nVALUE key 0 5\nvalue\nEND\nEND")
	})
}

func TestDnsmasqAndHost(t *testing.T) {
	runShellFixture(t, time.Hour, func(s shellFixture) {
		s.addShell("dns", "1.1", `dnsmasq -d -C /dev/null -R -u root --address=/gate.test/10.0.0.1`)
		s.addShell("client", "2.1", `sleep 1; host -t A gate.test dns | tail -1; host -T -t A gate.test dns | tail -1; ip -br address`)
		s.run().expectMatch("client", `^(gate.test has address 10.0.0.1\n){2}lo .* 127.0.0.1/8 \neth0 .* 127.0.2.1/24 \n$`)
	})
}

func TestIperf(t *testing.T) {
	runShellFixture(t, time.Hour, func(s shellFixture) {
		s.addShell("server", "1.1", `iperf3 -4 -s`)
		s.addShell("client", "2.1", `sleep 1; iperf3 -c server -t 10 -b 8M -i 0; sleep 1; iperf3 -c server -u -t 10 -b 1M -i 0`)
		s.run().expectMatch("client", `(?s)8\.\d\d Mbits/sec +receiver.*1(\.00 M|000 K)bits/sec +0.000 ms +0/\d+ \(0%\) +receiver`)
	})
}

package federationfile

import (
	"bytes"
	"net/netip"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rtid/rtid/cmd/rtid/internal/gateway"
	"github.com/rtid/rtid/shmadapter"
)

// sampleFileWithGateway adds the lines 22 to 35.
const sampleFileWithGateway = sampleFile + `links:
  - {between: [A, C], latency: 40ms, jitter: 5ms, loss: 2 %}
  - {between: [A, A], jitter: 0, loss: 0.5}
gateways:
  - name: bench
    address: 127.0.4.1
    udp:
      - {port: 5000, listen: 127.0.0.1:6000, peers: [127.0.0.2, 127.0.0.3:7], to: 127.0.1.1:9}
    tcp:
      - {port: 5000, connect: "[::1]:502"}
      - {listen: 127.0.0.1:7000, peers: 127.0.0.2, to: 127.0.1.1:7000}
    serial:
      - {port: 4001, device: tty, baud: 9600, frame: 7-e-2, protocol: TCP}
      - {port: 4001, device: /dev/ttyS0, baud: 115200}
`

func TestReadsLinksAndGateways(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	const ms = time.Millisecond
	parseAddrPort, got := netip.MustParseAddrPort, mustLoad(t, sampleFileWithGateway)
	links := []shmadapter.Link{
		{Between: [2]string{"A", "C"}, Latency: 40 * ms, Jitter: 5 * ms, Loss: 0.02}, {Between: [2]string{"A", "A"}, Latency: 10 * ms, Loss: 0.5},
	}
	expected := []Gateway{{Location: "f.yaml:26", Spec: gateway.Spec{
		Name: "bench", Address: got.Network.Outside[1], Period: 10 * ms,
		UDP: []gateway.UDP{{Port: 5000, Listen: parseAddrPort("127.0.0.1:6000"), Peers: gateway.Peers{parseAddrPort("127.0.0.2:0"), parseAddrPort("127.0.0.3:7")}, To: parseAddrPort("127.0.1.1:9")}},
		TCP: []gateway.TCP{
			{Port: 5000, Connect: parseAddrPort("[::1]:502")},
			{Listen: parseAddrPort("127.0.0.1:7000"), Peers: gateway.Peers{parseAddrPort("127.0.0.2:0")}, To: parseAddrPort("127.0.1.1:7000")},
		},
		Serial: []gateway.Serial{
			{Port: 4001, Stream: true, Device: filepath.Join(dir, "tty"), Baud: 9600, Frame: gateway.Frame{DataBits: 7, Parity: 'E', StopBits: 2}},
			{Port: 4001, Device: "/dev/ttyS0", Baud: 115200, Frame: gateway.Frame{DataBits: 8, Parity: 'N', StopBits: 1}},
		},
	}}}
	if !reflect.DeepEqual(got.Network.Links, links) || !reflect.DeepEqual(got.Gateways, expected) {
		t.Errorf("got %+v and %+v", got.Network.Links, got.Gateways)
	}
}

func TestLinkAndGatewayErrorsReportLine(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, c := range [][3]string{
		{"[A, C]", "[A, Z]", `23: between: there is no group "Z"`},
		{"[A, C]", "A", `23: between: it takes two groups`},
		{"[A, A]", "[C, A]", `24: between: C and A already have a link`},
		{"40ms", "2ms", `23: latency: .* lower that to 2ms`},
		{"jitter: 5ms", "jitter: 5", `23: jitter: "5" is not a time`},
		{"2 %", "1", `23: loss: "1" is neither a percentage`},
		{"2 %", "101%", `23: loss: `},
		{"2 %", "NaN", `23: loss: `},
		{"name: bench", "name: radar", `26: the name "radar" is already used on line 5`},
		{"name: bench", "name: rtid pace", `26: rtid itself joins as`},
		{"127.0.4.1", "127.0.3.1", `27: address: .* belongs to a federate`},
		{"127.0.4.1", "127.0.2.1", `13: .* belongs to a federate or a gateway`},
		{", peers: [127.0.0.2, 127.0.0.3:7]", "", `29: .*peers`},
		{"[127.0.0.2, 127.0.0.3:7]", "[]", `29: peers: name from 1 to 256 devices`},
		{"127.0.0.2,", "0.0.0.0,", `29: peers: "0.0.0.0" is not one device's`},
		{"127.0.0.2,", "127.0.0.0/8,", `29: peers: .* is not one device's`},
		{"127.0.0.2,", `"::1",`, `29: peers: .* all be IPv4`},
		{"127.0.0.1:6000", "localhost:6000", `29: listen: .* numeric address`},
		{"127.0.1.1:9", "127.0.4.1:9", `29: to: .* own address`},
		{"127.0.1.1:9", "127.0.1.255:9", `29: to: broadcast`},
		{"to: 127.0.1.1:9", "join: 127.0.1.1", `29: join: .* not a multicast group`},
		{"peers: 127.0.0.2, ", "", "32: .*give either"},
		{"port: 4001", "port: 5000", `34: port: the gateway already has the port 5000`},
		{"port: 4001", "port: 70000", `34: port: .* from 1 to 65535`},
		{"7-e-2", "9N1", `34: frame: `},
		{"TCP}", "TCP, to: 127.0.1.1:1}", `34: to: with`},
		{"115200", "fast", `35: baud: `},
		{"gateways:", "gateways:\n  - {name: idle, address: 127.0.5.1}", `26: .*leads nowhere`},
	} {
		if _, err := loadText(t, strings.Replace(sampleFileWithGateway, c[0], c[1], 1)); err == nil || !regexp.MustCompile(`^f\.yaml:`+c[2]).MatchString(err.Error()) {
			t.Errorf("got %v; expected f.yaml:%s", err, c[2])
		}
	}
}

func TestFingerprintCoversLinksButNotDevices(t *testing.T) {
	t.Chdir(t.TempDir())
	fingerprint := mustLoad(t, sampleFileWithGateway).Fingerprint()
	for change, same := range map[[2]string]bool{{"ttyS0", "ttyS1"}: true, {"2 %", "3%"}: false, {"bench", "rack"}: false} {
		if bytes.Equal(mustLoad(t, strings.Replace(sampleFileWithGateway, change[0], change[1], 1)).Fingerprint(), fingerprint) != same {
			t.Errorf("%v: the fingerprint should stay the same: %v", change, same)
		}
	}
	const hosts = "hosts:\n  - {name: n, groups: [A, C], federates: [target]}\n"
	writeFile(t, "f.yaml", sampleFileWithGateway+hosts)
	if _, err := LoadForHost("f.yaml", "n"); err == nil || !strings.Contains(err.Error(), `no host runs the gateway "bench"`) {
		t.Errorf("got %v", err)
	}
	if file := mustLoad(t, sampleFileWithGateway+hosts+"  - {name: s, gateways: [bench]}"); file.Gateways[0].Host != "s" {
		t.Errorf("got %+v", file.Gateways)
	}
}

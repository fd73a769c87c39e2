package federationfile

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/rtid/rtid/cmd/rtid/internal/gateway"
	"github.com/rtid/rtid/cmd/rtid/internal/yamlfile"
)

// gatewayReader fills in one gateway.
type gatewayReader struct {
	*reader
	spec  gateway.Spec
	ports map[simulatedPort]bool
}

type simulatedPort struct {
	stream bool
	number uint16
}

func (r *reader) readGateway(node *yaml.Node) error {
	if len(r.Gateways) == maxGateways {
		return fmt.Errorf("the file is over the limit of %d gateways", maxGateways)
	}
	g := gatewayReader{r, gateway.Spec{Period: r.step}, map[simulatedPort]bool{}}
	lines, err := yamlfile.ReadKeys(node, "a gateway", []yamlfile.Key{
		yamlfile.Required("name", yamlfile.ParseInto(&g.spec.Name, parseName)),
		yamlfile.Required("address", yamlfile.ParseInto(&g.spec.Address, r.parseGatewayAddress)),
		yamlfile.Optional("period", yamlfile.ParseInto(&g.spec.Period, parseDuration)),
		yamlfile.Optional("udp", yamlfile.ReadList(g.withPortLimit(g.readUDP))),
		yamlfile.Optional("tcp", yamlfile.ReadList(g.withPortLimit(g.readTCP))),
		yamlfile.Optional("serial", yamlfile.ReadList(g.withPortLimit(g.readSerial))),
	})
	if err != nil {
		return err
	}
	if g.countPorts() == 0 {
		return errors.New("the gateway leads nowhere: give it `udp`, `tcp` or `serial`")
	}
	g.spec.Period = min(g.spec.Period, r.Network.Until)
	r.Gateways = append(r.Gateways, Gateway{Spec: g.spec, Location: fmt.Sprintf("%s:%d", r.path, node.Line)})
	if err := r.registerName(g.spec.Name, lines); err != nil {
		return err
	}
	return yamlfile.WithLine(lines["address"], r.addExternalAddress(g.spec.Address))
}

func (r *reader) parseGatewayAddress(text string) (netip.Addr, error) {
	address, err := parseAddress(text)
	if slices.Contains(r.Network.Outside, address) {
		err = fmt.Errorf("%v belongs to a federate or another gateway", address)
	}
	return address, err
}

func (g *gatewayReader) countPorts() int {
	return len(g.spec.UDP) + len(g.spec.TCP) + len(g.spec.Serial)
}

func (g *gatewayReader) withPortLimit(read yamlfile.Reader) yamlfile.Reader {
	return func(node *yaml.Node) error {
		if g.countPorts() == maxPorts {
			return fmt.Errorf("the gateway is over the limit of %d ports", maxPorts)
		}
		return read(node)
	}
}

func (g *gatewayReader) readUDP(node *yaml.Node) error {
	var u gateway.UDP
	_, err := yamlfile.ReadKeys(node, "a UDP port", []yamlfile.Key{
		yamlfile.Required("port", yamlfile.ParseInto(&u.Port, g.newPortParser(false))),
		yamlfile.Required("listen", yamlfile.ParseInto(&u.Listen, parseListenAddress)),
		yamlfile.Required("peers", readPeers(&u.Peers, &u.Listen)),
		yamlfile.Optional("to", yamlfile.ParseInto(&u.To, g.parseDestination)),
		yamlfile.Optional("join", yamlfile.ParseInto(&u.Join, parseMulticast)),
	})
	g.spec.UDP = append(g.spec.UDP, u)
	return err
}

func (g *gatewayReader) readTCP(node *yaml.Node) error {
	var t gateway.TCP
	_, err := yamlfile.ReadKeys(node, "a TCP port", []yamlfile.Key{
		yamlfile.Optional("port", yamlfile.ParseInto(&t.Port, g.newPortParser(true))),
		yamlfile.Optional("connect", yamlfile.ParseInto(&t.Connect, parseEndpoint)),
		yamlfile.Optional("listen", yamlfile.ParseInto(&t.Listen, parseEndpoint)),
		yamlfile.Optional("peers", readPeers(&t.Peers, &t.Listen)),
		yamlfile.Optional("to", yamlfile.ParseInto(&t.To, g.parseDestination)),
	})
	isSet := [...]bool{t.Port != 0, t.Connect.IsValid(), t.Listen.IsValid(), t.Peers != nil, t.To.IsValid()}
	if err == nil && isSet != [...]bool{true, true, false, false, false} && isSet != [...]bool{false, false, true, true, true} {
		err = errors.New("give either `port` and `connect`, for calls to a device, or `listen`, `peers` and `to`, for calls from one")
	}
	g.spec.TCP = append(g.spec.TCP, t)
	return err
}

func (g *gatewayReader) readSerial(node *yaml.Node) error {
	s := gateway.Serial{Frame: gateway.Frame{DataBits: 8, Parity: 'N', StopBits: 1}}
	lines, err := yamlfile.ReadKeys(node, "a serial port", []yamlfile.Key{
		yamlfile.Optional("protocol", yamlfile.ParseInto(&s.Stream, parseIsStream)),
		yamlfile.Required("port", func(port *yaml.Node) error { return yamlfile.ParseInto(&s.Port, g.newPortParser(s.Stream))(port) }),
		yamlfile.Required("device", yamlfile.ParseInto(&s.Device, func(text string) (string, error) { return g.resolvePath(text), nil })),
		yamlfile.Required("baud", yamlfile.ParseInto(&s.Baud, parseBaud)),
		yamlfile.Optional("frame", yamlfile.ParseInto(&s.Frame, parseFrame)),
		yamlfile.Optional("to", yamlfile.ParseInto(&s.To, g.parseDestination)),
	})
	if err == nil && s.Stream && s.To.IsValid() {
		err = yamlfile.ErrorAt(lines["to"], "to: with `protocol: tcp` the line's bytes go to whoever has connected")
	}
	g.spec.Serial = append(g.spec.Serial, s)
	return err
}

func (g *gatewayReader) newPortParser(stream bool) func(string) (uint16, error) {
	return func(text string) (uint16, error) {
		number, err := parsePort(text)
		if err == nil && g.ports[simulatedPort{stream, number}] {
			err = fmt.Errorf("the gateway already has the port %d", number)
		}
		g.ports[simulatedPort{stream, number}] = true
		return number, err
	}
}

func (g *gatewayReader) parseDestination(text string) (netip.AddrPort, error) {
	to, err := netip.ParseAddrPort(text)
	switch {
	case err != nil || !to.Addr().Is4() || to.Port() == 0 || to.Addr().IsUnspecified():
		return to, fmt.Errorf("%.60q is not a simulated address with a port, such as 127.0.1.1:5000", text)
	case to.Addr() == g.spec.Address:
		return to, errors.New("that is the gateway's own address; name a program's or a federate's")
	case to.Addr().As4()[3] == 255 && !to.Addr().IsMulticast():
		return to, errors.New("broadcast stays inside a group, and a gateway is in none; use a multicast address")
	}
	return to, nil
}

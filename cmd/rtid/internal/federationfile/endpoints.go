package federationfile

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rtid/rtid/cmd/rtid/internal/gateway"
	"github.com/rtid/rtid/cmd/rtid/internal/yamlfile"
)

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%.60q is not a port from 1 to 65535", text)
	}
	return uint16(port), nil
}

// parseListenAddress rejects host names, because the file would not determine what they resolve to.
func parseListenAddress(text string) (netip.AddrPort, error) {
	address, err := netip.ParseAddrPort(text)
	if err != nil || address.Addr().Zone() != "" || address.Addr().IsMulticast() {
		return address, fmt.Errorf("%.60q is not a host's numeric address with a port, such as 192.168.1.10:5000", text)
	}
	return netip.AddrPortFrom(address.Addr().Unmap(), address.Port()), nil
}

func parseEndpoint(text string) (netip.AddrPort, error) {
	address, err := parseListenAddress(text)
	if err == nil && address.Port() == 0 {
		err = fmt.Errorf("%.60q needs a port above 0", text)
	}
	return address, err
}

func parsePeer(text string) (netip.AddrPort, error) {
	withPort := text
	if address, err := netip.ParseAddr(text); err == nil {
		withPort = netip.AddrPortFrom(address, 0).String()
	}
	peer, err := parseListenAddress(withPort)
	if err != nil || peer.Addr().IsUnspecified() {
		return peer, fmt.Errorf("%.60q is not one device's numeric address, such as 192.168.1.50 or 192.168.1.50:5000", text)
	}
	return peer, nil
}

// readPeers reads the peers that may send to listen, which must be read first.
func readPeers(peers *gateway.Peers, listen *netip.AddrPort) yamlfile.Reader {
	return func(node *yaml.Node) error {
		items := yamlfile.AsList(node)
		if yamlfile.IsEmpty(node) || len(items) == 0 || len(items) > maxPeers {
			return fmt.Errorf("name from 1 to %d devices; nobody else is let in", maxPeers)
		}
		*peers = make(gateway.Peers, len(items))
		for i, item := range items {
			if err := yamlfile.ParseInto(&(*peers)[i], parsePeer)(item); err != nil {
				return err
			}
			if listen.IsValid() && listen.Addr().Is4() != (*peers)[i].Addr().Is4() {
				return errors.New("they and `listen` must all be IPv4, or all IPv6")
			}
		}
		return nil
	}
}

func parseMulticast(text string) (netip.Addr, error) {
	group, err := parseAddress(text)
	if err != nil || !group.IsMulticast() {
		return group, fmt.Errorf("%.60q is not a multicast group, such as 239.1.1.1", text)
	}
	return group, nil
}

func parseIsStream(text string) (bool, error) {
	if !strings.EqualFold(text, "tcp") && !strings.EqualFold(text, "udp") {
		return false, fmt.Errorf("%.60q is neither udp nor tcp", text)
	}
	return strings.EqualFold(text, "tcp"), nil
}

func parseBaud(text string) (uint32, error) {
	baud, err := strconv.ParseUint(text, 10, 32)
	if err != nil || baud == 0 {
		return 0, fmt.Errorf("%.60q is not a number of bits a second, such as 115200", text)
	}
	return uint32(baud), nil
}

var framePattern = regexp.MustCompile(`^[5-8][NEO][12]$`)

func parseFrame(text string) (gateway.Frame, error) {
	f := strings.NewReplacer("-", "", "/", "", " ", "").Replace(strings.ToUpper(text))
	if !framePattern.MatchString(f) {
		return gateway.Frame{}, fmt.Errorf("%.60q is not 5 to 8 data bits, the parity N, E or O, and 1 or 2 stop bits, such as 8N1", text)
	}
	return gateway.Frame{DataBits: int(f[0] - '0'), Parity: f[1], StopBits: int(f[2] - '0')}, nil
}

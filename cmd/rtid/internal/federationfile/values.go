package federationfile

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/rtid/rtid/cmd/rtid/internal/yamlfile"
)

func parseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ToLower(strings.Join(strings.Fields(text), "")))
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("%.60q is not a time above zero with a unit, such as 250us, 10ms, 1.5s or 2h", text)
	}
	return d, nil
}

func parseTimeout(text string) (time.Duration, error) {
	if strings.EqualFold(text, "none") {
		return -1, nil
	}
	return parseDuration(text)
}

func parseSeed(text string) (uint64, error) {
	seed, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%.60q is not a whole number from 0 to 2^64-1", text)
	}
	return seed, nil
}

func parseAddress(text string) (netip.Addr, error) {
	address, err := netip.ParseAddr(text)
	if err != nil || !address.Is4() {
		return address, fmt.Errorf("%.60q is not an IPv4 address without a port, such as 127.0.1.1", text)
	}
	return address, nil
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%.60q is neither true nor false", text)
}

func (p *Process) readCommand(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode && len(strings.Fields(node.Value)) > 1 {
		return errors.New("no shell splits it, so write it as a list, such as [./radar, --rate, 50]")
	}
	for _, item := range yamlfile.AsList(node) {
		argument, err := yamlfile.ReadScalar(item)
		if err != nil {
			return err
		}
		p.Command = append(p.Command, argument)
	}
	if yamlfile.IsEmpty(node) || len(p.Command) == 0 || p.Command[0] == "" {
		return errors.New("it names no program")
	}
	return nil
}

func (p *Process) readEnv(node *yaml.Node) error {
	if yamlfile.IsEmpty(node) {
		return nil
	}
	return yamlfile.ForEachEntry(node, strings.TrimSpace, func(name string, _ int, value *yaml.Node) error {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return fmt.Errorf("%.60q cannot name an environment variable", name)
		}
		text, err := yamlfile.ReadScalar(value)
		p.Env = append(p.Env, name+"="+text)
		return err
	})
}

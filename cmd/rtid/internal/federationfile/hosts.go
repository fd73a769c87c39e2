package federationfile

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rtid/rtid/cmd/rtid/internal/yamlfile"
	"github.com/rtid/rtid/internal/protocol/validate"
)

// HostLauncherName is the name under which a host's launcher joins, in a run over several.
func HostLauncherName(host string) string { return LauncherName + " on " + host }

// RunsLocally reports whether p runs on the host for which the file was loaded.
func (f *File) RunsLocally(p Process) bool { return f.IsLocalHost(p.Host) }

// IsLocalHost reports whether the processes and gateways assigned to host run locally.
func (f *File) IsLocalHost(host string) bool { return f.Host == "" || host == f.Host }

// Fingerprint hashes the settings on which the hosts' copies of a file must agree.
// Program commands and gateway endpoints are host-specific, and are excluded.
func (f *File) Fingerprint() []byte {
	network := f.Network
	network.Timeout = 0
	text := fmt.Appendf(nil, "%v %q", network, f.Hosts)
	for _, p := range f.Equipment {
		text = fmt.Appendf(text, " %q", p.Host)
	}
	for _, p := range f.Federates {
		text = fmt.Appendf(text, " %q %q %d", p.Name, p.Host, p.Period)
	}
	for _, g := range f.Gateways {
		text = fmt.Appendf(text, " %q %q %d", g.Name, g.Host, g.Period)
	}
	for _, m := range f.Modules {
		text = fmt.Appendf(text, " %x", sha256.Sum256(m.Content))
	}
	sum := sha256.Sum256(text)
	return sum[:]
}

func (r *reader) readHost(node *yaml.Node) error {
	if len(r.Hosts) == maxHosts {
		return fmt.Errorf("the file is over the limit of %d hosts", maxHosts)
	}
	var host string
	_, err := yamlfile.ReadKeys(node, "a host", []yamlfile.Key{
		yamlfile.Required("name", yamlfile.ParseInto(&host, r.parseHost)),
		yamlfile.Optional("groups", yamlfile.ReadList(func(item *yaml.Node) error { return assignHost(item, host, "group", r.findGroupHostFields) })),
		yamlfile.Optional("federates", yamlfile.ReadList(func(item *yaml.Node) error { return assignHost(item, host, "federate", r.findFederateHostFields) })),
		yamlfile.Optional("gateways", yamlfile.ReadList(func(item *yaml.Node) error { return assignHost(item, host, "gateway", r.findGatewayHostFields) })),
	})
	r.Hosts = append(r.Hosts, host)
	return err
}

func (r *reader) parseHost(text string) (string, error) {
	if slices.Contains(r.Hosts, text) {
		return "", fmt.Errorf("the host %q is listed twice", text)
	}
	return text, errors.Join(validate.Name("name", text), validate.Name("launcher's name", HostLauncherName(text)))
}

// assignHost assigns the group, federate or gateway that item names to host. findHostFields returns the Host fields to set.
func assignHost(item *yaml.Node, host, kind string, findHostFields func(name string) []*string) error {
	var name string
	if err := yamlfile.ParseInto(&name, parseName)(item); err != nil {
		return err
	}
	hostFields := findHostFields(name)
	if len(hostFields) == 0 {
		return fmt.Errorf("there is no %s %q", kind, name)
	}
	for _, p := range hostFields {
		if *p != "" {
			return fmt.Errorf("the %s %q is already on the host %q", kind, name, *p)
		}
		*p = host
	}
	return nil
}

func (r *reader) findGroupHostFields(name string) (hostFields []*string) {
	for i, program := range r.Network.Programs {
		if program.Group == name {
			hostFields = append(hostFields, &r.Equipment[i].Host)
		}
	}
	return hostFields
}

func (r *reader) findFederateHostFields(name string) []*string {
	if i := slices.IndexFunc(r.Federates, func(f Federate) bool { return f.Name == name }); i >= 0 {
		return []*string{&r.Federates[i].Host}
	}
	return nil
}

func (r *reader) findGatewayHostFields(name string) []*string {
	if i := slices.IndexFunc(r.Gateways, func(g Gateway) bool { return g.Name == name }); i >= 0 {
		return []*string{&r.Gateways[i].Host}
	}
	return nil
}

// checkHosts allows unassigned groups, federates and gateways in a single-host
// run, so that a file can be extended before its hosts are assigned.
func (r *reader) checkHosts() error {
	switch {
	case r.Host == "":
		return nil
	case len(r.Hosts) == 0:
		return fmt.Errorf("the file lists no `hosts`, so it has no part for %q", r.Host)
	case !slices.Contains(r.Hosts, r.Host):
		return fmt.Errorf("there is no host %q; the hosts are %s", r.Host, strings.Join(r.Hosts, ", "))
	}
	for i, p := range r.Equipment {
		if p.Host == "" {
			return fmt.Errorf("no host runs the group %q", r.Network.Programs[i].Group)
		}
	}
	for _, f := range r.Federates {
		if f.Host == "" {
			return fmt.Errorf("no host runs the federate %q", f.Name)
		}
	}
	for _, g := range r.Gateways {
		if g.Host == "" {
			return fmt.Errorf("no host runs the gateway %q", g.Name)
		}
	}
	return nil
}

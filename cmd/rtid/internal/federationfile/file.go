// Package federationfile reads federation files. Every error gives the file, the line and the cause.
package federationfile

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/rtid/rtid/cmd/rtid/internal/gateway"
	"github.com/rtid/rtid/cmd/rtid/internal/yamlfile"
	"github.com/rtid/rtid/shmadapter"
)

// The limits of a federation file.
const (
	maxProcesses = 1000
	maxModules   = 100
	maxHosts     = 256
	maxLinks     = 4096
	maxGateways  = 64
	maxPorts     = 256 // per gateway
	maxPeers     = 256 // per port
)

// LauncherName is the name under which the launcher joins a federation.
const LauncherName = "rtid run"

// AdapterName is the name under which a group's adapter joins.
func AdapterName(group string) string { return "group " + group }

// PacerName is the name under which a host's pacer joins. In a single-host run, host is "".
func PacerName(host string) string {
	if host == "" {
		return "rtid pace"
	}
	return "rtid pace on " + host
}

// File is a validated federation file, with its defaults filled in.
type File struct {
	Name    string
	Network shmadapter.Network
	// Equipment specifies how to start each of Network.Programs.
	Equipment []Process
	Federates []Federate
	Gateways  []Gateway
	// Modules is the object model. The first module declares the groups' classes.
	Modules []Module
	// Hosts lists the machines that can share the run. The first host creates the federation.
	Hosts []string
	// Host is the host whose processes are to run, or empty to run the whole file.
	Host string

	step time.Duration
}

// Process specifies how to start a program.
type Process struct {
	Name    string
	Command []string
	// Env holds additions to the environment, as NAME=value.
	Env []string
	// Dir is an absolute path.
	Dir string
	// Location is the position of the command, as file:line.
	Location string
	// Host is the host that runs the process, if the file assigns one.
	Host string
}

// Federate is a program that joins the federation by itself.
type Federate struct {
	Process
	Period time.Duration
}

// Gateway connects the simulated network to real devices.
type Gateway struct {
	gateway.Spec
	// Location is the gateway's position, as file:line. Host is the host that runs the gateway, if the file assigns one.
	Location, Host string
}

// FederateNames lists the federates and the gateways, which join under their own names.
func (f *File) FederateNames() (names []string) {
	for _, p := range f.Federates {
		names = append(names, p.Name)
	}
	for _, g := range f.Gateways {
		names = append(names, g.Name)
	}
	return names
}

// ShortestPeriod returns the shortest step period in the file.
func (f *File) ShortestPeriod() time.Duration {
	shortest := min(f.step, f.Network.Until)
	for _, p := range f.Network.Programs {
		shortest = min(shortest, p.Period)
	}
	for _, p := range f.Federates {
		shortest = min(shortest, p.Period)
	}
	return shortest
}

// Module is an object-model file.
type Module struct {
	Name    string
	Content []byte
}

// Load reads a federation file and the modules that it names.
func Load(path string) (*File, error) { return LoadForHost(path, "") }

// LoadForHost is [Load] for one of the file's hosts. Only the directories of that host's programs must exist.
func LoadForHost(path, host string) (*File, error) {
	file, err := loadFile(path, host)
	return file, yamlfile.AddLocation(path, err)
}

func loadFile(path, host string) (*File, error) {
	root, err := yamlfile.ReadYAML(path, "federation")
	if err != nil {
		return nil, err
	}
	directory, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	r := &reader{path: path, directory: directory}
	r.Host = host
	r.Name = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	if err := r.read(root); err != nil {
		return nil, err
	}
	return &r.File, nil
}

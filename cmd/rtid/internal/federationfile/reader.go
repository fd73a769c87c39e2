package federationfile

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/rtid/rtid/cmd/rtid/internal/yamlfile"
	"github.com/rtid/rtid/internal/base/textio"
	"github.com/rtid/rtid/internal/protocol/validate"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/rti/fom"
	"github.com/rtid/rtid/shmadapter"
)

// reader fills in a File, and remembers the lines that later checks need.
type reader struct {
	File
	path, directory string
	nameLines       map[string]int // the line of each process's name
	directoryLines  map[string]int // the line of each process's `dir`
	moduleBytes     int
	programLines    []yamlfile.KeyLines
	linkLines       []yamlfile.KeyLines
	parsedModules   []*fom.Module
}

func (r *reader) read(root *yaml.Node) error {
	n := &r.Network
	r.nameLines, r.directoryLines = map[string]int{}, map[string]int{}
	lines, err := yamlfile.ReadKeys(root, "a federation", []yamlfile.Key{
		yamlfile.Optional("name", yamlfile.ParseInto(&r.Name, parseName)),
		yamlfile.Required("step", yamlfile.ParseInto(&r.step, parseDuration)),
		yamlfile.Required("until", yamlfile.ParseInto(&n.Until, parseDuration)),
		yamlfile.Optional("latency", yamlfile.ParseInto(&n.Latency, parseDuration)),
		yamlfile.Optional("tick", yamlfile.ParseInto(&n.Tick, parseDuration)),
		yamlfile.Optional("timeout", yamlfile.ParseInto(&n.Timeout, parseTimeout)),
		yamlfile.Optional("start", yamlfile.ParseInto(&n.Start, parseDate)),
		yamlfile.Optional("seed", yamlfile.ParseInto(&n.Seed, parseSeed)),
		yamlfile.Optional("modules", yamlfile.ReadList(r.readModule)),
		yamlfile.Optional("equipment", yamlfile.ReadList(r.readEquipment)),
		yamlfile.Optional("federates", yamlfile.ReadList(r.readFederate)),
		yamlfile.Optional("gateways", yamlfile.ReadList(r.readGateway)),
		yamlfile.Optional("links", yamlfile.ReadList(r.readLink)),
		yamlfile.Optional("hosts", yamlfile.ReadList(r.readHost)),
	})
	if err != nil {
		return err
	}
	n.Latency, n.Timeout = cmp.Or(n.Latency, r.step), cmp.Or(n.Timeout, shmadapter.DefaultTimeout)
	lines["latency"] = cmp.Or(lines["latency"], lines["step"])
	if err := cmp.Or(yamlfile.WithLine(root.Line, r.checkFederateNames()), r.checkNetwork(lines)); err != nil {
		return err
	}
	if err := cmp.Or(yamlfile.WithLine(lines.GetLine("hosts"), r.checkHosts()), r.checkDirectories()); err != nil {
		return err
	}
	return yamlfile.WithLine(lines.GetLine("modules"), r.completeModel())
}

func (r *reader) readEquipment(node *yaml.Node) error {
	program := shmadapter.Program{Period: r.step}
	process, lines, err := r.readProcess(node, "a program",
		yamlfile.Required("group", yamlfile.ParseInto(&program.Group, parseGroup)),
		yamlfile.Required("address", yamlfile.ParseInto(&program.Address, parseAddress)),
		yamlfile.Optional("handshake", yamlfile.ParseInto(&program.Handshake, parseBool)),
		yamlfile.Optional("period", yamlfile.ParseInto(&program.Period, parseDuration)))
	program.Name = process.Name
	r.Equipment, r.programLines = append(r.Equipment, process), append(r.programLines, lines)
	r.Network.Programs = append(r.Network.Programs, program)
	return err
}

func (r *reader) readFederate(node *yaml.Node) error {
	period, address := r.step, netip.Addr{}
	process, lines, err := r.readProcess(node, "a federate",
		yamlfile.Optional("address", yamlfile.ParseInto(&address, parseAddress)),
		yamlfile.Optional("period", yamlfile.ParseInto(&period, parseDuration)))
	r.Federates = append(r.Federates, Federate{process, period})
	if err != nil || !address.IsValid() {
		return err
	}
	return yamlfile.WithLine(lines["address"], r.addExternalAddress(address))
}

func (r *reader) addExternalAddress(address netip.Addr) error {
	r.Network.Outside = append(r.Network.Outside, address)
	singleAddressNetwork := shmadapter.Network{Latency: 1, Until: 1, Outside: []netip.Addr{address}}
	return singleAddressNetwork.Validate()
}

func (r *reader) readProcess(node *yaml.Node, description string, extraKeys ...yamlfile.Key) (Process, yamlfile.KeyLines, error) {
	p := Process{Dir: r.directory}
	if len(r.nameLines) == maxProcesses {
		return p, nil, fmt.Errorf("the file is over the limit of %d programs and federates", maxProcesses)
	}
	lines, err := yamlfile.ReadKeys(node, description, append([]yamlfile.Key{
		yamlfile.Required("name", yamlfile.ParseInto(&p.Name, parseName)),
		yamlfile.Required("command", p.readCommand),
		yamlfile.Optional("env", p.readEnv),
		yamlfile.Optional("dir", yamlfile.ParseInto(&p.Dir, func(text string) (string, error) { return r.resolvePath(text), nil })),
	}, extraKeys...))
	p.Location, r.directoryLines[p.Name] = fmt.Sprintf("%s:%d", r.path, lines["command"]), lines.GetLine("dir")
	nameErr := r.registerName(p.Name, lines)
	return p, lines, cmp.Or(err, nameErr)
}

func (r *reader) registerName(name string, lines yamlfile.KeyLines) error {
	if firstLine := r.nameLines[name]; firstLine != 0 {
		return yamlfile.ErrorAt(lines[""], "the name %q is already used on line %d", name, firstLine)
	}
	r.nameLines[name] = lines["name"]
	return nil
}

func parseName(text string) (string, error) { return text, validate.Name("name", text) }

func parseGroup(text string) (string, error) {
	_, err := fom.BaseMsgModule(text)
	return text, err
}

func (r *reader) resolvePath(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.directory, path)
}

func (r *reader) checkDirectories() error {
	processes := slices.Clone(r.Equipment)
	for _, f := range r.Federates {
		processes = append(processes, f.Process)
	}
	for _, p := range processes {
		if info, err := os.Stat(p.Dir); r.RunsLocally(p) && (err != nil || !info.IsDir()) {
			return yamlfile.ErrorAt(r.directoryLines[p.Name], "dir: there is no folder %.300q", p.Dir)
		}
	}
	return nil
}

func (r *reader) readModule(node *yaml.Node) error {
	if len(r.parsedModules) == maxModules {
		return fmt.Errorf("the file is over the limit of %d modules", maxModules)
	}
	var name string
	if err := yamlfile.ParseInto(&name, parseName)(node); err != nil {
		return err
	}
	content, err := textio.ReadFile(r.resolvePath(name), fom.MaxModuleBytes)
	if err != nil {
		return err
	}
	r.moduleBytes += len(content)
	if r.moduleBytes > wire.MaxItemBytes { // all modules are sent in one call
		return fmt.Errorf("together they are over the limit of %s", textio.FormatSize(wire.MaxItemBytes))
	}
	module, err := fom.Parse(name, content)
	r.Modules, r.parsedModules = append(r.Modules, Module{name, content}), append(r.parsedModules, module)
	return err
}

func (r *reader) checkFederateNames() error {
	if len(r.nameLines) == 0 {
		return errors.New("there is nothing to run: list some equipment or federates")
	}
	reservedNames := map[string]bool{LauncherName: true, PacerName(""): true}
	for _, group := range r.Network.Groups() {
		reservedNames[AdapterName(group)] = true
	}
	for _, host := range r.Hosts {
		reservedNames[HostLauncherName(host)], reservedNames[PacerName(host)] = true, true
	}
	for _, name := range r.FederateNames() {
		if reservedNames[name] {
			return yamlfile.ErrorAt(r.nameLines[name], "rtid itself joins as %q, so a federate needs another name", name)
		}
	}
	return nil
}

func (r *reader) checkNetwork(lines yamlfile.KeyLines) error {
	err := r.Network.Validate()
	fieldError, ok := errors.AsType[*shmadapter.FieldError](err)
	if !ok {
		return err
	}
	if fieldError.Field == "links" {
		return r.checkLinks()
	}
	if fieldError.Program >= 0 {
		lines = r.programLines[fieldError.Program]
	}
	return yamlfile.WithLine(lines.GetLine(fieldError.Field), err)
}

// completeModel adds the groups' classes, and makes sure that the file's modules merge.
func (r *reader) completeModel() error {
	if _, err := fom.New(r.parsedModules...); err != nil {
		return err
	}
	groups, err := fom.BaseMsgModule(r.Network.Groups()...)
	r.Modules = append([]Module{{"BaseMsg", groups}}, r.Modules...)
	return err
}

package shmadapter

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"
)

// The defaults for a Network's zero fields.
const (
	DefaultTick    = time.Millisecond
	DefaultTimeout = 10 * time.Second
)

// DefaultStart returns the default for a Network's zero Start.
func DefaultStart() time.Time { return time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC) }

// maxDuration bounds every simulated duration, so that sums of them cannot overflow.
const maxDuration = 50 * 365 * 24 * time.Hour

// Network describes the whole simulated network. Every adapter of a federation
// must be given the same one.
type Network struct {
	// Latency is a message's delay where there is no link, and so the adapters' lookahead.
	Latency time.Duration
	// Until is when the run ends. Programs run at the times before it.
	Until time.Duration
	// Tick is the unit of TickGet. Zero means DefaultTick.
	Tick time.Duration
	// Timeout is the wall-clock time that a program may run without waiting.
	// Zero means DefaultTimeout; a negative value means no limit.
	Timeout time.Duration
	// Start is what the programs' calendar clocks read at time zero. Zero means 2020-01-01 00:00 UTC.
	Start time.Time
	// Seed decides everything that is random in a run.
	Seed uint64
	// Programs lists the equipment of all groups. An adapter collects its
	// programs' messages in this order.
	Programs []Program
	// Outside lists the addresses that ordinary federates own. The federate decides whether to accept a TCP
	// connection to one of them; a connection to an unowned address is refused. UDP reaches federates whether they
	// are listed or not.
	Outside []netip.Addr
	// Links lists the pairs of groups whose traffic is slower than Latency, or lossy.
	Links []Link
}

// Program describes one piece of equipment.
type Program struct {
	Name string
	// Group names the adapter, and the class BaseMsg.<Group>_Inter.
	Group string
	// Address is the program's IPv4 host. Programs of one group may share it.
	Address netip.Addr
	// Period is the time between the program's steps.
	Period time.Duration
	// Handshake says that the program is linked with the C library and calls its step
	// functions. Otherwise it is unmodified, and the library is preloaded into it.
	Handshake bool
}

// FieldError is an invalid field of a Network, with the details needed to find its line in a file.
type FieldError struct {
	// Program is the index in Network.Programs, or -1 for the network's own fields.
	Program int
	// Field is the field's name in lower case, such as "latency" or "address".
	Field string
	Err   error
}

func (e *FieldError) Error() string { return e.Err.Error() }
func (e *FieldError) Unwrap() error { return e.Err }

// Groups returns the names of the groups, sorted.
func (n Network) Groups() []string {
	groups := make([]string, len(n.Programs))
	for i, p := range n.Programs {
		groups[i] = p.Group
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

// Validate returns the network's first invalid field, as a *FieldError.
func (n Network) Validate() error {
	n = n.withDefaults()
	if field, err := n.checkFields(); err != nil {
		return &FieldError{Program: -1, Field: field, Err: err}
	}
	for i, p := range n.Programs {
		field, err := p.checkFields()
		if err == nil {
			field, err = n.checkConflicts(p, n.Programs[:i])
		}
		if err != nil {
			return &FieldError{Program: i, Field: field, Err: fmt.Errorf("program %q: %w", p.Name, err)}
		}
	}
	for i := range n.Links {
		if _, err := n.CheckLink(i); err != nil {
			return &FieldError{Program: -1, Field: "links", Err: fmt.Errorf("link %d: %w", i+1, err)}
		}
	}
	return nil
}

func (n Network) withDefaults() Network {
	n.Tick = cmp.Or(n.Tick, DefaultTick)
	n.Timeout = cmp.Or(n.Timeout, DefaultTimeout)
	if n.Start.IsZero() {
		n.Start = DefaultStart()
	}
	return n
}

func (n Network) checkFields() (field string, err error) {
	for _, d := range []struct {
		field string
		value time.Duration
	}{{"latency", n.Latency}, {"until", n.Until}, {"tick", n.Tick}} {
		if err := checkDuration(d.field, d.value); err != nil {
			return d.field, err
		}
	}
	if year := n.Start.UTC().Year(); year < 1970 || year > 2199 {
		return "start", fmt.Errorf("start is in the year %d, but must be from 1970 to 2199", year)
	}
	for _, address := range n.Outside {
		if err := checkHost(address); err != nil {
			return "outside", err
		}
	}
	return "", nil
}

var groupNamePattern = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]*$`)

func (p Program) checkFields() (field string, err error) {
	switch {
	case p.Name == "":
		return "name", errors.New("it needs a name")
	case !groupNamePattern.MatchString(p.Group):
		return "group", fmt.Errorf("group %q must be a letter followed by letters, digits, _ or -", p.Group)
	}
	if err := checkHost(p.Address); err != nil {
		return "address", err
	}
	return "period", checkDuration("period", p.Period)
}

func (n Network) checkConflicts(p Program, earlier []Program) (field string, err error) {
	if slices.Contains(n.Outside, p.Address) {
		return "address", fmt.Errorf("address %v belongs to a federate or a gateway", p.Address)
	}
	for _, other := range earlier {
		switch {
		case other.Name == p.Name:
			return "name", errors.New("another program has that name")
		case other.Group != p.Group && strings.EqualFold(other.Group, p.Group):
			return "group", fmt.Errorf("groups %s and %s differ only in letter case", other.Group, p.Group)
		case other.Group != p.Group && other.Address == p.Address:
			return "address", fmt.Errorf("address %v is in group %s, and a host cannot be in two groups", p.Address, other.Group)
		}
	}
	return "", nil
}

func checkDuration(field string, d time.Duration) error {
	if d <= 0 || d > maxDuration {
		return fmt.Errorf("%s is %v, but must be above zero and at most 50 years", field, d)
	}
	return nil
}

func checkHost(address netip.Addr) error {
	switch {
	case !address.IsValid():
		return errors.New("it needs an address, such as 127.0.1.1")
	case !address.Is4():
		return fmt.Errorf("address %v is not IPv4", address)
	case address.IsUnspecified() || address.IsMulticast() || address.As4()[3] == 255:
		return fmt.Errorf("address %v is not that of one host", address)
	}
	return nil
}

package shmadapter

import (
	"errors"
	"net/netip"
	"strings"
	"testing"
	"time"
)

func newTwoProgramNetwork() Network {
	return Network{Latency: time.Millisecond, Until: time.Hour, Programs: []Program{
		{Name: "radar", Group: "A", Address: netip.MustParseAddr("127.0.1.1"), Period: time.Second, Handshake: true},
		{Name: "post", Group: "B", Address: netip.MustParseAddr("127.0.2.1"), Period: time.Second, Handshake: true},
	}}
}

func TestValidateReportsInvalidField(t *testing.T) {
	if err := newTwoProgramNetwork().Validate(); err != nil {
		t.Fatal(err)
	}
	at := func(address string) func(*Network, *Program) {
		return func(_ *Network, p *Program) { p.Address = netip.MustParseAddr(address) }
	}
	for _, c := range []struct {
		program      int
		field, cause string
		mutate       func(*Network, *Program)
	}{
		{-1, "latency", "above zero", func(n *Network, _ *Program) { n.Latency = 0 }},
		{-1, "until", "50 years", func(n *Network, _ *Program) { n.Until = never }},
		{-1, "tick", "above zero", func(n *Network, _ *Program) { n.Tick = -1 }},
		{-1, "start", "1970 to 2199", func(n *Network, _ *Program) { n.Start = time.Unix(-1, 0) }},
		{1, "name", "another program", func(_ *Network, p *Program) { p.Name = "radar" }},
		{1, "group", "must be a letter", func(_ *Network, p *Program) { p.Group = "a.b" }},
		{1, "group", "letter case", func(_ *Network, p *Program) { p.Group = "a" }},
		{1, "period", "above zero", func(_ *Network, p *Program) { p.Period = 0 }},
		{1, "address", "belongs to a federate", func(n *Network, p *Program) { n.Outside = []netip.Addr{p.Address} }},
		{1, "address", "two groups", at("127.0.1.1")},
		{1, "address", "not IPv4", at("::1")},
		{1, "address", "one host", at("127.0.2.255")},
	} {
		n := newTwoProgramNetwork()
		c.mutate(&n, &n.Programs[1])
		fault, ok := errors.AsType[*FieldError](n.Validate())
		if !ok || fault.Program != c.program || fault.Field != c.field || !strings.Contains(fault.Error(), c.cause) {
			t.Errorf("got %#v, expected a FieldError for field %s of program %d with %q", fault, c.field, c.program, c.cause)
		}
	}
}

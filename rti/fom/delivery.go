package fom

import (
	"math"
	"strconv"
	"strings"
)

// A Transportation is a way to deliver updates and interactions.
type Transportation struct {
	Handle   Handle
	Name     string
	Reliable bool

	entry
}

// The handles of the two transportations that every model has.
const (
	Reliable   Handle = 1
	BestEffort Handle = 2
)

// A Delivery is how a model asks for an attribute or interaction to be sent.
type Delivery struct {
	Transportation Handle // Reliable if the model states none, or one that it does not declare
	BestEffort     bool   // the transportation is HLAbestEffort
	TimestampOrder bool
}

// Transportation returns the transportation of that name, or nil.
func (m *Model) Transportation(name string) *Transportation { return m.transportations.find(name) }

// TransportationAt returns the transportation with handle h, or nil.
func (m *Model) TransportationAt(h Handle) *Transportation { return m.transportations.getRow(h) }

func (m *Model) getDelivery(ts *traits) Delivery {
	h := max(m.transportations.handles[ts[transportation].value], Reliable)
	return Delivery{Transportation: h, BestEffort: h == BestEffort, TimestampOrder: ts[order].value != receiveOrder}
}

func (m *Model) addTransportations(decls []decl) error {
	for _, d := range decls {
		t := m.transportations.getOrAdd(d.name, func(h Handle) Transportation {
			return Transportation{Handle: h, Name: d.name, entry: entry{origin: d.position}}
		})
		if err := t.merge(t.Handle, d, func() string { return "transportation " + d.name }); err != nil {
			return err
		}
		t.Reliable = t.Handle == Reliable || t.Handle != BestEffort && !strings.EqualFold(t.traits[isReliable].value, "No")
	}
	return nil
}

// DefaultUpdateRate names the rate that passes every update.
const DefaultUpdateRate = "HLAdefault"

type updateRate struct {
	handle Handle
	name   string
	entry
}

// UpdateRate returns the maximum updates a second that the rate of that name
// passes. DefaultUpdateRate has no limit, and gives 0.
func (m *Model) UpdateRate(name string) (hertz float64, ok bool) {
	r := m.updateRates.find(name)
	if r == nil {
		return 0, name == DefaultUpdateRate
	}
	hertz, _ = strconv.ParseFloat(r.traits[rate].value, 64) // 0 if unstated
	return hertz, true
}

func (m *Model) addUpdateRates(decls []decl) error {
	for _, d := range decls {
		r := m.updateRates.getOrAdd(d.name, func(h Handle) updateRate { return updateRate{h, d.name, entry{origin: d.position}} })
		if err := r.merge(r.handle, d, func() string { return "update rate " + d.name }); err != nil {
			return err
		}
	}
	return nil
}

// normalizeRate returns a rate in canonical form.
func normalizeRate(field element) (string, error) {
	hertz, err := strconv.ParseFloat(field.text, 64)
	if err != nil || !(hertz >= 0) || math.IsInf(hertz, 0) {
		return "", field.errorf("the rate %q is not a number of updates a second", field.text)
	}
	return strconv.FormatFloat(hertz, 'g', -1, 64), nil
}

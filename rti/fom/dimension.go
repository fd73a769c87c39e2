package fom

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Dimension is an axis of data distribution.
type Dimension struct {
	Handle     Handle
	Name       string
	UpperBound uint64 // ranges lie within [0, UpperBound); math.MaxInt64 if the model states none
	// Default is its range in a region that leaves it out. It is empty if the dimension is then excluded.
	Default struct{ Lower, Upper uint32 }

	entry
}

// Dimension returns the dimension of that name, or nil.
func (m *Model) Dimension(name string) *Dimension { return m.dimensions.find(name) }

// DimensionAt returns the dimension with handle h, or nil.
func (m *Model) DimensionAt(h Handle) *Dimension { return m.dimensions.getRow(h) }

// AvailableDimensions returns a new sorted slice of the dimensions that the class
// and its superclasses list.
func (c *InteractionClass) AvailableDimensions() (all []Handle) {
	for ; c != nil; c = c.Parent {
		all = append(all, c.dimensions...)
	}
	return sortUnique(all)
}

// AvailableDimensions returns a new sorted slice of the dimensions that the class
// and its superclasses list (1516-2025), and those that the given attributes list
// (earlier editions).
func (c *ObjectClass) AvailableDimensions(attributes ...*Member) (all []Handle) {
	for _, attribute := range attributes {
		all = append(all, attribute.available...)
	}
	for ; c != nil; c = c.Parent {
		all = append(all, c.dimensions...)
	}
	return sortUnique(all)
}

// HasDimension reports whether a dimension is available to the class.
func (c *InteractionClass) HasDimension(h Handle) bool {
	return c != nil && (slices.Contains(c.dimensions, h) || c.Parent.HasDimension(h))
}

// HasDimension reports whether a dimension is available to an attribute of the class.
func (c *ObjectClass) HasDimension(attribute *Member, h Handle) bool {
	return c != nil && (slices.Contains(attribute.available, h) || slices.Contains(c.dimensions, h) || c.Parent.HasDimension(attribute, h))
}

func sortUnique(handles []Handle) []Handle {
	slices.Sort(handles)
	return slices.Compact(handles)
}

func (m *Model) addDimensions(decls []decl) error {
	for _, d := range decls {
		dimension := m.dimensions.getOrAdd(d.name, func(h Handle) Dimension {
			return Dimension{Handle: h, Name: d.name, UpperBound: math.MaxInt64, entry: entry{origin: d.position}}
		})
		if err := dimension.merge(dimension.Handle, d, func() string { return "dimension " + d.name }); err != nil {
			return err
		}
		if bound, err := strconv.ParseUint(dimension.traits[upperBound].value, 10, 64); err == nil {
			dimension.UpperBound = bound
		}
		if lower, upper := parseRange(d.unspecified); lower < upper && dimension.Default.Upper == 0 {
			dimension.Default.Lower, dimension.Default.Upper = lower, upper
			m.defaulted = append(slices.Clip(m.defaulted), dimension.Handle)
		}
	}
	return nil
}

// DefaultedDimensions lists the dimensions that have a Default.
func (m *Model) DefaultedDimensions() []Handle { return m.defaulted }

// parseRange reads "[2..5)", "[2..4]", or one value as "[2)" or "2". Anything else, such as "Excluded", is empty.
func parseRange(text string) (lower, upper uint32) {
	from, to, both := strings.Cut(strings.Trim(text, "[]) "), "..")
	if !both {
		to = from
	}
	first, err := strconv.ParseUint(strings.TrimSpace(from), 10, 32)
	last, err2 := strconv.ParseUint(strings.TrimSpace(to), 10, 64)
	if err != nil || err2 != nil {
		return 0, 0
	}
	if !both || strings.HasSuffix(text, "]") {
		last++
	}
	return uint32(first), uint32(min(last, math.MaxUint32))
}

// normalizeUpperBound returns a bound in canonical form.
func normalizeUpperBound(field element) (string, error) {
	bound, err := strconv.ParseUint(strings.TrimPrefix(field.text, "+"), 10, 64)
	if err != nil {
		return "", field.errorf("the upper bound %q is not a whole number of up to 64 bits", field.text)
	}
	return strconv.FormatUint(bound, 10), nil
}

// parseDimensionNames returns the dimensions that a class or attribute lists: as
// elements since 2010, as words in 2000, and by a routing space in 1.3.
func (p *parser) parseDimensionNames(e *element) (names []string, err error) {
	if p.isFED {
		return p.spaces[e.getField("routingSpace").text], nil
	}
	for list := range e.iterateChildren("dimensions") {
		for dimension := range list.iterateChildren("dimension") {
			names = append(names, strings.TrimSpace(dimension.text))
		}
	}
	for word := range strings.FieldsSeq(strings.ReplaceAll(e.getField("dimensions").text, ",", " ")) {
		names = append(names, strings.Clone(word))
		if len(names) > maxListLen {
			return nil, e.errorf("more dimensions than the limit of %d", maxListLen)
		}
	}
	return names, nil
}

// resolveHandles returns the handles of those names that the model declares.
func resolveHandles(names []string, lookUpHandle func(string) Handle) (handles []Handle) {
	for _, name := range names {
		if h := lookUpHandle(name); h != 0 {
			handles = append(handles, h)
		}
	}
	return handles
}

// mergeNames returns the union of known and declared. It does not modify known, which other models may share.
func mergeNames(known, declared []string) []string {
	if len(known) == 0 || len(declared) > maxListLen {
		return declared
	}
	known = slices.Clip(known)
	for _, name := range declared {
		if !slices.Contains(known, name) {
			known = append(known, name)
		}
	}
	return known
}

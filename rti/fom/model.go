// Package fom reads HLA object models, in the 1.3 FED format and in the XML of
// IEEE 1516-2000, -2010 and -2025, and merges them into one Model.
package fom

import (
	"cmp"
	"iter"
)

// A Handle identifies a class, attribute, parameter or dimension. Each kind is
// numbered from 1 without gaps; 0 is none.
type Handle uint32

// A Model is the merged object model of a federation. It never changes, so it
// is safe for concurrent use; callers must not write to what it returns.
type Model struct {
	objects, interactions hierarchy
	dimensions            table[string, Dimension]
	defaulted             []Handle // dimensions
	transportations       table[string, Transportation]
	dataTypes             table[string, DataType]
	updateRates           table[string, updateRate]
	switches              *Switches // nil until a module sets one
	sources               []Source
	is2025                bool

	objectClasses      []ObjectClass
	interactionClasses []InteractionClass
}

// An ObjectClass is a class of object instances.
type ObjectClass struct {
	Handle Handle
	Name   string       // qualified, from HLAobjectRoot
	Parent *ObjectClass // nil for the root
	About

	hierarchy            *hierarchy
	dimensions, directed []Handle
}

// An InteractionClass is a class of messages.
type InteractionClass struct {
	Handle Handle
	Name   string            // qualified, from HLAinteractionRoot
	Parent *InteractionClass // nil for the root
	Delivery
	About

	hierarchy  *hierarchy
	dimensions []Handle
}

// A Member is an attribute or a parameter. Its handle is the same in the class
// that declares it and in every subclass.
type Member struct {
	Handle   Handle
	Name     string
	DataType string // empty if the model states none
	Delivery        // of an attribute

	class     Handle
	available []Handle // dimensions
	entry
	builtInType string
}

// EncodedAs is the data type that the model states, or else the one that a built-in member has.
func (m *Member) EncodedAs() string { return cmp.Or(m.DataType, m.builtInType) }

// About holds the descriptive metadata of a name.
type About struct {
	Semantics string // the first that a module gives, cut to a limit
	Declared  bool   // by a user's module, and not merely built in
}

// Counts holds the number of names of each kind.
type Counts struct {
	ObjectClasses      int `json:"object_classes"`
	Attributes         int `json:"attributes"`
	InteractionClasses int `json:"interaction_classes"`
	Parameters         int `json:"parameters"`
	Dimensions         int `json:"dimensions"`
}

// New merges the modules of a new federation with what is built in: the two
// roots, HLAprivilegeToDeleteObject, BaseMsg and the management model.
func New(modules ...*Module) (*Model, error) {
	return getBuiltInModel().mergeModules(modules)
}

// With returns m with the modules of a joining federate added. Handles keep
// their meaning, interaction classes and attributes their delivery, and
// switches their settings.
func (m *Model) With(modules ...*Module) (*Model, error) {
	next, err := m.mergeModules(modules)
	if err != nil {
		return nil, err
	}
	for i, old := range m.interactionClasses {
		next.interactionClasses[i].Delivery = old.Delivery
	}
	for i := range m.objects.members.rows {
		next.objects.members.rows[i].Delivery = m.objects.members.rows[i].Delivery
	}
	next.switches, next.is2025 = m.switches, m.is2025
	return next, nil
}

// Declared counts what the modules declare. A name that several modules declare counts once,
// and a built-in one only if a module declares it too. A subclass's repeat of an inherited member counts.
func (m *Model) Declared() Counts {
	return Counts{
		ObjectClasses:      countDeclared(m.objects.classes.rows),
		Attributes:         countDeclared(m.objects.members.rows) + len(m.objects.redeclarations),
		InteractionClasses: countDeclared(m.interactions.classes.rows),
		Parameters:         countDeclared(m.interactions.members.rows) + len(m.interactions.redeclarations),
		Dimensions:         countDeclared(m.dimensions.rows),
	}
}

// ObjectClass returns the class of that qualified name, or nil. The root may be
// left out, or spelled as in HLA 1.3.
func (m *Model) ObjectClass(name string) *ObjectClass {
	return m.ObjectClassAt(m.objects.findClass(name))
}

// ObjectClassAt returns the class with handle h, or nil.
func (m *Model) ObjectClassAt(h Handle) *ObjectClass { return getRow(m.objectClasses, h) }

// ObjectClasses yields the classes in the order of their handles, so each after its superclass.
func (m *Model) ObjectClasses() iter.Seq[*ObjectClass] { return iterateRows(m.objectClasses) }

// AttributeAt returns the attribute with handle h, of whichever class, or nil.
func (m *Model) AttributeAt(h Handle) *Member { return m.objects.members.getRow(h) }

// InteractionClass returns the class of that qualified name, or nil. The root
// may be left out, or spelled as in HLA 1.3.
func (m *Model) InteractionClass(name string) *InteractionClass {
	return m.InteractionClassAt(m.interactions.findClass(name))
}

// InteractionClassAt returns the class with handle h, or nil.
func (m *Model) InteractionClassAt(h Handle) *InteractionClass {
	return getRow(m.interactionClasses, h)
}

// InteractionClasses yields the classes in the order of their handles, so each after its superclass.
func (m *Model) InteractionClasses() iter.Seq[*InteractionClass] {
	return iterateRows(m.interactionClasses)
}

// Attribute returns the class's own or inherited attribute of that name, or nil.
func (c *ObjectClass) Attribute(name string) *Member {
	attribute := c.hierarchy.findMember(c.Handle, name)
	if attribute == nil && isFEDPrivilege(name) {
		return c.Attribute(privilege)
	}
	return attribute
}

// AttributeAt returns the class's own or inherited attribute with handle h, or nil.
func (c *ObjectClass) AttributeAt(h Handle) *Member { return c.hierarchy.getMember(c.Handle, h) }

// Attributes returns a new slice of all the class's attributes, inherited first.
func (c *ObjectClass) Attributes() []*Member { return c.hierarchy.listMembers(c.Handle) }

// DirectedInteractions returns a new sorted slice of the interaction classes that
// may be directed at the instances of the class, as it or a superclass lists them.
func (c *ObjectClass) DirectedInteractions() (all []Handle) {
	for ; c != nil; c = c.Parent {
		all = append(all, c.directed...)
	}
	return sortUnique(all)
}

// BuiltIn reports whether every model has the class.
func (c *InteractionClass) BuiltIn() bool { return c.hierarchy.classes.getRow(c.Handle).builtIn }

// Parameter returns the class's own or inherited parameter of that name, or nil.
func (c *InteractionClass) Parameter(name string) *Member {
	return c.hierarchy.findMember(c.Handle, name)
}

// ParameterAt returns the class's own or inherited parameter with handle h, or nil.
func (c *InteractionClass) ParameterAt(h Handle) *Member { return c.hierarchy.getMember(c.Handle, h) }

// Parameters returns a new slice of all the class's parameters, inherited first.
func (c *InteractionClass) Parameters() []*Member { return c.hierarchy.listMembers(c.Handle) }

// buildExportedView builds the exported view of the merged hierarchies.
func (m *Model) buildExportedView() {
	m.objectClasses = make([]ObjectClass, len(m.objects.classes.rows))
	for i, c := range m.objects.classes.rows {
		m.objectClasses[i] = ObjectClass{
			Handle: c.handle, Name: c.name, Parent: m.ObjectClassAt(c.parent), hierarchy: &m.objects, About: c.About,
			dimensions: m.resolveDimensions(&c.entry), directed: resolveHandles(c.directed, m.interactions.findClass),
		}
	}
	m.interactionClasses = make([]InteractionClass, len(m.interactions.classes.rows))
	for i, c := range m.interactions.classes.rows {
		m.interactionClasses[i] = InteractionClass{
			Handle: c.handle, Name: c.name, Parent: m.InteractionClassAt(c.parent), hierarchy: &m.interactions, About: c.About,
			Delivery: m.getDelivery(&c.traits), dimensions: m.resolveDimensions(&c.entry),
		}
	}
	m.resolveMembers(m.objects.members.rows)
	m.resolveMembers(m.interactions.members.rows)
}

func (m *Model) resolveMembers(members []Member) {
	for i := range members {
		member := &members[i]
		member.DataType, member.Delivery = member.traits[dataType].value, m.getDelivery(&member.traits)
		member.available = m.resolveDimensions(&member.entry)
	}
}

func (m *Model) resolveDimensions(e *entry) []Handle {
	return resolveHandles(e.dimensions, func(name string) Handle { return m.dimensions.handles[name] })
}

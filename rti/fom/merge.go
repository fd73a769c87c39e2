package fom

import (
	"cmp"
	"fmt"
	"slices"
)

// An entry is the merged declarations of one name.
type entry struct {
	origin position // of the first declaration
	traits traits
	nameLists
	builtIn bool
	About
}

// BuiltIn reports whether every model has the name.
func (e entry) BuiltIn() bool { return e.builtIn }

func (e entry) isDeclared() bool { return e.Declared }

func countDeclared[Row interface{ isDeclared() bool }](rows []Row) (n int) {
	for _, row := range rows {
		if row.isDeclared() {
			n++
		}
	}
	return n
}

func (e *entry) merge(h Handle, d decl, subject func() string) error {
	if h > maxNames {
		return d.errorf("%s is past the limit of %d names of one kind in a model", subject(), maxNames)
	}
	e.About = About{Semantics: cmp.Or(e.Semantics, d.semantics), Declared: true}
	e.nameLists = nameLists{mergeNames(e.dimensions, d.dimensions), mergeNames(e.directed, d.directed)}
	if max(len(e.dimensions), len(e.directed)) > maxListLen {
		return d.errorf("%s lists more dimensions or directed interactions than the limit of %d", subject(), maxListLen)
	}
	return e.traits.merge(d.traits, subject)
}

// mergeModules returns a copy of m with the modules added.
func (m *Model) mergeModules(modules []*Module) (*Model, error) {
	next := &Model{
		objects: m.objects.clone(), interactions: m.interactions.clone(), dimensions: m.dimensions.clone(), defaulted: m.defaulted,
		transportations: m.transportations.clone(), updateRates: m.updateRates.clone(), switches: m.switches,
		dataTypes: m.dataTypes.clone(), sources: m.sources,
	}
	var objects, interactions []classDecl
	for _, module := range modules {
		if err := next.addModule(module); err != nil {
			return nil, err
		}
		objects, interactions = append(objects, module.objects...), append(interactions, module.interactions...)
	}
	objectsErr := next.objects.addClasses(objects)
	interactionsErr := next.interactions.addClasses(interactions)
	if err := cmp.Or(objectsErr, interactionsErr); err != nil {
		return nil, err
	}
	next.buildExportedView()
	return next, nil
}

// addModule merges all of a module but its classes.
func (m *Model) addModule(module *Module) error {
	if err := m.addSource(module.source); err != nil {
		return err
	}
	if err := m.addTransportations(module.transportations); err != nil {
		return err
	}
	if err := m.addUpdateRates(module.updateRates); err != nil {
		return err
	}
	if err := m.addDataTypes(module.dataTypes); err != nil {
		return err
	}
	m.switches, m.is2025 = cmp.Or(m.switches, module.switches), m.is2025 || module.is2025
	return m.addDimensions(module.dimensions)
}

// addClasses adds all classes before any member, since a later module may declare a member in a superclass.
func (h *hierarchy) addClasses(decls []classDecl) error {
	incoming := memberSet{}
	for _, d := range decls {
		c, err := h.addClass(d)
		if err != nil {
			return err
		}
		for _, member := range d.members {
			incoming[memberKey{c.handle, member.name}] = new(member.position)
		}
	}
	if err := h.hoistMembers(incoming); err != nil {
		return err
	}
	for _, d := range decls {
		c := h.classes.find(h.trimRoot(d.name))
		d.members = h.dropBuiltIns(c, d.members)
		checkErr := h.checkSameMembers(c, d, incoming)
		addErr := h.addMembers(c, d.members, incoming)
		if err := cmp.Or(checkErr, addErr); err != nil {
			return err
		}
	}
	return nil
}

func (h *hierarchy) addClass(d classDecl) (*class, error) {
	c := h.classes.getOrAdd(h.trimRoot(d.name), func(handle Handle) class {
		return class{handle: handle, parent: h.findClass(d.parent), name: d.name, entry: entry{origin: d.position}}
	})
	// Real files disagree on the roots, and the exported module must merge with any
	// user's BaseMsg: for these classes, a departure from the default wins.
	if c.builtIn || isBaseMsgGroup(c.name) {
		d.traits = d.traits.withoutDefaults()
	}
	return c, c.merge(c.handle, d.decl, func() string { return h.displayName + " " + c.name })
}

// dropBuiltIns drops built-in members, which a module may repeat or leave out
// but cannot change. It can give those of the management model a data type.
func (h *hierarchy) dropBuiltIns(c *class, members []decl) []decl {
	return slices.DeleteFunc(slices.Clone(members), func(d decl) bool {
		member := h.findMember(c.handle, d.name)
		if member == nil || !member.builtIn {
			return false
		}
		member.Declared = true
		if IsManagement(c.name) && member.traits[dataType].value == "" {
			member.traits[dataType] = d.traits[dataType]
		}
		return true
	})
}

// checkSameMembers enforces the rule of the editions before 2025: all declarations that give a class members give it the
// same ones, apart from redeclarations. A declaration without members is a scaffolding class.
func (h *hierarchy) checkSameMembers(c *class, d classDecl, incoming memberSet) error {
	if d.extends {
		return nil
	}
	members := h.dropRedeclarations(c.handle, d.members, incoming)
	if len(members) == 0 {
		return nil
	}
	var earlier []decl
	if c.completeDecl != nil {
		earlier = h.dropRedeclarations(c.handle, c.completeDecl.members, incoming)
	}
	if len(earlier) == 0 {
		c.completeDecl = &d
		return nil
	}
	if extra := findFirstMissing(members, earlier); extra != nil {
		return extra.conflictf("%s %s has %s %s here, but not at %s", h.displayName, c.name, h.memberTag, extra.name, c.completeDecl.position)
	}
	if lost := findFirstMissing(earlier, members); lost != nil {
		return d.conflictf("%s %s lacks %s %s here, but has it at %s", h.displayName, c.name, h.memberTag, lost.name, lost.position)
	}
	return nil
}

// findFirstMissing returns the first of required whose name is not among those given.
func findFirstMissing(required, given []decl) *decl {
	names := make(map[string]bool, len(given))
	for _, d := range given {
		names[d.name] = true
	}
	if i := slices.IndexFunc(required, func(d decl) bool { return !names[d.name] }); i >= 0 {
		return &required[i]
	}
	return nil
}

func (h *hierarchy) addMembers(c *class, decls []decl, incoming memberSet) error {
	for _, d := range decls {
		owner := h.classes.getRow(h.findOwner(c.handle, d.name, incoming))
		member := h.members.getOrAdd(memberKey{owner.handle, d.name}, func(handle Handle) Member {
			owner.members = append(owner.members, handle)
			return Member{Handle: handle, Name: d.name, class: owner.handle, entry: entry{origin: d.position}}
		})
		subject := func() string { return h.describeMember(member) }
		if owner != c {
			h.redeclarations[memberKey{c.handle, d.name}] = new(d.position)
			subject = func() string { return h.describeMember(member) + ", repeated in " + c.name + "," }
		}
		if len(h.redeclarations) > maxNames {
			return d.errorf("%s is past the limit of %d repeats of inherited members in a model", subject(), maxNames)
		}
		if err := member.merge(member.Handle, d, subject); err != nil {
			return err
		}
	}
	return nil
}

func (h *hierarchy) describeMember(member *Member) string {
	return fmt.Sprintf("%s %s of %s", h.memberTag, member.Name, h.classes.getRow(member.class).name)
}

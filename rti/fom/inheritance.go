package fom

import "slices"

// Generated models redeclare inherited members in subclasses. A redeclaration is one more declaration of the inherited
// member, which belongs to the highest class that declares the name, in whichever module.

// A memberSet holds the position of each declaration, by the class in which it is written.
type memberSet map[memberKey]*position

// findOwner returns the highest of class and its superclasses that has a member of that name, or gets one from incoming.
func (h *hierarchy) findOwner(class Handle, name string, incoming memberSet) Handle {
	owner := class
	for ancestor := h.getParent(class); ancestor != 0; ancestor = h.getParent(ancestor) {
		if key := (memberKey{ancestor, name}); incoming[key] != nil || h.members.find(key) != nil {
			owner = ancestor
		}
	}
	return owner
}

// dropRedeclarations returns a copy of members without those that class inherits.
func (h *hierarchy) dropRedeclarations(class Handle, members []decl, incoming memberSet) []decl {
	return slices.DeleteFunc(slices.Clone(members), func(d decl) bool { return h.findOwner(class, d.name, incoming) != class })
}

// hoistMembers moves each existing member to the superclass for which incoming declares it. The member
// keeps its handle, which federates may hold, so two members of sibling classes cannot become one.
func (h *hierarchy) hoistMembers(incoming memberSet) error {
	for member := range iterateRows(h.members.rows) {
		from, to := memberKey{member.class, member.Name}, memberKey{h.findOwner(member.class, member.Name, incoming), member.Name}
		if from == to {
			continue
		}
		subclass, owner := h.classes.getRow(from.class), h.classes.getRow(to.class)
		if member.builtIn {
			return incoming[to].conflictf("%s is built in, so its superclass %s cannot declare it", h.describeMember(member), owner.name)
		}
		if other := h.members.find(to); other != nil {
			return incoming[to].conflictf("a join cannot declare %s %s in %s, because it already has two handles in subclasses, at %s and %s: "+
				"give this module at creation", h.memberTag, member.Name, owner.name, other.origin, member.origin)
		}
		subclass.members = slices.DeleteFunc(slices.Clone(subclass.members), func(handle Handle) bool { return handle == member.Handle })
		owner.members = append(owner.members, member.Handle)
		delete(h.members.handles, from)
		h.members.handles[to], h.redeclarations[from], member.class = member.Handle, new(member.origin), to.class
	}
	return nil
}

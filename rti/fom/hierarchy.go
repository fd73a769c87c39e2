package fom

import (
	"maps"
	"slices"
	"strings"
)

// A classKind holds what differs between object classes and interaction classes.
type classKind struct {
	sectionTag, classTag, memberTag string // XML tags
	displayName, root               string
}

var (
	objectKind      = &classKind{"objects", "objectClass", "attribute", "object class", "HLAobjectRoot"}
	interactionKind = &classKind{"interactions", "interactionClass", "parameter", "interaction class", "HLAinteractionRoot"}
)

// isRoot accepts the 1.3 spelling too, which has no prefix and any letter case.
func (k *classKind) isRoot(name string) bool {
	return strings.EqualFold(name, k.root) || strings.EqualFold(name, strings.TrimPrefix(k.root, "HLA"))
}

// trimRoot is a qualified name without its root, and so empty for the root itself.
func (k *classKind) trimRoot(name string) string {
	return strings.TrimPrefix(name[len(k.root):], ".")
}

const privilege = "HLAprivilegeToDeleteObject"

func isFEDPrivilege(name string) bool {
	return strings.EqualFold(name, "privilegeToDelete") || strings.EqualFold(name, "privilegeToDeleteObject")
}

// A hierarchy is the merged classes of one kind. Inherited members are found
// through parents and never copied, which keeps its size linear in the modules.
type hierarchy struct {
	*classKind
	classes        table[string, class] // by path
	members        table[memberKey, Member]
	redeclarations memberSet // declarations of inherited members
}

const rootHandle Handle = 1

type class struct {
	handle, parent Handle
	name           string
	members        []Handle
	completeDecl   *classDecl // the first declaration that claims to list every member
	entry
}

type memberKey struct {
	class Handle
	name  string
}

func (h *hierarchy) clone() hierarchy {
	next := hierarchy{h.classKind, h.classes.clone(), h.members.clone(), memberSet{}}
	maps.Copy(next.redeclarations, h.redeclarations)
	for i := range next.classes.rows {
		c := &next.classes.rows[i]
		c.members = slices.Clip(c.members) // so that an append leaves h's array alone
	}
	return next
}

// findClass tries the name as a path first, since a subclass may be called ObjectRoot.
func (h *hierarchy) findClass(name string) Handle {
	if handle := h.classes.handles[name]; handle != 0 && name != "" {
		return handle
	}
	if h.isRoot(name) {
		return rootHandle
	}
	if first, path, _ := strings.Cut(name, "."); h.isRoot(first) && path != "" {
		return h.classes.handles[path]
	}
	return 0
}

func (h *hierarchy) getParent(class Handle) Handle { return h.classes.rows[class-1].parent }

func (h *hierarchy) findMember(class Handle, name string) *Member {
	for ; class != 0; class = h.getParent(class) {
		if member := h.members.find(memberKey{class, name}); member != nil {
			return member
		}
	}
	return nil
}

func (h *hierarchy) getMember(class, handle Handle) *Member {
	member := h.members.getRow(handle)
	for ; member != nil && class != 0; class = h.getParent(class) {
		if class == member.class {
			return member
		}
	}
	return nil
}

func (h *hierarchy) listMembers(class Handle) []*Member {
	if class == 0 {
		return nil
	}
	members := h.listMembers(h.getParent(class))
	for _, handle := range h.classes.getRow(class).members {
		members = append(members, h.members.getRow(handle))
	}
	return members
}

package execution

import (
	"fmt"
	"maps"
	"slices"

	sv "github.com/rtid/rtid/proto/rtid/save/v1"
	"github.com/rtid/rtid/rti/fom"
)

// Handles depend on the order of modules and on the release, so a save names what each of them stood for.

func saveModel(model *fom.Model) *sv.Model {
	saved := &sv.Model{Modules: mapSlice(model.Sources(), saveModule)}
	for c := range model.ObjectClasses() {
		inherited := func(field fom.Handle) bool { return c.Parent != nil && c.Parent.AttributeAt(field) != nil }
		saved.ObjectClasses = append(saved.ObjectClasses, saveClass(c.Handle, c.Name, c.Attributes(), inherited))
	}
	for c := range model.InteractionClasses() {
		inherited := func(field fom.Handle) bool { return c.Parent != nil && c.Parent.ParameterAt(field) != nil }
		saved.InteractionClasses = append(saved.InteractionClasses, saveClass(c.Handle, c.Name, c.Parameters(), inherited))
	}
	for h := fom.Handle(1); model.DimensionAt(h) != nil; h++ {
		saved.Dimensions = append(saved.Dimensions, &sv.Name{Handle: uint32(h), Name: model.DimensionAt(h).Name})
	}
	return saved
}

func saveModule(s fom.Source) *sv.Module {
	return &sv.Module{Name: []byte(s.Name), Text: []byte(s.Text), Mim: s.MIM}
}

// parseModules omits a module that this release cannot parse. That matters only if the save uses the module's names.
func parseModules(saved []*sv.Module) (modules []*fom.Module) {
	for _, s := range saved {
		if module, err := (fom.Source{Name: string(s.Name), Text: string(s.Text), MIM: s.Mim}).Parse(); err == nil {
			modules = append(modules, module)
		}
	}
	return modules
}

// addMissingModules adds the modules that model lacks, because the federates that supplied them may have resigned before the save.
func addMissingModules(model *fom.Model, modules []*fom.Module) (*fom.Model, error) {
	missing := slices.DeleteFunc(slices.Clone(modules), func(m *fom.Module) bool {
		text := model.SourceOf(m).Text
		return slices.ContainsFunc(model.Sources(), func(s fom.Source) bool { return s.Text == text })
	})
	if len(missing) == 0 {
		return model, nil
	}
	extended, err := model.With(missing...)
	if err != nil {
		return nil, fmt.Errorf("the save's object model does not fit the federation's: %w", err)
	}
	return extended, nil
}

func saveClass(h fom.Handle, name string, fields []*fom.Member, inherited func(fom.Handle) bool) *sv.Class {
	class := &sv.Class{Handle: uint32(h), Name: name}
	for _, field := range fields {
		if !inherited(field.Handle) {
			class.Members = append(class.Members, &sv.Name{Handle: uint32(field.Handle), Name: field.Name})
		}
	}
	return class
}

// handleMap maps one kind of a save's handles to those of the running model.
type handleMap map[uint32]mappedHandle

type mappedHandle struct {
	handle fom.Handle // 0 if the model lacks it, which matters only if the save uses it
	// These identify the entry in that error. Only an attribute or parameter has a class.
	kind, name, class string
}

func (r mappedHandle) String() string {
	if r.class == "" {
		return fmt.Sprintf("%s %.256q", r.kind, r.name)
	}
	return fmt.Sprintf("%s %.256q of %.256q", r.kind, r.name, r.class)
}

// translate returns the running model's handle for saved. It panics with a loadError if there is none.
func (r handleMap) translate(saved uint32) fom.Handle {
	entry, listed := r[saved]
	requireValid(listed, "a handle of the object model")
	if entry.handle == 0 {
		panic(loadError{fmt.Errorf("the save uses the %s, which the object model lacks: join with the module that declares it", entry)})
	}
	return entry.handle
}

// buildClassHandleMaps maps saved classes and their fields. find looks up a class of the running model, and returns 0 if there is none.
func buildClassHandleMaps(saved []*sv.Class, kind string, find func(name string) (fom.Handle, func(string) *fom.Member)) (classes, fields handleMap) {
	classes, fields = handleMap{}, handleMap{}
	for _, c := range saved {
		h, findField := find(c.Name)
		classes[c.Handle] = mappedHandle{handle: h, kind: "class", name: c.Name}
		for _, m := range c.Members {
			entry := mappedHandle{kind: kind, name: m.Name, class: c.Name}
			if h != 0 && findField(m.Name) != nil {
				entry.handle = findField(m.Name).Handle
			}
			fields[m.Handle] = entry
		}
	}
	return classes, fields
}

func (l *loader) buildHandleMaps(saved *sv.Model) {
	l.objectClasses, l.attributes = buildClassHandleMaps(saved.GetObjectClasses(), "attribute", func(name string) (fom.Handle, func(string) *fom.Member) {
		if c := l.model.ObjectClass(name); c != nil {
			return c.Handle, c.Attribute
		}
		return 0, nil
	})
	l.interactions, l.parameters = buildClassHandleMaps(saved.GetInteractionClasses(), "parameter", func(name string) (fom.Handle, func(string) *fom.Member) {
		if c := l.model.InteractionClass(name); c != nil {
			return c.Handle, c.Parameter
		}
		return 0, nil
	})
	l.dimensions = handleMap{}
	for _, d := range saved.GetDimensions() {
		entry := mappedHandle{kind: "dimension", name: d.Name}
		if found := l.model.Dimension(d.Name); found != nil {
			entry.handle = found.Handle
		}
		l.dimensions[d.Handle] = entry
	}
}

func saveMap[V, S any](m map[fom.Handle]V, save func(V) S) map[uint32]S {
	if len(m) == 0 {
		return nil
	}
	saved := make(map[uint32]S, len(m))
	for h, v := range m {
		saved[uint32(h)] = save(v)
	}
	return saved
}

func loadMap[V, S any](saved map[uint32]S, r handleMap, load func(S) V) map[fom.Handle]V {
	m := make(map[fom.Handle]V, len(saved))
	for _, h := range slices.Sorted(maps.Keys(saved)) { // sorted, so that the reported error is deterministic
		m[r.translate(h)] = load(saved[h])
	}
	return m
}

func identity[T any](value T) T { return value }

func mapSlice[From, To any](list []From, convert func(From) To) (converted []To) {
	converted = slices.Grow(converted, len(list))
	for _, item := range list {
		converted = append(converted, convert(item))
	}
	return converted
}

func saveHandle(h fom.Handle) uint32 { return uint32(h) }

// translateAll translates a set of handles, and sorts the result.
func (r handleMap) translateAll(saved []uint32) []fom.Handle {
	handles := mapSlice(saved, r.translate)
	slices.Sort(handles)
	return handles
}
